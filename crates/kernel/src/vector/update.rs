//! Adds outer products to a matrix, two columns at a time: ger, syr, syr2 and their relatives.
//!
//! A column is a head vector, a tail vector, and between them a body of vectors that are aligned in
//! the first column. The head and the tail overlap the body. They are computed before the body is
//! written and stored after it, so an entry that is stored twice gets the same value both times.
//!
//! ```text
//!     rows →   [ head ]                  [ tail ]
//!                  [ body ][ body ][ body ]
//! ```
//!
//! Masks would be slower, because a load from the next column stalls if it overlaps the masked-off
//! lanes of a store. They are used only for columns that are strided, or shorter than a vector.

use super::{Columns, gemv};
use crate::simd::native::{Floats, Lanes, opaque};
use crate::strided::StridedVec;
use core::ops::Range;
use ferroblas_types::Scalar;

/// An outer product `alpha u vᵀ`, with both vectors indexed from row and column 0.
#[derive(Clone, Copy)]
pub struct Term<T> {
    /// The scalar.
    pub alpha: T,
    /// The column vector, and whether to conjugate it. The vector kernels need it contiguous.
    pub u: (StridedVec<T>, bool),
    /// The row vector, and whether to conjugate it.
    pub v: (StridedVec<T>, bool),
}

/// Adds one or two outer products to a block of a matrix.
#[derive(Clone)]
pub struct RankUpdate<T> {
    /// The matrix, which is not conjugated.
    pub a: Columns<T>,
    /// The rows to update.
    pub rows: Range<usize>,
    /// The columns to update.
    pub cols: Range<usize>,
    /// One product.
    pub first: Term<T>,
    /// The second product, for a rank-2 update.
    pub second: Option<Term<T>>,
    /// Whether to make the diagonal real.
    pub hermitian: bool,
}

/// # Safety
/// The block's entries on the diagonals are initialised and writable, and no other thread uses
/// them. Each `u` has the block's rows, and each `v` its columns.
#[inline(always)]
pub unsafe fn rank_update<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &RankUpdate<T>) {
    // SAFETY: the block is writable, and the terms are the job's, whose vectors fit it.
    unsafe {
        match job.second {
            None => add(lanes, job, [job.first]),
            Some(second) => add(lanes, job, [job.first, second]),
        }
    }
}

/// # Safety
/// As for [`rank_update`], with the vectors of `terms`.
#[inline(always)]
unsafe fn add<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    job: &RankUpdate<T>,
    terms: [Term<T>; N],
) {
    let RankUpdate { a, rows: window, cols, hermitian, .. } = job.clone();
    let len = Lanes::<T, S>::LEN;
    let mut left = cols.start;
    while left < cols.end {
        // A last column is paired with itself, and gets the same values twice.
        left = opaque(left as isize) as usize;
        let spacing = opaque(isize::from(left + 1 < cols.end)) as usize;
        let pair = [left, left + spacing];
        let rows = [a.diagonals.rows(pair[0], &window), a.diagonals.rows(pair[1], &window)];
        let columns = a.group::<2>(left, spacing);
        // SAFETY: only the columns' stored rows are touched, in the matrix and in each `u`. The two
        // columns' first rows differ by at most one, and so do their last, so both have every row
        // of the body.
        unsafe {
            let mut factors = [[lanes.factor(T::ZERO); N]; 2];
            for g in 0..2 {
                for i in 0..N {
                    let Term { alpha, u, v } = terms[i];
                    let entry = gemv::entry(v.0, pair[g], v.1);
                    factors[g][i] = lanes.factor_of_conjugate(alpha * entry, u.1);
                }
            }
            macro_rules! updated {
                ($g:expr, $from:expr, $row:expr, $mask:expr) => {{
                    let mut sum = lanes.load_some($from, $mask);
                    for i in 0..N {
                        let u = lanes.load_some(terms[i].u.0.ptr.add($row), $mask);
                        sum = lanes.scale_add(u, factors[$g][i], sum);
                    }
                    sum
                }};
            }
            let heights = [rows[0].end - rows[0].start, rows[1].end - rows[1].start];
            if a.start.rs == 1 && heights[0].min(heights[1]) >= len {
                // Reads a vector of each column, at its own row, for `write!`.
                macro_rules! read {
                    ($first:expr, $second:expr) => {{
                        let at = [
                            columns[0].ptr.wrapping_add($first),
                            columns[1].ptr.wrapping_add($second),
                        ];
                        (at, [updated!(0, at[0], $first, None), updated!(1, at[1], $second, None)])
                    }};
                }
                macro_rules! write {
                    ($read:expr) => {{
                        let (at, sums) = $read;
                        lanes.store(at[0], sums[0]);
                        lanes.store(at[1], sums[1]);
                    }};
                }
                let start = rows[0].start;
                let last = rows[1].end - len;
                let (heads, tails) = (read!(start, rows[1].start), read!(rows[0].end - len, last));
                let mut row = start + len - heads.0[0].addr() / size_of::<T>() % len;
                while row < last {
                    row = opaque(row as isize) as usize;
                    write!(read!(row, row));
                    row += len;
                }
                write!(heads);
                write!(tails);
            } else {
                for g in 0..2 {
                    let column = columns[g];
                    let Range { start: mut row, end } = rows[g].clone();
                    while row < end && pair[g] == left + g {
                        let count = if a.start.rs == 1 { len.min(end - row) } else { 1 };
                        let at = column.at(row);
                        let mask = Some(lanes.first(count));
                        lanes.store_some(at, updated!(g, at, row, mask), mask);
                        row += count;
                    }
                }
            }
            for g in 0..if T::IS_COMPLEX && hermitian { 2 } else { 0 } {
                if rows[g].contains(&pair[g]) {
                    *columns[g].at(pair[g]).cast::<T::Real>().add(1) = T::Real::ZERO;
                }
            }
        }
        left += 2;
    }
}
