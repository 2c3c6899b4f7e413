//! Many problems in one call.

use super::problem::{Definition, Passed};
use crate::lock::lock;
use crate::memory::{Batch, BatchMut, MatMut, PackedMut, Untyped, VecMut};
use crate::queue::{Argument, Queue};
use ferroblas_counters::internal::batches;
use ferroblas_types::internal::{Geometry, check};
use ferroblas_types::{Element, ElementType, Result};

/// A queue's batched routines, from [`Queue::batch`].
///
/// Each has the parameters of the single routine, and its output sets the number of problems.
///
/// | Argument | Is passed as |
/// |---|---|
/// | An output | A strided batch: a [`BatchMut`], or a [`StridedBatch`](crate::StridedBatch) of vectors or packed triangles. Or a list, such as `&mut [MatMut]` |
/// | Any other | One value for all problems, a slice with one for each, or, for a view, a strided batch |
/// | What the single routine returns | A last parameter `results`, in the device's memory, with an element for each problem |
///
/// A batch is checked whole before anything is queued, and an error names the problem. A strided
/// batch takes no more launches than one problem does, and nor does each run of neighbours in a
/// list that differ only in their addresses.
///
/// ```no_run
/// use ferroblas_device::{BatchRef, Device, VecMut, VecRef};
///
/// let queue = Device::best()?.queue()?;
/// let (n, count) = (32, 2000);
/// let a = queue.upload(&vec![1.0; n * n * count])?;
/// let x = queue.upload(&vec![1.0; n * count])?;
/// let mut y = queue.zeros::<f32>(n * count)?;
/// let a = BatchRef::col_major(&a, n, n, count)?;
/// let x = VecRef::batch(&x, n, count)?;
/// queue.batch().gemv(1.0, a, x, 0.0, VecMut::batch(&mut y, n, count)?)?;
/// # Ok::<(), ferroblas_device::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Batches<'q>(pub(super) &'q Queue);

impl Queue {
    /// The batched routines: `queue.batch().gemm(...)`.
    pub fn batch(&self) -> Batches<'_> {
        Batches(self)
    }
}

ferroblas_types::batch_outputs!();

/// The matrices that a batch writes: a [`BatchMut`] or a `&mut [MatMut]`. Sealed.
pub trait Outputs<T>: sealed::Outputs<T> {}
impl<T, O: sealed::Outputs<T>> Outputs<T> for O {}

/// The vectors that a batch writes: a [`StridedBatch`](crate::StridedBatch) or a `&mut` slice of
/// [`VecMut`]. Sealed.
pub trait VecOutputs<T>: sealed::VecOutputs<T> {}
impl<T, O: sealed::VecOutputs<T>> VecOutputs<T> for O {}

/// The same for [`PackedMut`]. Sealed.
pub trait PackedOutputs<T>: sealed::PackedOutputs<T> {}
impl<T, O: sealed::PackedOutputs<T>> PackedOutputs<T> for O {}

/// One argument of a batch, with its type erased.
pub(super) struct Source<'s, 'a> {
    /// `None` for one value that all problems share.
    pub count: Option<usize>,
    /// Whether problems may differ in more than their addresses.
    pub varies: bool,
    /// The elements from one view of a strided batch to the next.
    pub spacing: usize,
    pub is_output: bool,
    pub at: &'s dyn Fn(usize) -> Passed<'a>,
}

impl Batches<'_> {
    /// Checks and queues a batch, which has a source for each of the routine's parameters.
    pub(super) fn enqueue(self, routine: &Definition, sources: &[Source]) -> Result {
        let name = routine.batch_name;
        let output = sources.iter().find(|source| source.is_output);
        let count = output.and_then(|output| output.count).expect("every routine has an output");
        for (parameter, source) in routine.parameters.iter().zip(sources) {
            check::count(name, parameter, source.count, count)?;
        }
        // The first problem describes all of a strided batch.
        let is_list = sources.iter().any(|source| source.varies);
        let described = if is_list { count } else { count.min(1) };
        let mut problems = Vec::with_capacity(described * sources.len());
        for index in 0..described {
            problems.extend(sources.iter().map(|source| match is_list {
                true => (source.at)(index),
                false => (source.at)(0).in_batch(Batch::Strided { count, stride: source.spacing }),
            }));
            (routine.check)(name, &problems[index * sources.len()..])
                .map_err(|error| check::in_problem(index, error))?;
        }
        match count {
            0 => Ok(()),
            _ if is_list => {
                self.enqueue_list(routine, &Vec::from_iter(problems.chunks(sources.len())))
            }
            _ => routine.enqueue(self.0, &problems, Some(count)),
        }
    }

    /// Adjacent problems that differ only in their addresses are a run, which is planned as one
    /// batch. Its kernels find a problem's operands through tables of offsets from the run's first.
    fn enqueue_list(self, routine: &Definition, problems: &[&[Passed]]) -> Result {
        /// An element type with the size of an offset.
        const OFFSET: ElementType = ElementType::C32;
        let queue = self.0;
        let count = problems.len();
        let runs = problems.chunk_by(|a, b| a.iter().zip(*b).all(|(a, b)| a.is_like(b)));
        let views: Vec<_> =
            (0..problems[0].len()).filter(|&at| problems[0][at].view().is_some()).collect();

        // The views' tables are the columns of one matrix.
        let mut staging = lock(&queue.staging);
        let buffer = staging.next(&queue.device().0, views.len() * count * size_of::<u64>())?;
        let offsets = views.iter().flat_map(|&parameter| {
            let address = move |problem: &[Passed]| problem[parameter].operand().address;
            runs.clone().flat_map(move |run| {
                run.iter().map(move |problem| address(problem).wrapping_sub(address(run[0])))
            })
        });
        for (index, offset) in offsets.enumerate() {
            // SAFETY: the buffer has room for an offset of each view, and its last use has ended.
            unsafe { buffer.memory.host.0.cast::<u64>().add(index).write(offset) };
        }
        let staged = Untyped::new(&buffer, OFFSET, Geometry::tight(count, views.len()));

        let mut arguments: Vec<_> = problems.iter().flat_map(|it| routine.arguments(it)).collect();
        arguments.push(Argument::input("tables", staged));
        let calls = || batches(problems.iter().filter_map(|it| routine.describe(it, None)));
        queue.run(routine.batch_name, &arguments, calls, |planner| {
            planner.with_scratch(OFFSET, [count, views.len()], |planner, tables| {
                planner.copy(staged.operand, tables);
                let mut first = 0;
                for run in runs.clone() {
                    let mut batch = run[0].to_vec();
                    for (column, &parameter) in views.iter().enumerate() {
                        let table = tables.part(first..count, column..column + 1).address;
                        let listed = Batch::Listed { count: run.len(), table };
                        batch[parameter] = batch[parameter].in_batch(listed);
                    }
                    (routine.plan)(planner, &batch);
                    first += run.len();
                }
            });
        })
    }
}
