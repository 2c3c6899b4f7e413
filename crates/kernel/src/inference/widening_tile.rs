//! The tiles for narrow weights times a few vectors of `f32`, as in decoding.
//!
//! Each weight is used only a few times, so it is widened in a register on its way from memory.

use super::decoder::{
    ByLane, Decoder, E4M3_SCALE, F16_LANES, ThroughF16, half_of_e4m3, half_of_e5m2,
};
use super::dot_tile::MAX_VECTORS;
use super::widen::with_decoder;
use crate::product::Tiling;
use crate::simd::native::{Floats, prefetch};
use crate::strided::Strided;
use ferroblas_types::internal::{KnownType, Minifloat, Quantized};
use ferroblas_types::{E8M0, ElementType};

const PREFETCH_BYTES: usize = 2048;
/// The most vectors of a micro-panel.
const MAX_PANEL_VECTORS: usize = 4;

/// Where the weights are.
#[derive(Clone, Copy)]
pub enum NarrowRows {
    /// Contiguous rows, with a number in each element.
    InPlace(Strided<u8>),
    /// Whole micro-panels of all of k.
    Packed(*const u32),
}

/// `sums = A B`. It is valid when no size is zero, `n` is at most [`MAX_VECTORS`], the entries are
/// readable, and the sums are writable in whole micro-panels.
pub struct WideningBlock {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// A's type, of 16 bits or fewer.
    pub element: ElementType,
    pub a: NarrowRows,
    /// It has a contiguous row for each line.
    pub b: Strided<f32>,
    pub sums: Strided<f32>,
}

impl WideningBlock {
    /// The lines of B for a tile of `N` columns. Past the last, that is used again.
    #[inline(always)]
    fn lines_of_b<const N: usize>(&self) -> [*const f32; N] {
        core::array::from_fn(|j| self.b.at(j.min(self.n - 1), 0).cast_const())
    }
}

/// # Safety
/// The block is valid.
#[inline(always)]
pub unsafe fn widening_block<S: Floats<f32>>(s: S, block: &WideningBlock) {
    let has_f16 = S::LANES >= F16_LANES;
    // SAFETY: the block is valid, and each arm names the size of its elements.
    unsafe {
        match block.element {
            ElementType::F16 if has_f16 => {
                tiles::<S, u16>(s, block, ThroughF16 { half: |code| code as u16, scale: 1.0 });
            }
            ElementType::F8E4M3 if has_f16 => {
                tiles::<S, u8>(s, block, ThroughF16 { half: half_of_e4m3, scale: E4M3_SCALE });
            }
            ElementType::F8E5M2 if has_f16 => {
                tiles::<S, u8>(s, block, ThroughF16 { half: half_of_e5m2, scale: 1.0 });
            }
            other => {
                with_decoder!(other, |Stored, value| tiles::<S, Stored>(s, block, ByLane(value)))
            }
        }
    }
}

/// # Safety
/// The block is valid, and its elements are as large as `E`.
#[inline(always)]
unsafe fn tiles<S: Floats<f32>, E: Copy + Into<u32>>(
    s: S,
    block: &WideningBlock,
    decoder: impl Decoder,
) {
    // SAFETY: the block is valid, and each tile has room for its columns.
    unsafe {
        match (block.a, block.n) {
            _ if size_of::<E>() == 4 => unreachable!("the weights are narrow"),
            (NarrowRows::InPlace(a), 1) => dots::<S, E, 4, 1>(s, block, a, decoder),
            (NarrowRows::InPlace(a), _) => dots::<S, E, 2, MAX_VECTORS>(s, block, a, decoder),
            (NarrowRows::Packed(a), 1) => panels::<S, 1>(s, block, a, decoder),
            (NarrowRows::Packed(a), _) => panels::<S, MAX_VECTORS>(s, block, a, decoder),
        }
    }
}

/// Vectors run along k. A tile's rows are far apart, so that each continues one long stream.
///
/// # Safety
/// The block is valid, with at most `N` columns. `a` has its rows, of elements as large as `E`.
#[inline(always)]
unsafe fn dots<S: Floats<f32>, E: Copy + Into<u32>, const ROWS: usize, const N: usize>(
    s: S,
    block: &WideningBlock,
    a: Strided<u8>,
    decoder: impl Decoder,
) {
    let &WideningBlock { m, n, k, .. } = block;
    let b = block.lines_of_b::<N>();
    let whole = k - k % S::LANES;
    let spacing = m.div_ceil(ROWS);
    for first in 0..spacing {
        // Past the last row, that is done again.
        let rows: [usize; ROWS] = core::array::from_fn(|i| (first + i * spacing).min(m - 1));
        let lines = rows.map(|row| a.at(row, 0).cast::<E>());
        let mut sums = [[s.zero(); N]; ROWS];
        // SAFETY: the rows are under `m`, the columns under `n`, and every depth under `k`.
        unsafe {
            for depth in (0..whole).step_by(S::LANES) {
                for i in 0..ROWS {
                    let from = lines[i].add(depth);
                    prefetch(from.wrapping_byte_add(PREFETCH_BYTES));
                    let weights = decoder.vector(
                        s,
                        #[inline(always)]
                        |at| (*from.add(at)).into(),
                    );
                    for j in 0..N {
                        sums[i][j] = s.mul_add(weights, s.load(b[j].add(depth)), sums[i][j]);
                    }
                }
            }
            let mut totals = [[[0.0; 2]; N]; ROWS];
            for i in 0..ROWS {
                for j in 0..N {
                    totals[i][j] = s.sum_pairs(sums[i][j]);
                }
            }
            for i in 0..ROWS {
                for j in 0..n {
                    let term =
                        |depth| decoder.number((*lines[i].add(depth)).into()) * *b[j].add(depth);
                    let [even, odd] = totals[i][j];
                    *block.sums.at(rows[i], j) =
                        (whole..k).map(term).fold(even + odd, |x, y| x + y);
                }
            }
        }
    }
}

/// Vectors run across the lines of a micro-panel.
///
/// # Safety
/// The block is valid, with at most `N` columns. `a` has its micro-panels.
#[inline(always)]
unsafe fn panels<S: Floats<f32>, const N: usize>(
    s: S,
    block: &WideningBlock,
    a: *const u32,
    decoder: impl Decoder,
) {
    let &WideningBlock { m, n, k, element, .. } = block;
    let mr = Tiling::<f32, S>::MR;
    let b = block.lines_of_b::<N>();
    let bits = 8 * element.size() / element.numbers();
    let panel_steps = (k * bits).div_ceil(32);
    // Packed weights of `u8` hold the `i8` that are 128 less.
    let flip = if element == ElementType::U8 { 0x80 } else { 0 };
    for row in (0..m).step_by(mr) {
        let mut sums = [[s.zero(); MAX_PANEL_VECTORS]; N];
        // SAFETY: the micro-panel is whole, B has each depth, and the sums have the panel's rows.
        unsafe {
            for depth in 0..k {
                let words = a.add(row * panel_steps + depth * bits / 32 * mr);
                let shift = depth * bits % 32;
                let later = words.wrapping_byte_add(PREFETCH_BYTES + shift * mr / 8);
                prefetch(later);
                prefetch(later.wrapping_byte_add(64));
                for i in 0..mr / S::LANES {
                    let from = words.add(i * S::LANES);
                    let weights = decoder.vector(
                        s,
                        #[inline(always)]
                        |at| *from.add(at) >> shift ^ flip,
                    );
                    for j in 0..N {
                        sums[j][i] = s.mul_add(weights, s.splat(*b[j].add(depth)), sums[j][i]);
                    }
                }
            }
            for j in 0..N {
                for i in 0..if j < n { mr / S::LANES } else { 0 } {
                    s.store(block.sums.at(row + i * S::LANES, j), sums[j][i]);
                }
            }
        }
    }
}
