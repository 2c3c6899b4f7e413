//! A matrix as the planner sees it: plain numbers, which own and borrow nothing.

use ferroblas_counters::internal::{Array, Viewed};
use ferroblas_types::internal::{Geometry, KnownType};
use ferroblas_types::{ElementType, Shape};
use std::ops::Range;

/// A matrix, or a batch of them. A vector is one column.
#[derive(Clone, Copy)]
pub struct Operand {
    /// The device's address of entry (0, 0) of the first matrix.
    pub address: u64,
    pub element: ElementType,
    pub geometry: Geometry,
    pub is_conjugated: bool,
    /// Whether it is in the host's memory.
    pub is_pinned: bool,
    pub batch: Batch,
}

/// Where a batch's matrices are.
#[derive(Clone, Copy)]
pub enum Batch {
    /// `stride` elements apart.
    Strided { count: usize, stride: usize },
    /// At the byte offsets in a table of `u64`, which is at the address `table`.
    Listed { count: usize, table: u64 },
}

impl Batch {
    pub const SINGLE: Self = Self::Strided { count: 1, stride: 0 };
}

impl Operand {
    pub fn new(address: u64, element: ElementType, geometry: Geometry) -> Self {
        let batch = Batch::SINGLE;
        Self { address, element, geometry, is_conjugated: false, is_pinned: false, batch }
    }

    pub fn shape(&self) -> Shape {
        self.geometry.shape
    }

    pub fn rows(&self) -> usize {
        self.shape().rows
    }

    pub fn cols(&self) -> usize {
        self.shape().cols
    }

    /// The matrices in the batch.
    pub fn count(&self) -> usize {
        let (Batch::Strided { count, .. } | Batch::Listed { count, .. }) = self.batch;
        count
    }

    /// Whether it is one matrix, whose address is all that locates it.
    pub fn is_single(&self) -> bool {
        matches!(self.batch, Batch::Strided { count: 1, .. })
    }

    pub fn is_row_major(&self) -> bool {
        self.geometry.is_row_major()
    }

    /// Whether its entries are narrower than the sums of their products.
    pub fn is_narrow(&self) -> bool {
        KnownType::of(self.element).is_narrow()
    }

    /// A number of elements in bytes. It wraps only for a stride that is never taken.
    pub fn bytes(&self, elements: isize) -> i64 {
        (elements as i64).wrapping_mul(self.element.size() as i64)
    }

    /// The matrix with another geometry, which starts `offset` elements further on.
    pub fn moved(self, (offset, geometry): (isize, Geometry)) -> Self {
        Self { address: self.address.wrapping_add_signed(self.bytes(offset)), geometry, ..self }
    }

    pub fn t(self) -> Self {
        Self { geometry: self.geometry.t(), ..self }
    }

    pub fn conj_if(self, conjugates: bool) -> Self {
        let changes = conjugates && self.element.is_complex();
        Self { is_conjugated: self.is_conjugated ^ changes, ..self }
    }

    pub fn reverse_rows(self) -> Self {
        self.moved(self.geometry.reverse_rows())
    }

    pub fn part(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        self.moved(self.geometry.part(rows, cols).expect("the part is within the matrix"))
    }

    /// The addresses from the lowest entry to just past the highest.
    pub fn span(&self) -> Range<u64> {
        let Batch::Strided { count: count @ 1.., stride } = self.batch else { return 0..0 };
        if self.shape().is_empty() {
            return 0..0;
        }
        let bytes = |elements: usize| (elements * self.element.size()) as u64;
        let lowest = self.address - bytes(self.geometry.origin_in(usize::MAX).unwrap_or(0));
        lowest..lowest + bytes(self.geometry.span() + (count - 1) * stride)
    }
}

impl Viewed for Operand {
    fn array(&self) -> Array {
        let Geometry { shape, row_stride, col_stride } = self.geometry;
        Array::dense(self.element, shape, (row_stride, col_stride), self.is_conjugated)
    }
}
