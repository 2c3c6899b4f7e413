//! The recursion of trmm and trsm, which the host and the devices share.

use crate::Uplo;
use core::ops::Range;

/// A triangle on the left of B, cut into two smaller ones and the rectangle `A[sink, source]`.
///
/// ```text
///            source  sink
///   source |  A11        |      trsm: solve source; sink -= A21 source; solve sink
///   sink   |  A21   A22  |      trmm: multiply sink; sink += A21 source; multiply source
/// ```
///
/// The sketch is of a lower triangle. In an upper one, the source is the second half.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Halves {
    /// The rows of B that depend on no others.
    pub source: Range<usize>,
    /// The rows of B that also depend on the source's.
    pub sink: Range<usize>,
}

impl Halves {
    /// Cuts a triangle whose `order` exceeds `leaf`. The cut is at a multiple of `leaf`, so only
    /// the last leaf of the recursion is partial.
    #[inline]
    pub fn new(uplo: Uplo, order: usize, leaf: usize) -> Self {
        let cut = order.div_ceil(leaf) / 2 * leaf;
        match uplo {
            Uplo::Lower => Self { source: 0..cut, sink: cut..order },
            Uplo::Upper => Self { source: cut..order, sink: 0..cut },
        }
    }
}
