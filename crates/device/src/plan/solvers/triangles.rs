//! The small steps between a solver's products: copies of triangles, and looks at diagonals.

use crate::catalog::params::{CopyTriangleParams, Flags, ScalarBits, ZeroPivotParams};
use crate::catalog::{Family, THREADS};
use crate::memory::Operand;
use crate::plan::planner::{Planner, general, kernel_type, log2_covering, matrix};

/// The flags of LU's L, and of QR's reflectors.
pub fn unit_lower() -> Flags {
    Flags::TRIANGULAR | Flags::LOWER | Flags::UNIT_DIAGONAL
}

/// A second target of a copy, which gets each column times its entry of `scales`.
#[derive(Clone, Copy)]
pub struct ScaledCopy {
    pub scales: Operand,
    pub target: Operand,
}

impl Planner<'_> {
    /// Copies what the source stands for by its flags, to the part of the target that its flags
    /// name.
    pub(super) fn copy_triangle(
        &mut self,
        (source, source_flags): (Operand, Flags),
        (target, target_flags): (Operand, Flags),
        scaled: Option<ScaledCopy>,
    ) {
        let second = scaled.unwrap_or(ScaledCopy { scales: target, target });
        let params = CopyTriangleParams {
            problem_count: target.count(),
            source: matrix(source, source_flags),
            target: matrix(target, target_flags),
            scales: general(second.scales),
            scaled_target: general(second.target),
            rows: target.rows(),
            cols: target.cols(),
            has_scaled_target: scaled.is_some(),
        };
        let blocks = (target.rows() * target.cols() * target.count()).div_ceil(THREADS);
        self.launch(self.kernel(Family::CopyTriangle, target.element), blocks, &params);
    }

    /// Sets `a` to zeros, with ones from row `first_row` of its first column down the diagonal.
    pub(super) fn set_identity(&mut self, a: Operand, first_row: usize) {
        self.fill(ScalarBits::default(), a);
        let one = ScalarBits::new(kernel_type(a.element), 1.0, 0.0);
        self.fill(one, super::rows(a, first_row..a.rows()).diagonal());
    }

    /// Sets the outcome from the first zero on the diagonal of `a`.
    pub(super) fn find_zero_pivot(&mut self, a: Operand, outcome: Operand) {
        let order = a.rows().min(a.cols());
        if order == 0 {
            return self.fill(ScalarBits::default(), outcome);
        }
        let log2_group_threads = log2_covering(order, THREADS);
        let params = ZeroPivotParams {
            problem_count: a.count(),
            a: general(a),
            outcome: general(outcome),
            order,
            log2_group_threads,
        };
        let blocks = a.count().div_ceil(THREADS >> log2_group_threads);
        let kernel = self.kernel(Family::ZeroPivot, a.element);
        self.launch_looping(kernel, blocks, order.div_ceil(THREADS), &params);
    }
}
