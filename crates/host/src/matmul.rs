//! The product for inference: narrow factors with scales, packed weights, and a fused epilogue.
//!
//! ```
//! use ferroblas_host::matmul::{Activation, Epilogue, Factor, Per, pack_weights};
//! use ferroblas_host::{MatMut, MatRef, Side, VecRef, matmul};
//!
//! // A layer with 3 inputs and 2 outputs. Each output has a row of weights, and a scale.
//! let weights = MatRef::row_major(&[1i8, 2, 3, -4, -5, -6], 2, 3)?;
//! let weights = pack_weights(Side::Right, weights.t())?;
//! let (scales, bias) = ([0.5f32, 0.25], [1.0, 2.0]);
//!
//! let x = MatRef::row_major(&[2.0f32, 0.0, 2.0], 1, 3)?;
//! let w = Factor::new(&weights).scaled(Per::Col, VecRef::new(&scales));
//! let epilogue = Epilogue::new().col_bias(VecRef::new(&bias)).activation(Activation::Relu);
//! let mut y = [0.0f32; 2];
//! matmul(x, w, epilogue, MatMut::row_major(&mut y, 1, 2)?)?;
//! assert_eq!(y, [5.0, 0.0]);
//! # Ok::<(), ferroblas_host::Error>(())
//! ```

pub use ferroblas_kernel::matmul::{
    Activation, Epilogue, Factor, HostArray, Input, Output, Per, Scale, View,
};

use crate::threads::{Pool, threads};
use crate::{machine::Machine, scratch::Loan};
use ferroblas_counters::internal::{Placed, Recording, describe_matmul, is_wanted};
use ferroblas_counters::{Call, Side};
use ferroblas_kernel::internal::{self as kernel, MatmulPlan};
use ferroblas_types::internal::{Array, memory_error};
use ferroblas_types::{MatMut, MatRef, Result};

pub(crate) type Problem<'a> = ferroblas_types::internal::Problem<HostArray<'a>>;

/// A matrix of `T` that [`pack_weights`] has packed. Any number of threads may use it at once.
pub type Weights<T> = ferroblas_kernel::matmul::Weights<T, Vec<u32>>;

/// Packs `matrix` once, to be the factor on `side` of many products. A reference to the result
/// takes the place of its view.
///
/// # Errors
/// [`Error::Memory`](crate::Error::Memory) if there is no room for the copy.
#[doc(alias("reorder", "gemm_pack"))]
pub fn pack_weights<T: Input>(side: Side, matrix: MatRef<T>) -> Result<Weights<T>> {
    let machine = Machine::get();
    let kernels = machine.matmul_kernels();
    let len = kernel::weights_len::<T>(&kernels, side, matrix.shape());
    let storage = crate::scratch::zeroed_vec(len)?;
    kernel::pack_weights(
        &kernels,
        side,
        matrix,
        storage,
        (&Pool, machine.threads_to_pass::<u32>(len)),
    )
}

/// Computes `D = activation(alpha A B + beta C + bias)`, as the [`Epilogue`] says.
///
/// A and B are views of any two [`Input`] types, [`Weights`], or a [`Factor`] that gives either its
/// scales and zero points. Two factors of integers are summed exactly in `i32`, if their zero points
/// and their scales of `f32` are for the whole matrix or for each line along k. For any D but `i32`,
/// `k` must also be too small for an overflow, as 33,025 always is. Everything else is summed in
/// `f32`. At most one factor may be [`Weights`]. The [module](mod@self) has an example.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the shapes do not fit,
/// [`Error::Unsupported`](crate::Error::Unsupported) if the arguments do not go together, and
/// [`Error::Memory`](crate::Error::Memory) if there is no room for the scratch.
#[doc(alias("gemm_s8u8s32", "gemm_ex", "linear", "qgemm"))]
pub fn matmul<'a, O: Output>(
    a: impl Into<Factor<'a>>,
    b: impl Into<Factor<'a>>,
    epilogue: Epilogue<'a>,
    d: MatMut<'a, O>,
) -> Result {
    // SAFETY: D is a mutable view.
    unsafe { single(&Problem::new(a.into(), b.into(), epilogue, HostArray::output(d))) }
}

/// # Safety
/// The problem's D came from a mutable view.
unsafe fn single(problem: &Problem) -> Result {
    check_problem("matmul", problem, 1)?;
    let call =
        if is_wanted() { Recording::start(&describe(problem, None)) } else { Recording::NONE };
    // SAFETY: the problem has been checked, and its D came from a mutable view.
    call.unless_refused(unsafe { run(problem, 0) })
}

pub(crate) fn check_problem(routine: &'static str, problem: &Problem, count: usize) -> Result {
    problem.check(routine, count)?;
    MatmulPlan::check_packing(routine, problem, &Machine::get().matmul_kernels())
}

pub(crate) fn describe(problem: &Problem, count: Option<usize>) -> Call {
    describe_matmul(problem, count, |array| {
        let geometry = array.geometry();
        Placed {
            element: array.element(),
            shape: geometry.shape,
            strides: (geometry.row_stride, geometry.col_stride),
            spacing: array.spacing(),
            is_packed: array.is_packed(),
        }
    })
}

/// Runs a problem, with the matrices of its strided batches that have this `index`.
///
/// # Safety
/// The problem has been checked, and its D came from a mutable view that nothing else uses.
pub(crate) unsafe fn run(problem: &Problem, index: usize) -> Result {
    if problem.d.shape().is_empty() {
        return Ok(());
    }
    let machine = Machine::get();
    let problem = problem.map(|_, array| array.of_problem(index));
    let plan = MatmulPlan::new(problem, machine.matmul_kernels(), &machine.tuning(), threads());
    let words = plan.scratch_len();
    let scratch = Loan::new::<u32>(words).ok_or(memory_error(words.saturating_mul(4)))?;
    // SAFETY: D is this call's, no array is a batch, and the loan has the plan's length.
    unsafe { plan.run(scratch.ptr(), &Pool) };
    Ok(())
}
