//! The Level 1 routines, which never call `xerbla`. As in the reference, asum, scal and iamax do
//! nothing unless their increment is positive.

use crate::aliasing::{copy, pairwise, second_row_twice};
use crate::argument::{Count, Index};
use crate::operand::{infallible, vector, vector_mut};
use ferroblas_host::{self as host, ModifiedGivens, Real as RealScalar, Scalar, c32, c64};

/// `n`, or zero unless `increment` is positive.
#[inline(always)]
fn len_if_forward(n: Count, increment: isize) -> usize {
    if increment > 0 { n.0 } else { 0 }
}

/// Reads rotm's `param` array, `[flag, h11, h21, h12, h22]`.
///
/// # Safety
/// The flag is readable, and so are the entries of H that it says are stored.
unsafe fn read_rotation<R: RealScalar>(param: *const R) -> ModifiedGivens<R> {
    // SAFETY: `at` is called only for the flag and for the entries that the flag says are stored.
    let at = |index: usize| unsafe { *param.add(index) };
    match at(0).into_f64() {
        -2.0 => ModifiedGivens::Identity,
        0.0 => ModifiedGivens::UnitDiagonal { h21: at(2), h12: at(3) },
        ..0.0 => ModifiedGivens::Full { h11: at(1), h21: at(2), h12: at(3), h22: at(4) },
        _ => ModifiedGivens::UnitOffDiagonal { h11: at(1), h22: at(4) },
    }
}

/// Writes rotmg's `param` array. Entries of H that the flag implies are left untouched.
///
/// # Safety
/// `param` is writable for five entries.
unsafe fn write_rotation<R: RealScalar>(param: *mut R, rotation: ModifiedGivens<R>) {
    let (flag, stored): (_, &[usize]) = match rotation {
        ModifiedGivens::Identity => (-2.0, &[0]),
        ModifiedGivens::Full { .. } => (-1.0, &[0, 1, 2, 3, 4]),
        ModifiedGivens::UnitDiagonal { .. } => (0.0, &[0, 2, 3]),
        ModifiedGivens::UnitOffDiagonal { .. } => (1.0, &[0, 1, 4]),
    };
    let [h11, h12, h21, h22] = rotation.entries();
    for &index in stored {
        // SAFETY: `index` is below five, the length of `param`.
        unsafe { *param.add(index) = [R::from_f64(flag), h11, h21, h12, h22][index] };
    }
}

crate::routine::routines! {
    [fortran fortran_sub cblas] ["sasum" f32, "dasum" f64, "scasum" c32, "dzasum" c64]
    fn(n: Count, x: *const T, incx: isize) -> Real {
        infallible(host::asum(vector(len_if_forward(n, incx), x, incx)))
    }

    [fortran fortran_sub cblas] ["snrm2" f32, "dnrm2" f64, "scnrm2" c32, "dznrm2" c64]
    fn(n: Count, x: *const T, incx: isize) -> Real {
        infallible(host::nrm2(vector(n.0, x, incx)))
    }

    [fortran fortran_sub cblas] ["isamax" f32, "idamax" f64, "icamax" c32, "izamax" c64]
    fn(n: Count, x: *const T, incx: isize) -> Index {
        infallible(host::iamax(vector(len_if_forward(n, incx), x, incx)))
    }

    [fortran cblas] ["isamin" f32, "idamin" f64, "icamin" c32, "izamin" c64]
    fn(n: Count, x: *const T, incx: isize) -> Index {
        infallible(host::iamin(vector(len_if_forward(n, incx), x, incx)))
    }

    [fortran fortran_sub cblas] ["sdot" f32, "ddot" f64]
    fn(n: Count, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        infallible(host::dotu(vector(n.0, x, incx), vector(n.0, y, incy)))
    }

    [fortran fortran_sub cblas_sub] ["cdotu" c32, "zdotu" c64]
    fn(n: Count, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        infallible(host::dotu(vector(n.0, x, incx), vector(n.0, y, incy)))
    }

    [fortran fortran_sub cblas_sub] ["cdotc" c32, "zdotc" c64]
    fn(n: Count, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        infallible(host::dot(vector(n.0, x, incx), vector(n.0, y, incy)))
    }

    [fortran fortran_sub cblas] ["dsdot" f32]
    fn(n: Count, x: *const T, incx: isize, y: *const T, incy: isize) -> f64 {
        infallible(host::dsdot(vector(n.0, x, incx), vector(n.0, y, incy)))
    }

    [fortran fortran_sub cblas] ["sdsdot" f32]
    fn(n: Count, start: T, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        infallible(host::sdsdot(start, vector(n.0, x, incx), vector(n.0, y, incy)))
    }

    [fortran cblas] ["saxpy" f32, "daxpy" f64, "caxpy" c32, "zaxpy" c64]
    fn(n: Count, alpha: T, x: *const T, incx: isize, y: *mut T, incy: isize) {
        pairwise(n.0, (x, incx), (y, incy), incy == 0, #[inline(always)] move |n, x, y| {
            host::axpy(alpha, vector(n, x, incx), vector_mut(n, y, incy))
        })
    }

    [fortran cblas] ["saxpby" f32, "daxpby" f64, "caxpby" c32, "zaxpby" c64]
    fn(n: Count, alpha: T, x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        pairwise(n.0, (x, incx), (y, incy), incy == 0, #[inline(always)] move |n, x, y| {
            host::axpby(alpha, vector(n, x, incx), beta, vector_mut(n, y, incy))
        })
    }

    [fortran cblas] ["scopy" f32, "dcopy" f64, "ccopy" c32, "zcopy" c64]
    fn(n: Count, x: *const T, incx: isize, y: *mut T, incy: isize) {
        copy(n.0, (x, incx), (y, incy))
    }

    [fortran cblas] ["sswap" f32, "dswap" f64, "cswap" c32, "zswap" c64]
    fn(n: Count, x: *mut T, incx: isize, y: *mut T, incy: isize) {
        let has_zero_increment = incx == 0 || incy == 0;
        pairwise(n.0, (x, incx), (y, incy), has_zero_increment, #[inline(always)] move |n, x, y| {
            host::swap(vector_mut(n, x, incx), vector_mut(n, y, incy))
        })
    }

    [fortran cblas] ["sscal" f32, "dscal" f64, "cscal" c32, "zscal" c64]
    fn(n: Count, alpha: T, x: *mut T, incx: isize) {
        infallible(host::scal(alpha, vector_mut(len_if_forward(n, incx), x, incx)))
    }

    [fortran cblas] ["csscal" c32, "zdscal" c64]
    fn(n: Count, alpha: Real, x: *mut T, incx: isize) {
        infallible(host::scal_real(alpha, vector_mut(len_if_forward(n, incx), x, incx)))
    }

    [fortran cblas] ["srot" f32, "drot" f64, "csrot" c32, "zdrot" c64]
    fn(n: Count, x: *mut T, incx: isize, y: *mut T, incy: isize, c: Real, s: Real) {
        let has_zero_increment = incx == 0 || incy == 0;
        pairwise(n.0, (x, incx), (y, incy), has_zero_increment, #[inline(always)] move |n, x, y| {
            host::rot(vector_mut(n, x, incx), vector_mut(n, y, incy), c, T::from_real(s))
        })
    }

    [fortran cblas] ["srotm" f32, "drotm" f64]
    fn(n: Count, x: *mut T, incx: isize, y: *mut T, incy: isize, param: *const T) {
        let rotation = read_rotation(param);
        let has_zero_increment = incx == 0 || incy == 0;
        pairwise(n.0, (x, incx), (y, incy), has_zero_increment, #[inline(always)] move |n, x, y| {
            let rotation = if x == y { second_row_twice(rotation) } else { rotation };
            host::rotm(vector_mut(n, x, incx), vector_mut(n, y, incy), &rotation)
        })
    }

    [fortran cblas] ["srotg" f32, "drotg" f64]
    fn(a: *mut T, b: *mut T, c: *mut T, s: *mut T) {
        let rotation = host::rotg(*a, *b);
        // The reference returns in `b` the value z, from which c and s can be reconstructed.
        let z = match rotation.c {
            _ if *b == 0.0 || (*a).abs() > (*b).abs() => rotation.s,
            0.0 => 1.0,
            cosine => cosine.recip(),
        };
        (*a, *b, *c, *s) = (rotation.r, z, rotation.c, rotation.s);
        Ok(())
    }

    [fortran cblas] ["crotg" c32, "zrotg" c64]
    fn(a: *mut T, b: *mut T, c: *mut Real, s: *mut T) {
        let rotation = host::rotg(*a, *b);
        (*a, *c, *s) = (rotation.r, rotation.c, rotation.s);
        Ok(())
    }

    [fortran cblas] ["srotmg" f32, "drotmg" f64]
    fn(d1: *mut T, d2: *mut T, x1: *mut T, y1: T, param: *mut T) {
        write_rotation(param, host::rotmg(&mut *d1, &mut *d2, &mut *x1, y1));
        Ok(())
    }
}
