//! Checks for the routines that are not simply a matrix product.

use super::{Mismatch, Product, Verdict, elementwise, norm};
use crate::{Matrix, Value, reference};
use ferroblas_types::{Scalar, Side};

/// Checks one number, allowing a relative error of `relative` epsilons of `T`, and underflow.
fn scalar<T: Value>(got: f64, want: f64, relative: f64) -> Verdict {
    let bound = relative * T::EPSILON * want + T::SMALLEST * T::EPSILON;
    elementwise(&Matrix::column(&[got]), &Matrix::column(&[want]), |_| bound)
}

/// Checks the sum of `|re| + |im|` over `x`.
///
/// # Errors
/// If `got` has a larger error than any order of summation could give.
pub fn asum<T: Value>(x: &Matrix<T>, got: f64) -> Verdict {
    let parts = x.entries().len() * if T::TYPE.is_complex() { 2 } else { 1 };
    scalar::<T>(got, x.entries().iter().map(|entry| entry.magnitude()).sum(), parts as f64)
}

/// Checks the Euclidean norm of `x`.
///
/// # Errors
/// As for [`asum`].
pub fn nrm2<T: Value>(x: &Matrix<T>, got: f64) -> Verdict {
    scalar::<T>(got, norm(x), x.entries().len() as f64 + 2.0)
}

/// Checks the result of iamax if `largest` is true, and otherwise that of iamin.
///
/// # Errors
/// If the index differs from the reference's.
pub fn extreme<T: Scalar>(x: &Matrix<T>, largest: bool, got: Option<usize>) -> Verdict {
    match reference::extreme(x, largest) {
        want if want == got => Ok(()),
        want => Err(Mismatch(format!("the index is {got:?}, not {want:?}"))),
    }
}

/// Checks that each `(x[i], y[i])` of `got` is that of `before` multiplied by a 2 by 2 matrix,
/// given row by row.
///
/// # Errors
/// As for [`Product::check`].
pub fn rotated<T: Value>(matrix: [T; 4], before: [&Matrix<T>; 2], got: [&Matrix<T>; 2]) -> Verdict {
    let transposed = Matrix::from_fn(2, 2, |row, col| matrix[2 * col + row]);
    Product::new(T::Wide::ONE, &before[0].beside(before[1]), &transposed)
        .check(&got[0].beside(got[1]))
}

/// Checks that `x` solves `A X = alpha B` or `X A = alpha B`. It tests the residual, which
/// substitution keeps small even for an ill-conditioned A. If `alpha` is zero, `b` may hold
/// anything.
///
/// # Errors
/// As for [`Product::check`].
pub fn solved<T: Value>(
    side: Side,
    a: &Matrix<T>,
    alpha: T,
    b: &Matrix<T>,
    x: &Matrix<T>,
) -> Verdict {
    let zeros = b.map(|_| T::default());
    if alpha == T::default() {
        return super::exact(x, &zeros);
    }
    // The residual is compared with zeros. Comparing `A X` with `alpha B` could let a NaN pass,
    // since a NaN matches a NaN.
    let (left, right) = if side == Side::Left { (a, x) } else { (x, a) };
    let residual = Product::new(T::Wide::ONE, left, right).plus(-alpha.widen(), b);
    residual.check(&zeros).map_err(|entries| Mismatch(format!("in the residual, {entries}")))
}

/// Checks that `got` is `diag(x) A` or `A diag(x)`, with the diagonal matrix on `side`.
///
/// # Errors
/// If an entry's error exceeds the rounding error of one multiplication.
pub fn scaled<T: Value>(side: Side, a: &Matrix<T>, x: &Matrix<T>, got: &Matrix<T>) -> Verdict {
    let factor = |(row, col)| x[(if side == Side::Left { row } else { col }, 0)];
    let want = Matrix::from_fn(a.rows(), a.cols(), |row, col| {
        a[(row, col)].widen() * factor((row, col)).widen()
    });
    elementwise(got, &want, |at| {
        (2.0 * a[at].magnitude() * factor(at).magnitude() + T::SMALLEST) * T::EPSILON
    })
}
