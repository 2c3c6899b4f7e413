//! Many Level 3 problems in one call.

use super::problem::Problem;
use crate::lock::lock;
use crate::memory::{Batch, BatchMut, MatMut, MatRef, Untyped};
use crate::queue::{Argument, Queue};
use ferroblas_counters::internal::batches;
use ferroblas_types::internal::{Geometry, Spread, check};
use ferroblas_types::{Element, ElementType, Result};

/// A queue's batched routines, from [`Queue::batch`].
///
/// Each has the parameters of the single routine, and the output sets the number of problems. The
/// output is a strided [`BatchMut`] or a list `&mut [MatMut]`. Any other argument is one value for
/// all problems, a slice with one for each, or, for a matrix, a strided
/// [`BatchRef`](crate::BatchRef).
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
    /// Queues `count` problems. Unless they are a list, the first describes the whole batch.
    pub(super) fn enqueue<'a>(
        self,
        name: &'static str,
        count: usize,
        is_list: bool,
        problem: &dyn Fn(usize) -> Problem<'a>,
    ) -> Result {
        let described = if is_list { count } else { count.min(1) };
        let problems: Vec<_> = (0..described).map(problem).collect();
        for (index, problem) in problems.iter().enumerate() {
            problem.check(name).map_err(|error| check::in_problem(index, error))?;
        }
        match &problems[..] {
            [] => Ok(()),
            [first] if !is_list => first.enqueue(self.0, name, Some(count)),
            list => self.enqueue_list(name, list),
        }
    }

    /// Adjacent problems that differ only in their addresses are a run, which is planned as one
    /// batch. Its kernels find a problem's operands through tables of offsets from the run's first.
    fn enqueue_list(self, name: &'static str, problems: &[Problem]) -> Result {
        /// An element type with the size of an offset.
        const OFFSET: ElementType = ElementType::C32;
        let queue = self.0;
        let count = problems.len();
        let runs = problems.chunk_by(Problem::is_like);

        // The tables of A, B and C are the columns of one matrix.
        let mut staging = lock(&queue.staging);
        let buffer = staging.next(&queue.device().0, 3 * count * size_of::<u64>())?;
        let offsets = (0..3).flat_map(|operand| {
            let address = move |problem: &Problem| problem.views[operand].operand.address;
            runs.clone().flat_map(move |run| {
                run.iter().map(move |problem| address(problem).wrapping_sub(address(&run[0])))
            })
        });
        for (index, offset) in offsets.enumerate() {
            // SAFETY: the buffer has room for `3 * count` offsets, and its last use has ended.
            unsafe { buffer.memory.host.0.cast::<u64>().add(index).write(offset) };
        }
        let staged = Untyped::new(&buffer, OFFSET, Geometry::tight(count, 3));

        let mut arguments: Vec<_> = problems.iter().flat_map(Problem::arguments).collect();
        arguments.push(Argument::input("tables", staged));
        let calls = || batches(problems.iter().map(|problem| problem.counted_as(None)));
        queue.run(name, &arguments, calls, |planner| {
            planner.with_scratch(OFFSET, [count, 3], |planner, tables| {
                planner.copy(staged.operand, tables);
                let mut first = 0;
                for run in runs.clone() {
                    let mut call = run[0].for_planner();
                    for (column, operand) in call.operands.iter_mut().enumerate() {
                        let table = tables.part(first..count, column..column + 1).address;
                        operand.batch = Batch::Listed { count: run.len(), table };
                    }
                    planner.level3(call);
                    first += run.len();
                }
            });
        })
    }
}
