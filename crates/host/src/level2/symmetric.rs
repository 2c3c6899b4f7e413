//! Products of a symmetric or Hermitian matrix with a vector.

use super::choice;
use super::contiguous::{reading, writing};
use super::product::prepare;
use crate::threads::{Pool, for_parts};
use crate::{machine::Machine, scratch::Loan};
use ferroblas_kernel::internal::{GROUP, Gemv, MatrixVector, Stored, Strided, StridedVec, Workers};
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecMut, VecRef};
use std::ops::Range;

/// A product has at most one part for this many bytes of its matrix.
const PART_BYTES: usize = 1 << 20;
/// It also has at most one for this many entries in a column. Adding up the parts' vectors then
/// costs little.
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
    let uplo = a.keep(uplo, Diag::Unit);
    // The transpose of a Hermitian matrix is its conjugate.
    a.columns.conjugate ^= T::IS_COMPLEX && hermitian && a.transposed;
    let Some(job) = prepare(routine, alpha, a, x, beta, y)? else { return Ok(()) };
    let machine = Machine::get();
    let is_plain = choice::SYMV.admits(machine, &a, job.x.stride != 1 || job.y.stride != 1);
    // SAFETY: `prepare` has checked the vectors against the matrix, which stores its main diagonal.
    unsafe {
        if is_plain || buffered(machine, &job, uplo, hermitian).is_none() {
            (machine.host_kernels().plain_symv)(&job, hermitian);
        }
    }
    Ok(())
}

/// Runs the vector kernels. Returns `None`, having written nothing, if they do not suit the job, or
/// there is no memory for them.
///
/// # Safety
/// The job is valid, and its columns are the triangle `uplo`.
#[inline(never)]
unsafe fn buffered<T: Scalar>(
    machine: Machine,
    job: &MatrixVector<T>,
    uplo: Uplo,
    hermitian: bool,
) -> Option<()> {
    let a = &job.a;
    if choice::is_plain_band(machine, a) {
        return None;
    }
    let n = a.shape.cols;
    let band = choice::band_kernels(machine, a, true);
    let height = n.min(a.columns.diagonals.width());
    let by_size = a.entries() / machine.block(PART_BYTES / size_of::<T>());
    let most_parts =
        if band.is_some() { 1 } else { by_size.min(height / machine.block(PART_ROWS)) };
    let parts = 1usize << most_parts.max(1).ilog2();
    let other_sums = Loan::new::<T>((parts - 1).saturating_mul(n))?;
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
            } else if parts == 1 {
                (machine.host_kernels().symv)(&whole, hermitian);
            } else {
                let others = Strided::columns(other_sums.ptr::<T>(), n);
                in_parts(machine, &whole, uplo, hermitian, [parts, threads], others);
            }
        };
        reading(machine, n, job.x, job.conjugates_x, |x| {
            writing(machine, n, job.y, job.beta != T::ZERO, |y| add(x, y))
        })
    }
}

/// Every column adds to many entries of y, so threads cannot divide y. Instead the columns are cut
/// into parts of equal area, and each part but the first sums into a column of `others`. The number
/// of parts follows from the shape alone.
///
/// # Safety
/// `whole` is valid for the symv kernel, and `others` has `parts - 1` columns of its order.
#[inline(never)]
unsafe fn in_parts<T: Scalar>(
    machine: Machine,
    whole: &Gemv<T>,
    uplo: Uplo,
    hermitian: bool,
    [parts, threads]: [usize; 2],
    others: Strided<T>,
) {
    let n = whole.cols.end;
    let cut = |part: usize| {
        let share = part as f64 / parts as f64;
        let share = match uplo {
            _ if whole.a.diagonals.width() + 1 < n => share,
            Uplo::Upper => share.sqrt(),
            Uplo::Lower => 1.0 - (1.0 - share).sqrt(),
        };
        if part == parts { n } else { (share * n as f64) as usize / GROUP * GROUP }
    };
    let kernels = machine.vector_kernels();
    let y = StridedVec::contiguous(whole.y);
    Pool.run(threads, parts, &|part, _| {
        let sum = if part == 0 { y } else { others.col(part - 1) };
        let job = Gemv { cols: cut(part)..cut(part + 1), y: sum.ptr, ..whole.clone() };
        // SAFETY: these are columns of the triangle, and the sum is this part's alone.
        unsafe {
            kernels.apply_beta(n, sum, if part == 0 { T::ONE } else { T::ZERO });
            (machine.host_kernels().symv)(&job, hermitian);
        }
    });
    let add_up = |rows: Range<usize>| {
        for part in 1..parts {
            let sum = others.col(part - 1).skip(rows.start);
            // SAFETY: every part has filled its sum, and no other task has these rows of y.
            unsafe { (kernels.axpy)(rows.len(), sum, y.skip(rows.start), T::ONE, false) };
        }
    };
    let threads = machine.threads_to_pass::<T>(parts * n);
    for_parts(threads, threads, 0..n, 64, add_up);
}
