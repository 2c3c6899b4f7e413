//! What a factorisation finds out about its matrix.

pub use ferroblas_types::{Breakdown, Outcome};
use std::fmt;

/// The outcome of a factorisation whose first zero pivot, if any, is `pivot`.
pub(crate) fn singular_at(pivot: Option<usize>) -> Outcome {
    pivot.map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }))
}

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
