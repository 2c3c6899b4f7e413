//! The dot-product tile on bytes, for a few vectors times weights whose lines are contiguous.
//!
//! Such a product is as fast as the weights can be read, so they are read once, in place. The sum
//! of each of their lines, if zero points need it, is formed on the way.

use super::step::{WordStep, word_of_ones};
use crate::simd::native::{Floats, opaque_address, prefetch};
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
    /// For the sum of each row of A, after the flip, if the block has offsets.
    pub row_sums: *mut u32,
    /// Whether A is flipped and its rows are summed. Without an instruction for bytes, that adds a
    /// quarter to the work for four vectors.
    pub has_offsets: bool,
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
            move || match (block.n, block.has_offsets) {
                (1, false) => tiles::<S, Step, 1, false>(s, block),
                (2, false) => tiles::<S, Step, 2, false>(s, block),
                (3, false) => tiles::<S, Step, 3, false>(s, block),
                (_, false) => tiles::<S, Step, MAX_VECTORS, false>(s, block),
                (1, true) => tiles::<S, Step, 1, true>(s, block),
                (2, true) => tiles::<S, Step, 2, true>(s, block),
                (3, true) => tiles::<S, Step, 3, true>(s, block),
                (_, true) => tiles::<S, Step, MAX_VECTORS, true>(s, block),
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
/// This is called within `Step::vectorize`. The block is valid, and has `N` columns. It has
/// offsets only if `HAS_OFFSETS`.
#[inline(always)]
unsafe fn tiles<S: Floats<f32>, Step: WordStep<S>, const N: usize, const HAS_OFFSETS: bool>(
    s: S,
    block: &ByteDots,
) {
    let &ByteDots { m, k, a, b, .. } = block;
    let vector_bytes = size_of::<S::Register>();
    let flip = s.splat(f32::from_bits(block.flip));
    let ones = s.splat(f32::from_bits(word_of_ones(Step::PARTS)));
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
                let mut inputs = b.ptr.wrapping_add($depth / 4);
                for $i in 0..ROWS {
                    // The registers cannot hold two parts of every vector, so each row loads them.
                    if Step::PARTS > 1 {
                        inputs = opaque_address(inputs);
                    }
                    // SAFETY: `$entries` has a vector's bytes, and B is padded to whole vectors.
                    unsafe {
                        let words = $entries.cast::<S::Register>().read_unaligned();
                        let words = if HAS_OFFSETS { s.xor(words, flip) } else { words };
                        for part in 0..Step::PARTS {
                            let entries = Step::part_of_a(words, part);
                            if HAS_OFFSETS {
                                row_sums[$i] = Step::accumulate(s, entries, ones, row_sums[$i]);
                            }
                            for j in 0..N {
                                let line = inputs.offset(j as isize * b.rs);
                                let line = s.load(line.add(part * block.part_stride).cast());
                                sums[$i][j] = Step::accumulate(s, entries, line, sums[$i][j]);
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
                if HAS_OFFSETS {
                    *block.row_sums.add(rows[i]) = horizontal_sum(s, row_sums[i]);
                }
                for j in 0..N {
                    *block.sums.at(rows[i], j) = horizontal_sum(s, sums[i][j]);
                }
            }
        }
    }
}
