//! The product for inference: narrow factors with scales, and a fused epilogue.
//!
//! ```no_run
//! use ferroblas_device::matmul::{Activation, Epilogue, Factor, Per};
//! use ferroblas_device::{Device, F8E4M3, MatMut, MatRef, VecRef, bf16};
//!
//! let queue = Device::best()?.queue()?;
//! let (tokens, inputs, outputs) = (16, 256, 512);
//! let x = queue.zeros::<F8E4M3>(tokens * inputs)?;
//! let weights = queue.zeros::<F8E4M3>(outputs * inputs)?;
//! let (scales, bias) = (queue.upload(&vec![0.5f32; outputs])?, queue.zeros::<f32>(outputs)?);
//! let mut y = queue.zeros::<bf16>(tokens * outputs)?;
//!
//! // Both factors are contiguous along k, so neither is copied.
//! let x = MatRef::row_major(&x, tokens, inputs)?;
//! let w = Factor::new(MatRef::row_major(&weights, outputs, inputs)?);
//! let w = w.scaled(Per::Row, VecRef::new(&scales)).t();
//! let epilogue = Epilogue::new().col_bias(VecRef::new(&bias)).activation(Activation::Gelu);
//! queue.matmul(x, w, epilogue, MatMut::row_major(&mut y, tokens, outputs)?)?;
//! # Ok::<(), ferroblas_device::Error>(())
//! ```

pub use crate::memory::DeviceArray;
pub use ferroblas_types::matmul::{Activation, Input, Output, Per, Scale, View};

use super::batch::{Batches, Outputs};
use crate::memory::{Batch, MatMut, Operand};
use crate::queue::{Argument, Queue};
use ferroblas_counters::Call;
use ferroblas_counters::internal::{Placed, batches, describe_matmul};
use ferroblas_types::internal::{Problem, check};
use ferroblas_types::{Each, Result};

/// A or B of a matmul on a device.
pub type Factor<'a> = ferroblas_types::matmul::Factor<DeviceArray<'a>>;

/// The epilogue of a matmul on a device.
pub type Epilogue<'a> = ferroblas_types::matmul::Epilogue<DeviceArray<'a>>;

const BATCH_NAME: &str = "batch::matmul";

/// A problem's views in their order, as a strided batch of `count`.
fn arguments<'a>(problem: &Problem<DeviceArray<'a>>, count: usize) -> Vec<Argument<'a>> {
    let mut all = Vec::with_capacity(8);
    problem.map(|name, array| all.push(Argument::input(name, array.in_batch(count))));
    all.last_mut().expect("D is the last").is_written = true;
    all
}

fn describe(problem: &Problem<Operand>, count: Option<usize>) -> Call {
    describe_matmul(problem, count, |operand| Placed {
        element: operand.element,
        shape: operand.shape(),
        strides: (operand.geometry.row_stride, operand.geometry.col_stride),
        spacing: if let Batch::Strided { stride, .. } = operand.batch { stride } else { 0 },
        is_packed: false,
    })
}

impl Queue {
    /// Computes `D = activation(alpha A B + beta C + bias)`, as the [`Epilogue`] says.
    ///
    /// A and B are views of any two [`Input`] types, or a [`Factor`] that gives a view its scales
    /// and zero points. Two factors of integers are summed exactly in `i32`, if their zero points
    /// and their scales of `f32` are for the whole matrix or for each line along k. For any D but
    /// `i32`, `k` must also be too small for an overflow, as 33,025 always is. Everything else is
    /// summed in `f32`; on Hopper, fp8 keeps only about 14 bits within each 128 terms. The
    /// [module](crate::matmul) has an example.
    ///
    /// A factor of `i8` or fp8 is used in place if it is contiguous along k, its lines start on 16
    /// bytes, and `k` is a multiple of 4. Otherwise it is copied in each call, as are `u8`, the
    /// factors of a list, and any type that the device lacks.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the shapes do not fit, and
    /// [`Error::Unsupported`](crate::Error::Unsupported) if the arguments do not go together.
    pub fn matmul<'a, O: Output>(
        &self,
        a: impl Into<Factor<'a>>,
        b: impl Into<Factor<'a>>,
        epilogue: Epilogue<'a>,
        d: MatMut<'a, O>,
    ) -> Result {
        let problem = Problem::new(a.into(), b.into(), epilogue, DeviceArray::new(d, None));
        self.strided_matmul(&problem, None)
    }

    /// Checks and queues one problem, or a strided batch of `count`.
    fn strided_matmul(&self, problem: &Problem<DeviceArray>, count: Option<usize>) -> Result {
        let name = if count.is_some() { BATCH_NAME } else { "matmul" };
        let problems = count.unwrap_or(1);
        problem.check(name, problems)?;
        let planned = problem.map(|_, array| array.in_batch(problems).operand);
        let calls = || vec![describe(&planned, count)];
        self.run(name, &arguments(problem, problems), calls, |planner| planner.matmul(planned))
    }
}

impl Batches<'_> {
    /// A batch of [`Queue::matmul`].
    ///
    /// Each argument but D is one value for all problems, or a slice with one for each. Within a
    /// value, any view may be a strided batch.
    ///
    /// # Errors
    /// [`Error::Count`](crate::Error::Count) if a list or a strided batch has the wrong length, and
    /// otherwise as for a single call.
    pub fn matmul<'a, O: Output>(
        self,
        a: impl Each<Factor<'a>>,
        b: impl Each<Factor<'a>>,
        epilogue: impl Each<Epilogue<'a>>,
        d: impl Outputs<O>,
    ) -> Result {
        let count = d.count();
        for (name, given) in [("a", a.count()), ("b", b.count()), ("epilogue", epilogue.count())] {
            check::count(BATCH_NAME, name, given, count)?;
        }
        let problem = |index, batch| {
            // SAFETY: only problems that exist are asked for, and no more than an address is kept.
            let d = DeviceArray::new(unsafe { d.at(index) }, batch);
            Problem::new(a.at(index), b.at(index), epilogue.at(index), d)
        };
        if count == 0 {
            Ok(())
        } else if a.varies() || b.varies() || epilogue.varies() || d.varies() {
            self.listed_matmul((0..count).map(|index| problem(index, None)).collect())
        } else {
            self.0.strided_matmul(&problem(0, Some([count, d.spacing()])), Some(count))
        }
    }

    fn listed_matmul(self, mut problems: Vec<Problem<DeviceArray>>) -> Result {
        let count = problems.len();
        for (index, problem) in problems.iter_mut().enumerate() {
            problem.check(BATCH_NAME, count).map_err(|error| check::in_problem(index, error))?;
            *problem = problem.map(|_, array| array.of_problem(index));
        }
        let views: Vec<_> = problems.iter().map(|problem| arguments(problem, 1)).collect();
        let planned = |index: usize| problems[index].map(|_, array| array.view.operand);
        let is_like_previous = |index: usize| {
            let mut pairs = views[index]
                .iter()
                .zip(&views[index - 1])
                .map(|(a, b)| [a, b].map(|it| it.view.operand));
            problems[index].has_settings_of(&problems[index - 1])
                && pairs.all(|[a, b]| a.element == b.element && a.is_like(&b))
        };
        let calls = || batches((0..count).map(|index| describe(&planned(index), None)));
        self.enqueue_runs(
            BATCH_NAME,
            &views,
            &is_like_previous,
            calls,
            &|planner, first, batches| {
                let mut batches = batches.iter();
                planner.matmul(planned(first).map(|_, operand| Operand {
                    batch: *batches.next().expect("each view has one"),
                    ..operand
                }));
            },
        )
    }
}
