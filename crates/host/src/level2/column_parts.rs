//! Shares a product among threads by its stored columns, although each adds to many entries of y.
//!
//! Each thread then reads one long run of memory. The columns are cut into parts of equal area, and
//! each part but the first sums into a vector of its own. The parts follow from the shape alone and
//! are added in order, so one thread does the same sums as many.

use crate::threads::{Pool, for_parts};
use crate::{machine::Machine, scratch::Loan};
use ferroblas_kernel::internal::{GROUP, Gemv, Strided, StridedVec, Workers, share};
use ferroblas_types::Scalar;
use std::ops::Range;

/// A part has at least this many bytes of the matrix, which is what repays a thread.
const MIN_PART_BYTES: usize = 320_000;

/// The number of parts for a matrix of `entries`: a power of two, and at most `limit`.
#[inline(always)]
pub fn part_count<T>(machine: Machine, entries: usize, limit: usize) -> usize {
    1 << (entries / machine.block(MIN_PART_BYTES / size_of::<T>())).min(limit).max(1).ilog2()
}

/// The parts of one product, and the room for their sums.
pub struct ColumnParts {
    count: usize,
    other_sums: Loan,
}

impl ColumnParts {
    /// `None` if there is no memory for sums of `rows` entries.
    pub fn new<T>(count: usize, rows: usize) -> Option<Self> {
        Some(Self { count, other_sums: Loan::new::<T>((count - 1).saturating_mul(rows))? })
    }

    /// Calls `add` for each part of `whole`, and adds their sums to its y. The rows of each part
    /// are cut into `row_tasks` too, which changes no sum.
    ///
    /// # Safety
    /// `whole` is a valid job with the rows that [`new`](Self::new) was told. `add` may be called
    /// with any block of it, and writes only that block's rows of the y that it is given.
    #[inline(never)]
    pub unsafe fn add_to_y<T: Scalar>(
        &self,
        machine: Machine,
        whole: &Gemv<T>,
        threads: usize,
        row_tasks: usize,
        add: &(dyn Fn(&Gemv<T>) + Sync),
    ) {
        let count = self.count;
        let kernels = machine.vector_kernels();
        let y = StridedVec::contiguous(whole.y);
        // Like y, these are indexed from row 0.
        let others = Strided::columns(self.other_sums.ptr::<T>(), whole.rows.len())
            .skip(whole.rows.start.wrapping_neg(), 0);
        Pool.run(threads, count * row_tasks, &|task, _| {
            let part = task % count;
            let rows = share(whole.rows.clone(), 16, row_tasks, task / count);
            let cols = first_col(whole, part, count)..first_col(whole, part + 1, count);
            let sum = if part == 0 { y } else { others.col(part - 1) };
            if part > 0 {
                // SAFETY: the sum has these rows, and they are this task's alone.
                unsafe { kernels.apply_beta(rows.len(), sum.skip(rows.start), T::ZERO) };
            }
            add(&Gemv { rows, cols, y: sum.ptr, ..whole.clone() });
        });
        let add_up = |rows: Range<usize>| {
            for part in 1..count {
                let sum = others.col(part - 1).skip(rows.start);
                // SAFETY: every part has filled its sum, and no other task has these rows of y.
                unsafe { (kernels.axpy)(rows.len(), sum, y.skip(rows.start), T::ONE, false) };
            }
        };
        let threads = machine.threads_to_pass::<T>(count * whole.rows.len());
        for_parts(threads, threads, whole.rows.clone(), 64, add_up);
    }
}

/// The first column of `part` of `count`. If the matrix is a triangle, the columns' heights change
/// evenly from the first to the last. Otherwise they are taken to be equal.
fn first_col<T>(whole: &Gemv<T>, part: usize, count: usize) -> usize {
    let Gemv { rows, cols, .. } = whole;
    if part == count {
        return cols.end;
    }
    let is_tall = |col| whole.a.diagonals.rows(col, rows).len() + 1 >= rows.len();
    let area = part as f64 / count as f64;
    let width = match (is_tall(cols.start), is_tall(cols.end - 1)) {
        (false, true) => area.sqrt(),
        (true, false) => 1.0 - (1.0 - area).sqrt(),
        _ => area,
    };
    cols.start + (width * cols.len() as f64) as usize / GROUP * GROUP
}
