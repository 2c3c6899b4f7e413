//! A solver's arguments. Beside those that every routine has, there are arrays of pivots, taus and
//! outcomes, which the problems of a batch share evenly.

use super::pending::{BreakdownAt, PendingBatch};
use crate::memory::Untyped;
use crate::queue::Queue;
use crate::routines::batch::Source;
use crate::routines::problem::{Definition, Passed};
use ferroblas_types::{Result, internal::check};

/// What a problem uses of its share of an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Used {
    /// An element for each row or column of A, whichever are fewer. There must be that many.
    Steps,
    /// All of it, but no more reflectors than A can hold.
    UpToSteps,
    Whole,
}

/// Pivots, taus or outcomes.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    /// `None` for the pivots of a solver that does not pivot.
    pub all: Option<Untyped<'a>>,
    pub is_output: bool,
    pub used: Used,
}

impl<'a> Array<'a> {
    fn share_len(self, count: usize) -> usize {
        self.all.map_or(0, |all| all.operand.rows() / count.max(1))
    }

    /// What one of `count` problems uses of it.
    fn of_problem(self, problem: usize, count: usize, steps: usize) -> Passed<'a> {
        let Some(all) = self.all else { return Passed::Absent };
        let share_len = self.share_len(count);
        let start = problem * share_len;
        let len = if self.used == Used::Whole { share_len } else { share_len.min(steps) };
        let own = all.map(|all| all.part(start..start + len, 0..1));
        if self.is_output { Passed::Output(own) } else { Passed::Input(own) }
    }
}

/// One argument of a solver.
pub enum Given<'s, 'a> {
    /// In a single call.
    One(Passed<'a>),
    /// In a batch.
    Each(Source<'s, 'a>),
    Array(Array<'a>),
}

/// A call of a solver: a single problem, or a batch.
pub struct Solve<'r, 's, 'a> {
    pub routine: &'r Definition,
    pub given: &'r [Given<'s, 'a>],
    pub is_batch: bool,
}

impl<'s, 'a> Solve<'_, 's, 'a> {
    fn named(&self) -> impl Iterator<Item = (&'static str, &Given<'s, 'a>)> {
        self.routine.parameters.iter().copied().zip(self.given)
    }

    /// The rows or the columns of a problem's A, whichever are fewer.
    fn steps(&self, problem: usize) -> usize {
        let a = match self.named().find(|(name, _)| *name == "a") {
            Some((_, Given::One(a))) => a.operand(),
            Some((_, Given::Each(a))) => (a.at)(problem).operand(),
            _ => unreachable!("every solver has a matrix A"),
        };
        a.rows().min(a.cols())
    }

    /// Checks the lengths of the lists and the arrays, and gives the number of problems.
    fn count(&self) -> Result<usize> {
        let name = if self.is_batch { self.routine.batch_name } else { self.routine.name };
        let sources = || {
            self.named().filter_map(|(parameter, given)| match given {
                Given::Each(source) => Some((parameter, source)),
                Given::One(_) | Given::Array(_) => None,
            })
        };
        let output = sources().find(|(_, source)| source.is_output);
        let count = output.and_then(|(_, source)| source.count).unwrap_or(1);
        sources().try_for_each(|(parameter, it)| check::count(name, parameter, it.count, count))?;

        let described = if sources().any(|(_, it)| it.varies) { count } else { count.min(1) };
        let most_steps = (0..described).map(|problem| self.steps(problem)).max().unwrap_or(0);
        for (parameter, given) in self.named() {
            if let Given::Array(array @ Array { all: Some(_), used: Used::Steps, .. }) = *given {
                check::room(name, parameter, array.share_len(count), most_steps)?;
            }
        }
        Ok(count)
    }

    /// Checks and queues a solver that cannot break down.
    pub fn without_outcome(self, queue: &Queue) -> Result {
        self.enqueue(queue, self.count()?, None)
    }

    /// The same for one that can. Its outcome is its last parameter.
    pub fn with_outcome<'q>(self, queue: &'q Queue, kind: BreakdownAt) -> Result<PendingBatch<'q>> {
        let count = self.count()?;
        let pending = PendingBatch::new(queue, count, kind)?;
        let outcomes = Array { all: Some(pending.codes()), is_output: true, used: Used::Whole };
        self.enqueue(queue, count, Some(outcomes))?;
        Ok(pending)
    }

    fn enqueue<'o>(&self, queue: &Queue, count: usize, outcomes: Option<Array<'o>>) -> Result
    where
        'a: 'o,
    {
        let array_at = |index: usize| -> Option<Array<'o>> {
            match self.given.get(index) {
                Some(&Given::Array(array)) => Some(array),
                Some(Given::One(_) | Given::Each(_)) => None,
                None => outcomes,
            }
        };
        let value = |index: usize, problem: usize| -> Passed<'o> {
            match (self.given.get(index), array_at(index)) {
                (Some(&Given::One(passed)), _) => passed,
                (Some(Given::Each(source)), _) => (source.at)(problem),
                (_, array) => {
                    array.expect("it is one").of_problem(problem, count, self.steps(problem))
                }
            }
        };
        let indices = 0..self.routine.parameters.len();
        if !self.is_batch {
            return self.routine.call(queue, &Vec::from_iter(indices.map(|index| value(index, 0))));
        }
        let values = Vec::from_iter(indices.map(|index| move |problem| value(index, problem)));
        let sources = values.iter().enumerate().map(|(index, at)| match self.given.get(index) {
            Some(&Given::Each(Source { count, varies, spacing, is_output, .. })) => {
                Source { count, varies, spacing, is_output, at }
            }
            _ => {
                let array = array_at(index).expect("the other arguments of a batch are arrays");
                let (spacing, is_output) = (array.share_len(count), array.is_output);
                Source { count: Some(count), varies: false, spacing, is_output, at }
            }
        });
        queue.batch().enqueue(self.routine, &Vec::from_iter(sources))
    }
}
