//! LU of a narrow panel, in Crout's order.
//!
//! Step `j` makes one pass down the rows from `j` on. It divides column `j - 1` by its pivot,
//! subtracts all earlier columns from column `j`, and keeps the largest magnitude. So a column is
//! stored twice in all, and not once for each earlier column. The pivot's row is then swapped into
//! row `j`, where its entries to the right of the diagonal get their own sums.
//!
//! ```text
//!              j
//!     ┌──────┬───┬─────────┐
//!     │╲   U │ u │    U    │
//!     │  ╲   │   │         │
//!   j ├──────┼───┼─────────┤   finished after the swap
//!     │  L   │ ↓ │untouched│   column j -= L u
//!     └──────┴───┴─────────┘
//! ```

use super::Panel;
use super::column::{for_each_vector, largest, magnitudes, minus_product, rows_from, vector_start};
use crate::pivots::Pivots;
use ferroblas_host::Scalar;
use ferroblas_kernel::internal::{Factor, Floats, Lanes, Pivot};

/// The vectors that share each broadcast entry of U.
const UNROLL: usize = 4;

/// Factors the panel, with partial pivoting if there are `pivots` to set. Returns the index of the
/// first zero pivot.
///
/// # Safety
/// The panel is valid, has at most `MAX_ROWS` rows, and no more columns than rows. `pivots` is
/// writable for each column.
#[inline(always)]
pub unsafe fn factor<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &a: &Panel<T>,
    pivots: Option<&Pivots>,
) -> Option<usize> {
    let mut first_zero = None;
    // What the previous column has yet to be multiplied by.
    let mut reciprocal = T::ONE;
    // SAFETY: `j` is a column and a row of the panel, and `find` returns one of its rows.
    unsafe {
        for j in 0..a.cols {
            let magnitude = update_column(lanes, a, j, lanes.factor(reciprocal));
            let row = if pivots.is_some() { find(lanes, a, j, magnitude) } else { j };
            if let Some(pivots) = pivots {
                pivots.set(j, row);
            }
            let pivot = *a.at(row, j);
            swap_and_finish_row::<T, S>(a, j, row);
            reciprocal = T::ONE;
            if pivot == T::ZERO {
                first_zero = first_zero.or(Some(j));
            } else if let Some(plain) = Pivot::new(pivot).plain_reciprocal() {
                reciprocal = plain;
            } else {
                divide_column(a, j, pivot);
            }
        }
        if let Some(last) = a.cols.checked_sub(1) {
            let factor = lanes.factor(reciprocal);
            let mut row = a.cols;
            for_each_vector!(lanes, row..a.rows, |mask| {
                let at = a.at(row, last);
                lanes.store_some(at, lanes.scale(lanes.load_some(at, mask), factor), mask);
            });
            let _ = row;
        }
    }
    first_zero
}

/// Divides the column below a pivot whose reciprocal would overflow or lose digits.
///
/// # Safety
/// The panel is valid, and has column `j`.
#[cold]
#[inline(never)]
unsafe fn divide_column<T: Scalar>(a: Panel<T>, j: usize, pivot: T) {
    for row in j + 1..a.rows {
        // SAFETY: the entry is in the panel.
        unsafe { *a.at(row, j) = Pivot::divide(*a.at(row, j), pivot) };
    }
}

/// The pass of step `j`. Returns the largest magnitude that is not NaN, or zero.
///
/// # Safety
/// The panel is valid, and has column `j`.
#[inline(always)]
unsafe fn update_column<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    j: usize,
    reciprocal: Factor<S::Register>,
) -> T::Real {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let mut row = vector_start::<T, S>(j);
    let active = Some(rows_from(lanes, row, j));
    // SAFETY: every vector is within the panel's rows, the last one by its mask.
    unsafe {
        if row + len > a.rows {
            let mask = Some(lanes.first(a.rows - row));
            return largest(lanes, update::<T, S, 1>(lanes, a, j, reciprocal, row, mask, active));
        }
        let mut best = update::<T, S, 1>(lanes, a, j, reciprocal, row, None, active);
        row += len;
        while row + UNROLL * len <= a.rows {
            best = s.max(update::<T, S, UNROLL>(lanes, a, j, reciprocal, row, None, None), best);
            row += UNROLL * len;
        }
        for_each_vector!(lanes, row..a.rows, |mask| {
            best = s.max(update::<T, S, 1>(lanes, a, j, reciprocal, row, mask, None), best);
        });
        let _ = row;
        largest(lanes, best)
    }
}

/// Does `N` vectors of the pass from `row` on, in the `active` lanes if not in all. Returns their
/// largest magnitudes that are not NaN.
///
/// # Safety
/// The panel is valid, and has column `j` and these rows, or those of `mask`.
#[inline(always)]
unsafe fn update<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    j: usize,
    reciprocal: Factor<S::Register>,
    row: usize,
    mask: Option<S::Prefix>,
    active: Option<S::Mask>,
) -> S::Register {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    // Inactive lanes hold entries of U. They count as zeros, whose products raise no flag.
    macro_rules! where_active {
        ($new:expr, $otherwise:expr) => {
            match active {
                Some(active) => s.select(active, $new, $otherwise),
                None => $new,
            }
        };
    }
    // SAFETY: these are the given rows of the columns up to `j`, and entries of column `j` above
    // the diagonal.
    unsafe {
        let mut sums = [s.zero(); N];
        for i in 0..N {
            sums[i] = lanes.load_some(a.at(row + i * len, j), mask);
        }
        let old = sums;
        if let Some(previous) = j.checked_sub(1) {
            let mut column = a.at(row, 0);
            for k in 0..previous {
                let u = lanes.factor(*a.at(k, j));
                for i in 0..N {
                    let l = where_active!(lanes.load_some(column.add(i * len), mask), s.zero());
                    sums[i] = lanes.scale_sub(l, u, sums[i]);
                }
                column = column.wrapping_offset(a.stride);
            }
            let u = lanes.factor(*a.at(previous, j));
            for i in 0..N {
                let undivided = lanes.load_some(column.add(i * len), mask);
                let l = lanes.scale(where_active!(undivided, s.zero()), reciprocal);
                lanes.store_some(column.add(i * len), where_active!(l, undivided), mask);
                sums[i] = lanes.scale_sub(l, u, sums[i]);
                lanes.store_some(a.at(row + i * len, j), where_active!(sums[i], old[i]), mask);
            }
        }
        let mut best = s.zero();
        for i in 0..N {
            best = s.max(magnitudes(lanes, where_active!(sums[i], s.zero())), best);
        }
        best
    }
}

/// The first row from `j` on whose entry in column `j` has `magnitude`, or else `j`.
///
/// # Safety
/// The panel is valid, and has row and column `j`.
#[inline(always)]
unsafe fn find<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    j: usize,
    magnitude: T::Real,
) -> usize {
    let s = lanes.simd;
    let parts = Lanes::<T, S>::PARTS;
    let wanted = s.splat(magnitude);
    // The matches of 64 lanes are collected before a branch depends on them.
    let mut start = vector_start::<T, S>(j);
    let mut candidates = u64::MAX << ((j - start) * parts);
    while start < a.rows {
        let end = a.rows.min(start + 64 / parts);
        let mut matches = 0;
        let mut row = start;
        for_each_vector!(lanes, row..end, |mask| {
            // SAFETY: the vector is within column `j`, the last one by its mask.
            let entries = unsafe { lanes.load_some(a.at(row, j), mask) };
            let equal = s.equal_bits(magnitudes(lanes, entries), wanted);
            matches |= u64::from(equal) << ((row - start) * parts);
        });
        if matches & candidates != 0 {
            // The zeros past the last row match if the column has only NaN.
            let found = start + (matches & candidates).trailing_zeros() as usize / parts;
            return if found < a.rows { found } else { j };
        }
        start = row;
        candidates = u64::MAX;
    }
    j
}

/// Swaps rows `j` and `row`, and makes the new row `j` a row of U.
///
/// # Safety
/// The panel is valid, and has both rows and column `j`.
#[inline(always)]
unsafe fn swap_and_finish_row<T: Scalar, S: Floats<T::Real>>(a: Panel<T>, j: usize, row: usize) {
    // SAFETY: all entries are in the two rows or above them.
    unsafe {
        for col in 0..=j {
            std::ptr::swap(a.at(j, col), a.at(row, col));
        }
        let mut col = j + 1;
        while col + 4 <= a.cols {
            finish_entries::<T, S, 4>(a, j, row, col);
            col += 4;
        }
        while col < a.cols {
            finish_entries::<T, S, 1>(a, j, row, col);
            col += 1;
        }
    }
}

/// Does that for `N` columns from `col` on.
///
/// # Safety
/// The panel is valid, and has both rows and these columns, which are to the right of column `j`.
#[inline(always)]
unsafe fn finish_entries<T: Scalar, S: Floats<T::Real>, const N: usize>(
    a: Panel<T>,
    j: usize,
    row: usize,
    col: usize,
) {
    let mut sums = [T::ZERO; N];
    // SAFETY: all entries are in the two rows or above them.
    unsafe {
        for i in 0..N {
            sums[i] = a.at(row, col + i).replace(*a.at(j, col + i));
        }
        for k in 0..j {
            let l = *a.at(j, k);
            for i in 0..N {
                sums[i] = minus_product::<T, S>(sums[i], l, *a.at(k, col + i));
            }
        }
        for i in 0..N {
            *a.at(j, col + i) = sums[i];
        }
    }
}
