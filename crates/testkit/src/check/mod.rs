//! Compares results with what they should be, and shows the first differences side by side.
//!
//! In every check a NaN must be matched by a NaN, and an infinity by the same infinity.

mod product;
mod routines;
mod solvers;

pub use product::Product;
pub use routines::{asum, extreme, nrm2, rotated, scaled, solved};
pub use solvers::{
    cholesky, inverse, least_squares, lu, qr, reflected, solution, triangular_inverse,
    with_rows_swapped,
};

use crate::{Matrix, Value};
use ferroblas_types::Scalar;
use std::fmt::{self, Write};

/// The most differences that a [`Mismatch`] shows.
const MAX_SHOWN: usize = 8;

/// A failed check. Printing it, with `{}` or `{:?}`, gives the report.
#[derive(Clone)]
pub struct Mismatch(String);

/// What a check returns.
pub type Verdict = Result<(), Mismatch>;

impl Mismatch {
    /// A mismatch with this report.
    pub fn new(report: impl Into<String>) -> Self {
        Self(report.into())
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

/// The larger of the errors in the real and the imaginary part. A part's error is zero if both
/// numbers are NaN there, and infinite if only one is.
fn distance<W: Scalar<Real = f64>>(got: W, want: W) -> f64 {
    let part = |got: f64, want: f64| match (got - want).abs() {
        _ if got == want || (got.is_nan() && want.is_nan()) => 0.0,
        error if error.is_nan() => f64::INFINITY,
        error => error,
    };
    part(got.re(), want.re()).max(part(got.im(), want.im()))
}

/// Compares entries, each given as `((row, col), got, want, bound)`, and reports the first wrong
/// ones.
fn compare_entries<W: Scalar<Real = f64>>(
    entries: impl Iterator<Item = ((usize, usize), W, W, f64)>,
) -> Verdict {
    let mut wrong = 0;
    let mut total = 0;
    let mut lines = String::new();
    for ((row, col), got, want, bound) in entries {
        let error = distance(got, want);
        let right = error == 0.0 || (error <= bound && error.is_finite());
        wrong += usize::from(!right);
        total += 1;
        if !right && wrong <= MAX_SHOWN {
            let at = format!("({row}, {col})");
            let [got, want] = [got, want].map(|value| value.to_string());
            let _ = write!(lines, "\n{at:>14} {got:>26} {want:>26} {error:>9.2e} {bound:>9.2e}");
        }
    }
    if wrong == 0 {
        return Ok(());
    }
    let head = format!("{:>14} {:>26} {:>26} {:>9} {:>9}", "at", "got", "want", "error", "bound");
    Err(Mismatch(format!("{wrong} of {total} checked entries are wrong\n{head}{lines}")))
}

fn same_shape<A: Copy, B: Copy>(got: &Matrix<A>, want: &Matrix<B>) -> Verdict {
    let got = (got.rows(), got.cols());
    let want = (want.rows(), want.cols());
    if got == want { Ok(()) } else { Err(Mismatch(format!("the shape is {got:?}, not {want:?}"))) }
}

/// Checks that every entry of `got` equals that of `want`.
///
/// # Errors
/// If an entry differs.
pub fn exact<T: Value>(got: &Matrix<T>, want: &Matrix<T>) -> Verdict {
    elementwise(got, &want.widen(), |_| 0.0)
}

/// Checks that the real and imaginary parts of every entry of `got` are within `bound((row, col))`
/// of those of `want`.
///
/// # Errors
/// If an entry's error exceeds its bound.
pub fn elementwise<T: Value>(
    got: &Matrix<T>,
    want: &Matrix<T::Wide>,
    bound: impl Fn((usize, usize)) -> f64,
) -> Verdict {
    same_shape(got, want)?;
    compare_entries(got.indices().map(|at| (at, got[at].widen(), want[at], bound(at))))
}

/// Checks that the Frobenius norm of the difference is at most `bound`.
///
/// # Errors
/// If the norm exceeds `bound`. The report shows the entries whose error is more than an equal
/// share of the bound.
pub fn normwise<T: Value>(got: &Matrix<T>, want: &Matrix<T::Wide>, bound: f64) -> Verdict {
    same_shape(got, want)?;
    let errors = got.indices().map(|at| match distance(got[at].widen(), want[at]) {
        error if error == 0.0 || error.is_infinite() => error,
        _ => modulus(got[at].widen() - want[at]),
    });
    let error = errors.fold(0.0, f64::hypot);
    if error <= bound && error.is_finite() {
        return Ok(());
    }
    let share = bound / (2.0 * got.entries().len() as f64).sqrt();
    let worst =
        elementwise(got, want, |_| share).err().map(|entries| entries.0).unwrap_or_default();
    Err(Mismatch(format!("the error's norm is {error:.2e}, over {bound:.2e}: {worst}")))
}

fn modulus<W: Scalar<Real = f64>>(x: W) -> f64 {
    x.re().hypot(x.im())
}

/// The Frobenius norm.
pub fn norm<T: Value>(matrix: &Matrix<T>) -> f64 {
    let parts = || matrix.entries().iter().flat_map(|x| [x.widen().re(), x.widen().im()]);
    let largest = parts().fold(0.0, |largest: f64, part| largest.max(part.abs()));
    // Scale to avoid overflow. The clamp avoids 0 / 0 and inf / inf, which would be NaN.
    let scale = largest.clamp(f64::MIN_POSITIVE, f64::MAX);
    scale * parts().map(|part| (part / scale).powi(2)).sum::<f64>().sqrt()
}
