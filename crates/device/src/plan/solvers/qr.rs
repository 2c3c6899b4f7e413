//! Householder QR, its Q, and least squares.
//!
//! A block of reflectors is `I - V T Vᴴ`, and T is never formed. With D for the diagonal matrix of
//! the taus and U for what is above the diagonal of `Vᴴ V`, T is `(I + D U)⁻¹ D`. So applying a
//! block takes three products and a solve with a unit triangle, and a tau of zero needs no care.

use super::triangles::{ScaledCopy, unit_lower};
use super::{SUBTRACT, adjoint, columns, panel::Families, rows};
use crate::catalog::Family;
use crate::catalog::params::{Flags, PanelParams, ScalarBits};
use crate::memory::Operand;
use crate::plan::planner::{Planner, Scalars, general};
use ferroblas_types::{Diag, Op, Side, Uplo};
use std::ops::Range;

const PANELS: Families = Families {
    in_memory: Family::QrPanel,
    in_block: Family::BlockQrPanel,
    in_cluster: Family::ClusterQrPanel,
};
/// The most reflectors that are applied at once. It was fitted to an H100.
const WIDEST_BLOCK: usize = 256;

/// The reflectors whose vectors are below the diagonal of `vectors`, one for each entry of `tau`.
#[derive(Clone, Copy)]
struct Reflectors {
    vectors: Operand,
    tau: Operand,
}

impl Reflectors {
    fn len(self) -> usize {
        self.tau.rows()
    }

    fn conj_if(self, conjugates: bool) -> Self {
        Self { vectors: self.vectors.conj_if(conjugates), tau: self.tau.conj_if(conjugates) }
    }

    /// Some of them, without the rows above their first.
    fn part(self, range: Range<usize>) -> Self {
        let vectors = self.vectors.part(range.start..self.vectors.rows(), range.clone());
        Self { vectors, tau: rows(self.tau, range) }
    }

    fn blocks(self, width: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
        (0..self.len()).step_by(width).map(move |start| start..self.len().min(start + width))
    }
}

/// A block of reflectors in the workspace, as V and as `V D` or `V Dᴴ`.
#[derive(Clone, Copy)]
struct Block {
    vectors: Operand,
    scaled: Operand,
    is_adjoint: bool,
}

impl Planner<'_> {
    /// The reflectors in a block that is applied to `c`.
    fn reflectors_at_once(&self, c: Operand) -> usize {
        self.block_width(c, 2 * c.rows() + c.cols() + WIDEST_BLOCK.min(c.rows()), WIDEST_BLOCK)
    }

    /// Lends `build` the block whose product, or with `is_adjoint` that one's adjoint, is applied.
    fn with_block(
        &mut self,
        reflectors: Reflectors,
        is_adjoint: bool,
        count: usize,
        build: impl FnOnce(&mut Self, Block),
    ) {
        /// Columns that start at multiples of 16 bytes get the products' wide loads.
        const LINE_MULTIPLE: usize = 4;
        let Reflectors { vectors: stored, tau } = reflectors;
        let width = reflectors.len();
        let size = [stored.rows().next_multiple_of(LINE_MULTIPLE), 2 * width];
        self.with_scratch_batch(stored.element, size, count, |planner, both| {
            let [vectors, scaled] =
                [0, width].map(|at| both.part(0..stored.rows(), at..at + width));
            let second = ScaledCopy { scales: tau.conj_if(!is_adjoint), target: scaled };
            planner.copy_triangle((stored, unit_lower()), (vectors, Flags::NONE), Some(second));
            build(planner, Block { vectors, scaled, is_adjoint });
        });
    }

    fn apply_block(&mut self, Block { vectors, scaled, is_adjoint }: Block, c: Operand) {
        let width = vectors.cols();
        self.with_scratch_batch(
            c.element,
            [width, width + c.cols()],
            c.count(),
            |planner, both| {
                let [triangle, multiples] =
                    [0..width, width..both.cols()].map(|it| columns(both, it));
                planner.multiply([adjoint(scaled), vectors, triangle], Scalars::OVERWRITE);
                planner.multiply([adjoint(scaled), c, multiples], Scalars::OVERWRITE);
                let uplo = if is_adjoint { Uplo::Lower } else { Uplo::Upper };
                planner.solve_left(uplo, Diag::Unit, triangle, multiples);
                planner.multiply([vectors, multiples, c], SUBTRACT);
            },
        );
    }

    /// `C = Q C`, or `C = Qᴴ C`.
    fn apply_q(&mut self, q: Reflectors, is_adjoint: bool, c: Operand) {
        if c.shape().is_empty() {
            return;
        }
        let mut blocks: Vec<_> = q.blocks(self.reflectors_at_once(c)).collect();
        if !is_adjoint {
            blocks.reverse();
        }
        for range in blocks {
            let reached = rows(c, range.start..c.rows());
            self.with_block(q.part(range), is_adjoint, c.count(), |planner, block| {
                planner.apply_block(block, reached);
            });
        }
    }

    /// Blocks of columns are taken off the left, and each is halved down to panels.
    pub fn geqrf(&mut self, mut a: Operand, mut tau: Operand) {
        while !a.shape().is_empty() {
            let panel = self.choose_panel(&PANELS, a);
            if a.cols() <= panel.width {
                let params = PanelParams { per_step: general(tau), ..PanelParams::default() };
                return self.launch_panel(panel, a, params);
            }
            let width = panel.left_half(a).min(self.reflectors_at_once(a).max(panel.width));
            let left = Reflectors { vectors: columns(a, 0..width), tau: rows(tau, 0..width) };
            self.geqrf(left.vectors, left.tau);
            self.apply_q(left, true, columns(a, width..a.cols()));
            a = a.part(width..a.rows(), width..a.cols());
            tau = rows(tau, width..tau.rows());
        }
    }

    pub fn unmqr(&mut self, side: Side, op: Op, a: Operand, tau: Operand, c: Operand) {
        // The transpose of Q is the adjoint of its conjugate, and `C op(Q)` is `(op(Q)ᵀ Cᵀ)ᵀ`.
        let is_right = side == Side::Right;
        let q = Reflectors { vectors: a, tau }.conj_if((op == Op::Trans) != is_right);
        self.apply_q(q, (op != Op::NoTrans) != is_right, if is_right { c.t() } else { c });
    }

    /// From the last block to the first, a block's columns become the identity's, and it is applied
    /// to those and to the later ones.
    pub fn ungqr(&mut self, a: Operand, tau: Operand) {
        let q = Reflectors { vectors: a, tau };
        self.set_identity(columns(a, q.len()..a.cols()), q.len());
        for range in q.blocks(self.reflectors_at_once(a)).rev() {
            self.with_block(q.part(range.clone()), false, a.count(), |planner, block| {
                planner.set_identity(columns(a, range.clone()), range.start);
                planner.apply_block(block, a.part(range.start..a.rows(), range.start..a.cols()));
            });
        }
    }

    /// Factors whichever of A and Aᵀ is tall.
    pub fn gels(&mut self, op: Op, a: Operand, b: Operand, outcome: Operand) {
        let is_wide = a.rows() < a.cols();
        let tall = if is_wide { a.t() } else { a };
        let order = tall.cols();
        self.with_scratch_batch(a.element, [order, 1], a.count(), |planner, tau| {
            planner.geqrf(tall, tau);
            planner.find_zero_pivot(tall, outcome);
            // op(A) is now `Q R` or its adjoint, or the conjugate of one of those.
            let is_adjoint = is_wide == (op == Op::NoTrans);
            let q = Reflectors { vectors: tall, tau }.conj_if(is_adjoint != (op == Op::ConjTrans));
            let [r, top] = [q.vectors, b].map(|it| rows(it, 0..order));
            if is_adjoint {
                planner.solve_left(Uplo::Lower, Diag::NonUnit, adjoint(r), top);
                planner.fill(ScalarBits::default(), rows(b, order..b.rows()));
                planner.apply_q(q, false, b);
            } else {
                planner.apply_q(q, true, b);
                planner.solve_left(Uplo::Upper, Diag::NonUnit, r, top);
            }
        });
    }
}
