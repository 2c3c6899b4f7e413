//! The broadcast tile on words: gemm's tile (`product/tile.rs`), without its strides and edges.
//!
//! A is in whole micro-panels and each line of B is contiguous, so the loop needs no mask. The sums
//! are plain, without alpha or beta.

use super::step::WordStep;
use crate::product::Tiling;
use crate::simd::native::{Floats, opaque, opaque_address, prefetch};
use crate::strided::Strided;
use core::marker::PhantomData;

/// The cache lines of [`WordBlock::upcoming`] that a step asks for.
const UPCOMING_LINES: usize = 2;

/// `sums = start + A B`, on words.
///
/// It is valid when no size is zero, the words are readable, and the sums are writable: in whole
/// vectors, unless they are in D.
pub struct WordBlock {
    pub m: usize,
    pub n: usize,
    pub steps: usize,
    /// The first micro-panel of A.
    pub a: *const u32,
    /// The steps from one micro-panel of A to the next.
    pub panel_steps: usize,
    /// It has a row for each line, and its rows are contiguous.
    pub b: Strided<u32>,
    /// The words from the first part of a line of B to its second, if the step has two.
    pub part_stride: usize,
    /// Contiguous columns.
    pub sums: Strided<u32>,
    /// Whether the sums are in D, whose columns end after `m` entries.
    pub is_in_d: bool,
    /// What the sums start from, if not zero. It may be `sums`, or have one column for all.
    pub start: Option<Strided<u32>>,
    /// The next block of A, and the next strip of B.
    pub upcoming: Upcoming,
    pub upcoming_b: Upcoming,
}

/// What later tiles will read. These tiles prefetch it bit by bit.
#[derive(Clone, Copy)]
pub struct Upcoming {
    next: *const u8,
    /// The bytes from one prefetch to the next.
    stride: usize,
}

impl Upcoming {
    /// Spreads `bytes` from `start` over the `steps` that all tiles together take.
    pub fn new(start: *const u8, bytes: usize, steps: usize) -> Self {
        Self { next: start, stride: bytes.div_ceil(steps * UPCOMING_LINES).min(64) }
    }

    /// The same pace from another start.
    pub fn starting_at(self, next: *const u8) -> Self {
        Self { next, ..self }
    }
}

/// Takes the micro-panel that starts at a row.
type TileFn = unsafe fn(&mut WordBlock, usize);

struct Tiles<S, Step>(PhantomData<(S, Step)>);

impl<S: Floats<f32>, Step: WordStep<S>> Tiles<S, Step> {
    const MR: usize = Tiling::<f32, S>::MR;
    const NR: usize = Tiling::<f32, S>::NR;
    /// As `ALL[vectors - 1][columns - 1]`.
    const ALL: [[TileFn; 6]; 4] =
        [Self::widths::<1>(), Self::widths::<2>(), Self::widths::<3>(), Self::widths::<4>()];

    const fn widths<const MV: usize>() -> [TileFn; 6] {
        [
            Self::entry::<MV, 1>(),
            Self::entry::<MV, 2>(),
            Self::entry::<MV, 3>(),
            Self::entry::<MV, 4>(),
            Self::entry::<MV, 5>(),
            Self::entry::<MV, 6>(),
        ]
    }

    /// Only the tiles that fit the registers are compiled.
    const fn entry<const MV: usize, const NR: usize>() -> TileFn {
        if MV * S::LANES > Self::MR || NR > Self::NR {
            return |_, _| unreachable!("the tile is larger than the registers");
        }
        // SAFETY: only `word_block` calls it, which requires `S` and `Step` to be available, and
        // passes a valid block of this size.
        |block, row| unsafe {
            let simd = S::assume();
            Step::vectorize(
                simd,
                #[inline(always)]
                move || tile::<S, Step, MV, NR>(simd, block, row),
            );
        }
    }
}

/// Multiplies a block of at most one tile's columns.
///
/// # Safety
/// `S` and `Step` are available, and the block is valid.
pub unsafe fn word_block<S: Floats<f32>, Step: WordStep<S>>(block: &mut WordBlock) {
    let mr = Tiles::<S, Step>::MR;
    let tiles: &'static _ = &Tiles::<S, Step>::ALL;
    // The block is not copied for each tile. A wide load of fields that have just been stored would
    // wait until the last tile's sums had reached the cache.
    for row in (0..block.m).step_by(mr) {
        let vectors = mr.min(block.m - row).div_ceil(S::LANES);
        // SAFETY: the row starts a micro-panel of the valid block, which has the tile's size.
        unsafe { tiles[vectors - 1][block.n - 1](block, row) };
    }
}

/// # Safety
/// This is called within `Step::vectorize`. The block is valid, and has `NR` columns, and `MV`
/// vectors from `row` on.
#[inline(always)]
unsafe fn tile<S: Floats<f32>, Step: WordStep<S>, const MV: usize, const NR: usize>(
    s: S,
    block: &mut WordBlock,
    row: usize,
) {
    let mr = Tiles::<S, Step>::MR;
    let vector_at = |sums: Strided<u32>, i: usize, j: usize| {
        sums.at(0, j).wrapping_add(row + i * S::LANES).cast::<f32>()
    };
    let target = block.sums;
    let rows_of_last = block.m - row - (MV - 1) * S::LANES;
    let is_ragged = block.is_in_d && rows_of_last < S::LANES;
    let mut sums = [[s.zero(); MV]; NR];
    let mut b_offsets = [0; NR];
    for j in 1..NR {
        b_offsets[j] = opaque(j as isize * block.b.rs * size_of::<u32>() as isize);
    }
    let mut a = block.a.wrapping_add(row * block.panel_steps).cast::<f32>().cast_mut();
    let mut b = block.b.ptr.cast::<f32>();
    let Upcoming { next: mut upcoming, stride } = block.upcoming;
    let Upcoming { next: mut upcoming_b, stride: b_stride } = block.upcoming_b;
    // SAFETY: the block is valid, so A has whole vectors for each step, B a word of each part for
    // each column and step, and the sums whole vectors unless they are ragged.
    unsafe {
        for j in 0..NR {
            for i in 0..MV {
                match block.start {
                    Some(start) if i == MV - 1 && is_ragged => {
                        sums[j][i] = s.load_prefix(vector_at(start, i, j), s.first(rows_of_last));
                    }
                    Some(start) => sums[j][i] = s.load(vector_at(start, i, j)),
                    None => prefetch(vector_at(target, i, j)),
                }
            }
        }
        for _ in 0..block.steps {
            for _ in 0..UPCOMING_LINES {
                prefetch(upcoming);
                upcoming = upcoming.wrapping_add(stride);
            }
            prefetch(upcoming_b);
            upcoming_b = upcoming_b.wrapping_add(UPCOMING_LINES * b_stride);
            for part in 0..Step::PARTS {
                // Opaque addresses make the second part load A again and reuse the offsets into B.
                // Keeping A's words, or a second set of offsets, would spill registers.
                let (a, b) = match part {
                    0 => (a, b),
                    _ => (opaque_address(a), opaque_address(b.add(block.part_stride))),
                };
                let mut column = [s.zero(); MV];
                for i in 0..MV {
                    column[i] = Step::part_of_a(s.load(a.add(i * S::LANES)), part);
                }
                for j in 0..NR {
                    let word = s.splat(*b.byte_offset(b_offsets[j]));
                    for i in 0..MV {
                        sums[j][i] = Step::accumulate(s, column[i], word, sums[j][i]);
                    }
                }
            }
            a = a.wrapping_add(mr);
            b = b.wrapping_add(1);
        }
        block.upcoming.next = upcoming;
        block.upcoming_b.next = upcoming_b;
        for j in 0..NR {
            for i in 0..MV - 1 {
                s.store(vector_at(target, i, j), sums[j][i]);
            }
            let last = vector_at(target, MV - 1, j);
            match is_ragged {
                true => s.store_prefix(last, sums[j][MV - 1], s.first(rows_of_last)),
                false => s.store(last, sums[j][MV - 1]),
            }
        }
    }
}
