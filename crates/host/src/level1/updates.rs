//! The Level 1 routines that update a vector, entry by entry.

use super::paths::{elementwise, for_entries, is_tiny, is_tiny_for_its_work, recorded};
use crate::{ModifiedGivens, level3::geam::scale_matrix, machine::Machine};
use ferroblas_counters::{Rotation, Routine, record};
use ferroblas_kernel::internal::{Axpby, StridedVec};
use ferroblas_types::internal::check::same_length;
use ferroblas_types::{Real, Result, Scalar, VecMut, VecRef};

/// A copy of more bytes goes to the C library, which knows best when to bypass the caches.
const MAX_KERNEL_COPY_BYTES: usize = 32 << 10;

/// Computes `y = alpha x + y`. If `alpha` is zero, `x` is not read.
///
/// ```
/// # use ferroblas_host::*;
/// let mut y = [3.0, 4.0];
/// axpy(10.0, VecRef::new(&[1.0, 2.0]), VecMut::new(&mut y))?;
/// assert_eq!(y, [13.0, 24.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("saxpy", "daxpy", "caxpy", "zaxpy"))]
#[inline(always)]
pub fn axpy<T: Scalar>(alpha: T, x: VecRef<T>, y: VecMut<T>) -> Result {
    same_length("axpy", x.len(), y.len())?;
    recorded!(x.len(), (Routine::Axpy, alpha, x, y), |machine| add_multiple(machine, alpha, x, y));
    Ok(())
}

#[inline(always)]
fn add_multiple<T: Scalar>(machine: Machine, alpha: T, x: VecRef<T>, y: VecMut<T>) {
    if alpha == T::ZERO {
        return;
    }
    let n = x.len();
    let conjugate = x.is_conjugated();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    if !T::IS_COMPLEX && is_tiny_for_its_work(machine, n, x.stride) {
        // SAFETY: these are entries of the views, which have one length.
        for_entries(n, [x, y], |[x, y]| unsafe { *y += alpha * *x });
        return;
    }
    // SAFETY: the range lies within both views, which have one length, and no other task has
    // it.
    elementwise(machine, n, [x, y], move |start, len| unsafe {
        (machine.vector_kernels().axpy)(len, x.skip(start), y.skip(start), alpha, conjugate)
    });
}

/// Computes `y = alpha x + beta y`. A vector whose scalar is zero is not read.
///
/// ```
/// # use ferroblas_host::*;
/// let mut y = [3.0, 4.0];
/// axpby(10.0, VecRef::new(&[1.0, 2.0]), -1.0, VecMut::new(&mut y))?;
/// assert_eq!(y, [7.0, 16.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("saxpby", "daxpby", "caxpby", "zaxpby"))]
#[inline]
pub fn axpby<T: Scalar>(alpha: T, x: VecRef<T>, beta: T, y: VecMut<T>) -> Result {
    same_length("axpby", x.len(), y.len())?;
    let _call = record!(Routine::Axpby, alpha, x, beta, y);
    if alpha == T::ZERO {
        scale_matrix(beta, y.into_col(), None);
        return Ok(());
    }
    let machine = Machine::get();
    let n = x.len();
    let conjugate = x.is_conjugated();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    elementwise(machine, n, [x, y], move |start, len| {
        let part = Axpby::copy(len, 1, x.skip(start).as_col(), y.skip(start).as_col());
        // SAFETY: the range lies within both views, which have one length, and no other task has
        // it.
        unsafe { (machine.host_kernels().axpby)(&Axpby { alpha, conjugate, beta, ..part }) }
    });
    Ok(())
}

/// Copies `x` to `y`.
///
/// ```
/// # use ferroblas_host::*;
/// let mut y = [0.0; 2];
/// copy(VecRef::new(&[1.0, 2.0]).reverse(), VecMut::new(&mut y))?;
/// assert_eq!(y, [2.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("scopy", "dcopy", "ccopy", "zcopy"))]
#[inline(always)]
pub fn copy<T: Scalar>(x: VecRef<T>, y: VecMut<T>) -> Result {
    same_length("copy", x.len(), y.len())?;
    recorded!(x.len(), (Routine::Copy, x, y), |machine| copy_entries(machine, x, y));
    Ok(())
}

#[inline(always)]
fn copy_entries<T: Scalar>(machine: Machine, x: VecRef<T>, y: VecMut<T>) {
    if T::IS_COMPLEX && x.is_conjugated() {
        return axpby(T::ONE, x, T::ZERO, y).expect("the lengths have been checked");
    }
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    if is_tiny(machine, n) {
        // SAFETY: these are entries of the views, which have one length.
        for_entries(n, [x, y], |[x, y]| unsafe { y.copy_from(x, 1) });
        return;
    }
    // SAFETY: the range lies within both views, and no other task has it.
    elementwise(machine, n, [x, y], move |start, len| unsafe {
        if len > MAX_KERNEL_COPY_BYTES / size_of::<T>() && x.stride == 1 && y.stride == 1 {
            x.at(start).copy_to(y.at(start), len);
        } else {
            (machine.host_kernels().copy)(len, x.skip(start), y.skip(start));
        }
    });
}

/// Computes `x = alpha x`. Unlike other routines, it multiplies by a zero, so NaN stays NaN.
///
/// ```
/// # use ferroblas_host::*;
/// let mut x = [1.0, 2.0];
/// scal(3.0, VecMut::new(&mut x))?;
/// assert_eq!(x, [3.0, 6.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("sscal", "dscal", "cscal", "zscal", "scale"))]
#[inline(always)]
pub fn scal<T: Scalar>(alpha: T, x: VecMut<T>) -> Result {
    recorded!(x.len(), (Routine::Scal, alpha, x), |machine| scale_entries(machine, alpha, x));
    Ok(())
}

#[inline(always)]
fn scale_entries<T: Scalar>(machine: Machine, alpha: T, x: VecMut<T>) {
    if alpha == T::ONE {
        return;
    }
    let n = x.len();
    let x = StridedVec::from(x);
    if !T::IS_COMPLEX && is_tiny(machine, n) {
        // SAFETY: these are entries of the mutable view.
        for_entries(n, [x], |[x]| unsafe { *x *= alpha });
        return;
    }
    // SAFETY: the range lies within the mutable view, and no other task has it.
    elementwise(machine, n, [x], move |start, len| unsafe {
        (machine.vector_kernels().scale)(len, x.skip(start), alpha)
    });
}

/// As [`scal`], multiplying both parts of each entry by a real number.
///
/// ```
/// # use ferroblas_host::*;
/// let mut x = [c64::new(1.0, 2.0)];
/// scal_real(3.0, VecMut::new(&mut x))?;
/// assert_eq!(x, [c64::new(3.0, 6.0)]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("csscal", "zdscal"))]
#[inline]
pub fn scal_real<T: Scalar>(alpha: T::Real, x: VecMut<T>) -> Result {
    let _call = record!(Routine::ScalReal, alpha, x);
    if alpha != T::Real::ONE {
        let machine = Machine::get();
        let n = x.len();
        let x = StridedVec::from(x);
        // SAFETY: the range lies within the mutable view, and no other task has it.
        elementwise(machine, n, [x], move |start, len| unsafe {
            (machine.host_kernels().scale_real)(len, x.skip(start), alpha)
        });
    }
    Ok(())
}

/// Exchanges `x` and `y`.
///
/// ```
/// # use ferroblas_host::*;
/// let (mut x, mut y) = ([1.0], [2.0]);
/// swap(VecMut::new(&mut x), VecMut::new(&mut y))?;
/// assert_eq!((x, y), ([2.0], [1.0]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("sswap", "dswap", "cswap", "zswap"))]
#[inline(always)]
pub fn swap<T: Scalar>(x: VecMut<T>, y: VecMut<T>) -> Result {
    same_length("swap", x.len(), y.len())?;
    recorded!(x.len(), (Routine::Swap, x, y), |machine| swap_entries(machine, x, y));
    Ok(())
}

#[inline(always)]
fn swap_entries<T: Scalar>(machine: Machine, x: VecMut<T>, y: VecMut<T>) {
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    if is_tiny_for_its_work(machine, n, x.stride) {
        // SAFETY: these are entries of the mutable views, which have one length.
        for_entries(n, [x, y], |[x, y]| unsafe { x.swap(y) });
        return;
    }
    // SAFETY: the range lies within both views, which have one length, and no other task has it.
    elementwise(machine, n, [x, y], move |start, len| unsafe {
        (machine.host_kernels().swap)(len, x.skip(start), y.skip(start))
    });
}

#[inline(always)]
fn rotate<T: Scalar>(machine: Machine, x: VecMut<T>, y: VecMut<T>, matrix: [T; 4]) {
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    if !T::IS_COMPLEX && is_tiny_for_its_work(machine, n, x.stride) {
        let [h11, h12, h21, h22] = matrix;
        // SAFETY: these are entries of the mutable views, which have one length.
        return for_entries(n, [x, y], |[x, y]| unsafe {
            let (u, v) = (*x, *y);
            *y = h21 * u + h22 * v;
            *x = h11 * u + h12 * v;
        });
    }
    // SAFETY: the range lies within both views, which have one length, and no other task has it.
    elementwise(machine, n, [x, y], move |start, len| unsafe {
        (machine.host_kernels().rotate)(len, x.skip(start), y.skip(start), &matrix)
    });
}

/// Applies a plane rotation: `(x, y) = (c x + s y, c y - conj(s) x)`.
///
/// ```
/// # use ferroblas_host::*;
/// let (mut x, mut y) = ([1.0], [2.0]);
/// rot(VecMut::new(&mut x), VecMut::new(&mut y), 0.0, 1.0)?;
/// assert_eq!((x, y), ([2.0], [-1.0]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("srot", "drot", "csrot", "zdrot", "rotate"))]
#[inline(always)]
pub fn rot<T: Scalar>(x: VecMut<T>, y: VecMut<T>, c: T::Real, s: T) -> Result {
    same_length("rot", x.len(), y.len())?;
    recorded!(x.len(), (Routine::Rot, x, y, rotation = Rotation::of_sine(s)), |machine| {
        rotate(machine, x, y, [T::from_real(c), s, -s.conj(), T::from_real(c)])
    });
    Ok(())
}

/// Applies a modified rotation: `(x, y) = (h11 x + h12 y, h21 x + h22 y)`.
///
/// ```
/// # use ferroblas_host::*;
/// let (mut x, mut y) = ([1.0], [2.0]);
/// let h = ModifiedGivens::UnitDiagonal { h12: 0.5, h21: -2.0 };
/// rotm(VecMut::new(&mut x), VecMut::new(&mut y), &h)?;
/// assert_eq!((x, y), ([2.0], [0.0]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("srotm", "drotm"))]
#[inline]
pub fn rotm<R: Real>(x: VecMut<R>, y: VecMut<R>, h: &ModifiedGivens<R>) -> Result {
    same_length("rotm", x.len(), y.len())?;
    let _call = record!(Routine::Rotm, x, y, rotation = h.form());
    if !matches!(h, ModifiedGivens::Identity) {
        rotate(Machine::get(), x, y, h.entries());
    }
    Ok(())
}
