//! What the host's solvers and the devices' share.

use crate::{Real, Scalar};
use core::fmt;

/// Whether a matrix could be factored. Like any `Result`, the compiler warns if it is ignored.
pub type Outcome = Result<(), Breakdown>;

/// The pivot at which a factorisation broke down. It counts from zero, so LAPACK's `info` is one
/// more.
///
/// Only an exact breakdown is found. A matrix that is singular to working precision usually
/// factors, and gives a solution with huge entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakdown {
    /// This entry on the diagonal of a triangular factor is the first that is zero.
    Singular {
        /// The entry's row and column.
        pivot: usize,
    },
    /// This pivot of a Cholesky factorisation is the first that is zero, negative or NaN.
    NotPositiveDefinite {
        /// The pivot's row and column.
        pivot: usize,
    },
}

impl Breakdown {
    /// The pivot's row and column.
    pub fn pivot(self) -> usize {
        let (Self::Singular { pivot } | Self::NotPositiveDefinite { pivot }) = self;
        pivot
    }
}

impl fmt::Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Singular { pivot } => write!(f, "the matrix is singular: pivot {pivot} is zero"),
            Self::NotPositiveDefinite { pivot } => {
                write!(f, "the matrix is not positive definite: pivot {pivot} is not positive")
            }
        }
    }
}

impl core::error::Error for Breakdown {}

/// The order in which row swaps are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the first to the last, as the factorisation made them. This multiplies by P.
    Forward,
    /// From the last to the first, which undoes them.
    Backward,
}

/// The determinant of a matrix, from each entry on the diagonal of its U and the pivot of that row.
/// The product does not overflow or underflow on the way to a representable result.
pub fn determinant_of_factors<T: Scalar>(steps: impl Iterator<Item = (T, usize)>) -> T {
    let mut product = Scaled { value: T::ONE, steps: 0 };
    for (row, (entry, pivot)) in steps.enumerate() {
        let factor = Scaled::new(if pivot == row { entry } else { -entry }, 0);
        product = Scaled::new(product.value * factor.value, product.steps + factor.steps);
    }
    let step = if product.steps < 0 { STEP.recip() } else { STEP };
    (0..product.steps.abs()).fold(product.value, |value, _| times(value, step))
}

/// A power of two whose square every type can hold.
const STEP: f64 = (1u64 << 32) as f64;

/// The number `value * STEP^steps`.
struct Scaled<T> {
    value: T,
    steps: i64,
}

fn times<T: Scalar>(value: T, factor: f64) -> T {
    let factor = T::Real::from_f64(factor);
    T::from_parts(value.re() * factor, value.im() * factor)
}

impl<T: Scalar> Scaled<T> {
    /// Brings a finite value other than zero to within one step of one.
    fn new(mut value: T, mut steps: i64) -> Self {
        loop {
            match value.re().into_f64().abs().max(value.im().into_f64().abs()) {
                size if size > STEP && size.is_finite() => {
                    value = times(value, STEP.recip());
                    steps += 1;
                }
                size if size < STEP.recip() && size > 0.0 => {
                    value = times(value, STEP);
                    steps -= 1;
                }
                _ => return Self { value, steps },
            }
        }
    }
}
