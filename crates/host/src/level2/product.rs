//! Products of a general or symmetric matrix with a vector.

use super::stored::{Stored, reading, writing};
use super::unbuffered;
use crate::threads::{Pool, for_parts};
use crate::{level3::geam::scale_matrix, machine::Machine, scratch::Loan};
use ferroblas_kernel::internal::{
    Diagonals, GROUP, Gemv, Strided, StridedVec, WINDOW_BYTES, Workers, pieces,
};
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecMut, VecRef};
use std::ops::Range;

/// A symmetric product has at most one part for this many bytes of its matrix.
const SYMV_PART_BYTES: usize = 1 << 20;
/// It also has at most one for this many entries in a column.
const SYMV_PART_ROWS: usize = 128;
const SYMV_MAX_PARTS: usize = 32;

/// Checks the shapes. Returns `y` if there is a product to add, and else scales it and is done.
#[inline(always)]
fn prepare<'y, T: Scalar>(
    routine: &'static str,
    alpha: T,
    a: &Stored<T>,
    x: VecRef<T>,
    beta: T,
    y: VecMut<'y, T>,
) -> Result<Option<VecMut<'y, T>>> {
    check::gemv(routine, a.view_shape(), x.len(), y.len())?;
    if alpha == T::ZERO || a.shape.is_empty() {
        scale_matrix(beta, y.into_col(), None);
        return Ok(None);
    }
    Ok(Some(y))
}

#[inline(always)]
pub fn general<T: Scalar>(
    routine: &'static str,
    alpha: T,
    a: Stored<T>,
    x: VecRef<T>,
    beta: T,
    y: VecMut<T>,
) -> Result {
    let Some(y) = prepare(routine, alpha, &a, x, beta, y)? else { return Ok(()) };
    let machine = Machine::get();
    let len = y.len();
    let y = StridedVec::from(y);
    // SAFETY: the block is the whole matrix, and `prepare` has checked the lengths of both vectors
    // against it. `y` is borrowed exclusively, and the kernels get contiguous vectors.
    unsafe {
        let done = reading(
            x,
            #[inline(always)]
            |x| {
                writing(
                    len,
                    y,
                    beta != T::ZERO,
                    #[inline(always)]
                    |y| {
                        machine.vector_kernels().apply_beta(len, y, beta);
                        add_product(machine, &a, 0..a.shape.rows, 0..a.shape.cols, alpha, x, y);
                    },
                )
            },
        );
        if done.is_none() {
            machine.vector_kernels().apply_beta(len, y, beta);
            unbuffered::add_product(alpha, a, x, y);
        }
    }
    Ok(())
}

/// Adds the product of a block of the stored columns, or of its transpose, to `y`.
///
/// # Safety
/// The block is within `a`. The vectors are contiguous and indexed as `a` is; the entries that the
/// block reads of `x` are apart from those that it writes of `y`.
#[inline(always)]
pub unsafe fn add_product<T: Scalar>(
    machine: Machine,
    a: &Stored<T>,
    rows: Range<usize>,
    cols: Range<usize>,
    alpha: T,
    x: StridedVec<T>,
    y: StridedVec<T>,
) {
    let kernel = if a.transposed {
        machine.vector_kernels().gemv_t
    } else {
        machine.vector_kernels().gemv_n
    };
    let entries = a.entries().min(rows.len().saturating_mul(cols.len()));
    let threads = machine.threads_to_pass::<T>(entries);
    let window = machine.block(WINDOW_BYTES / size_of::<T>());
    let whole = Gemv { a: a.columns, rows, cols, alpha, x: x.ptr, y: y.ptr };
    // `in_windows` skips the columns that have no entry in these rows. One call of the kernel would
    // add a zero to y for each, so it is used only if there is no such column.
    let diagonals = whole.a.diagonals;
    let reaches_all = diagonals == Diagonals::ALL
        || diagonals.t().rows_of_any(&whole.rows, &whole.cols) == whole.cols;
    // SAFETY: the block lies within `a`, the vectors are contiguous and indexed as it is, and
    // `kernel` makes dot products exactly if `a.transposed`.
    unsafe {
        if threads == 1 && reaches_all && whole.rows.len() <= window {
            kernel(&whole);
        } else {
            in_windows(kernel, &whole, a.transposed, threads, window);
        }
    }
}

/// # Safety
/// `whole` is valid for `kernel`, which makes dot products if `dots`.
#[inline(never)]
unsafe fn in_windows<T: Scalar>(
    kernel: unsafe fn(&Gemv<T>),
    whole: &Gemv<T>,
    dots: bool,
    threads: usize,
    window: usize,
) {
    let diagonals = whole.a.diagonals;
    let run = |rows: Range<usize>, cols: Range<usize>| {
        for rows in pieces(rows, window) {
            // Only the columns that reach these rows, in whole groups.
            let reach = diagonals.t().rows_of_any(&rows, &cols);
            let start = reach.start - (reach.start - cols.start) % GROUP;
            let end = cols.end.min(start + (reach.end - start).next_multiple_of(GROUP));
            // SAFETY: this is a part of the valid block. Dot products are divided among threads by
            // columns and axpys by rows, so no other thread has its entries of `y`.
            unsafe { kernel(&Gemv { rows, cols: start..end, ..*whole }) };
        }
    };
    // The parts of a triangle are unequal, so there are several for each thread.
    let parts = if diagonals == Diagonals::ALL { threads } else { 4 * threads };
    let (rows, cols) = (&whole.rows, &whole.cols);
    match dots {
        true => for_parts(threads, parts, cols.clone(), GROUP, |cols| run(rows.clone(), cols)),
        false => for_parts(threads, parts, rows.clone(), 16, |rows| run(rows, cols.clone())),
    }
}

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
    let Some(y) = prepare(routine, alpha, &a, x, beta, y)? else { return Ok(()) };
    let machine = Machine::get();
    let n = y.len();
    let uplo = a.keep(uplo, Diag::Unit);
    // The transpose of a Hermitian matrix is its conjugate.
    a.columns.conjugate ^= T::IS_COMPLEX && hermitian && a.transposed;

    // Every column adds to many entries of y, so threads cannot divide y. Instead the columns are
    // cut into parts of equal area, and each part sums into a vector of its own. The number of
    // parts follows from the shape alone, and is small enough that adding up their vectors costs
    // little.
    let height = n.min(a.columns.diagonals.width());
    let by_size = a.entries() / machine.block(SYMV_PART_BYTES / size_of::<T>());
    let parts =
        1 << by_size.min(height / machine.block(SYMV_PART_ROWS)).clamp(1, SYMV_MAX_PARTS).ilog2();
    let cut = |part: usize| {
        let share = part as f64 / parts as f64;
        let share = match uplo {
            _ if height + 1 < n => share,
            Uplo::Upper => share.sqrt(),
            Uplo::Lower => 1.0 - (1.0 - share).sqrt(),
        };
        if part == parts { n } else { (share * n as f64) as usize / GROUP * GROUP }
    };

    let kernels = machine.vector_kernels();
    let add = |cols: Range<usize>, x: StridedVec<T>, beta: T, sum: StridedVec<T>| {
        let job = Gemv { a: a.columns, rows: 0..n, cols, alpha, x: x.ptr, y: sum.ptr };
        // SAFETY: `cols` are columns of the triangle, and both vectors are contiguous, of length
        // `n`. The sum is this part's alone.
        unsafe {
            kernels.apply_beta(n, sum, beta);
            (machine.host_kernels().symv)(&job, hermitian);
        }
    };
    let add_parts = |x: StridedVec<T>, y: StridedVec<T>, others: Strided<T>| {
        if parts == 1 {
            return add(0..n, x, beta, y);
        }
        Pool.run(machine.threads_to_pass::<T>(a.entries()), parts, &|part, _| match part {
            0 => add(0..cut(1), x, beta, y),
            _ => add(cut(part)..cut(part + 1), x, T::ZERO, others.col(part - 1)),
        });
        for part in 1..parts {
            // SAFETY: every part has filled its sum of `n` entries.
            unsafe { (kernels.axpy)(n, others.col(part - 1), y, T::ONE, false) };
        }
    };
    let y = StridedVec::from(y);
    // SAFETY: `y` has `n` entries and is borrowed exclusively. A symmetric matrix stores its main
    // diagonal.
    unsafe {
        let done = Loan::new::<T>((parts - 1).saturating_mul(n)).and_then(|loan| {
            let others = Strided::columns(loan.ptr::<T>(), n);
            reading(x, |x| writing(n, y, beta != T::ZERO, |y| add_parts(x, y, others)))
        });
        if done.is_none() {
            kernels.apply_beta(n, y, beta);
            unbuffered::add_symmetric_product(hermitian, alpha, a, x, y);
        }
    }
    Ok(())
}
