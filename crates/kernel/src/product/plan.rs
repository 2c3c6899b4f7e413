//! Chooses how a product is cut, packed and shared out.
//!
//! Only the kind of tile and `kc` affect the result's bits, and they follow from the shape, the
//! strides and the processor alone. Addresses only bear on what is packed, and the thread count
//! only moves the cuts between rows and between columns of C. The constants are stated in tiles and
//! caches so that they carry over to processors that they were not fitted on.

use super::{Prefetch, Product, dot_tile::dot_cols};
use crate::strided::{Diagonals, share};
use crate::{cpu::Caches, table::Kernels};
use core::ops::Range;
use ferroblas_types::Scalar;

/// What plans are fitted to.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The caches that blocks should fit.
    pub caches: Caches,
    /// The fewest vector operations that repay handing work to another thread.
    pub grain: usize,
}

/// How one product is carried out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// Whether dot-product tiles are used instead of broadcast tiles.
    pub(super) dots: bool,
    pub(super) prefetch: Prefetch,
    pub(super) pack_a: bool,
    pub(super) pack_b: bool,
    /// Where tasks side by side use the same rows of A, those are packed once for all, unless there
    /// are just two threads: one packs a block faster than it reads the other's. This is then the
    /// rows of its whole micro-panels, and else zero.
    pub(super) shared_rows: usize,
    /// The depth between two meetings of the threads.
    pub(super) slab: usize,
    pub(super) mc: usize,
    pub(super) nc: usize,
    pub(super) kc: usize,
    /// The columns of a tile. C is cut between columns only at multiples of this.
    pub(super) nr: usize,
    /// The tasks that the rows of C, and the columns of a block of `nc`, are shared among.
    pub(super) row_tasks: usize,
    pub(super) col_tasks: usize,
    /// The runs of row tasks that are handed out side by side.
    pub(super) bands: usize,
    /// The last of the row tasks that are cut into [`SLIVERS`], so that threads finish together.
    pub(super) tapered: usize,
    /// The number of threads worth using.
    pub threads: usize,
}

/// The columns of an operand that are read side by side when it is used once: from memory, as many
/// as can be prefetched; from a cache, enough to make updating C cheap.
const FAR_STREAMS: usize = 16;
const NEAR_STREAMS: usize = 32;
/// The tiles that must use a micro-panel of B before packing its contiguous columns pays.
const PACK_B_TILES: usize = 80;
/// The most that a packed block of B takes, however large L3 is.
const MAX_B_BYTES: usize = 8 << 20;
/// The most tasks for each thread. More than one lets fast threads make up for slow ones.
const TASKS_PER_THREAD: usize = 32;
/// The parts of a thread's last task. A thread that waits for another loses half of one.
const SLIVERS: usize = 3;

/// The constants that differ between makers.
struct Fit {
    /// The fewest micro-panels in a block of A. Fewer make it deeper, and C is updated less often.
    a_panels: usize,
    /// The most columns of tiles for which an A from memory is read where it is.
    streamed_tiles: usize,
    /// The columns of tiles beyond which an A in L2 is packed if its vectors cross cache lines.
    crooked_tiles: usize,
    /// What dot-product tiles do about an A that comes from memory.
    far_dots: Prefetch,
}

impl Fit {
    /// Fitted on Zen 3 and Zen 5.
    const USUAL: Self = Self {
        a_panels: 10,
        streamed_tiles: 4,
        crooked_tiles: usize::MAX,
        far_dots: Prefetch::Nothing,
    };
    /// Fitted on Skylake.
    const INTEL: Self =
        Self { a_panels: 6, streamed_tiles: 8, crooked_tiles: 8, far_dots: Prefetch::A };

    fn get() -> Self {
        if crate::cpu::features().intel { Self::INTEL } else { Self::USUAL }
    }
}

/// The size of the equal parts, each a multiple of `unit`, that cut `len` into the fewest pieces
/// of about `most` or less.
pub fn even_parts(len: usize, most: usize, unit: usize) -> usize {
    let most = (most / unit).max(1) * unit;
    len.div_ceil(len.div_ceil(most)).next_multiple_of(unit)
}

/// Whether entries `stride` apart fall in so few cache sets that they evict each other.
#[inline(always)]
pub fn aliases<T>(stride: isize) -> bool {
    stride.unsigned_abs().is_multiple_of(1024 / size_of::<T>())
}

impl Plan {
    /// Plans `product` for at most `threads` threads.
    pub fn new<T: Scalar>(
        product: &Product<T>,
        kernels: &Kernels<T>,
        tuning: &Tuning,
        threads: usize,
    ) -> Self {
        let mut plan = Self::blocks(product, kernels, tuning.caches);
        let vectors = product.m.div_ceil(kernels.lanes) * (size_of::<T>() / size_of::<T::Real>());
        let triangle = product.region != Diagonals::ALL;
        let operations =
            vectors.saturating_mul(product.n).saturating_mul(product.k) >> u8::from(triangle);
        plan.share(product.m, kernels.mr, triangle, (operations / tuning.grain).clamp(1, threads));
        let across = plan.col_tasks * plan.nr;
        if plan.col_tasks > 1 && across < plan.nc && plan.nc < product.n {
            // Every task of a full block then has as many tiles.
            plan.nc = plan.nc / across * across;
        }
        if plan.pack_a && plan.col_tasks > 1 && plan.threads > 2 {
            plan.shared_rows = product.m.next_multiple_of(kernels.mr);
        }
        let room = plan.threads * Self::rooms::<T>(tuning.caches)[0];
        plan.slab = match plan.shared_rows {
            _ if plan.pack_b => plan.kc,
            0 => product.k,
            rows => product.k.min((room / rows / plan.kc).max(1) * plan.kc),
        };
        plan
    }

    fn blocks<T: Scalar>(product: &Product<T>, kernels: &Kernels<T>, caches: Caches) -> Self {
        let (&Product { m, n, k, .. }, &Kernels { lanes, mr, nr, .. }) = (product, kernels);
        let (a, b, plain) = (product.a.lines, product.b.lines, product.is_plain());
        let [l1, l2] = [caches.l1, caches.l2].map(|bytes| bytes / size_of::<T>());
        let far = |lines: usize| lines.saturating_mul(k) > 2 * l2;
        // A deep operand whose columns reach a quarter of the cache's sets evicts the other too.
        let crowds = |stride: isize| aliases::<T>(stride.wrapping_mul(if k > 64 { 4 } else { 1 }));
        let near = |lines: usize, stride| lines.saturating_mul(k) <= l2 / 4 && !crowds(stride);
        let ([a_room, b_room], fit) = (Self::rooms::<T>(caches), Fit::get());
        let streamed_tiles = match () {
            () if near(m, a.cs) => 2,
            () if far(m) => fit.streamed_tiles,
            () => 4,
        };

        let mut plan = Self { nr, nc: n, mc: m.next_multiple_of(mr), ..Self::default() };
        if product.suits_dots(kernels) {
            // The smaller operand stays in L2, and the other passes once.
            (plan.dots, plan.nr) = (true, dot_cols::<T>());
            plan.kc = even_parts(k, (l2 / 4 / m.min(n)).clamp(l1 / 8, l1), lanes);
            if m < n {
                plan.nc = even_parts(n, l2 / 4 / plan.kc, plan.nr);
            } else if far(m) {
                plan.prefetch = fit.far_dots;
            }
        } else if plain && a.rs == 1 && m > 4 * mr && n <= streamed_tiles * nr {
            // A is hardly reused, so it is read where it is, down a few columns at a time.
            plan.kc = even_parts(k, if far(m) { FAR_STREAMS } else { NEAR_STREAMS }, 1);
            plan.mc = even_parts(m, l2 / 2 / (n + plan.kc), mr);
            if far(m) {
                plan.prefetch = Prefetch::A;
            }
        } else if plain && b.rs == 1 && m <= 2 * mr && n > 16 * nr && far(n) {
            // The same for B, along a few rows.
            plan.kc = even_parts(k, FAR_STREAMS, 1);
            plan.nc = even_parts(n, l2 / 2 / (m + plan.kc), nr);
            (plan.pack_a, plan.prefetch) = (true, Prefetch::B);
        } else {
            // With too few rows for B's micro-panel to be reused much, its long columns stream
            // best.
            let streams_b = product.b.is_general() && m <= 2 * mr && n > 8 * nr;
            let slabs = [product.a.slab_depth(), product.b.slab_depth()];
            plan.kc = match slabs[0].or(slabs[1]) {
                Some(kc) => kc,
                None if streams_b => even_parts(k, a_room / plan.mc, 4),
                None => Self::depth(kernels, caches, k),
            };
            plan.mc = even_parts(m, a_room / plan.kc, mr);
            let places = (a.ptr.addr() / size_of::<T>()) | a.cs.unsigned_abs();
            let is_crooked = !places.is_multiple_of(lanes);
            let repays = is_crooked && n / nr > fit.crooked_tiles && m.saturating_mul(k) > l1;
            plan.pack_a =
                a.rs != 1 || repays || !(n <= 2 * nr || a.cs == mr as isize || near(m, a.cs));
            plan.pack_b = match b.cs {
                1 => m > PACK_B_TILES * mr,
                _ => m > 2 * mr && !near(n, b.cs),
            };
            plan.pack_a = (plan.pack_a || !product.a.is_general()) && slabs[0].is_none();
            plan.pack_b = (plan.pack_b || !product.b.is_general()) && slabs[1].is_none();
            if plan.pack_b {
                plan.nc = even_parts(n, b_room / plan.kc, nr);
            }
            if m.saturating_mul(n) > l2 / 2 || n.saturating_mul(k) > l2 / 2 {
                plan.prefetch = Prefetch::Panels;
            }
        }
        plan
    }

    /// The elements of a block of A, and of one of B. The rest of L2 is for B and C on their way
    /// through.
    fn rooms<T>(Caches { l2, l3, .. }: Caches) -> [usize; 2] {
        [l2 / 2, (l3 / 4).max(l2).min(MAX_B_BYTES)].map(|bytes| bytes / size_of::<T>())
    }

    /// The depth at which a micro-panel of B stays in L1 while enough of A's come from L2.
    fn deepest<T: Scalar>(&Kernels { mr, nr, .. }: &Kernels<T>, caches: Caches) -> usize {
        (caches.l1 / size_of::<T>() * 9 / 16 / nr)
            .min(Self::rooms::<T>(caches)[0] / Fit::get().a_panels / mr)
            .max(4)
    }

    /// The usual `kc` for a positive depth.
    pub(crate) fn depth<T: Scalar>(kernels: &Kernels<T>, caches: Caches, k: usize) -> usize {
        even_parts(k, Self::deepest(kernels, caches), 4)
    }

    /// A bound on `scratch_len` for one thread, and general or packed factors with any strides and
    /// sizes up to these.
    pub(crate) fn most_scratch<T: Scalar>(
        kernels @ &Kernels { mr, nr, .. }: &Kernels<T>,
        caches: Caches,
        [m, n, k]: [usize; 3],
    ) -> usize {
        let ([a_room, b_room], deepest) =
            (Self::rooms::<T>(caches), Self::deepest(kernels, caches));
        let padded = |len: usize, unit| len.div_ceil(unit).saturating_mul(unit);
        let a_len =
            padded(m, mr).saturating_mul(padded(k, 4)).min(a_room.max(2 * mr * FAR_STREAMS));
        let b_len = padded(n, nr).saturating_mul(padded(k, 4).min(deepest));
        padded(a_len, 16) + if m > 2 * mr { b_len.min(b_room.max(nr * deepest)) } else { 0 }
    }

    /// Cuts a block of `m` by `nc` into a grid of tasks.
    fn share(&mut self, m: usize, mr: usize, triangle: bool, threads: usize) {
        (self.threads, self.row_tasks, self.col_tasks, self.bands) = (1, 1, 1, 1);
        if threads == 1 {
            return;
        }
        let (down, across) = (m.div_ceil(mr), self.nc.div_ceil(self.nr));
        // A task pays for its tiles, and for fetching its rows of A and its columns of B: about
        // two more tiles in each direction, and less for a B that is packed for all.
        let b_cost = if self.pack_b && m >= 2 * threads * self.mc { 0 } else { 2 };
        let cost = |&(rows, cols): &(usize, usize)| {
            (down.div_ceil(rows) + b_cost).saturating_mul(across.div_ceil(cols) + 2)
        };
        // With many blocks of rows for each thread, columns need no cutting, and A no sharing.
        let is_tall = m >= 4 * threads * self.mc;
        let grids = (if is_tall { threads } else { 1 })..=threads.min(down);
        let grids = grids.map(|rows| (rows, (threads / rows).min(across)));
        let (rows, cols) = grids.min_by_key(cost).unwrap_or((1, 1));
        // Further cuts cost nothing where blocks end anyway, or where the tasks are wide. The tasks
        // of a triangle are unequal, so there must be several for each thread.
        let fewest = if triangle { 4.min(down / rows) } else { 1 };
        let more_rows = m.div_ceil(rows * self.mc).clamp(fewest, TASKS_PER_THREAD);
        let more_cols = match () {
            () if is_tall || (self.pack_a && cols == 1 && more_rows >= 4) => 1,
            () if triangle && threads > 2 => {
                (across / cols / 2).clamp(1, 16usize.div_ceil(more_rows))
            }
            () => (across / cols / 64).clamp(1, TASKS_PER_THREAD / more_rows),
        };
        (self.threads, self.row_tasks, self.col_tasks) =
            (rows * cols, rows * more_rows, cols * more_cols);
        self.bands = if triangle { 1 } else { rows };
        let is_coarse = self.col_tasks == 1 && down >= 2 * SLIVERS * self.row_tasks;
        // Slivers would shorten the streams of an A that is read from memory where it is.
        let streams = self.prefetch == Prefetch::A;
        self.tapered = if is_coarse && !triangle && !streams { rows } else { 0 };
    }

    /// The number of tasks in a block of columns.
    pub(super) fn tasks(&self) -> usize {
        (self.row_tasks + (SLIVERS - 1) * self.tapered) * self.col_tasks
    }

    /// The rows of C, of `m`, that a task has.
    pub(super) fn rows_of(&self, task: usize, m: usize, mr: usize) -> Range<usize> {
        let (nth, whole) = (task / self.col_tasks, self.row_tasks - self.tapered);
        // Tasks that run at once are far apart. Neighbours would prefetch each other's part of C.
        let rows = |nth: usize| {
            let place = nth % self.bands * (self.row_tasks / self.bands) + nth / self.bands;
            share(0..m, mr, self.row_tasks, place)
        };
        match nth.checked_sub(whole) {
            None => rows(nth),
            Some(nth) => share(rows(whole + nth / SLIVERS), mr, SLIVERS, nth % SLIVERS),
        }
    }

    /// The elements of one thread's packed block of A, in whole cache lines.
    pub(super) fn a_len(&self) -> usize {
        let is_own = self.pack_a && self.shared_rows == 0;
        if is_own { (self.mc * self.kc).next_multiple_of(16) } else { 0 }
    }

    /// The elements of all the packed A, after which B's begin.
    pub(super) fn all_a_len(&self) -> usize {
        self.threads * self.a_len() + (self.shared_rows * self.slab).next_multiple_of(16)
    }

    /// The elements of scratch that the plan needs, at an address that is best a multiple of 64.
    pub fn scratch_len(&self) -> usize {
        self.all_a_len() + if self.pack_b { self.nc * self.kc } else { 0 }
    }
}

#[cfg(test)]
mod tests;
