//! Lowers the Level 3 routines to products.

use super::planner::{GemmChoices, Planner, Scalars, triangle};
use super::{product::Product, triangular::Triangular};
use crate::catalog::params::Flags;
use crate::memory::Operand;
use ferroblas_types::{Side, Uplo, c64};

/// The flags of a symmetric or Hermitian matrix, of which the triangle `uplo` is stored.
fn stored(uplo: Uplo, is_hermitian: bool) -> Flags {
    triangle(uplo) | Flags::HERMITIAN.when(is_hermitian)
}

impl Planner<'_> {
    pub fn gemm(&mut self, [a, b, c]: [Operand; 3], scalars: Scalars) {
        self.product(Product::new(a, b, c, scalars), self.gemm_choices);
    }

    /// gemv on 16-bit types, which is a product with one column.
    pub fn narrow_gemv(&mut self, [a, x, y]: [Operand; 3], scalars: Scalars) {
        self.product(Product::new(a, x, y, scalars), GemmChoices::default());
    }

    pub fn gemmtr(&mut self, uplo: Uplo, operands: [Operand; 3], scalars: Scalars) {
        self.product_in_triangle(triangle(uplo), operands, scalars);
    }

    fn product_in_triangle(&mut self, c_flags: Flags, [a, b, c]: [Operand; 3], scalars: Scalars) {
        self.product(Product { c_flags, ..Product::new(a, b, c, scalars) }, GemmChoices::default());
    }

    /// syrk, or herk.
    pub fn syrk(&mut self, uplo: Uplo, is_hermitian: bool, [a, c]: [Operand; 2], scalars: Scalars) {
        let mirror = a.t().conj_if(is_hermitian);
        self.product_in_triangle(stored(uplo, is_hermitian), [a, mirror, c], scalars);
    }

    /// syr2k, or her2k.
    pub fn syr2k(
        &mut self,
        uplo: Uplo,
        is_hermitian: bool,
        [a, b, c]: [Operand; 3],
        scalars: Scalars,
    ) {
        let c_flags = stored(uplo, is_hermitian);
        let mirror = |factor: Operand| factor.t().conj_if(is_hermitian);
        self.product_in_triangle(c_flags, [a, mirror(b), c], scalars);
        let alpha = if is_hermitian { scalars.alpha.conj() } else { scalars.alpha };
        self.product_in_triangle(c_flags, [b, mirror(a), c], Scalars { alpha, beta: c64::ONE });
    }

    /// symm, or hemm.
    pub fn symm(
        &mut self,
        side: Side,
        uplo: Uplo,
        is_hermitian: bool,
        [a, b, c]: [Operand; 3],
        scalars: Scalars,
    ) {
        let (uplo, product) = match side {
            Side::Left => (uplo, Product::new(a, b, c, scalars)),
            Side::Right => (uplo.flip(), Product::new(b, a, c, scalars).transposed()),
        };
        let a_flags = Flags::SYMMETRIC | stored(uplo, is_hermitian);
        self.structured_product(Product { a_flags, ..product });
    }

    /// trmm with a result apart from B.
    pub fn trmm_into(&mut self, side: Side, alpha: c64, system: Triangular, c: Operand) {
        let c = if side == Side::Left { c } else { c.t() };
        self.structured_product(system.on(side).product(alpha, c));
    }
}
