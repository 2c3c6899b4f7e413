//! The solvers. A factorisation cuts its columns until one kernel can take them as a panel, and
//! between the panels are products and triangular solves.
//!
//! No step depends on the data, so nothing waits for the host. After a breakdown the plan runs on.
//! A problem's `outcome` is an `i64`: zero, or one more than the first pivot that broke down.

mod cholesky;
mod inverse;
mod lu;
mod panel;
mod qr;
mod triangles;

use super::planner::{GemmChoices, Planner, Scalars};
use super::{product::Product, triangular::Triangular};
use crate::memory::Operand;
use ferroblas_types::{Diag, Uplo, c64};

const SUBTRACT: Scalars = Scalars { alpha: c64::new(-1.0, 0.0), beta: c64::ONE };

fn adjoint(a: Operand) -> Operand {
    a.t().conj_if(true)
}

/// The view in which the triangle `uplo` is the lower one. Factoring or inverting that does the same
/// to the triangle.
fn as_lower(uplo: Uplo, a: Operand) -> Operand {
    if uplo == Uplo::Lower { a } else { a.t() }
}

/// The columns of `a` in `range`.
fn columns(a: Operand, range: std::ops::Range<usize>) -> Operand {
    a.part(0..a.rows(), range)
}

/// The rows of `a` in `range`.
fn rows(a: Operand, range: std::ops::Range<usize>) -> Operand {
    a.part(range, 0..a.cols())
}

impl Planner<'_> {
    /// A product inside a solver, which is always ours and in full precision.
    fn multiply(&mut self, [a, b, c]: [Operand; 3], scalars: Scalars) {
        self.product(Product::new(a, b, c, scalars), GemmChoices::default());
    }

    /// Solves `A X = B`.
    fn solve_left(&mut self, uplo: Uplo, diag: Diag, a: Operand, b: Operand) {
        self.trsm(c64::ONE, Triangular { uplo, diag, a, b });
    }

    /// Solves `X A = B`.
    fn solve_right(&mut self, uplo: Uplo, diag: Diag, a: Operand, b: Operand) {
        self.solve_left(uplo.flip(), diag, a.t(), b.t());
    }

    /// The columns of a block for which each of `count` problems needs `entries_per_column` of
    /// scratch: `widest`, or fewer if the workspace is short.
    fn block_width(&self, like: Operand, entries_per_column: usize, widest: usize) -> usize {
        /// Narrower blocks would be so slow that the workspace may grow past its bound instead.
        const NARROWEST: usize = 8;
        let column_bytes = entries_per_column.saturating_mul(like.count() * like.element.size());
        // The products want room too.
        let that_fit = self.free_workspace_bytes() / 2 / column_bytes.max(1);
        (1 << that_fit.max(NARROWEST).ilog2()).min(widest)
    }
}
