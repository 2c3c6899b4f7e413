//! A queue's choices for its general products: whose they are, and whether they may use TF32.

use super::submit::Queue;
use crate::{backend::vendor::Vendor, lock::lock};
use ferroblas_types::Result;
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
    /// What a vendor's interface cannot describe stays with our kernels: a matrix with neither rows
    /// nor columns contiguous and ascending, a conjugate without a transpose, a size over
    /// `i32::MAX`, a list. A vendor's results need not have the same bits every time.
    ///
    /// # Errors
    /// [`Fault::NoDriver`](crate::Fault::NoDriver) if the library cannot be loaded, and
    /// [`Fault::Unsupported`](crate::Fault::Unsupported) on Vulkan. The choice is then unchanged.
    pub fn set_products(&self, products: Products) -> Result {
        let mut resources = lock(&self.resources);
        match products {
            // Queued products keep the handle alive until they have run.
            Products::Own => resources.vendor = None,
            Products::Vendor if resources.vendor.is_some() => {}
            Products::Vendor => {
                let state = self.timeline.lock();
                // SAFETY: the stream is the queue's own, and only the queue uses the handle.
                let vendor = unsafe { Vendor::new(&state.context, state.stream) }?;
                resources.vendor = Some(Arc::new(vendor));
            }
        }
        Ok(())
    }

    /// Who computes its general products.
    pub fn products(&self) -> Products {
        lock(&self.resources).vendor.as_ref().map_or(Products::Own, |_| Products::Vendor)
    }

    /// Allows [`gemm`](Self::gemm) on `f32`, and its batches, to round the entries of A and B to
    /// TF32's 11 significant bits from now on, or forbids it again. The sums stay in `f32`.
    ///
    /// That makes large products several times as fast on NVIDIA's cards from compute capability
    /// 8.0. Other devices and all other routines stay in full precision.
    pub fn allow_tf32(&self, allows: bool) {
        lock(&self.resources).allows_tf32 = allows;
    }
}
