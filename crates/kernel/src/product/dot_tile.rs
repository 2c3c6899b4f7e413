//! The dot-product tile, for operands that are both contiguous along the depth, as in `Aᵀ B`.
//!
//! The broadcast tile would need A transposed first. When C is narrow that costs as much as the
//! product, while summing across lanes at the end costs little if the depth is long.
//!
//! A tile has one vector of sums for each of its `MR` by `NR` entries of C. A step loads one vector
//! along the depth from each of its rows of A and columns of B, and multiplies every pair.
//!
//! ```text
//!                            depth →
//!     MR rows of A     a0  [====|====|====|==]
//!                      a1  [====|====|====|==]     sij += ai * bj, lane by lane;
//!     NR columns of B  b0  [====|====|====|==]     at the end, c[i, j] gets the
//!                      b1  [====|====|====|==]     sum of the lanes of sij
//!                           step           masked
//! ```

use super::tile::{Run, TileFn, no_tile};
use super::{Block, Panels, Prefetch};
use crate::simd::native::{Floats, Lanes, opaque, prefetch};
use core::marker::PhantomData;
use ferroblas_types::Scalar;

struct Tiling<T, S>(PhantomData<(T, S)>);

const MAX_SIDE: usize = 4;

/// The columns of a full dot-product tile.
pub const fn dot_cols<T: Scalar>() -> usize {
    if T::IS_COMPLEX { MAX_SIDE / 2 } else { MAX_SIDE }
}

impl<T: Scalar, S: Floats<T::Real>> Tiling<T, S> {
    /// The sums, a vector of each row and one of a column fill sixteen registers.
    /// Without a fused multiply-add the products need some too.
    const MR: usize = if S::REGISTERS > 16 { 4 } else { 2 + S::FUSES as usize };
    const NR: usize = dot_cols::<T>();
    const ANY: [[TileFn<T>; MAX_SIDE]; MAX_SIDE] =
        [Self::widths::<1>(), Self::widths::<2>(), Self::widths::<3>(), Self::widths::<4>()];

    const fn widths<const MR: usize>() -> [TileFn<T>; MAX_SIDE] {
        [
            Self::entry::<MR, 1>(),
            Self::entry::<MR, 2>(),
            Self::entry::<MR, 3>(),
            Self::entry::<MR, 4>(),
        ]
    }

    const fn entry<const MR: usize, const NR: usize>() -> TileFn<T> {
        if MR > Self::MR || NR > Self::NR {
            return no_tile;
        }
        |block, run| {
            // SAFETY: this is called only from `dot_block`, which requires `S` to be available, and
            // passes runs of this size within a valid block.
            unsafe {
                let simd = S::assume();
                simd.vectorize(
                    #[inline(always)]
                    move || tiles::<T, S, MR, NR>(Lanes::new(simd), block, run),
                );
            }
        }
    }
}

/// Multiplies a block, a row of tiles at a time, so that A's rows stay in L1.
///
/// # Safety
/// `S` is available, and `block` is valid for dot-product tiles.
pub unsafe fn dot_block<T: Scalar, S: Floats<T::Real>>(block: &Block<T>) {
    let mr = Tiling::<T, S>::MR;
    let nr = Tiling::<T, S>::NR;
    let tiles = &Tiling::<T, S>::ANY;
    let (full, edge) = (block.n / nr, block.n % nr);
    let mut row = 0;
    while row < block.m {
        // Two tiles of two rows beat one of three and one of a single row.
        let rows = if block.m - row == mr + 1 { mr - 1 } else { mr.min(block.m - row) };
        // SAFETY: both runs lie within the valid block, and have the size of their tiles.
        unsafe {
            if full > 0 {
                tiles[rows - 1][nr - 1](
                    block,
                    &block.across(block.tile_at(row, 0, rows), nr, full),
                );
            }
            if edge > 0 {
                tiles[rows - 1][edge - 1](block, &block.tile_at(row, full * nr, rows));
            }
        }
        row += rows;
    }
}

/// Updates a run of `MR` by `NR` tiles.
///
/// # Safety
/// The tiles lie within `block`, which is valid for dot-product tiles.
#[inline(always)]
unsafe fn tiles<T: Scalar, S: Floats<T::Real>, const MR: usize, const NR: usize>(
    lanes: Lanes<T, S>,
    block: &Block<T>,
    run: &Run<T>,
) {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let (whole, rest) = (block.k / len * len, block.k % len);
    let (mut a, mut b, mut c) = (run.a, run.b, run.c);
    for tile in 0..run.count {
        let (mut direct, mut crossed) = ([[s.zero(); MR]; NR], [[s.zero(); MR]; NR]);
        macro_rules! step {
            ($depth:expr, $mask:expr) => {{
                let mut rows = [s.zero(); MR];
                for i in 0..MR {
                    let row = a.wrapping_offset(i as isize * block.a.line_stride);
                    // SAFETY: row `i` of the tile is contiguous, and the lanes are at depths under
                    // `block.k`.
                    rows[i] = unsafe { lanes.load_some(row.add($depth), $mask) };
                }
                for j in 0..NR {
                    let col = b.wrapping_offset(j as isize * block.b.line_stride);
                    // SAFETY: column `j` of the tile is contiguous, and the lanes are at depths
                    // under `block.k`.
                    let col = unsafe { lanes.load_some(col.add($depth), $mask) };
                    for i in 0..MR {
                        direct[j][i] = s.mul_add(rows[i], col, direct[j][i]);
                    }
                    if T::IS_COMPLEX {
                        for i in 0..MR {
                            crossed[j][i] = s.mul_add(rows[i], s.swap_pairs(col), crossed[j][i]);
                        }
                    }
                }
            }};
        }
        let mut depth = 0;
        if const { MR == Tiling::<T, S>::MR && NR == Tiling::<T, S>::NR }
            && block.prefetch == Prefetch::A
            && tile < MR
        {
            // Each of the first `MR` tiles of a run prefetches one row of A for the next run.
            let ahead = a.wrapping_offset(((MR + tile) as isize).wrapping_mul(block.a.line_stride));
            while depth < whole {
                prefetch(ahead.wrapping_add(depth));
                step!(depth, None);
                depth += len;
            }
        }
        while depth < whole {
            step!(depth, None);
            depth += len;
        }
        if rest > 0 {
            step!(whole, Some(lanes.first(rest)));
        }

        let mut sums = [[T::ZERO; MR]; NR];
        for j in 0..NR {
            let conjugates_differ = block.a.conjugate != block.b.conjugate;
            sums[j] = lanes.finish_dots(direct[j], crossed[j], conjugates_differ);
        }
        // SAFETY: the tile lies within the valid block.
        unsafe { update(block, c, sums) };
        a = a.wrapping_offset(run.a_step);
        b = b.wrapping_offset(run.b_step);
        c = c.wrapping_offset(run.c_step);
    }
}

/// # Safety
/// The tile at `c` is writable, and readable unless beta is zero.
#[inline(always)]
unsafe fn update<T: Scalar, const MR: usize, const NR: usize>(
    block: &Block<T>,
    c: *mut T,
    sums: [[T; MR]; NR],
) {
    let &Block { alpha, beta, c_stride, b: Panels { conjugate, .. }, .. } = block;
    let times = |factor: T, x: T| if T::IS_COMPLEX && factor == T::ONE { x } else { factor * x };
    macro_rules! write_tile {
        ($c:expr, |$term:ident, $entry:ident| $value:expr) => {
            for j in 0..NR {
                for i in 0..MR {
                    let $term =
                        times(alpha, if conjugate { sums[j][i].conj() } else { sums[j][i] });
                    // SAFETY: `(i, j)` is in the tile, and `$value` reads it only if beta is not
                    // zero.
                    unsafe {
                        let $entry = $c.offset(j as isize * c_stride).add(i);
                        *$entry = $value;
                    }
                }
            }
        };
    }
    if beta == T::ZERO {
        write_tile!(c, |term, entry| term);
    } else {
        // Keeps the branches apart. Merged, they would multiply by a beta of zero and drop the
        // product, which raises the invalid flag if C held an infinity.
        let c = c.wrapping_offset(opaque(0));
        write_tile!(c, |term, entry| term + times(beta, *entry));
    }
}
