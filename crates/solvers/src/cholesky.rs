//! The Cholesky factorisation, and solves with its factor.
//!
//! The triangle is halved until a kernel can take it. Between the halves are a triangular solve and
//! a rank-k update, which share out their own work. Only the small diagonal blocks are serial, so
//! there is no look-ahead.

use crate::blocks::{fits, half, has_contiguous_columns, on_contiguous_copy, solve_left};
use crate::kernels::{Kernels, Panel};
use crate::outcome::{Breakdown, Outcome};
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::Machine;
use ferroblas_host::{self as host, Diag, MatMut, MatRef, Result, Scalar, Side, Uplo};
use ferroblas_kernel::internal::Diagonals;
use ferroblas_types::internal::check;

/// The largest order that the kernel takes. It packs nothing, so a larger triangle leaves its
/// caches.
const LEAF_ORDER: usize = 128;

/// Factors a Hermitian positive definite A into `L Lᴴ` or `Uᴴ U`, in its triangle `uplo`. The other
/// triangle and the imaginary parts of the diagonal are not read.
///
/// The factorisation stops at a pivot that is not positive, with a
/// [`Breakdown::NotPositiveDefinite`]. The rows and columns before that pivot are then factored.
///
/// ```
/// use ferroblas_solvers::{MatMut, Uplo, potrf};
///
/// let mut a = [4.0, 0.0, 2.0, 10.0];
/// potrf(Uplo::Lower, MatMut::row_major(&mut a, 2, 2)?)??;
/// assert_eq!(a, [2.0, 0.0, 1.0, 3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::NotSquare`](crate::Error::NotSquare) if `a` is not square.
#[doc(alias("spotrf", "dpotrf", "cpotrf", "zpotrf", "cholesky", "llt"))]
pub fn potrf<T: Scalar>(uplo: Uplo, a: MatMut<T>) -> Result<Outcome> {
    check::square("potrf", ("a", a.shape()))?;
    let _call = record!(Routine::Potrf, uplo, a);
    // The transpose of `Uᴴ U` is `Uᵀ (Uᵀ)ᴴ`, so Uᵀ is the lower factor of the transpose.
    let lower = if uplo == Uplo::Lower { a } else { a.t() };
    let failed = halve(Machine::get(), lower);
    Ok(failed.map_or(Ok(()), |pivot| Err(Breakdown::NotPositiveDefinite { pivot })))
}

/// Solves `A X = B` with the factor from [`potrf`], overwriting B with X.
///
/// ```
/// use ferroblas_solvers::{MatMut, MatRef, Uplo, potrs};
///
/// let factor = MatRef::row_major(&[2.0, 0.0, 1.0, 4.0], 2, 2)?;
/// let mut x = [8.0, 36.0];
/// potrs(Uplo::Lower, factor, MatMut::col_major(&mut x, 2, 1)?)?;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if the
/// shapes do not fit.
#[doc(alias("spotrs", "dpotrs", "cpotrs", "zpotrs", "cho_solve"))]
pub fn potrs<T: Scalar>(uplo: Uplo, a: MatRef<T>, mut b: MatMut<T>) -> Result {
    check::system("potrs", a.shape(), b.shape())?;
    let _call = record!(Routine::Potrs, uplo, a, b);
    let lower = if uplo == Uplo::Lower { a } else { a.adjoint() };
    solve_left(Uplo::Lower, Diag::NonUnit, lower, b.as_mut());
    solve_left(Uplo::Upper, Diag::NonUnit, lower.adjoint(), b);
    Ok(())
}

/// Solves `A X = B` by [`potrf`] and [`potrs`]. The factor replaces A, and X replaces B. If A is
/// not positive definite, B is left as it was.
///
/// ```
/// use ferroblas_solvers::{MatMut, Uplo, posv};
///
/// let (mut a, mut x) = ([4.0, 2.0, 2.0, 17.0], [8.0, 36.0]);
/// posv(Uplo::Lower, MatMut::row_major(&mut a, 2, 2)?, MatMut::col_major(&mut x, 2, 1)?)??;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`potrs`].
#[doc(alias("sposv", "dposv", "cposv", "zposv"))]
pub fn posv<T: Scalar>(uplo: Uplo, mut a: MatMut<T>, b: MatMut<T>) -> Result<Outcome> {
    check::system("posv", a.shape(), b.shape())?;
    let _call = record!(Routine::Posv, uplo, a, b);
    match potrf(uplo, a.as_mut())? {
        Ok(()) => potrs(uplo, a.as_ref(), b).map(Ok),
        broken => Ok(broken),
    }
}

/// Factors a lower triangle, and returns the index of a pivot that is not positive.
fn halve<T: Scalar>(machine: Machine, mut a: MatMut<T>) -> Option<usize> {
    let n = a.rows();
    let leaf = if machine.has_real_blocks() { LEAF_ORDER } else { 9 };
    // SAFETY: the panel is a square view, and the table's instruction set is available.
    let factor = |a: MatMut<T>| unsafe { (Kernels::of(machine).cholesky)(&Panel::new(a)) };
    if n <= leaf {
        if has_contiguous_columns(&a) {
            return factor(a);
        }
        let lower = Diagonals::ALL.triangle(Uplo::Lower, Diag::NonUnit);
        // Without memory, the halving goes on until the copy fits on the stack.
        if let Some(failed) = on_contiguous_copy(a.as_mut(), lower, factor) {
            return failed;
        }
    }
    let cut = half(n, if n > 32 { 16 } else { 1 });
    let [[mut first, _], [mut below, mut second]] = fits(a.split_at(cut, cut));
    if let Some(failed) = halve(machine, first.as_mut()) {
        return Some(failed);
    }
    between(first.as_ref(), below.as_mut(), second.as_mut());
    halve(machine, second).map(|failed| cut + failed)
}

/// Finishes the block `below` a factored triangle, and subtracts its term from the `second` one.
#[inline(never)]
fn between<T: Scalar>(first: MatRef<T>, mut below: MatMut<T>, second: MatMut<T>) {
    let one = T::Real::ONE;
    fits(host::trsm(
        Side::Right,
        Uplo::Upper,
        Diag::NonUnit,
        T::ONE,
        first.adjoint(),
        below.as_mut(),
    ));
    fits(host::herk(Uplo::Lower, -one, below.as_ref(), one, second));
}
