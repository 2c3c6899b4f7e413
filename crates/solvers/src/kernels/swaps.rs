//! Row swaps, entry by entry.

use crate::pivots::{Direction, Pivots};
use ferroblas_kernel::internal::Strided;
use std::ops::Range;

/// The columns that share each pivot's load. A few columns stay in L1 while all swaps pass.
const COLUMNS: usize = 4;

/// Swaps each of `rows` with its pivot's row, in the first `cols` columns.
///
/// # Safety
/// Those pivots are readable, and those entries of their rows and of `rows` are this call's alone.
pub unsafe fn swap_rows<T: Copy>(
    a: Strided<T>,
    cols: usize,
    pivots: &Pivots,
    rows: Range<usize>,
    direction: Direction,
) {
    let mut col = 0;
    // SAFETY: the groups cover exactly the first `cols` columns.
    unsafe {
        while col + COLUMNS <= cols {
            swap_in::<T, COLUMNS>(a.skip(0, col), *pivots, rows.clone(), direction);
            col += COLUMNS;
        }
        for col in col..cols {
            swap_in::<T, 1>(a.skip(0, col), *pivots, rows.clone(), direction);
        }
    }
}

/// # Safety
/// As for [`swap_rows`], in the first `N` columns.
#[inline(always)]
unsafe fn swap_in<T: Copy, const N: usize>(
    a: Strided<T>,
    pivots: Pivots,
    rows: Range<usize>,
    direction: Direction,
) {
    // SAFETY: the pivot is readable, and both rows are this call's in these columns.
    let swap = |row: usize| unsafe {
        let other = pivots.get(row);
        for col in 0..N {
            let [first, second] = [a.at(row, col), a.at(other, col)];
            first.write(second.replace(first.read()));
        }
    };
    match direction {
        Direction::Forward => rows.for_each(swap),
        Direction::Backward => rows.rev().for_each(swap),
    }
}
