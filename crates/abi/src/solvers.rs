//! LAPACK's solvers, with its argument checks. They need less workspace than it asks for, but a
//! workspace that it would refuse is refused here too.

use crate::argument::{Checked, Illegal, Info, Leading, OpExcept, PivotArray};
use crate::operand::{infallible, input, output};
use ferroblas_host::Layout::ColMajor;
use ferroblas_host::{Diag, MatMut, Op, Real as _, Scalar, Side, Uplo, c32, c64};
use ferroblas_solvers::internal::{
    Pivots, gels_with, gesv_with, getrf_with, getri_with, getrs_with, laswp_with,
};
use ferroblas_solvers::{self as solvers, Direction, Outcome};
use std::slice;

/// The index in `Op::ALL` of the operation that gels and unmqr refuse. Each type has one adjoint.
const fn not_adjoint<T: Scalar>() -> usize {
    (if T::IS_COMPLEX { Op::Trans } else { Op::ConjTrans }) as usize
}

fn info(outcome: Outcome) -> Info {
    Info(outcome.map_or_else(|breakdown| breakdown.pivot() as isize + 1, |()| 0))
}

/// [`info`] for a routine whose shapes were made to fit.
fn info_of(result: ferroblas_host::Result<Outcome>) -> Checked<Info> {
    infallible(result.map(info))
}

impl PivotArray {
    fn pivots(self) -> Pivots {
        match self {
            Self::Narrow(ptr) => Pivots::new(ptr, 1, 1),
            Self::Wide(ptr) => Pivots::new(ptr, 1, 1),
        }
    }
}

impl Leading {
    /// A size that may not exceed `most`.
    fn at_most(self, most: usize) -> Checked<usize> {
        usize::try_from(self.value).ok().filter(|&size| size <= most).ok_or(Illegal(self.position))
    }

    /// Checks `lwork` against the `least` that LAPACK takes, and writes that to `work`. Returns
    /// whether the call only asks for it.
    ///
    /// # Safety
    /// `work` is writable.
    unsafe fn is_query<T: Scalar>(self, work: *mut T, least: usize) -> Checked<bool> {
        if self.value != -1 && self.value < least.max(1) as isize {
            return Err(Illegal(self.position));
        }
        // SAFETY: the first element is writable.
        unsafe { work.write(as_length(least)) };
        Ok(self.value == -1)
    }
}

/// A workspace's length as a number. An `f32` is rounded up, so that the length is enough.
fn as_length<T: Scalar>(len: usize) -> T {
    let len = len.max(1) as f64;
    let is_short = T::Real::from_f64(len).into_f64() < len;
    T::from_real(T::Real::from_f64(if is_short { (len as f32).next_up().into() } else { len }))
}

/// An array as a slice. It may be null if it is empty.
///
/// # Safety
/// It has `len` elements, which nothing else accesses meanwhile.
unsafe fn array<'a, T>(ptr: *mut T, len: usize) -> &'a mut [T] {
    // SAFETY: the elements are this call's alone.
    if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(ptr, len) } }
}

/// The same for an array that is only read.
///
/// # Safety
/// It has `len` elements, which nothing writes meanwhile.
unsafe fn shared_array<'a, T>(ptr: *const T, len: usize) -> &'a [T] {
    // SAFETY: the elements are readable and unchanging.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(ptr, len) } }
}

/// gels, with LAPACK's answer for a matrix of zeros, which is a solution of zeros.
fn least_squares<T: Scalar>(op: Op, mut a: MatMut<T>, mut b: MatMut<T>, tau: &mut [T]) -> Info {
    if b.cols() == 0 {
        return Info(0);
    }
    let outcome = gels_with(op, a.as_mut(), b.as_mut(), tau);
    let is_zero =
        |a: &MatMut<T>| (0..a.cols()).all(|col| (0..a.rows()).all(|row| a[(row, col)] == T::ZERO));
    if a.shape().is_empty() || (outcome.is_err() && is_zero(&a)) {
        b.fill(T::ZERO);
        return Info(0);
    }
    info(outcome)
}

crate::routine::routines! {
    [lapack] ["sgetrf" f32, "dgetrf" f64, "cgetrf" c32, "zgetrf" c64]
    fn(m: usize, n: usize, a: *mut T, lda: Leading, ipiv: PivotArray) -> Info {
        Ok(info(getrf_with(output(ColMajor, (m, n), a, lda)?, Some(ipiv.pivots()))))
    }

    [lapack] ["sgetrs" f32, "dgetrs" f64, "cgetrs" c32, "zgetrs" c64]
    fn(trans: Op, n: usize, nrhs: usize, a: *const T, lda: Leading, ipiv: PivotArray, b: *mut T,
       ldb: Leading) -> Info {
        let a = input(ColMajor, Op::NoTrans, (n, n), a, lda)?;
        getrs_with(trans, a, Some(ipiv.pivots()), output(ColMajor, (n, nrhs), b, ldb)?);
        Ok(Info(0))
    }

    [lapack] ["sgesv" f32, "dgesv" f64, "cgesv" c32, "zgesv" c64]
    fn(n: usize, nrhs: usize, a: *mut T, lda: Leading, ipiv: PivotArray, b: *mut T, ldb: Leading)
       -> Info {
        let a = output(ColMajor, (n, n), a, lda)?;
        Ok(info(gesv_with(a, Some(ipiv.pivots()), output(ColMajor, (n, nrhs), b, ldb)?)))
    }

    [lapack] ["sgetri" f32, "dgetri" f64, "cgetri" c32, "zgetri" c64]
    fn(n: usize, a: *mut T, lda: Leading, ipiv: PivotArray, work: *mut T, lwork: Leading) -> Info {
        let a = output(ColMajor, (n, n), a, lda)?;
        Ok(if lwork.is_query(work, n)? { Info(0) } else { info(getri_with(a, Some(ipiv.pivots()))) })
    }

    // It has no `info`, and checks nothing.
    [fortran] ["slaswp" f32, "dlaswp" f64, "claswp" c32, "zlaswp" c64]
    fn(n: isize, a: *mut T, lda: isize, k1: isize, k2: isize, ipiv: PivotArray, incx: isize) {
        if n > 0 && 0 < k1 && k1 <= k2 && incx != 0 {
            let rows = k1 as usize - 1..k2 as usize;
            let a = MatMut::from_raw_parts(a, rows.end, n as usize, 1, lda);
            let direction = if incx > 0 { Direction::Forward } else { Direction::Backward };
            laswp_with(a, ipiv.pivots().spaced(rows.start, incx.unsigned_abs()), rows, direction);
        }
        Ok(())
    }

    [lapack] ["spotrf" f32, "dpotrf" f64, "cpotrf" c32, "zpotrf" c64]
    fn(uplo: Uplo, n: usize, a: *mut T, lda: Leading) -> Info {
        info_of(solvers::potrf(uplo, output(ColMajor, (n, n), a, lda)?))
    }

    [lapack] ["spotrs" f32, "dpotrs" f64, "cpotrs" c32, "zpotrs" c64]
    fn(uplo: Uplo, n: usize, nrhs: usize, a: *const T, lda: Leading, b: *mut T, ldb: Leading) -> Info {
        let a = input(ColMajor, Op::NoTrans, (n, n), a, lda)?;
        info_of(solvers::potrs(uplo, a, output(ColMajor, (n, nrhs), b, ldb)?).map(Ok))
    }

    [lapack] ["sposv" f32, "dposv" f64, "cposv" c32, "zposv" c64]
    fn(uplo: Uplo, n: usize, nrhs: usize, a: *mut T, lda: Leading, b: *mut T, ldb: Leading) -> Info {
        let a = output(ColMajor, (n, n), a, lda)?;
        info_of(solvers::posv(uplo, a, output(ColMajor, (n, nrhs), b, ldb)?))
    }

    [lapack] ["strtri" f32, "dtrtri" f64, "ctrtri" c32, "ztrtri" c64]
    fn(uplo: Uplo, diag: Diag, n: usize, a: *mut T, lda: Leading) -> Info {
        info_of(solvers::trtri(uplo, diag, output(ColMajor, (n, n), a, lda)?))
    }

    [lapack] ["sgeqrf" f32, "dgeqrf" f64, "cgeqrf" c32, "zgeqrf" c64]
    fn(m: usize, n: usize, a: *mut T, lda: Leading, tau: *mut T, work: *mut T, lwork: Leading) -> Info {
        let a = output(ColMajor, (m, n), a, lda)?;
        // An empty matrix needs no workspace, but some versions of LAPACK ask for it.
        let least = if m == 0 && lwork.value != -1 { 1 } else { n };
        if lwork.is_query(work, least)? {
            return Ok(Info(0));
        }
        info_of(solvers::geqrf(a, array(tau, m.min(n))).map(Ok))
    }

    [lapack] ["sorgqr" f32, "dorgqr" f64, "cungqr" c32, "zungqr" c64]
    fn(m: usize, n: Leading, k: Leading, a: *mut T, lda: Leading, tau: *const T, work: *mut T,
       lwork: Leading) -> Info {
        let n = n.at_most(m)?;
        let k = k.at_most(n)?;
        let a = output(ColMajor, (m, n), a, lda)?;
        if lwork.is_query(work, n)? {
            return Ok(Info(0));
        }
        info_of(solvers::ungqr(a, shared_array(tau, k)).map(Ok))
    }

    [lapack] ["sormqr" f32, "dormqr" f64, "cunmqr" c32, "zunmqr" c64]
    fn(side: Side, trans: OpExcept<{ not_adjoint::<T>() }>, m: usize, n: usize, k: Leading,
       a: *const T, lda: Leading, tau: *const T, c: *mut T, ldc: Leading, work: *mut T,
       lwork: Leading) -> Info {
        let (order, other) = if side == Side::Left { (m, n) } else { (n, m) };
        let k = k.at_most(order)?;
        let a = input(ColMajor, Op::NoTrans, (order, k), a, lda)?;
        let c = output(ColMajor, (m, n), c, ldc)?;
        if lwork.is_query(work, other)? {
            return Ok(Info(0));
        }
        info_of(solvers::unmqr(side, trans.0, a, shared_array(tau, k), c).map(Ok))
    }

    [lapack] ["sgels" f32, "dgels" f64, "cgels" c32, "zgels" c64]
    fn(trans: OpExcept<{ not_adjoint::<T>() }>, m: usize, n: usize, nrhs: usize, a: *mut T,
       lda: Leading, b: *mut T, ldb: Leading, work: *mut T, lwork: Leading) -> Info {
        let a = output(ColMajor, (m, n), a, lda)?;
        let b = output(ColMajor, (m.max(n), nrhs), b, ldb)?;
        let reflectors = m.min(n);
        if lwork.is_query(work, reflectors + reflectors.max(nrhs))? {
            return Ok(Info(0));
        }
        // The first element keeps the length.
        Ok(least_squares(trans.0, a, b, array(work.add(1), reflectors)))
    }
}
