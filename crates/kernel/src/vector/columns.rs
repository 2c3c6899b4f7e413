//! Dense, band and packed storage as one thing: columns, of which some rows are stored.

use crate::simd::native::opaque_address;
use crate::strided::{Diagonals, Strided, StridedVec};
use ferroblas_types::Shape;

/// A matrix whose entry `(i, j)` is `i * rs + j * cs + curve * j (j - 1) / 2` from entry (0, 0).
/// Packed columns grow or shrink by one, which is a `curve` of 1 or -1; otherwise it is 0.
#[derive(Clone, Copy)]
pub struct Columns<T> {
    /// The address of entry (0, 0), with `rs` and `cs`.
    pub start: Strided<T>,
    /// How much the distance between columns grows with each.
    pub curve: isize,
    /// The entries that may be touched.
    pub diagonals: Diagonals,
    /// Whether the matrix is the conjugate of what is stored.
    pub conjugate: bool,
}

impl<T> Columns<T> {
    /// The columns of a matrix or of its transpose, whichever are closer to contiguous, and whether
    /// it is the transpose.
    #[inline(always)]
    pub fn of(
        start: Strided<T>,
        shape: Shape,
        diagonals: Diagonals,
        conjugate: bool,
    ) -> (Self, bool) {
        // The stride of a single row or column means nothing, so then only the other stride counts.
        let (down, across) = (start.rs.unsigned_abs(), start.cs.unsigned_abs());
        let transposed = if shape.rows == 1 {
            across == 1
        } else {
            down != 1 && across < down && shape.cols > 1
        };
        let (start, diagonals) =
            if transposed { (start.t(), diagonals.t()) } else { (start, diagonals) };
        (Self { start, curve: 0, diagonals, conjugate }, transposed)
    }

    /// A column, from row 0, whether or not that row is stored.
    #[inline(always)]
    pub fn col(&self, col: usize) -> StridedVec<T> {
        let bend = self.curve.wrapping_mul((col.wrapping_mul(col.wrapping_sub(1)) / 2) as isize);
        StridedVec { ptr: self.start.at(0, col).wrapping_offset(bend), stride: self.start.rs }
    }

    /// The `G` columns `col`, `col + spacing` and so on. With a curve, `spacing` is at most one.
    #[inline(always)]
    pub fn group<const G: usize>(&self, col: usize, spacing: usize) -> [StridedVec<T>; G]
    where
        T: Copy,
    {
        let first = self.col(col);
        let mut distance = self.start.cs.wrapping_add(self.curve.wrapping_mul(col as isize));
        let mut ptr = first.ptr;
        let mut columns = [first; G];
        for g in 0..G {
            // Without this, the compiler derives each address anew, by multiplying, for every loop.
            ptr = opaque_address(ptr);
            columns[g].ptr = ptr;
            ptr = ptr.wrapping_offset(distance.wrapping_mul(spacing as isize));
            distance = distance.wrapping_add(self.curve);
        }
        columns
    }
}
