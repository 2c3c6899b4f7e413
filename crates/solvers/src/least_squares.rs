//! Tall and wide systems of full rank, by the QR factorisation of whichever of A and Aᵀ is tall.

use crate::blocks::{first_zero_pivot, fits, solve_left};
use crate::outcome::{Outcome, singular_at};
use crate::reflectors::{Reflectors, block_width};
use crate::{geqrf, jobs::filled};
use ferroblas_counters::{Routine, record};
use ferroblas_host::{Diag, MatMut, Op, Result, Scalar, Uplo, VecRef};
use ferroblas_types::internal::check;

/// Solves `op(A) X = B` for an A of full rank. If `op(A)` is tall, X minimises the residual. If it
/// is wide, X is the solution with the least norm.
///
/// `b` has as many rows as the longer side of A. It holds B in its first rows, and gets X in its
/// first rows. After a tall system, the rows below X have the norm of the residual, in each column.
/// The factors of A's QR or LQ factorisation replace A.
///
/// A zero on the diagonal of the triangular factor is a
/// [`Breakdown::Singular`](crate::Breakdown::Singular), and B is then left as it was.
///
/// ```
/// use ferroblas_solvers::{MatMut, Op, gels};
///
/// // The shortest x with 3 x₀ + 4 x₁ = 25.
/// let (mut a, mut x) = ([3.0f64, 4.0], [25.0, 0.0]);
/// gels(Op::NoTrans, MatMut::row_major(&mut a, 1, 2)?, MatMut::col_major(&mut x, 2, 1)?)??;
/// assert!((x[0] - 3.0).abs() < 1e-14 && (x[1] - 4.0).abs() < 1e-14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if `b` has another number of rows, and
/// [`Error::Memory`](crate::Error::Memory) if there is no memory for a number for each reflector.
#[doc(alias("sgels", "dgels", "cgels", "zgels"))]
pub fn gels<T: Scalar>(op: Op, a: MatMut<T>, b: MatMut<T>) -> Result<Outcome> {
    check::gels("gels", a.shape(), b.shape())?;
    let mut tau = filled(a.rows().min(a.cols()), T::ZERO)?;
    Ok(gels_with(op, a, b, &mut tau))
}

/// [`gels`], with the caller's room for tau.
///
/// # Panics
/// If the shapes do not fit, or `tau` has another length than the shorter side of A.
pub fn gels_with<T: Scalar>(op: Op, a: MatMut<T>, mut b: MatMut<T>, tau: &mut [T]) -> Outcome {
    let _call = record!(Routine::Gels, op_a = op, a, b);
    let is_wide = a.rows() < a.cols();
    let mut tall = if is_wide { a.t() } else { a };
    fits(geqrf(tall.as_mut(), tau));
    singular_at(first_zero_pivot(tall.as_ref()))?;

    // op(A) is now `Q R` or its adjoint, or the conjugate of one of those.
    let is_adjoint = is_wide == (op == Op::NoTrans);
    let is_conjugate = is_adjoint != (op == Op::ConjTrans);
    let reflectors = Reflectors { vectors: tall.as_ref(), tau: VecRef::new(tau) };
    let q = if is_conjugate { reflectors.conj() } else { reflectors };
    let order = tau.len();
    let r = fits(q.vectors.submatrix(..order, ..));
    let width = block_width(b.cols());
    if is_adjoint {
        let (top, mut rest) = fits(b.as_mut().split_at_row(order));
        solve_left(Uplo::Lower, Diag::NonUnit, r.adjoint(), top);
        rest.fill(T::ZERO);
        q.apply(false, width, b);
    } else {
        q.apply(true, width, b.as_mut());
        solve_left(Uplo::Upper, Diag::NonUnit, r, fits(b.submatrix(..order, ..)));
    }
    Ok(())
}
