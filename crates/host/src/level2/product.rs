//! Products of a general matrix with a vector.

use super::choice::{self, PlainLimit};
use super::column_parts::{ColumnParts, part_count};
use super::contiguous::{reading, writing};
use crate::{level3::geam::scale_matrix, machine::Machine, scratch::Loan, threads::for_parts};
use ferroblas_kernel::internal::{
    Diagonals, GROUP, Gemv, MatrixVector, Stored, StridedVec, WINDOW_BYTES, pieces, run_len,
};
use ferroblas_types::internal::{check, widened};
use ferroblas_types::{Real, Result, Scalar, VecMut, VecRef, c64};
use std::ops::Range;

/// A product by axpys with up to this many rows is shared by its columns.
const MAX_ROWS_FOR_PARTS: usize = 8 << 10;
/// A part then has about this many columns, so that adding its sum to y costs under 1%.
const PART_COLS: usize = 256;
/// Two parts may have as few as this.
const MIN_PART_COLS: usize = 64;

/// Checks the shapes. Returns the job if there is a product to add, and else scales `y`.
#[inline(always)]
pub fn prepare<T: Scalar>(
    routine: &'static str,
    alpha: T,
    a: Stored<T>,
    x: VecRef<T>,
    beta: T,
    y: VecMut<T>,
) -> Result<Option<MatrixVector<T>>> {
    check::gemv(routine, a.view_shape(), x.len(), y.len())?;
    if alpha == T::ZERO || a.shape.is_empty() {
        scale_matrix(beta, y.into_col(), None);
        return Ok(None);
    }
    let conjugates_x = x.is_conjugated();
    Ok(Some(MatrixVector { a, alpha, x: x.into(), conjugates_x, beta, y: y.into() }))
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
    let Some(job) = prepare(routine, alpha, a, x, beta, y)? else { return Ok(()) };
    let machine = Machine::get();
    let is_strided = job.x.stride != 1 || job.y.stride != 1;
    let is_plain = PlainLimit::of_gemv(&a).admits(machine, &a, is_strided);
    // SAFETY: `prepare` has checked the vectors against the matrix, and `y` is borrowed
    // exclusively.
    unsafe {
        if is_plain || buffered(machine, &job).is_none() {
            (machine.host_kernels().plain_gemv)(&job);
        }
    }
    Ok(())
}

/// Runs the vector kernels. Returns `None`, having written nothing, if they do not suit the job, or
/// there is no memory for them.
///
/// # Safety
/// The job is valid.
#[inline(never)]
unsafe fn buffered<T: Scalar>(machine: Machine, job: &MatrixVector<T>) -> Option<()> {
    let a = &job.a;
    if choice::is_plain_band(machine, a) || choice::has_plain_rows(a) {
        return None;
    }
    let shape = a.view_shape();
    // Dot products spread their terms over the lanes, and axpys add every column to y.
    let run = machine.block(run_len::<T>(true) / if a.transposed { 1 } else { 8 });
    let is_long = shape.cols.min(a.columns.diagonals.width()) / 2 > run;
    // SAFETY: the blocks are of the job's matrix, and the kernels get contiguous vectors that fit
    // it.
    unsafe {
        reading(
            machine,
            shape.cols,
            job.x,
            job.conjugates_x,
            #[inline(always)]
            |x| {
                writing(
                    machine,
                    shape.rows,
                    job.y,
                    job.beta != T::ZERO,
                    #[inline(always)]
                    |y| {
                        machine.vector_kernels().apply_beta(shape.rows, y, job.beta);
                        if choice::has_few_long_rows(machine, a) {
                            return add_by_dots(machine, job, x, y);
                        } else if is_long && add_in_runs(machine, job, run, x, y).is_some() {
                            return;
                        }
                        add_product(machine, a, 0..a.shape.rows, 0..a.shape.cols, job.alpha, x, y);
                    },
                )
            },
        )
    }
}

/// # Safety
/// The job is valid, and its matrix is real, full and transposed. `x` and `y` fit it.
#[inline(never)]
unsafe fn add_by_dots<T: Scalar>(
    machine: Machine,
    job: &MatrixVector<T>,
    x: StridedVec<T>,
    y: StridedVec<T>,
) {
    let Stored { columns, shape, .. } = job.a;
    for col in 0..shape.cols {
        // SAFETY: a stored column has as many entries as `x`, and `y` has one for each column.
        unsafe {
            let sum = (machine.vector_kernels().dot)(shape.rows, columns.col(col), x, false);
            *y.at(col) += job.alpha * sum;
        }
    }
}

/// Adds the job's product to `y`, summing `run` terms at a time, and those sums in double
/// precision. Returns `None`, having written nothing, if there is no memory.
///
/// # Safety
/// The job is valid, and `x` and `y` are contiguous vectors that fit it.
#[inline(never)]
unsafe fn add_in_runs<T: Scalar>(
    machine: Machine,
    job: &MatrixVector<T>,
    run: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
) -> Option<()> {
    let a = &job.a;
    let len = a.view_shape().rows;
    let loans = [Loan::new::<T>(len)?, Loan::new::<c64>(len)?];
    let sums = StridedVec::contiguous(loans[0].ptr::<T>());
    let totals = loans[1].ptr::<c64>();
    // SAFETY: `y`, the sums and the totals have `len` entries, and the last two are written before
    // they are read. Each block lies within the matrix.
    unsafe {
        (0..len).for_each(|at| totals.add(at).write(widened(*y.ptr.add(at))));
        for terms in pieces(0..a.view_shape().cols, run) {
            let (rows, cols) = if a.transposed { (terms, 0..len) } else { (0..len, terms) };
            machine.vector_kernels().apply_beta(len, sums, T::ZERO);
            add_product(machine, a, rows, cols, job.alpha, x, sums);
            (0..len).for_each(|at| *totals.add(at) += widened(*sums.ptr.add(at)));
        }
        for at in 0..len {
            let total = *totals.add(at);
            *y.ptr.add(at) = T::from_parts(Real::from_f64(total.re), Real::from_f64(total.im));
        }
    }
    Some(())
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
    let kernel = match (choice::band_kernels(machine, a, a.transposed), a.transposed) {
        (Some(band), true) => band.gemv_t,
        (Some(band), false) => band.gemv_n,
        (None, true) => machine.vector_kernels().gemv_t,
        (None, false) if choice::has_short_columns(machine, a) => machine.host_kernels().short_gemv,
        (None, false) => machine.vector_kernels().gemv_n,
    };
    let entries = a.entries().min(rows.len().saturating_mul(cols.len()));
    let threads = machine.threads_to_pass::<T>(entries);
    let window = machine.block(WINDOW_BYTES / size_of::<T>());
    // Threads that share the rows each read a piece of every column, which is slow unless the
    // pieces are long, or the matrix is a band and they lie side by side.
    let has_short_pieces = !a.transposed
        && rows.len() <= MAX_ROWS_FOR_PARTS
        && a.columns.diagonals.width() > rows.len() / 2;
    let most_parts = (cols.len() / machine.block(PART_COLS)).max(2).min(cols.len() / MIN_PART_COLS);
    let parts = if has_short_pieces { part_count::<T>(machine, entries, most_parts) } else { 1 };
    let whole = Gemv { a: a.columns, rows, cols, alpha, x: x.ptr, y: y.ptr };
    // `in_windows` skips the columns that have no entry in these rows. One call of the kernel would
    // add a zero to y for each, so it is used only if there is no such column.
    let diagonals = whole.a.diagonals;
    let reaches_all = diagonals == Diagonals::ALL
        || diagonals.t().rows_of_any(&whole.rows, &whole.cols) == whole.cols;
    // SAFETY: the block lies within `a`, the vectors are contiguous and indexed as it is, and
    // `kernel` makes dot products exactly if `a.transposed`.
    unsafe {
        if parts > 1 && in_column_parts(machine, kernel, &whole, parts, threads, window).is_some() {
            return;
        }
        if threads == 1 && reaches_all && whole.rows.len() <= window {
            kernel(&whole);
        } else {
            in_windows(kernel, &whole, a.transposed, threads, window);
        }
    }
}

/// Returns `None`, having written nothing, if there is no memory.
///
/// # Safety
/// `whole` is valid for `kernel`, which makes axpys.
#[inline(never)]
unsafe fn in_column_parts<T: Scalar>(
    machine: Machine,
    kernel: unsafe fn(&Gemv<T>),
    whole: &Gemv<T>,
    count: usize,
    threads: usize,
    window: usize,
) -> Option<()> {
    let parts = ColumnParts::new::<T>(count, whole.rows.len())?;
    // SAFETY: each call gets a block of the valid job, and axpys write only its rows of y.
    unsafe {
        let add_part = |part: &Gemv<T>| in_windows(kernel, part, false, 1, window);
        parts.add_to_y(machine, whole, threads, threads.div_ceil(count), &add_part);
    }
    Some(())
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
