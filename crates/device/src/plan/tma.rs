//! Which factors TMA can load, and so which products Hopper's kernel can take.

use crate::backend::TensorLayout;
use crate::memory::{Batch, Operand};

/// TMA needs addresses and strides that are multiples of this.
const ALIGNMENT_BYTES: usize = 16;
/// The kernel adds up coordinates in `int`.
const MAX_SIZE: usize = 1 << 30;
/// TMA's strides are under 2^40 bytes.
const MAX_STRIDE: usize = 1 << 38;

/// Whether k, the factor's columns, is its contiguous dimension.
pub fn is_k_major(factor: Operand) -> bool {
    factor.geometry.col_stride == 1
}

/// Whether the problems of a batch have factors of their own, or share one.
pub fn is_batched(factor: Operand) -> bool {
    matches!(factor.batch, Batch::Strided { stride: 1.., .. })
}

/// The layout of a factor whose columns are k, if a tensor map can describe it.
pub fn layout(factor: Operand) -> Option<TensorLayout> {
    let Batch::Strided { count, stride } = factor.batch else { return None };
    // The contiguous lines are the columns of this.
    let lines = if is_k_major(factor) { factor.geometry.t() } else { factor.geometry };
    let line_length = lines.shape.rows;
    let line_count = lines.shape.cols;
    let pitch = usize::try_from(lines.col_stride).ok()?;
    let (count, stride) =
        if is_batched(factor) { (count, stride) } else { (1, pitch.checked_mul(line_count)?) };
    let sizes = [line_length, line_count, count];
    let entry_bytes = factor.element.size();

    let is_nested = lines.row_stride == 1 && pitch >= line_length && stride / line_count >= pitch;
    let is_aligned = factor.address.is_multiple_of(ALIGNMENT_BYTES as u64)
        && (pitch | stride).is_multiple_of(ALIGNMENT_BYTES / entry_bytes);
    let is_in_range = sizes.iter().all(|&size| size < MAX_SIZE) && stride < MAX_STRIDE;
    (is_nested && is_aligned && is_in_range).then(|| TensorLayout {
        address: factor.address,
        sizes: sizes.map(|size| size as u64),
        strides: [pitch, stride].map(|elements| (elements * entry_bytes) as u64),
    })
}
