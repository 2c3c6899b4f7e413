//! A dense layer of a neural network, `Y = gelu(X Wᵀ + bias)`, with no std and no allocation.
//!
//! The weights are packed once. The inputs go through a few rows at a time, and the bias and the
//! activation are applied in one pass while those rows are still in the cache.
#![no_std]

use core::f32::consts::FRAC_1_SQRT_2;
use ferroblas_kernel::simd::{Simd, Vector, dispatch};
use ferroblas_kernel::{Blas, Layout, MatMut, MatRef, Prepacked, Result, Shape, Side};

/// The inputs that go through at once.
const ROWS: usize = 96;

/// A layer, in the caller's memory.
pub struct Dense<'a> {
    blas: Blas,
    weights: Prepacked<f32, &'a mut [f32]>,
    bias: &'a [f32],
    scratch: &'a mut [f32],
}

impl<'a> Dense<'a> {
    /// The length of the memory that a layer needs.
    pub fn memory_len(blas: Blas, inputs: usize, outputs: usize) -> usize {
        let weights = blas.prepacked_len::<f32>(Side::Right, Shape::new(inputs, outputs));
        weights + blas.scratch_len::<f32>(ROWS, outputs, inputs)
    }

    /// A layer with an output for each entry of `bias`, whose `inputs` weights are adjacent.
    ///
    /// # Errors
    /// If `weights` or `memory` is too short.
    pub fn new(
        blas: Blas,
        inputs: usize,
        weights: &[f32],
        bias: &'a [f32],
        memory: &'a mut [f32],
    ) -> Result<Self> {
        let weights = MatRef::row_major(weights, bias.len(), inputs)?.t();
        let packed_len = blas.prepacked_len::<f32>(Side::Right, weights.shape());
        let (storage, scratch) = memory.split_at_mut(packed_len.min(memory.len()));
        let weights = blas.prepack(Side::Right, weights, Layout::RowMajor, storage)?;
        Ok(Self { blas, weights, bias, scratch })
    }

    /// Writes the outputs for each row of `x` to `y`, one after another.
    ///
    /// # Errors
    /// If `x` has the wrong width, or `y` or the layer's memory is too short.
    pub fn forward(&mut self, x: MatRef<f32>, y: &mut [f32]) -> Result {
        let outputs = self.bias.len();
        for first in (0..x.rows()).step_by(ROWS) {
            let rows = first..x.rows().min(first + ROWS);
            let all = MatMut::row_major(y, x.rows(), outputs)?;
            let (from, to) = (x.submatrix(rows.clone(), ..)?, all.submatrix(rows.clone(), ..)?);
            self.weights.gemm(1.0, from, 0.0, to, self.scratch)?;
            dispatch!(self.blas.isa(), |simd| for row in rows {
                activate(simd, &mut y[row * outputs..][..outputs], self.bias);
            });
        }
        Ok(())
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, row: &mut [f32], bias: &[f32]) {
    let len = simd.lanes::<f32>();
    for (sums, bias) in row.chunks_mut(len).zip(bias.chunks(len)) {
        gelu(simd.load_partial(sums) + simd.load_partial(bias)).store_partial(sums);
    }
}

#[inline(always)]
fn gelu<S: Simd>(x: Vector<f32, S>) -> Vector<f32, S> {
    0.5 * x * (1.0 + (x * FRAC_1_SQRT_2).erf())
}
