//! Chooses the kind of tile, the block sizes and what to pack, from the shape and the strides.
//!
//! Packing an operand costs one pass over it, and pays only if tiles then read it often enough. So
//! the usual [`Strategy::Blocked`] decides for each operand whether to pack it, and three more
//! strategies serve the skinny shapes in which the large operand is hardly reused.
//!
//! Thresholds are stated in tiles and in shares of a cache, so that they carry over to other
//! processors. Those in [`VendorTuning`] were fitted for each vendor. The rest serve all, and no
//! record says on which processor they were chosen.

use crate::cpu::Caches;
use crate::product::{GemmKernel, Prefetch, Product, SumType};
use ferroblas_types::Element;

/// The ways to run a product. [`Strategy::choose`] takes the first that applies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// For `Aᵀ B` with a narrow C: dot-product tiles, which pack nothing.
    Dots,
    /// For a tall C with few columns: A is read once, in place, down a few columns at a time.
    StreamA,
    /// For a wide C with few rows: B is read once, in place, along a few rows at a time.
    StreamB,
    /// For all else, Goto's algorithm: a block of A stays in L2, and a micro-panel of B in L1.
    Blocked,
}

/// A strategy, with the sizes that it has chosen for one product.
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    pub strategy: Strategy,
    pub mc: usize,
    pub nc: usize,
    pub kc: usize,
    /// The columns of the strategy's tile. C is cut between columns only at multiples of this.
    pub nr: usize,
    pub pack_a: bool,
    pub pack_b: bool,
    pub prefetch: Prefetch,
}

/// A C of at most this many rows of tiles is *short*. Each entry of B is then used by so few tiles
/// that packing B never pays.
pub const SHORT_C_TILES: usize = 2;
/// A C of at most this many columns of tiles is *narrow*. Packing A then never pays.
const NARROW_C_TILES: usize = 2;

/// With fewer rows than a vector has lanes, dot-product tiles win from a depth of this many
/// vectors.
const DOTS_MIN_VECTORS: usize = 4;
/// The same, if the rows fill at most half of a vector. Fitted on Zen 5.
const DOTS_MIN_VECTORS_IF_HALF_EMPTY: usize = 2;
/// Otherwise they win if `k` is at least this many vectors for each column of C. For a row of C,
/// their sums across lanes cost in proportion to `n`, and transposing A in proportion to `k`.
const DOTS_VECTORS_PER_COLUMN: usize = 2;

/// `StreamA` needs more rows of tiles than this.
const STREAM_A_MIN_ROW_TILES: usize = 4;
/// The most columns of tiles for `StreamA`, if A is neither resident in L2 nor from memory.
const STREAM_A_MAX_COL_TILES: usize = 4;
/// `StreamB` needs more columns of tiles than this.
const STREAM_B_MIN_COL_TILES: usize = 16;
/// The `kc` for an operand that is streamed from memory. Each of its `kc` columns is one stream
/// for the hardware prefetcher, which follows only this many.
pub const MEMORY_STREAMS: usize = 16;
/// The `kc` for one that is streamed from a cache: enough to make the updates of C cheap.
const CACHE_STREAMS: usize = 32;

/// In `Blocked`, a short C with more columns of tiles than this gets the deepest `kc` that fits.
const DEEP_KC_MIN_COL_TILES: usize = 8;
/// A B with contiguous columns is packed once more than this many rows of tiles use it.
const PACK_B_MIN_ROW_TILES: usize = 80;
/// In `Blocked`, `kc` is a multiple of this, by which the tiles for a packed A are unrolled.
pub const KC_UNIT: usize = 4;
/// The most that a packed block of B takes, however large L3 is.
const MAX_B_BLOCK_BYTES: usize = 8 << 20;

/// Columns that are a multiple of this apart map to at most 4 of the 64 sets of a usual L1.
const ALIASING_BYTES: usize = 1024;
/// Beyond this depth, columns that are a multiple of 256 bytes apart count as aliasing too. They
/// map to a quarter of the sets or fewer, and are then numerous enough to evict the other operand.
const DEEP_ALIASING_STEPS: usize = 64;

/// The thresholds that differ between vendors.
struct VendorTuning {
    /// `kc` is cut until a block of A has this many micro-panels. A lower number allows a deeper
    /// `kc`, with which C is updated less often.
    min_a_panels: usize,
    /// The most columns of tiles for `StreamA`, if A comes from memory.
    stream_a_max_col_tiles: usize,
    /// With more columns of tiles than this, an A whose vectors cross cache lines is packed even
    /// if it is resident in L2.
    misaligned_a_max_col_tiles: usize,
    /// What dot-product tiles prefetch if A comes from memory.
    dots_prefetch: Prefetch,
}

impl VendorTuning {
    /// Fitted on Zen 3 and Zen 5, and used on every processor but Intel's.
    const DEFAULT: Self = Self {
        min_a_panels: 10,
        stream_a_max_col_tiles: 4,
        misaligned_a_max_col_tiles: usize::MAX,
        dots_prefetch: Prefetch::Nothing,
    };
    /// Fitted on Skylake.
    const INTEL: Self = Self {
        min_a_panels: 6,
        stream_a_max_col_tiles: 8,
        misaligned_a_max_col_tiles: 8,
        dots_prefetch: Prefetch::A,
    };
}

/// How the caches are divided among the operands, in words.
pub struct Budget {
    l1: usize,
    l2: usize,
    /// A packed block of A: half of L2. The rest is for B and C on their way through.
    pub a_block: usize,
    /// A packed block of B: a quarter of L3, which other cores use too, but no less than L2.
    pub b_block: usize,
    vendor: &'static VendorTuning,
}

impl Budget {
    #[inline(always)]
    pub fn new<T>(Caches { l1, l2, l3 }: Caches) -> Self {
        let words = |bytes: usize| bytes / size_of::<T>();
        let is_intel = crate::cpu::features().intel;
        Self {
            l1: words(l1),
            l2: words(l2),
            a_block: words(l2 / 2),
            b_block: words((l3 / 4).max(l2).min(MAX_B_BLOCK_BYTES)),
            vendor: if is_intel { &VendorTuning::INTEL } else { &VendorTuning::DEFAULT },
        }
    }

    /// A micro-panel of B: a little over half of L1, through which A and C pass too.
    #[inline(always)]
    fn b_panel(&self) -> usize {
        self.l1 * 9 / 16
    }

    /// The largest unpacked operand that stays in L2 while the others pass through it.
    #[inline(always)]
    fn max_resident(&self) -> usize {
        self.l2 / 4
    }

    /// The most that passes through L2 beside a block of A without needing to be prefetched. It is
    /// also the room for a block of a streamed operand together with its block of C.
    #[inline(always)]
    fn max_unprefetched(&self) -> usize {
        self.l2 / 2
    }

    /// An operand larger than this is taken to come from memory.
    #[inline(always)]
    fn max_cached(&self) -> usize {
        2 * self.l2
    }
}

/// Whether columns `stride` elements apart map to so few sets of L1 that they evict each other.
#[inline(always)]
pub fn aliases_in_l1<T>(stride: isize) -> bool {
    stride.unsigned_abs().is_multiple_of(ALIASING_BYTES / size_of::<T>())
}

/// Cuts `len` into the fewest equal parts of about `limit` or less, and returns their size, which
/// is a multiple of `unit`.
fn even_parts(len: usize, limit: usize, unit: usize) -> usize {
    let limit = (limit / unit).max(1) * unit;
    len.div_ceil(len.div_ceil(limit)).next_multiple_of(unit)
}

/// The deepest `kc` at which a micro-panel of B fits L1, and enough micro-panels of A fit L2.
#[inline(always)]
pub fn max_kc(mr: usize, nr: usize, budget: &Budget) -> usize {
    let by_l1 = budget.b_panel() / nr;
    let by_l2 = budget.a_block / budget.vendor.min_a_panels / mr;
    by_l1.min(by_l2).max(KC_UNIT)
}

/// The `kc` that `Blocked` usually takes for a depth of `k` steps, which must be positive.
pub fn default_kc<T>(kernel: &GemmKernel<T>, caches: Caches, k: usize) -> usize {
    even_parts(k, max_kc(kernel.mr(), kernel.nr(), &Budget::new::<T>(caches)), KC_UNIT)
}

impl<T: SumType, A: Element, B: Element> Product<T, A, B> {
    /// Whether dot-product tiles are possible, and faster than transposing A for the usual
    /// broadcast tiles, which add outer products.
    #[inline(always)]
    pub(in crate::product) fn suits_dots(&self, kernel: &GemmKernel<T, A, B>) -> bool {
        let k = self.steps(kernel);
        let lanes = kernel.lanes;
        let lines_are_contiguous = self.a.lines.cs == 1 && self.b.lines.cs == 1;
        let is_possible = lines_are_contiguous && self.has_readable_operands();
        let broadcast_wastes_lanes = (self.m < lanes && k >= DOTS_MIN_VECTORS * lanes)
            || (self.m <= lanes / 2 && k >= DOTS_MIN_VECTORS_IF_HALF_EMPTY * lanes);
        is_possible
            && (broadcast_wastes_lanes
                || k / DOTS_VECTORS_PER_COLUMN >= self.n.saturating_mul(lanes))
            && kernel.dots.is_some()
    }
}

/// A product as the strategies see it.
struct Problem<'a, T, A, B> {
    product: &'a Product<T, A, B>,
    kernel: &'a GemmKernel<T, A, B>,
    budget: &'a Budget,
    m: usize,
    n: usize,
    /// The depth, in steps.
    k: usize,
    mr: usize,
    nr: usize,
}

impl Blocking {
    /// Chooses a strategy for `product`, and its sizes.
    #[inline(always)]
    pub fn choose<T: SumType, A: Element, B: Element>(
        product: &Product<T, A, B>,
        kernel: &GemmKernel<T, A, B>,
        budget: &Budget,
    ) -> Self {
        let (m, n, k) = (product.m, product.n, product.steps(kernel));
        let problem =
            Problem { product, kernel, budget, m, n, k, mr: kernel.mr(), nr: kernel.nr() };
        match Strategy::choose(&problem) {
            Strategy::Dots => problem.dots(),
            Strategy::StreamA => problem.stream_a(),
            Strategy::StreamB => problem.stream_b(),
            Strategy::Blocked => problem.blocked(),
        }
    }

    #[inline(always)]
    pub fn uses_dots(&self) -> bool {
        self.strategy == Strategy::Dots
    }
}

impl Strategy {
    #[inline(always)]
    fn choose<T: SumType, A: Element, B: Element>(problem: &Problem<T, A, B>) -> Self {
        if problem.product.suits_dots(problem.kernel) {
            Self::Dots
        } else if problem.suits_stream_a() {
            Self::StreamA
        } else if problem.suits_stream_b() {
            Self::StreamB
        } else {
            Self::Blocked
        }
    }
}

impl<T: SumType, A: Element, B: Element> Problem<'_, T, A, B> {
    fn has_short_c(&self) -> bool {
        self.m <= SHORT_C_TILES * self.mr
    }

    /// Whether an operand is too large to be in a cache of this core. `lines` is the rows of A, or
    /// the columns of B.
    fn comes_from_memory(&self, lines: usize) -> bool {
        lines.saturating_mul(self.k) > self.budget.max_cached()
    }

    /// Whether an operand can be read in place again and again at about the speed of a packed one:
    /// it stays in L2, and its `depth_stride` does not alias in L1.
    fn is_resident(&self, lines: usize, depth_stride: isize) -> bool {
        // With the stride times 4, the test catches multiples of 256 bytes, not only of 1024.
        let strictness = if self.k > DEEP_ALIASING_STEPS { 4 } else { 1 };
        lines.saturating_mul(self.k) <= self.budget.max_resident()
            && !aliases_in_l1::<T>(depth_stride.wrapping_mul(strictness))
    }

    fn suits_stream_a(&self) -> bool {
        let a = self.product.a.lines;
        let max_col_tiles = if self.is_resident(self.m, a.cs) {
            NARROW_C_TILES
        } else if self.comes_from_memory(self.m) {
            self.budget.vendor.stream_a_max_col_tiles
        } else {
            STREAM_A_MAX_COL_TILES
        };
        self.product.has_readable_operands()
            && a.rs == 1
            && self.m > STREAM_A_MIN_ROW_TILES * self.mr
            && self.n <= max_col_tiles * self.nr
    }

    fn suits_stream_b(&self) -> bool {
        // The lines of B are its columns, so this stride is the one along its rows.
        let rows_are_contiguous = self.product.b.lines.rs == 1;
        self.product.has_readable_operands()
            && rows_are_contiguous
            && self.has_short_c()
            && self.n > STREAM_B_MIN_COL_TILES * self.nr
            && self.comes_from_memory(self.n)
    }

    /// One block for all of C, with nothing packed or prefetched. Each strategy starts from this.
    #[inline(always)]
    fn unblocked(&self, strategy: Strategy, kc: usize) -> Blocking {
        Blocking {
            strategy,
            mc: self.m.next_multiple_of(self.mr),
            nc: self.n,
            kc,
            nr: self.nr,
            pack_a: false,
            pack_b: false,
            prefetch: Prefetch::Nothing,
        }
    }

    /// A block of the smaller operand stays in L2, and the larger operand passes it once.
    #[inline(always)]
    fn dots(&self) -> Blocking {
        let &Self { m, n, k, budget, kernel, .. } = self;
        let nr = kernel.dots.map_or(self.nr, |dots| dots.nr);
        // One row of A's block, or column of B's, takes between an eighth of L1 and all of it.
        let kc_limit = (budget.max_resident() / m.min(n)).clamp(budget.l1 / 8, budget.l1);
        let kc = even_parts(k, kc_limit, kernel.lanes);
        let mut blocking = Blocking { nr, ..self.unblocked(Strategy::Dots, kc) };
        if m < n {
            blocking.nc = even_parts(n, budget.max_resident() / kc, nr);
        } else if self.comes_from_memory(m) {
            blocking.prefetch = budget.vendor.dots_prefetch;
        }
        blocking
    }

    /// `mc` rows of C stay in L2 while `kc` columns of A at a time are added to them.
    #[inline(always)]
    fn stream_a(&self) -> Blocking {
        let from_memory = self.comes_from_memory(self.m);
        let kc = even_parts(self.k, if from_memory { MEMORY_STREAMS } else { CACHE_STREAMS }, 1);
        Blocking {
            mc: even_parts(self.m, self.budget.max_unprefetched() / (self.n + kc), self.mr),
            prefetch: if from_memory { Prefetch::A } else { Prefetch::Nothing },
            ..self.unblocked(Strategy::StreamA, kc)
        }
    }

    /// `nc` columns of C stay in L2 while `kc` rows of B at a time are added to them. The few rows
    /// of A are packed, since every tile reads them.
    #[inline(always)]
    fn stream_b(&self) -> Blocking {
        let kc = even_parts(self.k, MEMORY_STREAMS, 1);
        Blocking {
            nc: even_parts(self.n, self.budget.max_unprefetched() / (self.m + kc), self.nr),
            pack_a: true,
            prefetch: Prefetch::B,
            ..self.unblocked(Strategy::StreamB, kc)
        }
    }

    /// `mc` by `kc` of A fills its share of L2, and `kc` by `nc` of a packed B its share of L3.
    #[inline(always)]
    fn blocked(&self) -> Blocking {
        let &Self { m, n, k, mr, nr, budget, .. } = self;
        let kc = self.blocked_kc();
        let pack_b = self.should_pack_b();
        let b_or_c_is_large = m.saturating_mul(n) > budget.max_unprefetched()
            || n.saturating_mul(k) > budget.max_unprefetched();
        Blocking {
            strategy: Strategy::Blocked,
            mc: even_parts(m, budget.a_block / kc, mr),
            nc: if pack_b { even_parts(n, budget.b_block / kc, nr) } else { n },
            kc,
            nr,
            pack_a: self.should_pack_a(),
            pack_b,
            prefetch: if b_or_c_is_large { Prefetch::Panels } else { Prefetch::Nothing },
        }
    }

    #[inline(always)]
    fn blocked_kc(&self) -> usize {
        let Product { a, b, .. } = self.product;
        if let Some(kc) = a.prepacked_kc().or(b.prepacked_kc()) {
            return kc;
        }
        // A short C hardly reuses a micro-panel of B, so that need not fit L1. B is then fastest
        // in long runs down its columns, and the only limit is that all rows of A fit one block.
        let is_wide = self.n > DEEP_KC_MIN_COL_TILES * self.nr;
        let limit = if b.is_readable_as::<T>() && self.has_short_c() && is_wide {
            self.budget.a_block / self.m.next_multiple_of(self.mr)
        } else {
            max_kc(self.mr, self.nr, self.budget)
        };
        even_parts(self.k, limit, KC_UNIT)
    }

    #[inline(always)]
    fn should_pack_a(&self) -> bool {
        let &Self { m, n, k, mr, nr, budget, .. } = self;
        let operand = &self.product.a;
        let a = operand.lines;
        if operand.prepacked_kc().is_some() {
            return false;
        }
        // Tiles load vectors down the columns of A.
        if !operand.is_readable_as::<T>() || a.rs != 1 {
            return true;
        }
        let offsets = (a.ptr.addr() / size_of::<T>()) | a.cs.unsigned_abs();
        let is_misaligned = !offsets.is_multiple_of(self.kernel.lanes);
        let is_much_reused = n / nr > budget.vendor.misaligned_a_max_col_tiles;
        if is_misaligned && is_much_reused && m.saturating_mul(k) > budget.l1 {
            return true;
        }
        let has_narrow_c = n <= NARROW_C_TILES * nr;
        let has_packed_layout = a.cs == mr as isize;
        !(has_narrow_c || has_packed_layout || self.is_resident(m, a.cs))
    }

    #[inline(always)]
    fn should_pack_b(&self) -> bool {
        let operand = &self.product.b;
        let depth_stride = operand.lines.cs;
        if operand.prepacked_kc().is_some() {
            false
        } else if !operand.is_readable_as::<T>() {
            true
        } else if depth_stride == 1 {
            self.m > PACK_B_MIN_ROW_TILES * self.mr
        } else {
            !self.has_short_c() && !self.is_resident(self.n, depth_stride)
        }
    }
}
