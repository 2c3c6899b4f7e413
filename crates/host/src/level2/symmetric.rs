//! Products of a symmetric or Hermitian matrix with a vector.

use super::choice;
use super::column_parts::{ColumnParts, part_count};
use super::contiguous::{reading, writing};
use super::product::prepare;
use crate::{machine::Machine, threads::for_parts};
use ferroblas_kernel::internal::{Gemv, MatrixVector, Stored, StridedVec};
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecMut, VecRef};

/// A product has at most one part for this many entries in a column. Adding up the parts' vectors
/// then costs little.
const PART_ROWS: usize = 128;

#[inline(always)]
pub fn symmetric<T: Scalar>(
    routine: &'static str,
    hermitian: bool,
    uplo: Uplo,
    alpha: T,
    mut a: Stored<T>,
    x: VecRef<T>,
    beta: T,
    y: VecMut<T>,
) -> Result {
    check::square(routine, ("a", a.view_shape()))?;
    a.keep(uplo, Diag::Unit);
    // The transpose of a Hermitian matrix is its conjugate.
    a.columns.conjugate ^= T::IS_COMPLEX && hermitian && a.transposed;
    let Some(job) = prepare(routine, alpha, a, x, beta, y)? else { return Ok(()) };
    let machine = Machine::get();
    let is_plain = choice::SYMV.admits(machine, &a, job.x.stride != 1 || job.y.stride != 1);
    // SAFETY: `prepare` has checked the vectors against the matrix, which stores its main diagonal.
    unsafe {
        if is_plain || buffered(machine, &job, hermitian).is_none() {
            (machine.host_kernels().plain_symv)(&job, hermitian);
        }
    }
    Ok(())
}

/// Runs the vector kernels. Returns `None`, having written nothing, if they do not suit the job, or
/// there is no memory for them.
///
/// # Safety
/// The job is valid, and its columns are one triangle.
#[inline(never)]
unsafe fn buffered<T: Scalar>(
    machine: Machine,
    job: &MatrixVector<T>,
    hermitian: bool,
) -> Option<()> {
    let a = &job.a;
    if choice::is_plain_band(machine, a) {
        return None;
    }
    let n = a.shape.cols;
    let band = choice::band_kernels(machine, a, true);
    let height = n.min(a.columns.diagonals.width());
    let most_parts = if band.is_some() { 1 } else { height / machine.block(PART_ROWS) };
    let parts = match part_count::<T>(machine, a.entries(), most_parts) {
        1 => None,
        count => Some(ColumnParts::new::<T>(count, n)?),
    };
    // SAFETY: the kernels get the job's matrix and contiguous vectors of its order. A band's tasks
    // have entries of y of their own.
    unsafe {
        let add = |x: StridedVec<T>, y: StridedVec<T>| {
            machine.vector_kernels().apply_beta(n, y, job.beta);
            let whole =
                Gemv { a: a.columns, rows: 0..n, cols: 0..n, alpha: job.alpha, x: x.ptr, y: y.ptr };
            let threads = machine.threads_to_pass::<T>(a.entries());
            if let Some(band) = band {
                for_parts(threads, threads, 0..n, 64, |cols| {
                    (band.symv)(&Gemv { cols, ..whole.clone() }, hermitian);
                });
            } else if let Some(parts) = &parts {
                let add_part = |part: &Gemv<T>| (machine.host_kernels().symv)(part, hermitian);
                parts.add_to_y(machine, &whole, threads, 1, &add_part);
            } else {
                (machine.host_kernels().symv)(&whole, hermitian);
            }
        };
        reading(machine, n, job.x, job.conjugates_x, |x| {
            writing(machine, n, job.y, job.beta != T::ZERO, |y| add(x, y))
        })
    }
}
