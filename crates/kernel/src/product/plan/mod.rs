//! Plans a product, in three stages.
//!
//! 1. `strategy` chooses the kind of tile, the block sizes and what to pack, as if for one thread.
//! 2. `tasks` cuts C into a grid of tasks for the threads that are worth using.
//! 3. [`Plan::new`] decides which packed operands the threads share, and lays out the scratch.
//!
//! Of all these choices, only the kind of tile and `kc` affect the result's bits, and they follow
//! from the shape, the strides and the processor alone. Addresses affect only what is packed. The
//! number of threads only moves the cuts between rows and between columns of C.
//!
//! Sizes are counted in words, and depths in steps. A word has the size of a sum, and a step is the
//! `kr` entries along k that one word holds: see [`PackedLayout`](super::PackedLayout).

mod strategy;
mod tasks;

pub(super) use strategy::Blocking;
pub(crate) use strategy::aliases_in_l1;
pub use strategy::default_kc;

use super::{GemmKernel, Product, SumType};
use crate::{cpu::Caches, strided::Diagonals};
use ferroblas_types::Element;
use strategy::Budget;
use tasks::TaskGrid;

/// Each packed block takes a multiple of this many words: 64 bytes or more, so that the next block
/// starts on a cache line too.
const BLOCK_ALIGN: usize = 16;
/// With fewer threads than this, each packs its own copy of A even if they need the same rows: one
/// of two threads packs a block faster than it reads the block from the other's cache.
const MIN_THREADS_TO_SHARE_A: usize = 3;

/// Cores that share an L3 get a packed B of their own if they have at least this many threads, and
/// this many columns of tiles. Each such group packs all of A, which those columns must repay.
const MIN_GROUP_THREADS: usize = 2;
const MIN_GROUP_COL_TILES: usize = 32;

/// What plans are fitted to.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The caches that blocks should fit.
    pub caches: Caches,
    /// The fewest vector operations that repay handing work to another thread.
    pub grain: usize,
    /// Finds the number of L3 caches that the threads are spread over.
    pub l3_groups: fn() -> usize,
}

/// How one product is carried out.
///
/// The threads form groups, which are meant to share an L3 cache. Each group takes `nc` columns of
/// C at a time, so it reads only the B that it has packed itself. Usually there is one group.
///
/// The scratch holds the packed A, and then a packed block of B for each group. The packed A is
/// either one private `mc` by `kc` block per thread, or one shared `shared_a_rows` by
/// `barrier_depth` block per group.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub(super) blocking: Blocking,
    pub(super) groups: usize,
    /// The threads and the tasks of one group.
    pub(super) grid: TaskGrid,
    /// If the threads share a packed A, `m` rounded up to whole micro-panels. Otherwise zero.
    pub(super) shared_a_rows: usize,
    /// The steps between two barriers. The threads wait for each other only when more of a shared
    /// operand must be packed, so with none this is the whole depth.
    pub(super) barrier_depth: usize,
}

impl Plan {
    /// Plans `product` for at most `max_threads` threads.
    pub fn new<T: SumType, A: Element, B: Element>(
        product: &Product<T, A, B>,
        kernel: &GemmKernel<T, A, B>,
        tuning: &Tuning,
        max_threads: usize,
    ) -> Self {
        let (m, n, k) = (product.m, product.n, product.steps(kernel));
        let is_triangle = product.region != Diagonals::ALL;
        let budget = Budget::new::<T>(tuning.caches);
        let mut blocking = Blocking::choose(product, kernel, &budget);

        let vectors_per_column =
            m.div_ceil(kernel.lanes) * if T::TYPE.is_complex() { 2 } else { 1 };
        // A triangle is half the work.
        let operations =
            vectors_per_column.saturating_mul(n).saturating_mul(k) >> u8::from(is_triangle);
        let threads = (operations / tuning.grain).clamp(1, max_threads);
        // A triangle's columns are too unequal to give each group a range of them.
        let mut groups = 1;
        if blocking.pack_b && threads >= 2 * MIN_GROUP_THREADS && !is_triangle {
            let least_cols = blocking.nc.min(MIN_GROUP_COL_TILES * blocking.nr);
            let most = (tuning.l3_groups)().min(threads / MIN_GROUP_THREADS).min(n / least_cols);
            groups = (2..=most).rfind(|&groups| threads.is_multiple_of(groups)).unwrap_or(1);
            let blocks = n.div_ceil(groups * blocking.nc) * groups;
            blocking.nc = n.div_ceil(blocks).next_multiple_of(blocking.nr);
        }
        let grid = match threads {
            1 => TaskGrid::SINGLE,
            _ => TaskGrid::new(&blocking, m, kernel.mr(), is_triangle, threads / groups),
        };

        // Round `nc` down, so that all tasks of a full block have the same number of tiles.
        let nc_unit = grid.col_tasks * blocking.nr;
        if grid.col_tasks > 1 && nc_unit < blocking.nc && groups * blocking.nc < n {
            blocking.nc = blocking.nc / nc_unit * nc_unit;
        }

        // Tasks in one row of the grid need the same rows of A, so those are packed once for all.
        let shares_a =
            blocking.pack_a && grid.col_tasks > 1 && grid.threads >= MIN_THREADS_TO_SHARE_A;
        let shared_a_rows = if shares_a { m.next_multiple_of(kernel.mr()) } else { 0 };
        let barrier_depth = if blocking.pack_b {
            blocking.kc
        } else if shares_a {
            // The shared A takes the room that the threads' private blocks would have had.
            let blocks = grid.threads * budget.a_block / shared_a_rows / blocking.kc;
            k.min(blocks.max(1) * blocking.kc)
        } else {
            k
        };
        Self { blocking, groups, grid, shared_a_rows, barrier_depth }
    }

    /// The threads that it uses.
    #[inline]
    pub fn threads(&self) -> usize {
        self.groups * self.grid.threads
    }

    /// Whether each thread packs blocks of A for itself.
    #[inline]
    pub(super) fn packs_private_a(&self) -> bool {
        self.blocking.pack_a && self.shared_a_rows == 0
    }

    /// The words in one thread's private block of A.
    #[inline]
    pub(super) fn private_a_len(&self) -> usize {
        let Blocking { mc, kc, .. } = self.blocking;
        if self.packs_private_a() { (mc * kc).next_multiple_of(BLOCK_ALIGN) } else { 0 }
    }

    /// The words in one group's shared A.
    #[inline]
    pub(super) fn shared_a_len(&self) -> usize {
        (self.shared_a_rows * self.barrier_depth).next_multiple_of(BLOCK_ALIGN)
    }

    /// Where the packed B starts in the scratch, in words.
    #[inline]
    pub(super) fn b_offset(&self) -> usize {
        self.threads() * self.private_a_len() + self.groups * self.shared_a_len()
    }

    /// The words of scratch that the plan needs. They are fastest at a multiple of 64 bytes.
    #[inline]
    pub fn scratch_len(&self) -> usize {
        let Blocking { pack_b, nc, kc, .. } = self.blocking;
        self.b_offset() + if pack_b { self.groups * nc * kc } else { 0 }
    }
}

/// A bound on [`Plan::scratch_len`] for one thread, over all products of general or prepacked
/// factors, with any strides, whose sizes are at most `m`, `n` and `k`.
pub(crate) fn max_scratch_len<T>(
    kernel: &GemmKernel<T>,
    caches: Caches,
    [m, n, k]: [usize; 3],
) -> usize {
    use strategy::{KC_UNIT, MEMORY_STREAMS, SHORT_C_TILES, max_kc};
    let (mr, nr) = (kernel.mr(), kernel.nr());
    let budget = Budget::new::<T>(caches);
    let max_kc = max_kc(mr, nr, &budget);
    let padded = |len: usize, unit| len.div_ceil(unit).saturating_mul(unit);
    let short_c_rows = SHORT_C_TILES * mr;

    // `Strategy::StreamB` packs all rows of a short A, however small the caches are.
    let a_limit = budget.a_block.max(short_c_rows * MEMORY_STREAMS);
    let a_len = padded(m, mr).saturating_mul(padded(k, KC_UNIT)).min(a_limit);
    // No strategy packs a general B for a short C.
    let b_limit = if m > short_c_rows { budget.b_block.max(nr * max_kc) } else { 0 };
    let b_len = padded(n, nr).saturating_mul(padded(k, KC_UNIT).min(max_kc)).min(b_limit);
    padded(a_len, BLOCK_ALIGN) + b_len
}

#[cfg(test)]
mod tests;
