//! Batches of products that are too small, or too thin, to fill a tile.

use super::planner::{Planner, general};
use super::product::Product;
use crate::catalog::params::{Flags, StagedGemmParams, ThinGemmParams, TinyGemmParams};
use crate::catalog::{Family, Kernel, THREADS};
use crate::memory::Operand;

// These three were fitted to an H100.
/// The staged kernel beats the tiny one if a problem's largest matrix has more entries than this.
const MAX_TINY_ENTRIES_IF_STAGED: usize = 100;
/// The tiled kernels beat the staged one if C has more rows or columns than this.
const MAX_STAGED_SIDE: usize = 48;
/// A block takes several problems only if that leaves at least this many blocks.
const MIN_STAGED_BLOCKS: usize = 1024;

// These follow from an H100's tiled kernels, which take at least 1,100 cycles for 32 thin rows.
/// The thin kernel is taken if its loads for 32 rows of C take at most this many cycles.
const MAX_THIN_CYCLES: usize = 700;
/// Each of its threads waits for every few steps of k, so k must be short.
const MAX_THIN_K: usize = 32;
const MAX_THIN_COLS: usize = 12;
/// Fewer problems leave the tiled kernels a single wave.
const MIN_THIN_PROBLEMS: usize = 128;

pub enum SmallGemm {
    /// A thread for each entry.
    Tiny,
    /// Whole factors in shared memory, and a warp for each tile.
    Staged(Kernel),
    /// A thread for each row of a strip of a few columns.
    Thin,
}

/// The entries of the largest of a problem's three matrices.
fn largest_matrix(product: Product) -> usize {
    (product.m() * product.n()).max(product.k().saturating_mul(product.m().max(product.n())))
}

/// The product or its transpose, whichever has fewer columns.
fn upright(product: Product) -> Product {
    if product.m() < product.n() { product.transposed() } else { product }
}

/// A factor whose columns are k, as the staged kernel lays it out in shared memory.
struct StagedFactor {
    pitch: usize,
    entries: usize,
}

impl StagedFactor {
    fn new(factor: Operand) -> Self {
        let lines = if factor.is_row_major() { factor.t() } else { factor };
        // The least pitch that is 4 more than a multiple of 8, which avoids bank conflicts.
        let pitch = (lines.rows() + 3) / 8 * 8 + 4;
        Self { pitch, entries: pitch * lines.cols() }
    }
}

/// The entries of shared memory that a staged kernel has for factors.
fn staged_capacity(kernel: Kernel, product: Product) -> usize {
    // The last tile reads past its factor, by up to a tile's side and a step of k, in padded lines.
    let lines = kernel.tile().m.max(kernel.tile().n) + 8;
    let slack = lines * (product.m().max(product.n()).max(product.k()) + 8);
    (kernel.shared_bytes() / product.a.element.size()).saturating_sub(slack)
}

impl Planner<'_> {
    pub(super) fn choose_small_gemm(&self, product: Product) -> Option<SmallGemm> {
        let staged = self.staged_kernel(product);
        let max_tiny_entries = if staged.is_some() { MAX_TINY_ENTRIES_IF_STAGED } else { THREADS };
        match product.is_plain() && largest_matrix(product) <= max_tiny_entries {
            true => Some(SmallGemm::Tiny),
            false if staged.is_none() && self.is_thin(upright(product)) => Some(SmallGemm::Thin),
            false => staged.map(SmallGemm::Staged),
        }
    }

    fn is_thin(&self, product: Product) -> bool {
        let is_in_range = product.c_flags == Flags::NONE
            && product.c.count() >= MIN_THIN_PROBLEMS
            && product.n() <= MAX_THIN_COLS
            && (1..=MAX_THIN_K).contains(&product.k());
        if !is_in_range {
            return false;
        }
        // A load takes a cycle for each cache line of 128 bytes that its 32 rows touch.
        let a = product.a;
        let lines_of_a = (a.bytes(a.geometry.row_stride).unsigned_abs() as usize / 4).clamp(1, 32);
        let strip_cols = self.kernel(Family::ThinGemm, a.element).tile().n;
        let cycles_per_step = product.n().div_ceil(strip_cols) * (lines_of_a + strip_cols);
        product.k() * cycles_per_step <= MAX_THIN_CYCLES
    }

    /// The staged kernel for a product, if the device has one that it fits.
    fn staged_kernel(&self, product: Product) -> Option<Kernel> {
        let side = product.m().max(product.n());
        if side > MAX_STAGED_SIDE || product.k() == 0 {
            return None;
        }
        let element = product.a.element;
        let one_tile = self.tuned_kernel(Family::SmallStagedGemm, element);
        let kernel = one_tile.filter(|kernel| side <= kernel.tile().n);
        let kernel = kernel.or(self.tuned_kernel(Family::StagedGemm, element))?;
        let entries =
            StagedFactor::new(product.a).entries + StagedFactor::new(product.b.t()).entries;
        (entries <= staged_capacity(kernel, product)).then_some(kernel)
    }

    pub(super) fn small_gemm(&mut self, small: SmallGemm, product: Product) {
        match small {
            SmallGemm::Tiny => self.tiny_gemm(product),
            SmallGemm::Staged(kernel) => self.staged_gemm(kernel, product),
            SmallGemm::Thin => self.thin_gemm(upright(product)),
        }
    }

    fn thin_gemm(&mut self, product: Product) {
        let kernel = self.kernel(Family::ThinGemm, product.a.element);
        let params = ThinGemmParams {
            problem_count: product.c.count(),
            a: general(product.a),
            b: general(product.b.t()),
            c: product.c_param(),
            epilogue: product.scalars.epilogue(kernel),
            m: product.m(),
            strips_per_problem: product.n().div_ceil(kernel.tile().n),
            n: product.n() as u32,
            k: product.k() as u32,
        };
        let threads = params.problem_count * params.strips_per_problem * params.m;
        self.launch_looping(kernel, threads.div_ceil(THREADS), product.k(), &params);
    }

    fn tiny_gemm(&mut self, product: Product) {
        let kernel = self.kernel(Family::TinyGemm, product.a.element);
        let group_threads = largest_matrix(product);
        let groups_per_block = THREADS / group_threads;
        let params = TinyGemmParams {
            problem_count: product.c.count(),
            a: general(product.a),
            b: general(product.b.t()),
            c: product.c_param(),
            epilogue: product.scalars.epilogue(kernel),
            m: product.m() as u32,
            n: product.n() as u32,
            k: product.k() as u32,
            group_threads: group_threads as u32,
            groups_per_block: groups_per_block as u32,
        };
        self.launch(
            kernel,
            params.problem_count.div_ceil(groups_per_block * kernel.items()),
            &params,
        );
    }

    fn staged_gemm(&mut self, kernel: Kernel, product: Product) {
        let [a, b] = [product.a, product.b.t()].map(StagedFactor::new);
        let entries_per_problem = a.entries + b.entries;
        let problem_count = product.c.count();
        let warps = kernel.tile().threads / self.profile.warp_size;
        let that_fit = staged_capacity(kernel, product) / entries_per_problem;
        let most = that_fit.min(problem_count.div_ceil(MIN_STAGED_BLOCKS));
        // Every warp gets the same number of problems, or every problem the same number of warps.
        let problems_per_block =
            if most >= warps { most / warps * warps } else { 1 << most.ilog2() };
        let params = StagedGemmParams {
            problem_count,
            a: general(product.a),
            b: general(product.b.t()),
            c: product.c_param(),
            epilogue: product.scalars.epilogue(kernel),
            m: product.m() as u32,
            n: product.n() as u32,
            k: product.k() as u32,
            problems_per_block: problems_per_block as u32,
            log2_team_warps: warps.div_ceil(problems_per_block).ilog2(),
            a_pitch: a.pitch as u32,
            b_pitch: b.pitch as u32,
            entries_per_problem: entries_per_problem as u32,
        };
        self.launch(kernel, problem_count.div_ceil(problems_per_block), &params);
    }
}
