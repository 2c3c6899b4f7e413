//! Lowers each Level 3 routine to products, solves and elementwise passes.

use super::planner::{GemmChoices, Planner, Scalars, triangle};
use super::{product::Product, triangular::Triangular};
use crate::catalog::params::Flags;
use crate::memory::Operand;
use ferroblas_types::{Diag, Side, Uplo, c64};

/// The Level 3 routines that devices have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level3Routine {
    Gemm,
    Gemmtr,
    Symm,
    Hemm,
    Syrk,
    Herk,
    Syr2k,
    Her2k,
    Trmm,
    /// trmm with a result apart from B.
    TrmmInto,
    Trsm,
    Geam,
}

/// A call of any of them. A routine ignores the arguments that it does not have.
#[derive(Clone, Copy)]
pub struct Level3 {
    pub routine: Level3Routine,
    pub side: Side,
    pub uplo: Uplo,
    pub diag: Diag,
    pub scalars: Scalars,
    /// A, B and the output. For trmm and trsm, the output is what BLAS calls B.
    pub operands: [Operand; 3],
}

impl Planner<'_> {
    pub fn level3(&mut self, call: Level3) {
        use Level3Routine::*;
        let Level3 { routine, side, uplo, diag, scalars, operands: [a, b, c] } = call;
        if c.shape().is_empty() {
            return;
        }
        let is_hermitian = matches!(routine, Hemm | Herk | Her2k);
        let stored = triangle(uplo) | Flags::HERMITIAN.when(is_hermitian);
        let mirror = |factor: Operand| factor.t().conj_if(is_hermitian);
        let in_triangle =
            |a, b, scalars| Product { c_flags: stored, ..Product::new(a, b, c, scalars) };
        let no_choices = GemmChoices::default();
        // Transposing the whole equation turns a matrix on the right into one on the left.
        let triangular = |b: Operand| match side {
            Side::Left => Triangular { uplo, diag, a, b },
            Side::Right => Triangular { uplo: uplo.flip(), diag, a: a.t(), b: b.t() },
        };
        match routine {
            Gemm => self.product(Product::new(a, b, c, scalars), self.gemm_choices),
            Gemmtr => self.product(in_triangle(a, b, scalars), no_choices),
            Syrk | Herk => self.product(in_triangle(a, mirror(a), scalars), no_choices),
            Syr2k | Her2k => {
                self.product(in_triangle(a, mirror(b), scalars), no_choices);
                let alpha = if is_hermitian { scalars.alpha.conj() } else { scalars.alpha };
                self.product(
                    in_triangle(b, mirror(a), Scalars { alpha, beta: c64::ONE }),
                    no_choices,
                );
            }
            Symm | Hemm => {
                let (stored, product) = match side {
                    Side::Left => (stored, Product::new(a, b, c, scalars)),
                    Side::Right => {
                        (stored.flip_triangle(), Product::new(b, a, c, scalars).transposed())
                    }
                };
                self.structured_product(Product { a_flags: Flags::SYMMETRIC | stored, ..product });
            }
            Trmm => self.trmm(scalars.alpha, triangular(c)),
            TrmmInto => {
                self.structured_product(triangular(b).product(scalars.alpha, triangular(c).b));
            }
            Trsm => self.trsm(scalars.alpha, triangular(c)),
            Geam => self.geam(scalars, [a, b, c]),
        }
    }
}
