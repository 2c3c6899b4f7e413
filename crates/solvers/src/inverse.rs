//! Inverses, in place and with no workspace.
//!
//! `A⁻¹ = U⁻¹ L⁻¹ P`: both triangles are inverted where they are, and then multiplied there. This
//! is method D of Du Croz and Higham, "Stability of methods for matrix inversion" (1992). Each step
//! is halved recursively, with trmm, trsm and gemm between the halves.

use crate::blocks::{first_zero_pivot, fits, half, multiply};
use crate::outcome::{Outcome, singular_at};
use crate::pivots::{Direction, Pivots, swap_rows};
use ferroblas_counters::{Routine, record};
use ferroblas_host::{self as host, Diag, MatMut, Result, Scalar, Side, Uplo};
use ferroblas_kernel::internal::Pivot;
use ferroblas_types::internal::check;

/// The largest order that is done entry by entry.
const LEAF: usize = 8;

/// Inverts the triangle `uplo` of A in place. A zero on its diagonal is a
/// [`Breakdown::Singular`](crate::Breakdown::Singular), and A is then left as it was.
///
/// ```
/// use ferroblas_solvers::{Diag, MatMut, Uplo, trtri};
///
/// let mut a = [2.0, 1.0, 0.0, 4.0];
/// trtri(Uplo::Upper, Diag::NonUnit, MatMut::row_major(&mut a, 2, 2)?)??;
/// assert_eq!(a, [0.5, -0.125, 0.0, 0.25]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::NotSquare`](crate::Error::NotSquare) if `a` is not square.
#[doc(alias("strtri", "dtrtri", "ctrtri", "ztrtri"))]
pub fn trtri<T: Scalar>(uplo: Uplo, diag: Diag, a: MatMut<T>) -> Result<Outcome> {
    check::square("trtri", ("a", a.shape()))?;
    let _call = record!(Routine::Trtri, uplo, diag, a);
    let outcome =
        if diag == Diag::Unit { Ok(()) } else { singular_at(first_zero_pivot(a.as_ref())) };
    Ok(outcome.map(|()| invert_triangle(uplo, diag, a)))
}

/// Overwrites the factors from [`getrf`](crate::getrf) with the inverse of their matrix. A zero
/// pivot is a [`Breakdown::Singular`](crate::Breakdown::Singular), and the factors are then left as
/// they were.
///
/// To solve a system, [`getrs`](crate::getrs) is faster and more accurate than a product with the
/// inverse.
///
/// ```
/// use ferroblas_solvers::{MatMut, getrf, getri};
///
/// let (mut a, mut pivots) = ([2.0, 1.0, 4.0, 4.0], [0; 2]);
/// getrf(MatMut::row_major(&mut a, 2, 2)?, Some(&mut pivots))??;
/// getri(MatMut::row_major(&mut a, 2, 2)?, Some(&pivots))??;
/// assert_eq!(a, [1.0, -0.25, -1.0, 0.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::NotSquare`](crate::Error::NotSquare) if `a` is not square,
/// [`Error::Room`](crate::Error::Room) if `pivots` is too short, and
/// [`Error::Pivot`](crate::Error::Pivot) if one is not a row of `a`.
#[doc(alias("sgetri", "dgetri", "cgetri", "zgetri"))]
pub fn getri<T: Scalar>(a: MatMut<T>, pivots: Option<&[usize]>) -> Result<Outcome> {
    check::square("getri", ("a", a.shape()))?;
    let n = a.rows();
    let pivots = pivots.map(|pivots| Pivots::to_read("getri", pivots, n, n)).transpose()?;
    // SAFETY: the shape and the pivots have been checked.
    Ok(unsafe { getri_with(a, pivots) })
}

/// [`getri`], unchecked.
///
/// # Safety
/// A is square. `pivots` is readable for each of its rows, and names such rows.
pub unsafe fn getri_with<T: Scalar>(mut a: MatMut<T>, pivots: Option<Pivots>) -> Outcome {
    let _call = record!(Routine::Getri, a);
    singular_at(first_zero_pivot(a.as_ref()))?;
    invert_triangle(Uplo::Upper, Diag::NonUnit, a.as_mut());
    invert_triangle(Uplo::Lower, Diag::Unit, a.as_mut());
    multiply_triangles(a.as_mut());
    if let Some(pivots) = pivots {
        let n = a.rows();
        // SAFETY: A is square, so its pivots name rows of its transpose too.
        unsafe { swap_rows(a.t(), pivots, 0..n, Direction::Backward) };
    }
    Ok(())
}

/// The block off the diagonal is multiplied from the left by an inverse, and solved from the right
/// with an original. That keeps the residual `X A - I` small.
fn invert_triangle<T: Scalar>(uplo: Uplo, diag: Diag, a: MatMut<T>) {
    let n = a.rows();
    if n <= LEAF {
        let upper = if uplo == Uplo::Upper { a } else { a.reverse_rows().reverse_cols() };
        return invert_small_triangle(diag, upper);
    }
    let cut = half(n, LEAF);
    let [[first, right], [below, second]] = fits(a.split_at(cut, cut));
    let (mut on_left, mut block, on_right) =
        if uplo == Uplo::Upper { (first, right, second) } else { (second, below, first) };
    invert_triangle(uplo, diag, on_left.as_mut());
    fits(host::trmm(Side::Left, uplo, diag, -T::ONE, on_left.as_ref(), block.as_mut()));
    fits(host::trsm(Side::Right, uplo, diag, T::ONE, on_right.as_ref(), block));
    invert_triangle(uplo, diag, on_right);
}

#[inline(never)]
fn invert_small_triangle<T: Scalar>(diag: Diag, mut upper: MatMut<T>) {
    let is_unit = diag == Diag::Unit;
    for col in 0..upper.cols() {
        if !is_unit {
            upper[(col, col)] = Pivot::divide(T::ONE, upper[(col, col)]);
        }
        for row in 0..col {
            let own =
                if is_unit { upper[(row, col)] } else { upper[(row, row)] * upper[(row, col)] };
            let sum = (row + 1..col).fold(own, |sum, k| sum + upper[(row, k)] * upper[(k, col)]);
            upper[(row, col)] = if is_unit { -sum } else { -sum * upper[(col, col)] };
        }
    }
}

/// Overwrites an upper triangle U, and a unit lower triangle L below it, with `U L`.
fn multiply_triangles<T: Scalar>(mut a: MatMut<T>) {
    let n = a.rows();
    if n <= LEAF {
        // An entry needs only those to its right and below it.
        for col in 0..n {
            for row in 0..n {
                let own = if row <= col { a[(row, col)] } else { T::ZERO };
                let terms = row.max(col + 1)..n;
                a[(row, col)] = terms.fold(own, |sum, k| sum + a[(row, k)] * a[(k, col)]);
            }
        }
        return;
    }
    let cut = half(n, LEAF);
    let [[mut first, mut right], [mut below, second]] = fits(a.split_at(cut, cut));
    multiply_triangles(first.as_mut());
    multiply(T::ONE, right.as_ref(), below.as_ref(), T::ONE, first);
    fits(host::trmm(Side::Right, Uplo::Lower, Diag::Unit, T::ONE, second.as_ref(), right.as_mut()));
    fits(host::trmm(
        Side::Left,
        Uplo::Upper,
        Diag::NonUnit,
        T::ONE,
        second.as_ref(),
        below.as_mut(),
    ));
    multiply_triangles(second);
}
