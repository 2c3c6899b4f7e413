//! matmul's epilogue: in Hopper's product kernel, or as a launch of its own.

use super::Problem;
use super::factor::Panel;
use super::method::{Arithmetic, Method, SCALE_BLOCK, needs_zero_point_correction};
use crate::catalog::stored::{Bits, Finish, FinishFlag, HopperFusion, KernelActivation, Vector};
use crate::catalog::stored::{FinishParams, LineTermsParams};
use crate::catalog::{Family, THREADS, Type};
use crate::memory::Operand;
use crate::plan::planner::{Planner, Scalars, general};
use crate::plan::stored::{kernel_to_access, typed};
use crate::plan::{product::Product, shape::Fusion};
use ferroblas_types::ElementType;
use ferroblas_types::matmul::Activation;

fn vector(column: Operand) -> Vector {
    let matrix = general(column);
    let (address, batch_stride, offset_table) =
        (matrix.address, matrix.batch_stride, matrix.offset_table);
    Vector { address, stride: matrix.row_stride, batch_stride, offset_table }
}

fn flags<const N: usize>(conditions: [(bool, FinishFlag); N]) -> u32 {
    conditions.into_iter().filter(|it| it.0).map(|it| it.1 as u32).sum()
}

/// The epilogue of a block of D, whose factors are `panels`.
fn finish_param(block: &Problem, panels: [&Panel; 2]) -> Finish {
    let [row_scales, col_scales] = panels.map(|panel| {
        let scales = panel.factor.outer_scales().filter(|_| block.has_sums());
        scales.map(|it| vector(panel.column_of(it))).unwrap_or_default()
    });
    let is_exact = block.d.element == ElementType::I32;
    let scalar = |value: f32| Bits(if is_exact { value as i32 as u32 } else { value.to_bits() });
    let activation = match block.activation {
        Activation::Identity => KernelActivation::Identity,
        Activation::Relu => KernelActivation::Relu,
        Activation::Gelu => KernelActivation::Gelu,
        Activation::GeluTanh => KernelActivation::GeluTanh,
        Activation::Silu => KernelActivation::Silu,
        other => unreachable!("the kernels lack {other}"),
    };
    let [a, b] = panels.map(|panel| panel.factor.entries.element);
    Finish {
        c: block.c().map(typed).unwrap_or_default(),
        d: typed(block.d),
        row_scales,
        col_scales,
        bias: block.row_bias.or(block.col_bias).map(vector).unwrap_or_default(),
        alpha: scalar(if block.has_sums() { block.alpha } else { 0.0 }),
        beta: scalar(block.beta),
        result_scale: Bits(block.result_scale.to_bits()),
        result_zero_point: Bits((block.result_zero_point as f32).to_bits()),
        activation: Bits(activation as u32),
        flags: Bits(flags([
            (block.has_integer_sums(), FinishFlag::HasIntegerSums),
            (block.col_bias.is_some(), FinishFlag::HasColBias),
            (block.requantizes(), FinishFlag::Requantizes),
            (a == ElementType::F8E5M2, FinishFlag::HasE5m2A),
            (b == ElementType::F8E5M2, FinishFlag::HasE5m2B),
        ])),
    }
}

/// The same with the scales of blocks, which the mainloop applies.
fn with_block_scales(finish: Finish, panels: [&Panel; 2]) -> HopperFusion {
    let [a, b] = panels.map(|panel| {
        let scales = panel.factor.scales.expect("the method is for such scales");
        let values = scales.values;
        (
            values.part(panel.lines.start / scales.size.rows..values.rows(), 0..values.cols()),
            scales.size.rows,
        )
    });
    debug_assert_eq!(a.1, SCALE_BLOCK);
    HopperFusion {
        finish: Finish {
            row_scales: vector(a.0),
            col_scales: vector(b.0),
            flags: Bits(finish.flags.0 | FinishFlag::HasBlockScales as u32),
            ..finish
        },
        a_scale_step: general(a.0).col_stride,
        b_scale_step: general(b.0).col_stride,
        log2_scale_cols: b.1.ilog2(),
    }
}

impl Planner<'_> {
    /// The product of two panels on Hopper, with the epilogue of their block of D.
    pub(super) fn fused_product(&mut self, block: &Problem, method: Method, [a, b]: [&Panel; 2]) {
        let beta = if block.c().is_some() { 1.0 } else { 0.0 };
        // Only the cost model looks at these scalars.
        let scalars = Scalars { beta: beta.into(), ..Scalars::OVERWRITE };
        let mut product = Product::new(a.entries, b.entries.t(), block.d, scalars);
        if matches!(method.arithmetic, Arithmetic::Fp8 | Arithmetic::ScaledFp8) {
            product.input = Type::F8;
        }
        if method.arithmetic == Arithmetic::ScaledFp8 {
            let fusion = with_block_scales(finish_param(block, [a, b]), [a, b]);
            return self.hopper_matmul(product, Fusion::EpilogueAndScales, &|_| fusion);
        }
        self.hopper_matmul(product, Fusion::Epilogue, &|is_transposed| {
            let (block, panels) =
                if is_transposed { (&block.transposed(), [b, a]) } else { (block, [a, b]) };
            HopperFusion { finish: finish_param(block, panels), ..HopperFusion::default() }
        });
    }

    /// `C = A B` on words of four `i8`, into `i32`.
    pub(super) fn integer_product(&mut self, product: Product) {
        if self.profile.kernel(Family::HopperMatmul, Type::I8).is_none() {
            return self.tiled_product(product);
        }
        self.hopper_matmul(product, Fusion::Epilogue, &|is_transposed| {
            let d = typed(if is_transposed { product.c.t() } else { product.c });
            let finish = Finish { d, alpha: Bits(1), ..Finish::default() };
            HopperFusion { finish, ..HopperFusion::default() }
        });
    }

    /// The epilogue of a block of D, from tight `sums` if there is a product to add.
    pub(super) fn finish(&mut self, block: &Problem, panels: [&Panel; 2], sums: Option<Operand>) {
        let [m, n, _] = block.sizes();
        let count = block.d.count();
        let corrects = sums.is_some_and(|it| it.element == ElementType::I32)
            && panels.iter().any(|panel| needs_zero_point_correction(panel.factor));
        let term_count = if corrects { 2 * (m + n) } else { 0 };
        self.with_scratch(ElementType::I32, [term_count, count], |planner, terms| {
            for (panel, first) in panels.into_iter().zip([0, m]).filter(|_| corrects) {
                planner.line_terms(panel, terms.part(2 * first..term_count, 0..count), first > 0);
            }
            let mut params = FinishParams {
                m: m as u32,
                n: n as u32,
                finish: finish_param(block, panels),
                sums: sums.map_or(0, |sums| sums.address),
                line_terms: if corrects { terms.address } else { 0 },
            };
            if block.c().is_none() {
                params.finish.beta = Bits(0);
            }
            let types = [block.d, block.c().unwrap_or(block.d)].map(|it| it.element);
            let kernel = planner.kernel(Family::Finish, kernel_to_access(types));
            planner.launch(kernel, (m * n).div_ceil(THREADS * kernel.items()) * count, &params);
        });
    }

    /// Stores a panel's zero points and sums in `terms`, which has a column for each problem.
    fn line_terms(&mut self, panel: &Panel, terms: Operand, centres_sums: bool) {
        let factor = panel.factor;
        let params = LineTermsParams {
            lines: panel.lines.len(),
            words: general(panel.entries),
            zero_points: factor
                .zero_points
                .map(|it| typed(panel.column_of(it)))
                .unwrap_or_default(),
            k: factor.shape().cols,
            terms: terms.address,
            terms_stride: general(terms).col_stride as usize,
            offset: if factor.entries.element == ElementType::U8 { -128 } else { 0 },
            centres_sums,
        };
        let kernel = self.kernel(Family::LineTerms, ElementType::F32);
        self.launch(kernel, panel.lines.len() * terms.cols(), &params);
    }
}
