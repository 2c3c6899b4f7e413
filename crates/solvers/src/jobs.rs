//! The common jobs, in one line each. They take anything that converts to a view, and overwrite it.

use crate::{Outcome, gels, gesv, getrf, getri};
use ferroblas_host::{MatMut, Op, Result, Scalar};
use ferroblas_types::internal::{check, determinant_of_factors, memory_error};

/// `len` copies of `value`.
pub fn filled<V: Clone>(len: usize, value: V) -> Result<Vec<V>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| memory_error(len.saturating_mul(size_of::<V>())))?;
    values.resize(len, value);
    Ok(values)
}

/// Solves `A X = B` for a square A. X replaces `b`, which may be a vector, and factors replace `a`.
///
/// ```
/// use ferroblas_solvers::{Breakdown, MatMut, VecMut, solve};
///
/// let (mut a, mut x) = ([1.0, 2.0, 2.0, 4.0], [1.0, 1.0]);
/// let outcome = solve(MatMut::row_major(&mut a, 2, 2)?, VecMut::new(&mut x))?;
/// assert_eq!(outcome, Err(Breakdown::Singular { pivot: 1 }));
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if the
/// shapes do not fit, and [`Error::Memory`](crate::Error::Memory) if there is no memory for the
/// pivots.
#[doc(alias("linsolve", "backslash"))]
pub fn solve<'a, T: Scalar>(
    a: impl Into<MatMut<'a, T>>,
    b: impl Into<MatMut<'a, T>>,
) -> Result<Outcome> {
    let (a, b) = (a.into(), b.into());
    check::system("solve", a.shape(), b.shape())?;
    let mut pivots = filled(a.rows(), 0)?;
    gesv(a, Some(&mut pivots), b)
}

/// Finds the X that minimises `A X - B` for a tall A, or the shortest solution for a wide one. A
/// must have full rank. `b` has as many rows as the longer side of A, and gets X in its first rows;
/// see [`gels`].
///
/// ```
/// use ferroblas_solvers::{MatMut, VecMut, least_squares};
///
/// // The line through (0, 1), (1, 3) and (2, 5).
/// let (mut a, mut y) = ([1.0f64, 0.0, 1.0, 1.0, 1.0, 2.0], [1.0, 3.0, 5.0]);
/// least_squares(MatMut::row_major(&mut a, 3, 2)?, VecMut::new(&mut y))??;
/// assert!((y[0] - 1.0).abs() < 1e-14 && (y[1] - 2.0).abs() < 1e-14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`gels`].
#[doc(alias("lstsq", "regression", "fit"))]
pub fn least_squares<'a, T: Scalar>(
    a: impl Into<MatMut<'a, T>>,
    b: impl Into<MatMut<'a, T>>,
) -> Result<Outcome> {
    let (a, b) = (a.into(), b.into());
    check::gels("least_squares", a.shape(), b.shape())?;
    gels(Op::NoTrans, a, b)
}

/// Overwrites A with its inverse, or with its LU factors if it is singular.
///
/// ```
/// use ferroblas_solvers::{MatMut, inverse};
///
/// let mut a = [2.0, 1.0, 4.0, 4.0];
/// inverse(MatMut::row_major(&mut a, 2, 2)?)??;
/// assert_eq!(a, [1.0, -0.25, -1.0, 0.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::NotSquare`](crate::Error::NotSquare) if `a` is not square, and
/// [`Error::Memory`](crate::Error::Memory) if there is no memory for the pivots.
#[doc(alias("inv", "invert"))]
pub fn inverse<'a, T: Scalar>(a: impl Into<MatMut<'a, T>>) -> Result<Outcome> {
    let mut a = a.into();
    check::square("inverse", ("a", a.shape()))?;
    let mut pivots = filled(a.rows(), 0)?;
    match getrf(a.as_mut(), Some(&mut pivots))? {
        Ok(()) => getri(a, Some(&pivots)),
        singular => Ok(singular),
    }
}

/// The determinant of A, which is overwritten with its LU factors. The product of the pivots does
/// not overflow or underflow on the way to a representable result.
///
/// ```
/// use ferroblas_solvers::{MatMut, determinant};
///
/// assert_eq!(determinant(MatMut::row_major(&mut [2.0, 1.0, 4.0, 4.0], 2, 2)?)?, 4.0);
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// As for [`inverse`].
#[doc(alias = "det")]
pub fn determinant<'a, T: Scalar>(a: impl Into<MatMut<'a, T>>) -> Result<T> {
    let mut a = a.into();
    check::square("determinant", ("a", a.shape()))?;
    let mut pivots = filled(a.rows(), 0)?;
    // A zero pivot makes the product zero.
    let _ = getrf(a.as_mut(), Some(&mut pivots))?;
    Ok(determinant_of_factors(
        pivots.iter().enumerate().map(|(row, &pivot)| (a[(row, row)], pivot)),
    ))
}
