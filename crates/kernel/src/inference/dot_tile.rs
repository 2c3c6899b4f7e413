//! The dot-product tile on bytes, for a few vectors times weights whose lines are contiguous.
//!
//! Such a product is as fast as the weights can be read, so they are read once, in place. The sum
//! of each of their lines, which zero points need, is formed on the way.

use super::step::{WordStep, part_of_b};
use crate::simd::native::{Floats, prefetch};
use crate::strided::Strided;

/// The most columns of a block.
pub const MAX_VECTORS: usize = 4;
/// The rows of a tile. They are far apart, so that each continues one long stream through memory.
const ROWS: usize = 2;
const PREFETCH_BYTES: usize = 1024;

/// `sums = A B`. It is valid when no size is zero, the entries are readable and the sums writable.
pub struct ByteDots {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Contiguous rows.
    pub a: Strided<u8>,
    /// What each word of A is XORed with, to make its bytes signed.
    pub flip: u32,
    /// As for a [`WordBlock`](super::tile::WordBlock), with each part padded with zeros to whole
    /// vectors.
    pub b: Strided<u32>,
    pub part_stride: usize,
    pub sums: Strided<u32>,
    /// For the sum of each row of A, after the flip.
    pub row_sums: *mut u32,
}

/// # Safety
/// `S` and `Step` are available. The block is valid, and has at most [`MAX_VECTORS`] columns.
pub unsafe fn byte_dots<S: Floats<f32>, Step: WordStep<S>>(block: &ByteDots) {
    // SAFETY: the features are available, and each arm has the block's number of columns.
    unsafe {
        let s = S::assume();
        Step::vectorize(
            s,
            #[inline(always)]
            move || match block.n {
                1 => tiles::<S, Step, 1>(s, block),
                2 => tiles::<S, Step, 2>(s, block),
                3 => tiles::<S, Step, 3>(s, block),
                _ => tiles::<S, Step, MAX_VECTORS>(s, block),
            },
        );
    }
}

/// The wrapping sum of a register's words.
#[inline(always)]
fn horizontal_sum<S: Floats<f32>>(s: S, words: S::Register) -> u32 {
    let mut lanes = [0u32; 16];
    // SAFETY: no vector has more than 16 lanes.
    unsafe { s.store(lanes.as_mut_ptr().cast(), words) };
    lanes[..S::LANES].iter().fold(0, |sum, &lane| sum.wrapping_add(lane))
}

/// # Safety
/// This is called within `Step::vectorize`. The block is valid, and has `N` columns.
#[inline(always)]
unsafe fn tiles<S: Floats<f32>, Step: WordStep<S>, const N: usize>(s: S, block: &ByteDots) {
    let &ByteDots { m, k, a, b, .. } = block;
    let vector_bytes = size_of::<S::Register>();
    let flip = s.splat(f32::from_bits(block.flip));
    let ones = if Step::PARTS == 1 { 0x0101_0101 } else { part_of_b(0x0101_0101, 0) };
    let ones = s.splat(f32::from_bits(ones));
    let spacing = m.div_ceil(ROWS);
    for first in 0..spacing {
        let mut rows = [first; ROWS];
        for i in 1..ROWS {
            // Past the last row, that is done again.
            rows[i] = (first + i * spacing).min(m - 1);
        }
        let mut sums = [[s.zero(); N]; ROWS];
        let mut row_sums = [s.zero(); ROWS];
        macro_rules! step {
            ($depth:expr, |$i:ident| $entries:expr) => {
                for $i in 0..ROWS {
                    // SAFETY: `$entries` has a vector's bytes, and B is padded to whole vectors.
                    unsafe {
                        let words = s.xor($entries.cast::<S::Register>().read_unaligned(), flip);
                        for part in 0..Step::PARTS {
                            let entries = Step::part_of_a(words, part);
                            row_sums[$i] = Step::accumulate(s, entries, ones, row_sums[$i]);
                            for j in 0..N {
                                let inputs = b.at(j, 0).add(part * block.part_stride + $depth / 4);
                                let inputs = s.load(inputs.cast());
                                sums[$i][j] = Step::accumulate(s, entries, inputs, sums[$i][j]);
                            }
                        }
                    }
                }
            };
        }
        let mut depth = 0;
        while depth + vector_bytes <= k {
            for i in 0..ROWS {
                prefetch(a.at(rows[i], 0).wrapping_add(depth + PREFETCH_BYTES));
            }
            step!(depth, |i| a.at(rows[i], 0).add(depth));
            depth += vector_bytes;
        }
        if depth < k {
            // The flip turns the padding into zeros.
            let mut last = [[block.flip as u8; 64]; ROWS];
            for i in 0..ROWS {
                // SAFETY: the row has these entries, which are fewer than a vector's 64 at most.
                unsafe { a.at(rows[i], 0).add(depth).copy_to(last[i].as_mut_ptr(), k - depth) };
            }
            step!(depth, |i| last[i].as_ptr());
        }
        for i in 0..ROWS {
            // SAFETY: the row is under `m`, and the columns under `N`.
            unsafe {
                *block.row_sums.add(rows[i]) = horizontal_sum(s, row_sums[i]);
                for j in 0..N {
                    *block.sums.at(rows[i], j) = horizontal_sum(s, sums[i][j]);
                }
            }
        }
    }
}
