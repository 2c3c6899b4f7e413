//! Products and solves with a triangular matrix and a vector.

use super::{choice, contiguous::writing, product::add_product};
use crate::{machine::Machine, scratch::with_room};
use ferroblas_kernel::internal::{Stored, StridedVec, TriangleVector, Trsv};
use ferroblas_types::internal::check::{self, vector};
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecMut};

/// A larger triangle is solved in blocks of this order, so that the products between the blocks can
/// use threads.
const BLOCK: usize = 2048;

/// Checks the shapes.
#[inline(always)]
fn prepare<T: Scalar>(
    routine: &'static str,
    uplo: Uplo,
    diag: Diag,
    mut a: Stored<T>,
    x: VecMut<T>,
) -> Result<TriangleVector<T>> {
    check::square(routine, ("a", a.view_shape()))?;
    check::that(routine, a.shape.rows == x.len(), ("a", a.shape), vector("x", x.len()))?;
    a.keep(uplo, Diag::Unit);
    Ok(TriangleVector { a, uplo, diag, x: x.into() })
}

#[inline(always)]
pub fn multiply<T: Scalar>(
    routine: &'static str,
    uplo: Uplo,
    diag: Diag,
    a: Stored<T>,
    x: VecMut<T>,
) -> Result {
    let job = prepare(routine, uplo, diag, a, x)?;
    let machine = Machine::get();
    let is_plain = choice::PlainLimit::of_trmv(&a).admits(machine, &a, job.x.stride != 1);
    // SAFETY: `x` has the triangle's order, and is borrowed exclusively.
    unsafe {
        if is_plain || multiply_buffered(machine, &job).is_none() {
            (machine.host_kernels().plain_trmv)(&job);
        }
    }
    Ok(())
}

/// With a copy of x to read from, the product is a general one with fewer diagonals. Returns
/// `None`, having written nothing, if plain loops are quicker, or there is no memory.
///
/// # Safety
/// The job is valid.
#[inline(never)]
unsafe fn multiply_buffered<T: Scalar>(machine: Machine, job: &TriangleVector<T>) -> Option<()> {
    let mut a = job.a;
    let n = a.shape.cols;
    if n == 0 || choice::is_plain_band(machine, &a) {
        return None;
    }
    a.keep(job.uplo, job.diag);
    let is_unit = job.diag == Diag::Unit;
    // SAFETY: `a` has only stored diagonals, and `x` and the room have its order. The kernels get
    // contiguous vectors, and the output is set before it is read.
    with_room(n, |room| unsafe {
        let input = StridedVec::contiguous(room);
        (machine.host_kernels().copy)(n, job.x, input);
        writing(machine, n, job.x, false, |output| {
            if !is_unit {
                machine.vector_kernels().apply_beta(n, output, T::ZERO);
            } else if output.ptr != job.x.ptr {
                (machine.host_kernels().copy)(n, input, output);
            }
            add_product(machine, &a, 0..n, 0..n, T::ONE, input, output);
        })
    })?
}

#[inline(always)]
pub fn solve<T: Scalar>(
    routine: &'static str,
    uplo: Uplo,
    diag: Diag,
    a: Stored<T>,
    x: VecMut<T>,
) -> Result {
    let job = prepare(routine, uplo, diag, a, x)?;
    let machine = Machine::get();
    let is_plain =
        choice::TRSV.admits(machine, &a, job.x.stride != 1) || choice::is_plain_solve(&job.a);
    // SAFETY: `x` has the triangle's order, and is borrowed exclusively.
    unsafe {
        if is_plain || solve_buffered(machine, &job).is_none() {
            (machine.host_kernels().plain_trsv)(&job);
        }
    }
    Ok(())
}

/// Returns `None`, having written nothing, if there is no memory.
///
/// # Safety
/// The job is valid.
#[inline(never)]
unsafe fn solve_buffered<T: Scalar>(machine: Machine, job: &TriangleVector<T>) -> Option<()> {
    let &TriangleVector { ref a, diag, .. } = job;
    let n = a.shape.cols;
    let transposed = a.transposed;
    let forward = job.uplo == Uplo::Lower;
    // The triangle of the stored columns.
    let uplo = if transposed { job.uplo.flip() } else { job.uplo };
    let size =
        if a.columns.diagonals.width() > machine.block(BLOCK) { machine.block(BLOCK) } else { n };
    let solve_in_blocks = |x: StridedVec<T>| {
        let mut left = 0..n;
        while !left.is_empty() {
            let len = size.min(left.len());
            let block =
                if forward { left.start..left.start + len } else { left.end - len..left.end };
            left = if forward { block.end..left.end } else { left.start..block.start };
            let beside = if uplo == Uplo::Lower { block.end..n } else { 0..block.start };
            let beside = a.columns.diagonals.rows_of_any(&block, &beside);
            // SAFETY: `block` is on the diagonal, and `beside` has stored rows of its columns. The
            // two ranges are disjoint, so the product reads and writes different entries of x.
            unsafe {
                let subtract =
                    || add_product(machine, a, beside.clone(), block.clone(), -T::ONE, x, x);
                if transposed && !beside.is_empty() {
                    subtract();
                }
                let own =
                    Trsv { a: a.columns, uplo, diag, transposed, block: block.clone(), x: x.ptr };
                (machine.host_kernels().trsv)(&own);
                if !transposed && !beside.is_empty() {
                    subtract();
                }
            }
        }
    };
    // SAFETY: `x` has the triangle's order, and is this call's alone.
    unsafe { writing(machine, n, job.x, true, solve_in_blocks) }
}
