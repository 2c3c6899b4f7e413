//! Describes a product in the terms of cuBLAS and rocBLAS.

use super::{planner::kernel_type, product::Product};
use crate::backend::vendor::{Gemm, Matrices};
use crate::catalog::params::ScalarBits;
use crate::memory::{Batch, Operand};
use ferroblas_types::{Op, c64, internal::Geometry};

/// The leading dimension of a matrix whose columns are contiguous and ascending.
fn leading_dimension(Geometry { shape, row_stride, col_stride }: Geometry) -> Option<i32> {
    let leading = if shape.cols == 1 { shape.rows } else { usize::try_from(col_stride).ok()? };
    let is_dense = (row_stride == 1 || shape.rows == 1) && leading >= shape.rows;
    i32::try_from(leading).ok().filter(|_| is_dense)
}

fn matrices(operand: Operand) -> Option<Matrices> {
    let Batch::Strided { stride, .. } = operand.batch else { return None };
    let transposed = if operand.is_conjugated { Op::ConjTrans } else { Op::Trans };
    let (op, leading) = match leading_dimension(operand.geometry) {
        Some(leading) if !operand.is_conjugated => (Op::NoTrans, leading),
        _ => (transposed, leading_dimension(operand.geometry.t())?),
    };
    let Operand { address, element, .. } = operand;
    Some(Matrices { address, element, op, leading, stride: stride.try_into().ok()? })
}

/// The product or its transpose, if a vendor's interface can describe either.
pub fn describe(product: Product, uses_tf32: bool) -> Option<Gemm> {
    let scalar = |value: c64| ScalarBits::new(kernel_type(product.a.element), value.re, value.im);
    let as_it_is = |product: Product| {
        let [m, n, k] = [product.m(), product.n(), product.k()].map(i32::try_from);
        let c = matrices(product.c).filter(|c| c.op == Op::NoTrans)?;
        Some(Gemm {
            sizes: [m.ok()?, n.ok()?, k.ok()?],
            alpha: scalar(product.scalars.alpha),
            beta: scalar(product.scalars.beta),
            matrices: [matrices(product.a)?, matrices(product.b)?, c],
            count: product.c.count().try_into().ok()?,
            uses_tf32,
        })
    };
    as_it_is(product).or_else(|| as_it_is(product.transposed()))
}
