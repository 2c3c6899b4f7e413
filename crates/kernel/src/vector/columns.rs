//! Dense, band and packed storage as one thing: columns, of which some rows are stored.

use crate::strided::{Diagonals, Line, Strided};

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
    /// A column, from row 0, whether or not that row is stored.
    #[inline(always)]
    pub fn col(&self, col: usize) -> Line<T> {
        let bend = self.curve.wrapping_mul((col.wrapping_mul(col.wrapping_sub(1)) / 2) as isize);
        Line { ptr: self.start.at(0, col).wrapping_offset(bend), stride: self.start.rs }
    }

    /// The column after `line`, which is column `col`.
    #[inline(always)]
    pub fn after(&self, line: Line<T>, col: usize) -> Line<T> {
        let distance = self.start.cs.wrapping_add(self.curve.wrapping_mul(col as isize));
        Line { ptr: line.ptr.wrapping_offset(distance), ..line }
    }
}
