//! gemv and ger on a full matrix whose columns fill only a few vectors.
//!
//! The usual kernels run down the columns, and here would do little but start and end. These run
//! along the rows, and keep their part of the column vector in registers.
//!
//! # Safety
//! As for the kernels that they stand in for. The matrix is full, and its columns are contiguous.

use super::{Gemv, RankUpdate, Term};
use crate::simd::native::{Floats, Lanes, opaque_address};
use core::ops::Range;
use ferroblas_types::Scalar;

/// ger passes over this many columns for each piece of their rows, so that they stay in L1.
const GER_PIECE_COLS: usize = 64;

/// `y += alpha A x`. Every row goes through the same operations.
#[inline(always)]
pub unsafe fn short_gemv<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Gemv<T>) {
    let len = Lanes::<T, S>::LEN;
    let mut row = job.rows.start;
    while row < job.rows.end {
        let rows_left = job.rows.end - row;
        // SAFETY: the vectors end at the job's last row, or before it.
        unsafe {
            if rows_left > len {
                add_rows::<T, S, 2>(lanes, job, row, len.min(rows_left - len));
            } else {
                add_rows::<T, S, 1>(lanes, job, row, rows_left);
            }
        }
        row += 2 * len;
    }
}

/// Does `N` vectors of rows from `row`, of which the last has `last_height`.
#[inline(always)]
unsafe fn add_rows<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    row: usize,
    last_height: usize,
) {
    /// The columns take turns with this many sums, to hide their latency. A complex one takes two.
    const SUMS: usize = 4;
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let parts = Lanes::<T, S>::PARTS;
    let last_prefix = lanes.first(last_height);
    let prefix = |i: usize| (i + 1 == N).then_some(last_prefix);
    let stride = job.a.start.cs;
    let mut column = job.a.start.at(row, job.cols.start);
    let mut inputs = job.x.wrapping_add(job.cols.start).cast::<T::Real>();
    let mut sums = [[s.zero(); N]; SUMS];
    macro_rules! step {
        ($cols:expr) => {{
            for j in 0..$cols {
                let from = column.wrapping_offset(j as isize * stride);
                for i in 0..N {
                    // SAFETY: these are rows of one of the job's columns, which x has too.
                    unsafe {
                        let entries = lanes.load_some(from.add(i * len), prefix(i));
                        for slot in j * parts..(j + 1) * parts {
                            let input = s.splat(*inputs.add(slot));
                            sums[slot][i] = s.mul_add(entries, input, sums[slot][i]);
                        }
                    }
                }
            }
            column = opaque_address(column.wrapping_offset($cols as isize * stride));
            inputs = inputs.wrapping_add($cols * parts);
        }};
    }
    let cols = job.cols.end - job.cols.start;
    for _ in 0..cols / (SUMS / parts) {
        step!(SUMS / parts);
    }
    for _ in 0..cols % (SUMS / parts) {
        step!(1);
    }
    for i in 0..N {
        let [even, odd] = [s.add(sums[0][i], sums[2][i]), s.add(sums[1][i], sums[3][i])];
        let sum = match T::IS_COMPLEX {
            true => lanes.join_parts(even, odd, job.a.conjugate),
            false => s.add(even, odd),
        };
        // SAFETY: y has these rows.
        unsafe {
            let to = job.y.add(row + i * len);
            let old = lanes.load_some(to, prefix(i));
            lanes.store_some(to, lanes.add_scaled(sum, job.alpha, old), prefix(i));
        }
    }
}

/// Adds the job's first term. The rows are cut into whole vectors, a half, a quarter and so on, so
/// that no access has a mask, and each load matches an earlier store.
#[inline(always)]
pub unsafe fn short_ger<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &RankUpdate<T>) {
    let len = Lanes::<T, S>::LEN;
    let mut start = job.cols.start;
    while start < job.cols.end {
        let cols = start..job.cols.end.min(start + GER_PIECE_COLS);
        let mut row = job.rows.start;
        macro_rules! pieces {
            ($($halvings:literal)+) => {$(
                while len >> $halvings > 0 && job.rows.end - row >= len >> $halvings {
                    // SAFETY: the piece lies within the job's rows and columns.
                    unsafe { update_piece(lanes, job, row, len >> $halvings, cols.clone()) };
                    row += len >> $halvings;
                }
            )+};
        }
        pieces!(0 1 2 3);
        const { assert!(Lanes::<T, S>::LEN <= 8, "three halvings must come to one entry") };
        start = cols.end;
    }
}

#[inline(always)]
unsafe fn update_piece<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &RankUpdate<T>,
    row: usize,
    height: usize,
    cols: Range<usize>,
) {
    let s = lanes.simd;
    let Term { alpha, u, v } = job.first;
    // SAFETY: `u` is contiguous and has the rows, `v` has the columns, and the matrix has both.
    unsafe {
        let inputs = lanes.load_low(u.0.ptr.add(row), height);
        let by_real_part = lanes.scale(inputs, lanes.factor_of_conjugate(alpha, u.1));
        // That times `i`, or `-i` if `v` is conjugated.
        let by_imaginary_part = s.swap_pairs(s.xor(by_real_part, lanes.conjugator(true)));
        let by_imaginary_part = s.xor(by_imaginary_part, s.splat(sign_of::<T>(v.1)));
        let stride = job.a.start.cs;
        let mut entries = job.a.start.at(row, cols.start);
        let mut factor = v.0.at(cols.start);
        for _ in cols {
            let old = lanes.load_low(entries, height);
            let mut sum = s.mul_add(by_real_part, s.splat((*factor).re()), old);
            if T::IS_COMPLEX {
                sum = s.mul_add(by_imaginary_part, s.splat((*factor).im()), sum);
            }
            lanes.store_low(entries, sum, height);
            entries = opaque_address(entries.wrapping_offset(stride));
            factor = factor.wrapping_offset(v.0.stride);
        }
    }
}

/// A zero with the sign bit set if `is_negative`.
#[inline(always)]
fn sign_of<T: Scalar>(is_negative: bool) -> T::Real {
    if is_negative { -T::ZERO.re() } else { T::ZERO.re() }
}
