//! Products with a narrow band, in which the edges of `gemv.rs` would be most of the work.
//!
//! For `A x`, a vector of y stays in a register while it passes the columns that reach its rows.
//! Each of those is loaded under a mask of the rows that it has:
//!
//! ```text
//!                step 0 1 2 3 4 5
//!     lane 0          x x x . . .        three diagonals, and four lanes
//!     lane 1          . x x x . .
//!     lane 2          . . x x x .
//!     lane 3          . . . x x x
//! ```
//!
//! For `Aᵀ x`, each column is a short dot product, and several are summed across lanes together.
//! Either way, an entry of y has the same bits however the work is cut between entries of y.
//!
//! # Safety
//! As for [`gemv`](super::gemv::gemv). The columns are contiguous, and are not packed.

use super::gemv::Gemv;
use crate::plain::{conj_if, scaled};
use crate::simd::native::{Floats, Lanes};
use core::ops::Range;
use ferroblas_types::{Real, Scalar};

/// The vectors of rows, or the columns, that are done together, to hide the latency of their sums.
const TOGETHER: usize = 4;
/// A symmetric product makes its two passes over this many columns at a time, which stay in L1.
const SYMMETRIC_PIECE: usize = 64;

/// `y += alpha A x`.
#[inline(always)]
pub unsafe fn band_axpys<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Gemv<T>) {
    // SAFETY: these are the job's own rows and columns.
    unsafe { add_rows(lanes, job, job.rows.clone(), &job.cols) }
}

/// `y += alpha Aᵀ x`.
#[inline(always)]
pub unsafe fn band_dots<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Gemv<T>) {
    // SAFETY: these are the job's own columns.
    unsafe { add_dots(lanes, job, job.cols.clone(), job.a.conjugate, None) }
}

/// Adds all that the entries `job.cols` of y get from a symmetric or Hermitian band, whose order is
/// that of `job.rows`. The diagonals of `job.a` leave the main one out, but that is readable.
#[inline(always)]
pub unsafe fn band_symv<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    hermitian: bool,
) {
    let mut start = job.cols.start;
    while start < job.cols.end {
        let end = job.cols.end.min(start + SYMMETRIC_PIECE);
        // SAFETY: both write only these entries of y, and read within the square matrix.
        unsafe {
            add_rows(lanes, job, start..end, &job.rows);
            add_dots(lanes, job, start..end, job.a.conjugate != hermitian, Some(hermitian));
        }
        start = end;
    }
}

#[inline(always)]
unsafe fn add_rows<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    rows: Range<usize>,
    cols: &Range<usize>,
) {
    let len = Lanes::<T, S>::LEN;
    let diagonals = job.a.diagonals;
    let all_steps = (diagonals.width() + len - 1) as isize;
    let mut row = rows.start;
    while row < rows.end {
        // Step 0 of this vector is in column `first_col`.
        let first_col = row as isize - diagonals.last;
        let steps = cols.start as isize - first_col..cols.end as isize - first_col;
        let is_interior = steps.start <= 0
            && steps.end >= all_steps + ((TOGETHER - 1) * len) as isize
            && row + TOGETHER * len <= rows.end;
        // SAFETY: the vectors' rows are within `rows`, and their steps' columns within `cols`.
        unsafe {
            if is_interior {
                add_vectors::<T, S, TOGETHER>(lanes, job, row, len, 0..all_steps);
                row += TOGETHER * len;
            } else {
                let steps = steps.start.max(0)..steps.end.min(all_steps);
                add_vectors::<T, S, 1>(lanes, job, row, len.min(rows.end - row), steps);
                row += len;
            }
        }
    }
}

/// Does `N` vectors of `height` rows each, from `row` on. Only a single one may be short.
#[inline(always)]
unsafe fn add_vectors<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    &Gemv { a, alpha, x, y, .. }: &Gemv<T>,
    row: usize,
    height: usize,
    steps: Range<isize>,
) {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let number = |value: isize| s.splat(T::Real::from_f64(value as f64));
    let lane_rows = lanes.indices();
    let exists = s.less(lane_rows, number(height as isize));
    let width = number(a.diagonals.width() as isize);
    let first_col = (row as isize - a.diagonals.last + steps.start) as usize;
    let vector_stride = (len as isize).wrapping_mul(a.start.cs.wrapping_add(1));

    // A lane is in the band if its step's distance from its own first one is under the width.
    let mut distance = s.sub(number(steps.start), lane_rows);
    let mut entries = a.start.at(row, first_col);
    let mut inputs = x.wrapping_add(first_col);
    // Indexed by the part of x's entry, and the vector.
    let mut sums = [[s.zero(); N]; 2];
    for _ in steps {
        let in_band = s.mask_and(s.less(number(-1), distance), s.less(distance, width));
        let mask = if N == 1 { s.mask_and(in_band, exists) } else { in_band };
        for i in 0..N {
            let from = entries.wrapping_offset(i as isize * vector_stride);
            // SAFETY: the mask has only entries of the band, and x has their column.
            unsafe {
                let column = s.load_masked(from.cast(), mask);
                for part in 0..Lanes::<T, S>::PARTS {
                    // A zero outside the band would make NaN of an infinity in x.
                    let input = s.splat(*inputs.add(i * len).cast::<T::Real>().add(part));
                    let input = s.select(mask, input, s.zero());
                    sums[part][i] = s.mul_add(column, input, sums[part][i]);
                }
            }
        }
        distance = s.add(distance, number(1));
        entries = entries.wrapping_offset(a.start.cs);
        inputs = inputs.wrapping_add(1);
    }
    let prefix = (N == 1).then(|| lanes.first(height));
    for i in 0..N {
        let sum = lanes.join_parts(sums[0][i], sums[1][i], a.conjugate);
        // SAFETY: y has these rows.
        unsafe {
            let to = y.add(row + i * len);
            lanes.store_some(to, lanes.add_scaled(sum, alpha, lanes.load_some(to, prefix)), prefix);
        }
    }
}

/// With `hermitian`, whichever value it has, the main diagonal's terms are added too.
#[inline(always)]
unsafe fn add_dots<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    cols: Range<usize>,
    conjugates: bool,
    hermitian: Option<bool>,
) {
    let diagonals = job.a.diagonals;
    // These columns have all the diagonals.
    let interior_start = job.rows.start as isize - diagonals.first;
    let interior_end = (cols.end as isize).min(job.rows.end as isize - diagonals.last);
    let mut col = cols.start;
    while col < cols.end {
        // SAFETY: each column has these rows, moved down by its place among the others.
        unsafe {
            while interior_start <= col as isize && (col + TOGETHER) as isize <= interior_end {
                let start = (col as isize + diagonals.first) as usize;
                let rows = start..start + diagonals.width();
                add_columns::<T, S, TOGETHER>(lanes, job, col, rows, conjugates, hermitian);
                col += TOGETHER;
            }
            if col < cols.end {
                let rows = diagonals.rows(col, &job.rows);
                add_columns::<T, S, 1>(lanes, job, col, rows, conjugates, hermitian);
                col += 1;
            }
        }
    }
}

/// Does `N` columns from `col`. The first has `rows`, and each other has them one further down.
#[inline(always)]
unsafe fn add_columns<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    &Gemv { a, alpha, x, y, .. }: &Gemv<T>,
    col: usize,
    rows: Range<usize>,
    conjugates: bool,
    hermitian: Option<bool>,
) {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let diagonal_stride = a.start.cs.wrapping_add(1);
    let corner = a.start.ptr.wrapping_offset(a.start.cs.wrapping_mul(col as isize));
    let [mut direct, mut crossed] = [[s.zero(); N]; 2];
    macro_rules! step {
        ($row:expr, $prefix:expr) => {
            for i in 0..N {
                let from = corner.wrapping_add($row).wrapping_offset(i as isize * diagonal_stride);
                // SAFETY: the lanes are within this column's rows, which x has too.
                let [entries, inputs] = unsafe {
                    let inputs = x.wrapping_add($row + i);
                    [lanes.load_some(from, $prefix), lanes.load_some(inputs, $prefix)]
                };
                direct[i] = s.mul_add(entries, inputs, direct[i]);
                if T::IS_COMPLEX {
                    crossed[i] = s.mul_add(entries, s.swap_pairs(inputs), crossed[i]);
                }
            }
        };
    }
    let height = rows.end - rows.start;
    let whole_vectors = height.saturating_sub(1) / len;
    for vector in 0..whole_vectors {
        step!(rows.start + vector * len, None);
    }
    step!(rows.start + whole_vectors * len, Some(lanes.first(height - whole_vectors * len)));

    let mut dots = lanes.finish_dots(direct, crossed, conjugates);
    // SAFETY: x and y have these columns' entries, and a symmetric band has its main diagonal.
    unsafe {
        for i in 0..if hermitian.is_some() { N } else { 0 } {
            let input = *x.add(col + i);
            let diagonal = corner.wrapping_add(col).wrapping_offset(i as isize * diagonal_stride);
            dots[i] += if T::IS_COMPLEX && hermitian == Some(true) {
                let real = *diagonal.cast::<T::Real>();
                T::from_parts(input.re() * real, input.im() * real)
            } else {
                input * conj_if(a.conjugate, *diagonal)
            };
        }
        let outputs = y.add(col).cast::<[T; N]>();
        let mut sums = *outputs;
        for i in 0..N {
            sums[i] += scaled(alpha, dots[i]);
        }
        *outputs = sums;
    }
}
