//! A queue's choices for its general products: whose they are, and whether they may use TF32.

use crate::args::scalar_bits;
use crate::backend::vendor::{Bits, Gemm, Matrices, Vendor};
use crate::launch::Launcher;
use crate::operand::{Operand, Spacing};
use crate::{Queue, catalog::Family};
use ferroblas_types::{Op, Result, c64, internal::Geometry};
use std::sync::Arc;

/// Whose code computes a queue's general products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Products {
    /// This crate's kernels.
    #[default]
    Own,
    /// cuBLAS on CUDA and rocBLAS on HIP, which may be faster on cards that the kernels were not
    /// tuned for. **The calls of rocBLAS have never run.**
    Vendor,
}

impl Queue {
    /// Chooses who computes [`gemm`](Self::gemm), [`gemm_mixed`](Self::gemm_mixed) and their
    /// strided batches from now on.
    ///
    /// What a vendor's interface cannot say stays with our kernels: a matrix with neither rows nor
    /// columns contiguous and ascending, a conjugate without a transpose, a size over `i32::MAX`,
    /// a list. A vendor's results need not have the same bits every time.
    ///
    /// # Errors
    /// [`Fault::NoDriver`](crate::Fault::NoDriver) if the library cannot be loaded, and
    /// [`Fault::Unsupported`](crate::Fault::Unsupported) on Vulkan. The choice is then unchanged.
    pub fn set_products(&self, products: Products) -> Result {
        let mut state = self.timeline.lock();
        if products == Products::Vendor && state.vendor.is_none() {
            // SAFETY: the queue's own stream, which outlives its state's vendor.
            state.vendor = Some(Arc::new(unsafe { Vendor::new(&state.context, state.stream) }?));
        } else if let Some(vendor) = state.vendor.take_if(|_| products == Products::Own) {
            state.keep(vendor);
        }
        Ok(())
    }

    /// Who computes its general products.
    pub fn products(&self) -> Products {
        self.timeline.lock().vendor.as_ref().map_or(Products::Own, |_| Products::Vendor)
    }

    /// Allows [`gemm`](Self::gemm) on `f32`, and its batches, to round the entries of A and B to
    /// TF32's 11 significant bits from now on, or forbids it again. The sums stay in `f32`.
    ///
    /// That makes large products several times as fast on NVIDIA's cards from compute capability
    /// 8.0. Other devices and all other routines stay in full precision.
    pub fn allow_tf32(&self, allows: bool) {
        self.timeline.lock().allows_tf32 = allows;
    }
}

/// An operand in BLAS's terms, if it has any.
fn matrices(operand: Operand) -> Option<Matrices> {
    let Spacing::Strided(_, spacing) = operand.spacing else { return None };
    let leading = |Geometry { shape, row_stride, col_stride }| {
        let leading =
            if shape.cols == 1 { shape.rows } else { usize::try_from(col_stride).ok()? };
        let is_dense = (row_stride == 1 || shape.rows == 1) && leading >= shape.rows;
        i32::try_from(leading).ok().filter(|_| is_dense)
    };
    let transposed = if operand.conjugated { Op::ConjTrans } else { Op::Trans };
    let (op, leading) = match leading(operand.geometry) {
        Some(leading) if !operand.conjugated => (Op::NoTrans, leading),
        _ => (transposed, leading(operand.geometry.t())?),
    };
    let (address, element, spacing) =
        (operand.address(), operand.element, spacing.try_into().ok()?);
    Some(Matrices { address, element, op, leading, spacing })
}

impl Launcher<'_> {
    /// Hands `C = alpha A B + beta C` to the vendor if it should and can, and tells whether it did.
    pub fn vendor_product(&mut self, [a, b, c]: [Operand; 3], scalars: [c64; 2]) -> Result<bool> {
        let (sums, count) = (self.kernel(Family::Gather, a.element).element, self.problems);
        let uses_tf32 = self.uses_tf32();
        let describe = |[a, b, c]: [Operand; 3]| {
            let [m, n, k, count] = [c.rows(), c.cols(), a.cols(), count].map(i32::try_from);
            Some(Gemm {
                sizes: [m.ok()?, n.ok()?, k.ok()?],
                scalars: scalars.map(|scalar| Bits(scalar_bits(sums, &[scalar]))),
                matrices: [
                    matrices(a)?,
                    matrices(b)?,
                    matrices(c).filter(|c| c.op == Op::NoTrans)?,
                ],
                count: count.ok()?,
                uses_tf32,
            })
        };
        self.hand_over(|| describe([a, b, c]).or_else(|| describe([b.t(), a.t(), c.t()])))
    }
}
