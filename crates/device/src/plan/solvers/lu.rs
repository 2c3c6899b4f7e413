//! LU with partial pivoting or none, row swaps, and solves with the factors.
//!
//! The columns are halved. The left half is factored, its L is applied to the right half, and what
//! is left of that is factored. A panel's swaps are made in all other columns at once.

use super::{SUBTRACT, panel::Families, rows};
use crate::catalog::params::{PanelParams, RowSwapsParams, ScalarBits};
use crate::catalog::{Family, THREADS};
use crate::memory::{Operand, Pivot};
use crate::plan::planner::{Planner, general, log2_covering};
use ferroblas_types::{Diag, Direction, Op, Uplo};
use std::ops::Range;

const PANELS: Families = Families {
    in_memory: Family::LuPanel,
    in_block: Family::BlockLuPanel,
    in_cluster: Family::ClusterLuPanel,
};

impl Planner<'_> {
    pub fn getrf(&mut self, a: Operand, pivots: Option<Operand>, outcome: Operand) {
        match a.shape().is_empty() {
            true => self.fill(ScalarBits::default(), outcome),
            false => self.factor_lu(a, 0..a.cols(), pivots, outcome),
        }
    }

    /// Factors the columns `cols`, from the diagonal down.
    fn factor_lu(
        &mut self,
        a: Operand,
        cols: Range<usize>,
        pivots: Option<Operand>,
        outcome: Operand,
    ) {
        let Range { start, end } = cols;
        let part = a.part(start..a.rows(), cols);
        let panel = self.choose_panel(&PANELS, part);
        if part.cols() <= panel.width {
            let own_pivots = pivots.map(|pivots| general(rows(pivots, start..pivots.rows())));
            let params = PanelParams {
                per_step: own_pivots.unwrap_or(general(outcome)),
                outcome: general(outcome),
                first: start,
                chooses_pivots: pivots.is_some(),
                ..PanelParams::default()
            };
            self.launch_panel(panel, part, params);
            let swaps = start..end.min(a.rows());
            return self.swap_rows_beside(a, start..end, pivots, swaps, Direction::Forward);
        }
        let middle = start + panel.left_half(part);
        let [left, right, below] = [start..middle, middle..end, middle..a.rows()];
        self.factor_lu(a, left.clone(), pivots, outcome);
        let upper = a.part(left.clone(), right.clone());
        self.solve_left(Uplo::Lower, Diag::Unit, a.part(left.clone(), left.clone()), upper);
        if below.is_empty() {
            return;
        }
        self.multiply([a.part(below.clone(), left), upper, a.part(below, right.clone())], SUBTRACT);
        self.factor_lu(a, right, pivots, outcome);
    }

    pub fn laswp(&mut self, a: Operand, pivots: Operand, direction: Direction) {
        self.swap_rows(a, Some(pivots), 0..pivots.rows(), direction);
    }

    /// Swaps the rows `swaps` with those that their pivots name, if there are any.
    pub(super) fn swap_rows(
        &mut self,
        a: Operand,
        pivots: Option<Operand>,
        swaps: Range<usize>,
        direction: Direction,
    ) {
        self.swap_rows_beside(a, 0..0, pivots, swaps, direction);
    }

    /// The same in all columns but those of a panel.
    fn swap_rows_beside(
        &mut self,
        a: Operand,
        panel: Range<usize>,
        pivots: Option<Operand>,
        swaps: Range<usize>,
        direction: Direction,
    ) {
        let cols = a.cols() - panel.len();
        let Some(pivots) = pivots.filter(|_| !swaps.is_empty()) else { return };
        let kernel = self.kernel(Family::RowSwaps, a.element);
        let log2_group_threads = log2_covering(2 * swaps.len(), THREADS);
        let groups_per_problem = cols.div_ceil(kernel.items());
        let params = RowSwapsParams {
            group_count: groups_per_problem * a.count(),
            a: general(a),
            pivots: general(pivots),
            rows: a.rows(),
            cols,
            gap_start: panel.start,
            gap_cols: panel.len() as u32,
            first: swaps.start,
            end: swaps.end,
            groups_per_problem,
            log2_group_threads,
            is_backward: direction == Direction::Backward,
        };
        let blocks = params.group_count.div_ceil(THREADS >> log2_group_threads);
        // Each chunk is read and written.
        self.launch_looping(kernel, blocks, 2 * swaps.len().div_ceil(THREADS / 2), &params);
    }

    pub fn getrs(&mut self, op: Op, a: Operand, pivots: Option<Operand>, b: Operand) {
        let swaps = 0..a.rows();
        if op == Op::NoTrans {
            self.swap_rows(b, pivots, swaps, Direction::Forward);
            self.solve_left(Uplo::Lower, Diag::Unit, a, b);
            self.solve_left(Uplo::Upper, Diag::NonUnit, a, b);
        } else {
            let a = a.t().conj_if(op == Op::ConjTrans);
            self.solve_left(Uplo::Lower, Diag::NonUnit, a, b);
            self.solve_left(Uplo::Upper, Diag::Unit, a, b);
            self.swap_rows(b, pivots, swaps, Direction::Backward);
        }
    }

    pub fn gesv(&mut self, a: Operand, pivots: Option<Operand>, b: Operand, outcome: Operand) {
        self.getrf(a, pivots, outcome);
        self.getrs(Op::NoTrans, a, pivots, b);
    }

    /// Lends `build` room for the pivots of a square `a`.
    pub fn with_pivots(&mut self, a: Operand, build: impl FnOnce(&mut Self, Option<Operand>)) {
        self.with_scratch_batch(Pivot::STAND_IN, [a.rows(), 1], a.count(), |planner, pivots| {
            build(planner, Some(pivots));
        });
    }
}
