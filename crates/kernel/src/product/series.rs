//! Small products that differ only in their addresses, which are evenly spaced.
//!
//! A run of tiles steps from each problem to the next, so what a single call spends on finding its
//! tiles is spent once for many.

use super::block::{next_tiles, tile};
use super::tile::{Run, Tiling};
use super::{Block, GemmKernel, Product};
use crate::simd::native::{Floats, MulAdd, prefetch};
use crate::strided::pieces;

use core::ops::Range;
use ferroblas_types::Scalar;

/// The problems of several tiles are taken so many bytes at a time, which stay in L1.
const TURN_BYTES: usize = 2048;

/// Equal blocks, whose operands are in place.
pub struct Series<T> {
    first: Block<T>,
    /// From one block's A, B and C to the next's, in elements.
    steps: [isize; 3],
    count: usize,
    /// Whether they come from beyond L2.
    exceeds_l2: bool,
}

impl<T: Scalar> Product<T> {
    /// Carries out some `problems` of the series that starts with this product and `second`. Each
    /// has the bits that [`run_on_stack`](Self::run_on_stack) gives.
    ///
    /// # Safety
    /// Each of those is valid for `run_on_stack`, and has a C of its own. The factors are general.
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
    let (m, n, mr, [a_step, b_step, c_step]) = (block.m, block.n, Tiling::<T, S>::MR, steps);
    let nr = if 2 * m <= mr { Tiling::<T, S>::WIDE } else { Tiling::<T, S>::NR };
    let tiles = m.div_ceil(mr) * n.div_ceil(nr);
    let turn = if tiles == 1 { count.max(1) } else { TURN_BYTES.div_ceil(block.bytes()) };
    // The hardware cannot follow several tiles' loads, so each tile fetches its share of the cache
    // lines of the turn after next, if those have few gaps.
    let shares = [0, 1, 2].map(|i| match usize::try_from(steps[i]) {
        Ok(step) if exceeds_l2 && tiles > 1 && step <= 2 * block.entries()[i] => {
            (turn * step * size_of::<T>()).div_ceil(64 * tiles)
        }
        _ => 0,
    });

    for problems in pieces(0..count, turn) {
        let skip = |ptr: *const T, step: isize, problems: usize| {
            ptr.wrapping_offset(step.wrapping_mul(problems as isize))
        };
        let starts = [block.a.ptr, block.b.ptr, block.c];
        let mut ahead = [0, 1, 2].map(|i| skip(starts[i], steps[i], problems.end + turn));
        let mut col = 0;
        while col < n {
            let (cols, _) = next_tiles(&block.b, n - col, nr);
            for rows in pieces(0..m, mr) {
                for (ahead, share) in ahead.iter_mut().zip(shares) {
                    for _ in 0..share {
                        prefetch(*ahead);
                        *ahead = ahead.wrapping_byte_add(64);
                    }
                }
                let Run { a, b, c, rows, .. } = block.tile_at(rows.start, col, rows.len());
                let (a, b) = (skip(a, a_step, problems.start), skip(b, b_step, problems.start));
                let (c, count) = (skip(c, c_step, problems.start).cast_mut(), problems.len());
                let run = Run { a, b, c, a_step, b_step, c_step, count, rows };
                // SAFETY: the runs cover each block once.
                unsafe { tile::<T, S, MulAdd>(block, rows, cols)(block, &run) };
            }
            col += cols;
        }
    }
}
