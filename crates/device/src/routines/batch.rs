//! Many Level 3 problems in one call.

use super::level3::Problem;
use crate::operand::{Operand, Spacing};
use crate::{BatchMut, MatMut, MatRef, Queue, Slice, lock};
use ferroblas_counters::internal::batches;
use ferroblas_types::internal::{Spread, check};
use ferroblas_types::{Element, Result, c32};

/// A queue's batched routines, from [`Queue::batch`].
///
/// Each has the parameters of its namesake, and the output sets the number of problems. The output
/// is a strided [`BatchMut`] or a list `&mut [MatMut]`. Any other argument is one value for all
/// problems, a slice with one for each, or, for a matrix, a strided [`BatchRef`](crate::BatchRef).
///
/// A batch is checked whole before anything is queued, and an error names the problem. A strided
/// batch takes as many launches as one problem does, and so does each run of neighbours in a list
/// that differ only in their addresses.
#[derive(Clone, Copy, Debug)]
pub struct Batches<'q>(&'q Queue);

impl Queue {
    /// The batched routines: `queue.batch().gemm(...)`.
    pub fn batch(&self) -> Batches<'_> {
        Batches(self)
    }
}

mod sealed {
    pub trait Outputs<T> {
        fn varies(&self) -> bool;
        fn count(&self) -> usize;
        fn at(&self, index: usize) -> super::MatRef<'_, T>;
        fn spacing(&self) -> usize;
    }
}

/// The outputs of a batch: a [`BatchMut`] or a `&mut [MatMut]`. Sealed.
pub trait Outputs<T>: sealed::Outputs<T> {}
impl<T, O: sealed::Outputs<T>> Outputs<T> for O {}

impl<T: Element> sealed::Outputs<T> for BatchMut<'_, T> {
    fn varies(&self) -> bool {
        false
    }
    fn count(&self) -> usize {
        self.as_ref().count()
    }
    fn at(&self, index: usize) -> MatRef<'_, T> {
        self.as_ref().at(index)
    }
    fn spacing(&self) -> usize {
        self.stride()
    }
}

impl<T: Element> sealed::Outputs<T> for &mut [MatMut<'_, T>] {
    fn varies(&self) -> bool {
        true
    }
    fn count(&self) -> usize {
        self.len()
    }
    fn at(&self, index: usize) -> MatRef<'_, T> {
        self[index].as_ref()
    }
    fn spacing(&self) -> usize {
        0
    }
}

impl Batches<'_> {
    /// Runs `count` problems. Unless they may `differ`, the first describes them all.
    pub(super) fn solve<'a>(
        self,
        routine: &'static str,
        count: usize,
        differ: bool,
        problem: &dyn Fn(usize) -> Problem<'a>,
    ) -> Result {
        let problems: Vec<_> =
            (0..if differ { count } else { count.min(1) }).map(problem).collect();
        for (index, problem) in problems.iter().enumerate() {
            problem.check(routine).map_err(|error| check::in_problem(index, error))?;
        }
        match &problems[..] {
            [] => Ok(()),
            [first] if !differ => self.0.solve(routine, first, Some(count)),
            list => self.solve_list(routine, list),
        }
    }

    fn solve_list(self, routine: &'static str, problems: &[Problem]) -> Result {
        // For each operand, a table of every problem's distance from the first of its run. Kernels
        // read it from the workspace, which no batch has another use for.
        let (count, runs) = (problems.len(), problems.chunk_by(Problem::is_like));
        let mut staging = lock(&self.0.staging);
        let staged = staging.next(self.0, 3 * count * size_of::<u64>())?;
        let distances = (0..3).flat_map(|operand| {
            let address = move |problem: &Problem| problem.operands[operand].address();
            runs.clone().flat_map(move |run| {
                run.iter().map(move |it| address(it).wrapping_sub(address(&run[0])))
            })
        });
        for (index, distance) in distances.enumerate() {
            // SAFETY: the buffer has room for them, and nothing else uses it.
            unsafe { staged.memory.host.0.cast::<u64>().add(index).write(distance) };
        }
        let tables = Operand::from(Slice::<c32>::new(&staged, 3 * count));
        let operands: Vec<_> =
            problems.iter().flat_map(Problem::named).chain([("", tables, false)]).collect();
        let calls = || batches(problems.iter().map(|problem| problem.call(None)));
        self.0.run(routine, &operands, calls, |launcher| {
            let workspace = launcher.workspace(&[3, count, size_of::<u64>()])?;
            let copied = Operand::new(&workspace, tables.element, tables.geometry);
            launcher.copy(tables, copied)?;
            launcher.rehearsed(|launcher| {
                let mut done = 0;
                for run in runs.clone() {
                    let mut first = run[0];
                    for (index, operand) in first.operands.iter_mut().enumerate() {
                        operand.spacing =
                            Spacing::Listed(copied.address() + 8 * (index * count + done) as u64);
                    }
                    (launcher.problems, done) = (run.len(), done + run.len());
                    first.run(launcher)?;
                }
                Ok(())
            })
        })
    }
}
