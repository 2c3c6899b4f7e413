//! Inverses in place: of a triangle, and of a matrix from its LU factors.

use super::{SUBTRACT, as_lower, columns, rows, triangles::unit_lower};
use crate::catalog::params::{Flags, ScalarBits};
use crate::memory::Operand;
use crate::plan::{planner::Planner, triangular::Triangular};
use ferroblas_types::{Diag, Direction, Uplo, c64};

/// One launch of trsm takes a triangle of this order.
const WIDEST_LEAF: usize = 128;
/// Products of this depth run near their full rate.
const WIDEST_BLOCK: usize = 512;

impl Planner<'_> {
    pub fn trtri(&mut self, uplo: Uplo, diag: Diag, a: Operand, outcome: Operand) {
        match diag {
            Diag::Unit => self.fill(ScalarBits::default(), outcome),
            Diag::NonUnit => self.find_zero_pivot(a, outcome),
        }
        self.invert_lower(diag, as_lower(uplo, a));
    }

    /// The inverse of `[L 0; B M]` is `[L⁻¹ 0; -M⁻¹ B L⁻¹ M⁻¹]`. A small triangle is solved with
    /// the identity.
    fn invert_lower(&mut self, diag: Diag, a: Operand) {
        let order = a.rows();
        let leaf = self.block_width(a, order.min(WIDEST_LEAF), WIDEST_LEAF);
        if order <= leaf {
            return self.with_scratch_batch(
                a.element,
                [order; 2],
                a.count(),
                |planner, inverse| {
                    planner.set_identity(inverse, 0);
                    planner.solve_left(Uplo::Lower, diag, a, inverse);
                    let stored = Flags::LOWER | Flags::UNIT_DIAGONAL.when(diag == Diag::Unit);
                    planner.copy_triangle((inverse, Flags::NONE), (a, stored), None);
                },
            );
        }
        let half = order.div_ceil(2).next_multiple_of(leaf);
        let [first, second] = [0..half, half..order].map(|it| a.part(it.clone(), it));
        let between = a.part(half..order, 0..half);
        self.solve_right(Uplo::Lower, diag, first, between);
        self.trsm(-c64::ONE, Triangular { uplo: Uplo::Lower, diag, a: second, b: between });
        self.invert_lower(diag, first);
        self.invert_lower(diag, second);
    }

    /// Solves `X L = U⁻¹` for blocks of columns from the last, each with a copy of its part of L.
    pub fn getri(&mut self, a: Operand, pivots: Option<Operand>, outcome: Operand) {
        self.trtri(Uplo::Upper, Diag::NonUnit, a, outcome);
        let order = a.rows();
        let width = self.block_width(a, order, WIDEST_BLOCK);
        for start in (0..order).step_by(width).rev() {
            let end = order.min(start + width);
            let stored = a.part(start..order, start..end);
            let size = [stored.rows(), stored.cols()];
            self.with_scratch_batch(a.element, size, a.count(), |planner, lower| {
                planner.copy_triangle((stored, unit_lower()), (lower, Flags::NONE), None);
                let upper = Flags::TRIANGULAR | Flags::UPPER;
                planner.copy_triangle((stored, upper), (stored, unit_lower()), None);
                let [square, below] =
                    [0..lower.cols(), lower.cols()..lower.rows()].map(|it| rows(lower, it));
                let block = columns(a, start..end);
                planner.multiply([columns(a, end..order), below, block], SUBTRACT);
                planner.solve_right(Uplo::Lower, Diag::Unit, square, block);
            });
        }
        self.swap_rows(a.t(), pivots, 0..order, Direction::Backward);
    }
}
