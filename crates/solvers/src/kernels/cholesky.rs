//! Cholesky of a small lower triangle, looking left, in strips of four columns.
//!
//! The strip's diagonal block is updated with vectors and factored in scalars. Each tile below it
//! then stays in registers while it gets the product with the columns to its left, as in gemm, and
//! is solved with the diagonal block, as in trsm.
//!
//! ```text
//!     │╲
//!     │  ╲
//!     ├────────┬╲
//!     │   B    │D ╲        D = chol(D - B Bᴴ)
//!     ├────────┼────┐╲
//!     │   A    │tile│  ╲   tile = (tile - A Bᴴ) D⁻ᴴ
//!     ├────────┼────┤    ╲
//! ```

use super::Panel;
use super::column::{for_each_vector, minus_product, times_real};
use ferroblas_host::Scalar;
use ferroblas_kernel::internal::{Floats, Lanes};
use num_traits::Float;

const STRIP: usize = 4;

/// A strip whose diagonal block has been factored.
struct Strip<T: Scalar> {
    /// Its first column, which is also the depth of its products.
    start: usize,
    width: usize,
    /// The reciprocals of its diagonal.
    reciprocals: [T::Real; STRIP],
}

/// Factors the lower triangle. If a pivot is not positive, this stores it and returns its index.
///
/// # Safety
/// The panel is square, and its lower triangle is valid.
#[inline(always)]
pub unsafe fn factor<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &a: &Panel<T>,
) -> Option<usize> {
    let len = Lanes::<T, S>::LEN;
    let mut start = 0;
    // Only the first strip, which has no product, may be narrow.
    let mut width = (a.cols + STRIP - 1) % STRIP + 1;
    while start < a.cols {
        // SAFETY: the strip is within the triangle, and its tiles are within the rows below it.
        unsafe {
            let mut strip = Strip { start, width, reciprocals: [T::Real::ZERO; STRIP] };
            if let Some(failed) = factor_diagonal_block(lanes, a, &mut strip) {
                return Some(start + failed);
            }
            let mut row = start + width;
            // A complex tile also needs registers for each vector times `i`.
            while !T::IS_COMPLEX && row + 3 * len <= a.rows && row + 4 * len != a.rows {
                tile::<T, S, 3>(lanes, a, &strip, row, None);
                row += 3 * len;
            }
            while row + 2 * len <= a.rows {
                tile::<T, S, 2>(lanes, a, &strip, row, None);
                row += 2 * len;
            }
            for_each_vector!(lanes, row..a.rows, |mask| tile::<T, S, 1>(
                lanes, a, &strip, row, mask
            ));
            let _ = row;
        }
        start += width;
        width = STRIP;
    }
    None
}

/// Subtracts `column` times the conjugate of `entry` from `sums`.
#[inline(always)]
fn subtract_term<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    sums: &mut [S::Register; N],
    column: [S::Register; N],
    entry: T,
) {
    let s = lanes.simd;
    for i in 0..N {
        sums[i] = s.sub_product(column[i], s.splat(entry.re()), sums[i]);
    }
    for i in 0..if T::IS_COMPLEX { N } else { 0 } {
        let times_minus_i = s.xor(s.swap_pairs(column[i]), lanes.conjugator(true));
        sums[i] = s.sub_product(times_minus_i, s.splat(entry.im()), sums[i]);
    }
}

/// Subtracts from a tile at `row` the term of column `k` in its product with the strip's rows.
///
/// # Safety
/// The strip has the full width, `k` is to its left, and the triangle has the tile's rows there.
#[inline(always)]
unsafe fn subtract_column<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    sums: &mut [[S::Register; N]; STRIP],
    [row, start, k]: [usize; 3],
    mask: Option<S::Prefix>,
) {
    let mut column = [lanes.simd.zero(); N];
    // SAFETY: all these entries are below the diagonal in column `k`.
    unsafe {
        for i in 0..N {
            column[i] = lanes.load_some(a.at(row + i * Lanes::<T, S>::LEN, k), mask);
        }
        for j in 0..STRIP {
            subtract_term(lanes, &mut sums[j], column, *a.at(start + j, k));
        }
    }
}

/// Returns the index in the strip of a pivot that is not positive.
///
/// # Safety
/// The strip is within the valid triangle, and has the full width unless it starts at column 0.
#[inline(always)]
unsafe fn factor_diagonal_block<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    strip: &mut Strip<T>,
) -> Option<usize> {
    let s = lanes.simd;
    let &mut Strip { start, width, .. } = strip;
    let rows_at_once = Lanes::<T, S>::LEN.min(STRIP);
    let mask = (rows_at_once < Lanes::<T, S>::LEN).then(|| lanes.first(STRIP));
    // Indexed by column, then by row.
    let mut block = [[T::ZERO; STRIP]; STRIP];
    // SAFETY: the products read the strip's rows to its left, and the rest only its lower triangle.
    // Each store to `block` stays within a column of it.
    unsafe {
        for part in 0..STRIP / rows_at_once {
            let row = start + part * rows_at_once;
            // Two sets of sums hide the latency of the multiply-adds.
            let mut sums = [[[s.zero()]; STRIP]; 2];
            for pair in 0..start / 2 {
                subtract_column(lanes, a, &mut sums[0], [row, start, 2 * pair], mask);
                subtract_column(lanes, a, &mut sums[1], [row, start, 2 * pair + 1], mask);
            }
            if start % 2 == 1 {
                subtract_column(lanes, a, &mut sums[0], [row, start, start - 1], mask);
            }
            for j in 0..STRIP {
                let to = block[j].as_mut_ptr().add(part * rows_at_once);
                lanes.store_low(to, s.add(sums[0][j][0], sums[1][j][0]), rows_at_once);
            }
        }
        macro_rules! columns {
            ($($j:literal)+) => {$(if $j < width {
                for i in $j..STRIP {
                    if i < width {
                        block[$j][i] += *a.at(start + i, start + $j);
                        for p in 0..$j {
                            let term = [block[p][i], block[p][$j].conj()];
                            block[$j][i] = minus_product::<T, S>(block[$j][i], term[0], term[1]);
                        }
                    }
                }
                let pivot = block[$j][$j].re();
                let diagonal = a.at(start + $j, start + $j);
                if pivot.is_nan() || pivot <= T::Real::ZERO {
                    *diagonal = T::from_real(pivot);
                    return Some($j);
                }
                let root = pivot.sqrt();
                *diagonal = T::from_real(root);
                strip.reciprocals[$j] = root.recip();
                for i in $j + 1..STRIP {
                    if i < width {
                        block[$j][i] = times_real(block[$j][i], strip.reciprocals[$j]);
                        *a.at(start + i, start + $j) = block[$j][i];
                    }
                }
            })+};
        }
        #[allow(
            clippy::reversed_empty_ranges,
            reason = "the first and last columns lack some terms"
        )]
        {
            columns!(0 1 2 3);
        }
    }
    None
}

/// Finishes `N` vectors of the strip, from `row` down.
///
/// # Safety
/// The strip is within the valid triangle, and has the full width unless it starts at column 0. The
/// tile's rows, or those of `mask`, are below its diagonal block.
#[inline(always)]
unsafe fn tile<T: Scalar, S: Floats<T::Real>, const N: usize>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    strip: &Strip<T>,
    row: usize,
    mask: Option<S::Prefix>,
) {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let start = strip.start;
    let mut sums = [[s.zero(); N]; STRIP];
    // SAFETY: the tile, the columns to its left and the diagonal block are all in the triangle.
    unsafe {
        for k in 0..start {
            subtract_column(lanes, a, &mut sums, [row, start, k], mask);
        }
        macro_rules! columns {
            ($($j:literal)+) => {$(if $j < strip.width {
                for i in 0..N {
                    let old = lanes.load_some(a.at(row + i * len, start + $j), mask);
                    sums[$j][i] = s.add(sums[$j][i], old);
                }
                for p in 0..$j {
                    let column = sums[p];
                    subtract_term(lanes, &mut sums[$j], column, *a.at(start + $j, start + p));
                }
                for i in 0..N {
                    sums[$j][i] = s.mul(sums[$j][i], s.splat(strip.reciprocals[$j]));
                    lanes.store_some(a.at(row + i * len, start + $j), sums[$j][i], mask);
                }
            })+};
        }
        #[allow(clippy::reversed_empty_ranges, reason = "the first column has no earlier one")]
        {
            columns!(0 1 2 3);
        }
    }
}
