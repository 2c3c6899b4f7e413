//! The parameters of each family of kernels. The headers in `kernels/params` are made from these.
//!
//! Addresses are the device's, and strides are in bytes.

use super::encoding::{Declaration, Field, KernelParams, ParamBytes, declare};
use super::{family::Type, stored::StoredType};

/// What a kernel must know about one matrix, beside where it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

macro_rules! flags {
    ($(#[doc = $doc:literal] $name:ident = $bit:literal;)+) => {
        impl Flags {
            $(#[doc = $doc] pub const $name: Self = Self(1 << $bit);)+
            /// The comment, the name and the value of each.
            pub(super) const ALL: &[(&str, &str, u32)] =
                &[$(($doc, stringify!($name), 1 << $bit)),+];
        }
    };
}

flags! {
    /// Its entries are the conjugates of what is stored.
    CONJUGATED = 0;
    /// The entries of a row are closer in memory than those of a column.
    ROW_MAJOR = 1;
    /// Only its lower triangle is read or written.
    LOWER = 2;
    /// Only its upper triangle is read or written.
    UPPER = 3;
    /// Its diagonal is ones, and is not read.
    UNIT_DIAGONAL = 4;
    /// Its other triangle is zeros.
    TRIANGULAR = 5;
    /// Its other triangle is the mirror image of the stored one.
    SYMMETRIC = 6;
    /// Its diagonal is real, and any mirror image is conjugated.
    HERMITIAN = 7;
    /// It is an output of f32, although the inputs have 16 bits.
    HOLDS_F32 = 8;
}

impl Flags {
    pub const NONE: Self = Self(0);

    /// These flags if `condition` holds, and otherwise none.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// Whether it has any of the `wanted` flags.
    pub fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }

    pub fn without(self, unwanted: Self) -> Self {
        Self(self.0 & !unwanted.0)
    }

    /// The same with a type, for kernels that learn it at run time.
    pub fn with_type(self, stored: StoredType) -> Self {
        Self(self.0 | stored.word() << StoredType::SHIFT)
    }

    /// The same flags with the other triangle.
    pub fn flip_triangle(self) -> Self {
        let both = Self::LOWER | Self::UPPER;
        Self(self.0 ^ both.when(self.has(both)).0)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Field for Flags {
    const TYPE: &str = "uint";
    #[inline]
    fn encode(&self, bytes: &mut ParamBytes) {
        self.0.encode(bytes);
    }
}

/// A number in the type of a kernel's sums, at the start of 16 bytes. It is aligned as a
/// `cuDoubleComplex` is, so a vendor's library can read it too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct ScalarBits(pub [u64; 2]);

impl ScalarBits {
    pub fn new(element: Type, re: f64, im: f64) -> Self {
        let im = if element.is_complex() { im } else { 0.0 };
        let single = |part: f64| u64::from((part as f32).to_bits());
        match element.real_bytes() == size_of::<f64>() {
            true => Self([re.to_bits(), im.to_bits()]),
            false if element == Type::I8 => Self([u64::from(re as i32 as u32), 0]),
            false => Self([single(re) | single(im) << 32, 0]),
        }
    }
}

impl Field for ScalarBits {
    const TYPE: &str = "Scalar";
    #[inline]
    fn encode(&self, bytes: &mut ParamBytes) {
        bytes.align_for_struct();
        self.0.iter().for_each(|word| word.encode(bytes));
    }
}

declare! {
    SHARED, shared,

    /// A matrix, or a batch of them. A vector is one column. Strides are in bytes.
    struct Matrix in "shared" {
        /// Of entry (0, 0).
        address: u64,
        row_stride: i64,
        col_stride: i64,
        /// From one matrix of a strided batch to the next.
        batch_stride: i64,
        /// For a list, the address of each problem's offset from `address`. Otherwise zero.
        offset_table: u64,
        flags: Flags,
        /// For a packed triangle, by how much each line's stride exceeds the previous one's.
        growth: i32,
    }

    /// How a floating-point type is stored.
    struct Format in "shared" {
        /// One, or for a complex type two.
        parts: u32,
        part_bytes: u32,
        fraction_bits: u32,
    }

    /// What turns a product's sum into an entry of the result.
    struct Epilogue in "shared" {
        alpha: ScalarBits,
        beta: ScalarBits,
    }

    /// How a product's tiles are dealt out as work items. See common/schedule.h.
    struct Schedule in "shared" {
        whole_tiles: usize,
        /// The workspace for the sums of the other tiles' splits.
        partials: u64,
        /// Counters of 4 bytes that are zero. Without them, a second launch adds the splits.
        counters: u64,
        splits: u32,
        /// Whether the product is one of the two ways to an emulated gemm's result, of which only
        /// one runs. It then has counters.
        is_guarded: bool,
    }

    /// How TMA loads a factor's tile into a stage of Hopper's kernel.
    struct TmaFactor in "shared" {
        /// The lines of the tile, and of one box of the tensor map.
        lines: u32,
        box_lines: u32,
        /// Whether k is the factor's contiguous dimension.
        is_k_major: bool,
        /// Whether each problem has a factor of its own, or all share one.
        is_batched: bool,
    }

    /// How an elementwise kernel's blocks cover a matrix.
    struct ElementwiseGrid in "shared" {
        rows: usize,
        cols: usize,
        blocks_down: usize,
        blocks_per_problem: usize,
        problem_count: usize,
        /// The threads that a block gives to one problem.
        log2_threads: u32,
        log2_thread_rows: u32,
        /// Whether a thread's entries are adjacent in a row, or spread down a column.
        items_along_row: bool,
    }
}

declare! {
    OF_KERNELS, kernel,

    /// target = source
    struct CopyParams in "copy" {
        /// Whether every entry becomes `fill_value` instead.
        fills: bool,
        grid: ElementwiseGrid,
        source: Matrix,
        target: Matrix,
        /// It starts with the bytes of an element.
        fill_value: ScalarBits,
    }

    /// target = source, in another type.
    struct ConvertParams in "convert" {
        grid: ElementwiseGrid,
        source: Matrix,
        target: Matrix,
        source_format: Format,
        target_format: Format,
    }

    /// C = alpha A + beta B. A matrix whose scalar is zero is not read.
    struct GeamParams in "geam" {
        /// For scal, which multiplies by zero too, so that NaN stays NaN.
        always_reads_a: bool,
        /// Whether each entry of C is the product of A's and B's instead.
        multiplies: bool,
        grid: ElementwiseGrid,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        alpha: ScalarBits,
        beta: ScalarBits,
    }

    /// (x, y) = (cosine x + sine y, cosine y - conj(sine) x)
    struct RotateParams in "rotate" {
        /// Whether x and y are exchanged instead.
        swaps: bool,
        /// Whether the rotation comes from `rotm`, an array of five numbers, instead.
        is_modified: bool,
        grid: ElementwiseGrid,
        x: Matrix,
        y: Matrix,
        rotm: Matrix,
        cosine: ScalarBits,
        sine: ScalarBits,
    }

    /// A += alpha x yᵀ
    struct RankUpdateParams in "rank_update" {
        /// Whether mirror_alpha y xᵀ is added too.
        is_rank_2: bool,
        grid: ElementwiseGrid,
        x: Matrix,
        y: Matrix,
        a: Matrix,
        alpha: ScalarBits,
        mirror_alpha: ScalarBits,
    }

    /// Reduces x, or for dot x and y, to one number for each problem.
    struct ReduceParams in "reduce" {
        problem_count: usize,
        x: Matrix,
        y: Matrix,
        result: Matrix,
        entry_count: usize,
        entries_per_part: usize,
        /// If a vector has several parts, their results go here instead.
        partials: u64,
        parts: u32,
        /// The threads that share a part.
        log2_lanes: u32,
        /// Whether the entries are an earlier launch's partial results.
        reads_partials: bool,
    }

    /// rotg's arguments, each of one entry.
    struct RotgParams in "rotg" {
        problem_count: usize,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        s: Matrix,
    }

    /// rotmg's arguments.
    struct RotmgParams in "rotmg" {
        problem_count: usize,
        d1: Matrix,
        d2: Matrix,
        x: Matrix,
        y: Matrix,
        /// The five numbers for rotm.
        result: Matrix,
    }

    /// The addresses of two buffers, and of the f32 that marks a difference.
    struct DifferParams in "differ" {
        a: u64,
        b: u64,
        mark: u64,
        /// In words of 8 bytes.
        word_count: usize,
    }

    /// y = alpha A x + beta y, for an m by k matrix A.
    struct GemvParams in "gemv" {
        /// Whether x is taken to be ones, and is not read.
        sums_rows: bool,
        log2_thread_rows: u32,
        a: Matrix,
        x: Matrix,
        /// It has a column for each range of A's columns.
        y: Matrix,
        epilogue: Epilogue,
        m: usize,
        k: usize,
        blocks_down: usize,
        blocks_per_problem: usize,
        cols_per_block: usize,
        /// For symv, a tight m by `blocks_down` matrix for the sums down A's columns. It has y's
        /// batch stride.
        mirror_sums: u64,
    }

    /// y = alpha A x + beta y, for an m by k matrix A.
    struct DirectGemvParams in "direct_gemv" {
        /// The rows of all problems together.
        row_count: usize,
        a: Matrix,
        x: Matrix,
        y: Matrix,
        epilogue: Epilogue,
        m: u32,
        k: u32,
        /// The diagonals that A has on each side of the main one. With -1, that is left out too.
        below: i32,
        above: i32,
        log2_thread_rows: u32,
        /// This many adjacent rows start at the same column. It is a power of two.
        rows_in_step: u32,
    }

    /// y = alpha A x + beta y for each problem of a batch, with an m by k matrix A.
    struct BatchedGemvParams in "batched_gemv" {
        problem_count: usize,
        a: Matrix,
        x: Matrix,
        y: Matrix,
        epilogue: Epilogue,
        m: u32,
        k: u32,
        groups_per_block: u32,
    }

    /// Solves A x = alpha b for a lower triangle A, and overwrites b.
    struct TrsvParams in "trsv" {
        problem_count: usize,
        a: Matrix,
        b: Matrix,
        alpha: ScalarBits,
        /// The rows that this launch solves. Those before them have been solved.
        first_row: usize,
        end_row: usize,
        /// The diagonals that A has below the main one.
        below: usize,
        /// The threads that share a problem.
        log2_group_threads: u32,
    }

    /// Solves A X = alpha B for a lower triangle A, and overwrites B.
    struct TrsmParams in "trsm" {
        order: u32,
        /// A group of threads takes TILE_N columns. It has at least `order` threads.
        log2_group_threads: u32,
        a: Matrix,
        b: Matrix,
        alpha: ScalarBits,
        cols: usize,
        groups_per_problem: usize,
        group_count: usize,
    }

    /// Solves A X = alpha B for a lower triangle A, and overwrites B.
    struct WarpTrsmParams in "warp_trsm" {
        order: u32,
        a: Matrix,
        b: Matrix,
        alpha: ScalarBits,
        cols: usize,
        blocks_per_problem: usize,
    }

    /// Solves A x = alpha b for a lower triangle A, and overwrites b.
    struct ChainedTrsvParams in "chained_trsv" {
        order: usize,
        a: Matrix,
        b: Matrix,
        alpha: ScalarBits,
        /// Zeroed memory through which the blocks pass on the unknowns.
        mailbox: u64,
    }

    /// Factors a panel of each problem in place, by LU or by QR.
    struct PanelParams in "panel" {
        problem_count: usize,
        a: Matrix,
        /// The pivots or the taus, from the panel's first.
        per_step: Matrix,
        outcome: Matrix,
        rows: usize,
        /// The row and column of the whole matrix at which the panel starts.
        first: usize,
        cols: u32,
        /// The lesser of `rows` and `cols`.
        steps: u32,
        log2_group_threads: u32,
        chooses_pivots: bool,
    }

    /// Factors a panel of each problem's lower triangle in place.
    struct CholeskyPanelParams in "cholesky_panel" {
        problem_count: usize,
        a: Matrix,
        outcome: Matrix,
        rows: usize,
        /// The row and column of the whole matrix at which the panel starts.
        first: usize,
        /// A counter of 4 bytes for each problem, if that has several blocks. They are zero.
        counters: u64,
        /// It is TILE_N, unless the panel is square.
        cols: u32,
        /// The finished columns before it that it has not been updated with. ITEMS divides it.
        prior_cols: u32,
        blocks_per_problem: u32,
        /// The rows below the top square that each takes.
        rows_per_block: u32,
        log2_group_threads: u32,
    }

    /// Swaps the rows of A from `first` to `end` with those that their pivots name.
    struct RowSwapsParams in "row_swaps" {
        group_count: usize,
        a: Matrix,
        pivots: Matrix,
        rows: usize,
        /// Without the `gap_cols` from `gap_start` on, which are passed over.
        cols: usize,
        gap_start: usize,
        first: usize,
        end: usize,
        groups_per_problem: usize,
        gap_cols: u32,
        log2_group_threads: u32,
        is_backward: bool,
    }

    /// target = source, and perhaps scaled_target = source diag(scales).
    struct CopyTriangleParams in "copy_triangle" {
        problem_count: usize,
        source: Matrix,
        target: Matrix,
        scales: Matrix,
        scaled_target: Matrix,
        rows: usize,
        cols: usize,
        has_scaled_target: bool,
    }

    /// Finds each problem's outcome from the diagonal of A.
    struct ZeroPivotParams in "zero_pivot" {
        problem_count: usize,
        a: Matrix,
        outcome: Matrix,
        order: usize,
        log2_group_threads: u32,
    }

    /// C = alpha A Bᵀ + beta C, for an m by k matrix A and an n by k matrix B.
    struct GemmParams in "gemm" {
        m: usize,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        epilogue: Epilogue,
        schedule: Schedule,
        n: usize,
        k: usize,
        /// The tiles down C, and across it.
        tiles_m: usize,
        tiles_n: usize,
    }

    /// C = alpha A Bᵀ + beta C. The tensor maps of A, B and C follow as arguments of their own.
    struct HopperGemmParams in "hopper_gemm" {
        m: u32,
        n: u32,
        c: Matrix,
        epilogue: Epilogue,
        schedule: Schedule,
        a: TmaFactor,
        b: TmaFactor,
        /// The reciprocals, as sm90/work.h takes them, of the splits of a tile, and of the tiles of a
        /// problem, of a band, and of a column of the last band.
        per_split: u64,
        per_problem: u64,
        per_band: u64,
        per_last_band_col: u64,
        k: u32,
        /// A cluster's tiles down C and across it, and the work items of the whole batch.
        tiles_m: u32,
        tiles_n: u32,
        item_count: u32,
        /// A cluster's blocks down C and across it. At most one of these is two.
        cluster_m: u32,
        cluster_n: u32,
        stages: u32,
        /// The last steps of a tile, which the first of two consumer warpgroups does before the
        /// second, in tiles of 192 rows or more and not in fp8. It is less than `stages`.
        lead_steps: u32,
        /// The store buffer of each consumer warp.
        buffer_bytes: u32,
        /// Where in shared memory the barriers start.
        barrier_offset: u32,
        /// If not, there is no tensor map of C.
        stores_by_tma: bool,
    }

    /// C = alpha A Bᵀ + beta C for each problem of a batch.
    struct StagedGemmParams in "staged_gemm" {
        problem_count: usize,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        epilogue: Epilogue,
        m: u32,
        n: u32,
        k: u32,
        problems_per_block: u32,
        /// A team is the warps that share a problem.
        log2_team_warps: u32,
        /// In entries of shared memory: from line to line of a factor, and from problem to problem.
        a_pitch: u32,
        b_pitch: u32,
        entries_per_problem: u32,
    }

    /// C = alpha A Bᵀ + beta C for each problem of a batch.
    struct TinyGemmParams in "tiny_gemm" {
        problem_count: usize,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        epilogue: Epilogue,
        m: u32,
        n: u32,
        k: u32,
        /// The entries of the largest of the three matrices.
        group_threads: u32,
        groups_per_block: u32,
    }

    /// C = alpha A Bᵀ + beta C for each problem of a batch, with a k of at least one.
    struct ThinGemmParams in "thin_gemm" {
        problem_count: usize,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        epilogue: Epilogue,
        m: usize,
        strips_per_problem: usize,
        n: u32,
        k: u32,
    }

    /// C = alpha S + beta C, where S is the sum of a batch of m by n partial products.
    struct SplitKReduceParams in "split_k_reduce" {
        split_count: u32,
        partials: Matrix,
        c: Matrix,
        epilogue: Epilogue,
        m: usize,
        n: usize,
    }
}
