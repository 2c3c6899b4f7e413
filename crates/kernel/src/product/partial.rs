//! Products that are computed in scratch first, as partial products that are then added to C.
//!
//! That serves three kinds of shape. If C is small and the depth is long, as in `AᵀA` of a tall
//! matrix, threads can share the depth. If C has fewer rows than a vector has lanes, its transpose
//! fills the vectors. And in gemm TT with a narrow C, the transpose reads both factors in place.
//! These choices follow from the shape and the strides alone, so the result does not depend on the
//! threads.

use super::epilogue::Epilogue;
use super::{GemmKernel, Product, SumType, Tuning};
use crate::strided::{Diagonals, Strided, share};
use core::ops::Range;
use ferroblas_types::Element;

/// The partial products take no more than a packed block of B may.
const MAX_BYTES: usize = 8 << 20;
/// A part is at least this deep, and this many times as deep as C is high or wide. Storing and
/// adding it then costs under 1% of computing it.
const MIN_PART_DEPTH: usize = 512;
const DEPTH_PER_SIDE: usize = 4;
/// A part has at least twice the work that repays a thread, and there are at most this many.
const MAX_PARTS: usize = 256;
/// With a shorter depth, adding a transpose to C costs more than its full vectors save.
const MIN_TRANSPOSED_DEPTH: usize = 32;
/// The transpose must have at least this many vectors of rows.
const MIN_TRANSPOSED_VECTORS: usize = 4;
/// A C with longer rows than this many vectors repays the packing of A.
const MAX_NARROW_VECTORS: usize = 4;
/// Transposing an entry of C costs about as much as packing this many of A, on Zen 3.
const NARROW_DEPTH_PER_COLUMN: usize = 6;

/// How a product is cut into partial products.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partials {
    /// The parts of the depth, a power of two.
    pub count: usize,
    /// The words from one partial product to the next.
    pub stride: usize,
    /// Whether each is computed as its transpose.
    transposes: bool,
}

impl<T: SumType, E: Element> Product<T, E> {
    /// How to cut it, if that is better than computing C in place.
    #[inline]
    pub fn partials(&self, kernel: &GemmKernel<T, E>, tuning: &Tuning) -> Option<Partials> {
        let &Self { m, n, k, .. } = self;
        let suits_transposing = self.suits_transposing(kernel.lanes);
        // Tests shrink the grain, so that small products are split too.
        let least_depth = MIN_PART_DEPTH.min(tuning.grain.saturating_mul(16));
        let is_deep = k >= 2 * least_depth;
        if !(is_deep || suits_transposing) || !self.a.is_general() || !self.b.is_general() {
            return None;
        }
        let stride = m.saturating_mul(n).min(MAX_BYTES).next_multiple_of(64);
        let that_fit = MAX_BYTES / size_of::<T>() / stride;
        let transposes = suits_transposing && that_fit > 0;
        let mut count = 1;
        if is_deep {
            let operations_per_step = m.div_ceil(kernel.lanes).saturating_mul(n);
            let for_a_thread = tuning.grain.saturating_mul(2) / operations_per_step;
            let depth = least_depth.max(for_a_thread).max(m.max(n).saturating_mul(DEPTH_PER_SIDE));
            count <<= (k / depth).min(that_fit).clamp(1, MAX_PARTS).ilog2();
        }
        (count > 1 || transposes).then_some(Partials { count, stride, transposes })
    }

    /// Whether `Cᵀ = Bᵀ Aᵀ` is quicker, although it must be transposed on its way to C.
    #[inline(always)]
    fn suits_transposing(&self, lanes: usize) -> bool {
        let &Self { m, n, k, .. } = self;
        let fills_vectors =
            m < lanes && n >= MIN_TRANSPOSED_VECTORS * lanes && k >= MIN_TRANSPOSED_DEPTH;
        // Each row of A would be transposed, for the sake of a row of C that is much shorter.
        let spares_packing_a = self.a.lines.rs != 1
            && (lanes..=MAX_NARROW_VECTORS * lanes).contains(&n)
            && m > n
            && k / NARROW_DEPTH_PER_COLUMN >= n
            && self.b.lines.cs != 1
            && self.has_readable_operands();
        self.b.lines.rs == 1 && (fills_vectors || spares_packing_a)
    }

    /// Where partial product `index` lies, in the order in which it is computed.
    fn partial_at(&self, partials: Partials, index: usize, scratch: *mut T) -> Strided<T> {
        let rows = if partials.transposes { self.n } else { self.m };
        Strided::columns(scratch.wrapping_add(index * partials.stride), rows)
    }

    /// Partial product `index`, which overwrites its place in `scratch`. It is valid if this one
    /// is, and `scratch` has `count * stride` words.
    pub fn partial(&self, partials: Partials, index: usize, scratch: *mut T) -> Self {
        let depth = share(0..self.k, 16, partials.count, index);
        let [a, b] = [self.a, self.b].map(|factor| factor.skip_depth(depth.start));
        let part = Self { a, b, k: depth.len(), beta: T::zero(), ..*self };
        Self { c: self.partial_at(partials, index, scratch), ..part.oriented(partials.transposes) }
    }

    /// The columns that [`add_partials`](Self::add_partials) counts.
    pub fn partial_cols(&self, partials: Partials) -> usize {
        if partials.transposes { self.m } else { self.n }
    }

    /// Scales C by beta and adds the partial products, in order, for their columns `cols`.
    ///
    /// # Safety
    /// The product is valid, the instruction set of `kernel` is available, and `scratch` holds all
    /// the partial products. No other thread has these columns.
    pub unsafe fn add_partials(
        &self,
        kernel: &GemmKernel<T, E>,
        partials: Partials,
        scratch: *mut T,
        cols: Range<usize>,
    ) {
        let (rows, c, region): (_, _, Diagonals) = match partials.transposes {
            true => (self.n, self.c.t(), self.region.t()),
            false => (self.m, self.c, self.region),
        };
        for index in 0..partials.count {
            let job = Epilogue {
                rows,
                cols: cols.len(),
                sums: self.partial_at(partials, index, scratch).skip(0, cols.start),
                beta: if index == 0 { self.beta } else { T::one() },
                c: c.skip(0, cols.start),
                region: region.skip(0, cols.start),
            };
            // SAFETY: the partial product has been written in the region, where C is writable.
            unsafe { (kernel.epilogue)(&job) };
        }
    }
}
