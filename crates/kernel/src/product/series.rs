//! Small products that differ only in their addresses, which are evenly spaced.
//!
//! A run of tiles steps from each problem to the next, so what a single call spends on finding its
//! tiles is spent once for many.
//!
//! If a problem has several tiles, the problems are taken in *chunks* that fit L1. Each tile runs
//! through all problems of a chunk before the next tile does.

use super::block::{next_tiles, tile};
use super::tile::{Run, Tiling};
use super::{Block, GemmKernel, Product};
use crate::simd::native::{Floats, MulAdd, prefetch};
use crate::strided::pieces;

use core::ops::Range;
use ferroblas_types::Scalar;

/// The operands of one chunk of problems take about this many bytes.
const CHUNK_BYTES: usize = 2048;

/// Equal blocks, whose operands are in place.
pub struct Series<T> {
    first: Block<T>,
    /// From one block's A, B and C to the next's, in elements.
    steps: [isize; 3],
    count: usize,
    /// Whether the operands of all the blocks are larger than L2.
    exceeds_l2: bool,
}

impl<T: Scalar> Product<T> {
    /// Carries out some `problems` of the series that starts with this product and `second`. Each
    /// has the bits that [`run_on_stack`](Self::run_on_stack) gives.
    ///
    /// # Safety
    /// The instruction set of `kernel` is available. Each of the problems is valid, has general
    /// factors, and has a C of its own.
    pub unsafe fn run_series(
        &self,
        second: &Self,
        kernel: &GemmKernel<T>,
        problems: Range<usize>,
        l2: usize,
    ) {
        let addresses = |it: &Self| [it.a.lines.ptr, it.b.lines.ptr, it.c.ptr];
        let (from, to) = (addresses(self), addresses(second));
        let bytes = |i: usize| to[i].addr().wrapping_sub(from[i].addr()) as isize;
        let steps = [0, 1, 2].map(|i| bytes(i) / size_of::<T>() as isize);
        let nth = |index: usize| {
            let mut product = *self;
            [product.a.lines.ptr, product.b.lines.ptr, product.c.ptr] =
                [0, 1, 2].map(|i| from[i].wrapping_offset(steps[i].wrapping_mul(index as isize)));
            product
        };
        if let (Some(series), Some(first)) = (kernel.series, nth(problems.start).as_one_block()) {
            let exceeds_l2 = problems.len().saturating_mul(first.bytes()) > l2;
            // SAFETY: every problem is valid and has the strides of the first, which `as_one_block`
            // has found to suit broadcast tiles.
            unsafe { series(&Series { first, steps, count: problems.len(), exceeds_l2 }) };
        } else {
            // SAFETY: every problem is valid, and its factors are general.
            problems.for_each(|index| unsafe { nth(index).run_on_stack(kernel) });
        }
    }
}

impl<T> Block<T> {
    /// The entries of A, B and C.
    fn entries(&self) -> [usize; 3] {
        [self.m * self.k, self.k * self.n, self.m * self.n]
    }

    fn bytes(&self) -> usize {
        self.entries().iter().sum::<usize>() * size_of::<T>()
    }
}

/// Multiplies every block of a series.
///
/// # Safety
/// `S` is available, and each block is valid for broadcast tiles.
pub unsafe fn series<T: Scalar, S: Floats<T::Real>>(series: &Series<T>) {
    let &Series { first: ref block, steps, count, exceeds_l2 } = series;
    let m = block.m;
    let n = block.n;
    let mr = Tiling::<T, S>::MR;
    let [a_step, b_step, c_step] = steps;
    let nr = if 2 * m <= mr { Tiling::<T, S>::WIDE } else { Tiling::<T, S>::NR };
    let tiles = m.div_ceil(mr) * n.div_ceil(nr);
    let chunk = if tiles == 1 { count.max(1) } else { CHUNK_BYTES.div_ceil(block.bytes()) };
    // Several tiles jump back and forth through a chunk, which the hardware prefetcher cannot
    // follow. So the chunk that is two ahead is prefetched here, and each tile does an equal part
    // of that. This is the number of cache lines in a part, for A, B and C. An operand is left out
    // if more than half of its memory is gaps between the problems.
    let lines_per_tile = [0, 1, 2].map(|i| match usize::try_from(steps[i]) {
        Ok(step) if exceeds_l2 && tiles > 1 && step <= 2 * block.entries()[i] => {
            (chunk * step * size_of::<T>()).div_ceil(64 * tiles)
        }
        _ => 0,
    });

    for problems in pieces(0..count, chunk) {
        let skip = |ptr: *const T, step: isize, problems: usize| {
            ptr.wrapping_offset(step.wrapping_mul(problems as isize))
        };
        let starts = [block.a.ptr, block.b.ptr, block.c];
        let mut ahead = [0, 1, 2].map(|i| skip(starts[i], steps[i], problems.end + chunk));
        let mut col = 0;
        while col < n {
            let (cols, _) = next_tiles(&block.b, n - col, nr);
            for rows in pieces(0..m, mr) {
                for (ahead, lines) in ahead.iter_mut().zip(lines_per_tile) {
                    for _ in 0..lines {
                        prefetch(*ahead);
                        *ahead = ahead.wrapping_byte_add(64);
                    }
                }
                let Run { a, b, c, rows, .. } = block.tile_at(rows.start, col, rows.len());
                let (a, b) = (skip(a, a_step, problems.start), skip(b, b_step, problems.start));
                let c = skip(c, c_step, problems.start).cast_mut();
                let count = problems.len();
                let run = Run { a, b, c, a_step, b_step, c_step, count, rows };
                // SAFETY: the run has the same tile of each block in the chunk, and every block is
                // valid.
                unsafe { tile::<T, S, MulAdd>(block, rows, cols)(block, &run) };
            }
            col += cols;
        }
    }
}
