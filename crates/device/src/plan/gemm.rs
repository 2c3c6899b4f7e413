//! Turns a product into launches.

use super::candidate::{Candidate, Tiling};
use super::planner::{GemmChoices, Planner, Scalars, general, matrix};
use super::{product::Product, shape::Fusion, shape::ProductShape, vendor};
use crate::catalog::params::{Flags, GemmParams, Schedule, SplitKReduceParams};
use crate::catalog::{Family, ParamBytes, THREADS, Type, stored::HopperFusion};
use ferroblas_types::{ElementType, c64, internal::KnownType};

impl Planner<'_> {
    /// Plans a product of general factors.
    pub(super) fn product(&mut self, product: Product, choices: GemmChoices) {
        // Kernels store columns quickest.
        let mut product = if product.c.is_row_major() { product.transposed() } else { product };
        let has_sums = product.scalars.alpha != c64::ZERO && product.k() > 0;
        if product.c.shape().is_empty() || !has_sums && product.scalars.beta == c64::ONE {
            return;
        }
        if has_sums
            && choices.uses_vendor
            && let Some(gemm) = vendor::describe(product, choices.allows_tf32)
        {
            return self.push(super::Step::VendorGemm(gemm));
        }
        if product.is_plain() && product.n() == 1 {
            return self.gemv(product.a, Flags::NONE, product.b, product.c, product.scalars);
        }
        if !has_sums {
            // With k = 0 a kernel only scales C, and reads neither factor.
            product.scalars.alpha = c64::ONE;
            product.a = product.a.part(0..product.m(), 0..0);
        }
        if let Some(small) = self.choose_small_gemm(product) {
            return self.small_gemm(small, product);
        }
        let has_tf32 = || self.profile.kernel(Family::Gemm, Type::Tf32).is_some();
        if choices.allows_tf32 && product.input == Type::F32 && has_tf32() {
            product.input = Type::Tf32;
        }
        let emulation = choices.emulation.filter(|_| has_sums && !choices.uses_vendor);
        if emulation.and_then(|it| self.try_emulated(product, it)).is_none() {
            self.tiled_product(product);
        }
    }

    /// Plans a product whose A is symmetric or triangular.
    pub(super) fn structured_product(&mut self, product: Product) {
        match product.scalars.alpha == c64::ZERO || product.c.shape().is_empty() {
            true => self.scale(product.scalars.beta, product.c),
            false => self.tiled_product(product),
        }
    }

    /// Plans a product on the tiled kernels, as the cost model chooses.
    pub(super) fn tiled_product(&mut self, product: Product) {
        let shape = ProductShape::of(product, self.free_workspace_bytes());
        let tiling = match self.chooser.choose(self.profile, &shape) {
            Candidate::Realigned => return self.realigned(&shape, product),
            Candidate::Tiled(tiling) => tiling,
        };
        let shape = &shape.transposed_if(tiling.is_transposed);
        let product = if tiling.is_transposed { product.transposed() } else { product };
        if tiling.copies_b(shape) {
            let line_multiple = 16 / shape.input_bytes();
            self.with_copy(product.b, product.b.is_row_major(), line_multiple, |planner, b| {
                planner.run_tiling(tiling, shape, Product { b, ..product });
            });
        } else {
            self.run_tiling(tiling, shape, product);
        }
    }

    /// Plans a product on matmul's kernel for Hopper. `param` gives that kernel's last argument,
    /// for the product as it is or transposed.
    pub(super) fn hopper_matmul(
        &mut self,
        product: Product,
        fusion: Fusion,
        param: &dyn Fn(bool) -> HopperFusion,
    ) {
        let plain = ProductShape::of(product, self.free_workspace_bytes());
        let shape = ProductShape { fusion: Some(fusion), ..plain };
        let Candidate::Tiled(tiling) = self.chooser.choose(self.profile, &shape) else {
            unreachable!("matmul copies the factors that TMA cannot load")
        };
        let product = if tiling.is_transposed { product.transposed() } else { product };
        self.run_tiling(tiling, &shape.transposed_if(tiling.is_transposed), product);
        let tma = self.last_launch().tma.as_mut().expect("it is the product's");
        tma.fusion = Some(Box::new(ParamBytes::of(&param(tiling.is_transposed))));
    }

    pub(super) fn run_tiling(&mut self, tiling: Tiling, shape: &ProductShape, product: Product) {
        let schedule = Schedule {
            whole_tiles: tiling.split.whole_tiles,
            splits: tiling.split.splits as u32,
            partials: 0,
            counters: if product.is_guarded { self.zeroed_counters() } else { 0 },
            is_guarded: product.is_guarded,
        };
        if tiling.split.splits == 1 {
            self.launch_tiles(tiling, shape, product, schedule);
        } else if tiling.split.has_second_launch {
            self.split_k_in_two_launches(tiling, shape, product, schedule);
        } else {
            let counters = self.zeroed_counters();
            let words = tiling.partial_bytes(shape) / size_of::<f32>();
            self.with_scratch(ElementType::F32, [words, 1], |planner, partials| {
                let schedule = Schedule { partials: partials.address, counters, ..schedule };
                planner.launch_tiles(tiling, shape, product, schedule);
            });
        }
    }

    /// Computes the splits as a batch of partial products in the workspace, and adds those in
    /// order.
    fn split_k_in_two_launches(
        &mut self,
        tiling: Tiling,
        shape: &ProductShape,
        product: Product,
        schedule: Schedule,
    ) {
        let count = tiling.split.splits;
        let [m, n] = [product.m(), product.n()];
        let sum_type = KnownType::of(product.a.element).sum_type();
        self.with_scratch_batch(sum_type, [m, n], count, |planner, partials| {
            let partial_products = Product {
                c: partials,
                scalars: Scalars::OVERWRITE,
                // The reduction makes the diagonal real, after it has applied alpha.
                c_flags: product.c_flags.without(Flags::HERMITIAN),
                ..product
            };
            planner.launch_tiles(tiling, shape, partial_products, schedule);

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

    fn launch_tiles(
        &mut self,
        tiling: Tiling,
        shape: &ProductShape,
        product: Product,
        schedule: Schedule,
    ) {
        if let Some(block) = tiling.hopper {
            return self.launch_hopper(tiling, block, shape, product, schedule);
        }
        let [tiles_m, tiles_n] = tiling.grid(shape);
        let params = GemmParams {
            m: shape.m,
            a: matrix(product.a, product.a_flags),
            b: general(product.b.t()),
            c: product.c_param(),
            epilogue: product.scalars.epilogue(tiling.kernel),
            schedule,
            n: shape.n,
            k: shape.k,
            tiles_m,
            tiles_n,
        };
        let blocks = schedule.whole_tiles + tiling.part_count(shape);
        let splits = if schedule.whole_tiles > 0 { 1 } else { tiling.split.splits };
        self.launch_looping(tiling.kernel, blocks, tiling.steps(shape).div_ceil(splits), &params);
    }
}
