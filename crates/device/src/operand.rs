//! A view without its type, which is what the routines work on. So they are compiled once.

use crate::memory::{Allocation, Plain, Slice};
use ferroblas_counters::internal::{Array, Viewed};
use ferroblas_types::{ElementType, Shape, internal::Geometry};
use std::{ops::Range, sync::Arc};

/// A matrix, or a batch of them. A vector is one column.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) element: ElementType,
    /// The index of entry (0, 0) in the allocation.
    pub(crate) start: isize,
    pub(crate) geometry: Geometry,
    pub(crate) conjugated: bool,
    pub(crate) spacing: Spacing,
}

/// Where a batch's other matrices are.
#[derive(Clone, Copy)]
pub(crate) enum Spacing {
    /// So many of them, so many elements apart.
    Strided(usize, usize),
    /// At the distances in bytes that a table at this address has.
    Listed(u64),
}

impl<'a> Operand<'a> {
    /// A matrix at the start of an allocation, which has room for it.
    pub(crate) fn new(
        allocation: &'a Arc<Allocation>,
        element: ElementType,
        geometry: Geometry,
    ) -> Self {
        Self {
            allocation,
            element,
            start: 0,
            geometry,
            conjugated: false,
            spacing: Spacing::Strided(1, 0),
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        self.geometry.shape
    }

    pub(crate) fn rows(&self) -> usize {
        self.shape().rows
    }

    pub(crate) fn cols(&self) -> usize {
        self.shape().cols
    }

    pub(crate) fn moved(self, (offset, geometry): (isize, Geometry)) -> Self {
        Self { start: self.start.wrapping_add(offset), geometry, ..self }
    }

    pub(crate) fn t(self) -> Self {
        self.moved((0, self.geometry.t()))
    }

    pub(crate) fn conj_if(self, does: bool) -> Self {
        Self { conjugated: self.conjugated ^ (does && self.element.is_complex()), ..self }
    }

    pub(crate) fn reverse_rows(self) -> Self {
        self.moved(self.geometry.reverse_rows())
    }

    pub(crate) fn part(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        self.moved(self.geometry.part(rows, cols).expect("the part is within the matrix"))
    }

    /// Whether the entries of a row are closer than those of a column.
    pub(crate) fn lies_by_rows(&self) -> bool {
        let Geometry { shape, row_stride, col_stride } = self.geometry;
        shape.cols > 1 && (shape.rows == 1 || col_stride.unsigned_abs() < row_stride.unsigned_abs())
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self.spacing, Spacing::Strided(1, _))
    }

    /// The byte offset of entry (0, 0).
    pub(crate) fn offset(&self) -> usize {
        (self.start as usize).wrapping_mul(self.element.size())
    }

    pub(crate) fn address(&self) -> u64 {
        self.allocation.memory.address.wrapping_add(self.offset() as u64)
    }

    /// The addresses from the lowest entry to past the highest.
    pub(crate) fn span(&self) -> Range<u64> {
        let Spacing::Strided(count @ 1.., stride) = self.spacing else { return 0..0 };
        if self.shape().is_empty() {
            return 0..0;
        }
        let bytes = |elements: usize| (elements * self.element.size()) as u64;
        let lowest = self.address() - bytes(self.geometry.origin_in(usize::MAX).unwrap_or(0));
        lowest..lowest + bytes(self.geometry.span() + (count - 1) * stride)
    }
}

impl<'a, T: Plain> From<Slice<'a, T>> for Operand<'a> {
    fn from(slice: Slice<'a, T>) -> Self {
        let column = Geometry::new(slice.len, 1, 1, 0);
        Self::new(slice.allocation, T::STAND_IN, column).moved((slice.start, column))
    }
}

impl Viewed for Operand<'_> {
    fn array(&self) -> Array {
        let Geometry { shape, row_stride, col_stride } = self.geometry;
        Array::dense(self.element, shape, (row_stride, col_stride), self.conjugated)
    }
}
