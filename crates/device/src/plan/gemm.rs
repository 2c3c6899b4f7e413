//! Chooses how a product is computed, and plans the tiled strategies.

use super::cost::{self, Candidates, tile_grid};
use super::planner::{GemmChoices, Launch, Planner, Scalars, Step, general, matrix};
use super::product::Product;
use super::small_gemm::SmallGemm;
use super::{realign, tma, vendor};
use crate::catalog::params::{Flags, GemmParams, HopperGemmParams, SplitKReduceParams};
use crate::catalog::{Family, Kernel, ParamBytes, THREADS, Type};
use crate::memory::{Batch, Operand};
use ferroblas_types::{c64, internal::KnownType};

// These three were fitted to an H100.
/// Split-K pays if the tiles fill so little of the device that there is room for this many splits.
const MIN_SPLITS: usize = 4;
/// With a shorter range of k, storing and reducing a partial product costs more than computing it.
const MIN_K_PER_SPLIT: usize = 256;
/// With fewer rows or columns, Hopper's tiles are mostly empty.
const MIN_HOPPER_SIDE: usize = 32;
/// The blocks in a cluster of Hopper's kernel. Each has its own columns of the cluster's tile.
const CLUSTER_BLOCKS: usize = 2;

enum Strategy {
    /// A block takes whole problems.
    Small(SmallGemm),
    /// Misaligned factors are copied to aligned scratch, for Hopper's kernels.
    Realigned(Candidates),
    /// There are too few tiles to fill the device, so ranges of k are summed side by side.
    SplitK { kernel: Kernel, splits: usize },
    /// A block for each tile of C.
    Tiled(Kernel),
}

impl Planner<'_> {
    /// Plans a product whose C is not empty.
    pub(super) fn product(&mut self, product: Product, choices: GemmChoices) {
        // Kernels store columns quickest.
        let mut product = if product.c.is_row_major() { product.transposed() } else { product };
        let has_sums = product.scalars.alpha != c64::ZERO && product.k() > 0;
        if !has_sums && product.scalars.beta == c64::ONE {
            return;
        }
        if has_sums
            && choices.uses_vendor
            && let Some(gemm) = vendor::describe(product, choices.allows_tf32)
        {
            return self.push(Step::VendorGemm(gemm));
        }
        if product.is_plain() && product.n() == 1 && product.c.is_single() {
            return self.gemv(product.a, Flags::NONE, product.b, product.c, product.scalars);
        }
        if !has_sums {
            // With k = 0 a kernel only scales C, and reads neither factor.
            product.scalars.alpha = c64::ONE;
            product.a = product.a.part(0..product.m(), 0..0);
        }
        match self.strategy(product, choices) {
            Strategy::Small(small) => self.small_gemm(small, product),
            Strategy::Realigned(kernels) => self.realigned(kernels, product),
            Strategy::SplitK { kernel, splits } => self.split_k(kernel, splits, product),
            Strategy::Tiled(kernel) => self.tiled(kernel, product, 0),
        }
    }

    fn strategy(&self, product: Product, choices: GemmChoices) -> Strategy {
        if let Some(small) = self.choose_small_gemm(product) {
            return Strategy::Small(small);
        }
        let Product { a, b, c, .. } = product;
        let hopper = self.candidates([Family::HopperGemm, Family::SmallHopperGemm], a, choices);
        let suits_tma = product.k() > 0 && tma::layout(a).and(tma::layout(b.t())).is_some();
        let kernels = match hopper {
            Some(hopper) if suits_tma && product.m().min(product.n()) >= MIN_HOPPER_SIDE => hopper,
            Some(hopper) if !suits_tma && realign::pays(self.profile, product) => {
                return Strategy::Realigned(hopper);
            }
            _ => {
                let without_tma = self.candidates([Family::Gemm, Family::SmallGemm], a, choices);
                without_tma.expect("every tier has these families")
            }
        };
        self.choose_split_k(kernels, product).unwrap_or_else(|| {
            let large =
                self.tuned_kernel(Family::CooperativeGemm, a.element).unwrap_or(kernels.large);
            let kernels = Candidates { large, ..kernels };
            Strategy::Tiled(kernels.fastest(self.profile, c.shape(), c.count()))
        })
    }

    /// The kernels of a family with large tiles and of one with small tiles, if the device has
    /// both.
    fn candidates(
        &self,
        families: [Family; 2],
        a: Operand,
        choices: GemmChoices,
    ) -> Option<Candidates> {
        let may_round = choices.allows_tf32 && KnownType::of(a.element) == KnownType::F32;
        let [large, small] = families.map(|family| {
            let tf32 = may_round.then(|| self.profile.kernel(family, Type::Tf32)).flatten();
            tf32.or_else(|| self.tuned_kernel(family, a.element))
        });
        Some(Candidates { large: large?, small: small? })
    }

    fn choose_split_k(&self, kernels: Candidates, product: Product) -> Option<Strategy> {
        let multiprocessors = self.profile.multiprocessors;
        let shape = product.c.shape();
        let max_splits = product.k() / MIN_K_PER_SPLIT;
        let splits_to_fill_device = |kernel: Kernel| {
            let [tiles_m, tiles_n] = tile_grid(kernel, shape);
            multiprocessors * kernel.tile().blocks_per_sm / (tiles_m * tiles_n)
        };
        if !product.c.is_single()
            || splits_to_fill_device(kernels.small).min(max_splits) < MIN_SPLITS
        {
            return None;
        }
        // Large tiles need more splits. They are taken if k allows for three quarters of those, and
        // if they would be faster on a full device. One problem for each multiprocessor has no
        // partial wave.
        let time_when_full = |kernel| cost::time(self.profile, kernel, shape, multiprocessors);
        let prefers_large = max_splits >= splits_to_fill_device(kernels.large) * 3 / 4
            && time_when_full(kernels.large) < time_when_full(kernels.small);
        let kernel = if prefers_large { kernels.large } else { kernels.small };
        Some(Strategy::SplitK {
            kernel,
            splits: splits_to_fill_device(kernel).clamp(1, max_splits),
        })
    }

    /// Computes the splits as a batch of partial products in the workspace, and adds those in
    /// order.
    fn split_k(&mut self, kernel: Kernel, splits: usize, product: Product) {
        let k_per_split = product.k().div_ceil(splits).next_multiple_of(kernel.tile().k);
        let count = product.k().div_ceil(k_per_split);
        let [m, n] = [product.m(), product.n()];
        let sum_type = KnownType::of(product.a.element).sum_type();
        self.with_scratch(sum_type, [m, n * count], |planner, scratch| {
            let batch = Batch::Strided { count, stride: m * n };
            let partials = Operand { batch, ..scratch.part(0..m, 0..n) };
            let shared = |factor| Operand { batch: Batch::Strided { count, stride: 0 }, ..factor };
            let partial_products = Product {
                a: shared(product.a),
                b: shared(product.b),
                c: partials,
                scalars: Scalars::OVERWRITE,
                // The reduction makes the diagonal real, after it has applied alpha.
                c_flags: product.c_flags.without(Flags::HERMITIAN),
            };
            planner.tiled(kernel, partial_products, k_per_split);

            let reduce = planner.kernel(Family::SplitKReduce, product.a.element);
            let params = SplitKReduceParams {
                split_count: count as u32,
                partials: general(partials),
                c: product.c_param(),
                epilogue: product.scalars.epilogue(reduce),
                m,
                n,
            };
            planner.launch(reduce, (m * n).div_ceil(THREADS), &params);
        });
    }

    /// Launches a tiled kernel. `k_per_split` is zero unless the batch is that of split-K.
    pub(super) fn tiled(&mut self, kernel: Kernel, product: Product, k_per_split: usize) {
        if kernel.uses_tma() {
            return self.hopper_tiled(kernel, product, k_per_split);
        }
        let params = GemmParams { k_per_split, ..gemm_params(kernel, product, Flags::NONE) };
        self.launch(kernel, params.tiles_m * params.tiles_n * product.c.count(), &params);
    }

    /// The kernel is persistent, so it gets at most one block for each multiprocessor.
    fn hopper_tiled(&mut self, kernel: Kernel, product: Product, k_per_split: usize) {
        let factors @ [a, b] = [product.a, product.b.t()];
        let tensors = factors.map(|it| tma::layout(it).expect("the strategy has checked that"));
        let [tiles_m, blocks_n] = tile_grid(kernel, product.c.shape());
        let tiles_n = blocks_n.div_ceil(CLUSTER_BLOCKS);
        let tile_count = tiles_m * tiles_n * product.c.count();
        // TMA's limits keep the sizes under 2^30. C is in memory, so the tiles are fewer still.
        let params = HopperGemmParams {
            c: product.c_param(),
            epilogue: product.scalars.epilogue(kernel),
            m: product.m() as u32,
            n: product.n() as u32,
            k: product.k() as u32,
            tiles_m: tiles_m as u32,
            tiles_n: tiles_n as u32,
            tile_count: tile_count as u32,
            k_per_split: k_per_split as u32,
            a_is_k_major: tma::is_k_major(a),
            b_is_k_major: tma::is_k_major(b),
            a_is_batched: tma::is_batched(a),
            b_is_batched: tma::is_batched(b),
        };
        let clusters = tile_count.min((self.profile.multiprocessors / CLUSTER_BLOCKS).max(1));
        let blocks = clusters * CLUSTER_BLOCKS;
        let params = ParamBytes::of(&params);
        self.push(Step::Launch(Launch { kernel, blocks, params, tensors: Some(tensors) }));
    }

    /// Plans a product with an A that `a_flags` describes as symmetric or triangular.
    pub(super) fn structured_product(&mut self, a_flags: Flags, product: Product) {
        if product.scalars.alpha == c64::ZERO {
            return self.scale(product.scalars.beta, product.c);
        }
        let kernel = self.kernel(Family::StructuredGemm, product.a.element);
        let params = gemm_params(kernel, product, a_flags);
        self.launch(kernel, params.tiles_m * params.tiles_n * product.c.count(), &params);
    }
}

fn gemm_params(kernel: Kernel, product: Product, a_flags: Flags) -> GemmParams {
    let [tiles_m, tiles_n] = tile_grid(kernel, product.c.shape());
    GemmParams {
        a: matrix(product.a, a_flags),
        b: general(product.b.t()),
        c: product.c_param(),
        epilogue: product.scalars.epilogue(kernel),
        m: product.m(),
        n: product.n(),
        k: product.k(),
        tiles_m,
        tiles_n,
        k_per_split: 0,
    }
}
