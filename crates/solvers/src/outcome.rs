//! What a factorisation finds out about its matrix.

use std::fmt;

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

/// The outcome of a factorisation whose first zero pivot, if any, is `pivot`.
pub(crate) fn singular_at(pivot: Option<usize>) -> Outcome {
    pivot.map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }))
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

impl std::error::Error for Breakdown {}

/// The outcomes of a batch in which at least one problem broke down. The others are complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breakdowns(pub(crate) Vec<Outcome>);

impl Breakdowns {
    /// The outcome of every problem.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.0
    }

    /// The index of each problem that broke down, and how it did.
    pub fn iter(&self) -> impl Iterator<Item = (usize, Breakdown)> {
        self.0.iter().enumerate().filter_map(|(problem, outcome)| Some((problem, outcome.err()?)))
    }
}

impl fmt::Display for Breakdowns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} problems broke down", self.iter().count(), self.0.len())?;
        self.iter()
            .take(1)
            .try_for_each(|(problem, how)| write!(f, "; in problem {problem}, {how}"))
    }
}

impl std::error::Error for Breakdowns {}
