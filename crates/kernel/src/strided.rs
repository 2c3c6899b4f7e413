//! The kernels' form of operands: an address and strides, with the sizes kept as ranges elsewhere.

use core::ops::Range;
use ferroblas_types::{Diag, Element, MatMut, MatRef, Uplo, VecMut, VecRef};

/// A matrix without its shape or lifetime. Computing its addresses is safe, and dereferencing them
/// is not.
#[derive(Clone, Copy, Debug)]
pub struct Strided<T> {
    /// The address of entry (0, 0). Written through only if it came from a mutable view.
    pub ptr: *mut T,
    /// The distance in elements to the next row.
    pub rs: isize,
    /// The distance in elements to the next column.
    pub cs: isize,
}

// SAFETY: it is only an address. Dereferencing that is unsafe, and whoever does rules out data
// races.
unsafe impl<T> Send for Strided<T> {}
// SAFETY: no method dereferences the address, so sharing it cannot race.
unsafe impl<T> Sync for Strided<T> {}

impl<T> Strided<T> {
    /// Columns of adjacent elements, `cs` apart.
    #[inline(always)]
    pub fn columns(ptr: *mut T, cs: usize) -> Self {
        Self { ptr, rs: 1, cs: cs as isize }
    }

    /// The address of an entry.
    #[inline(always)]
    pub fn at(&self, row: usize, col: usize) -> *mut T {
        let down = self.rs.wrapping_mul(row as isize);
        self.ptr.wrapping_offset(down.wrapping_add(self.cs.wrapping_mul(col as isize)))
    }

    /// The submatrix that starts at an entry.
    #[inline(always)]
    #[must_use]
    pub fn skip(&self, rows: usize, cols: usize) -> Self {
        Self { ptr: self.at(rows, cols), ..*self }
    }

    /// One column.
    #[inline(always)]
    pub fn col(&self, col: usize) -> StridedVec<T> {
        StridedVec { ptr: self.at(0, col), stride: self.rs }
    }

    /// The same addresses and strides, for elements of another type.
    #[inline(always)]
    pub fn cast<U>(&self) -> Strided<U> {
        Strided { ptr: self.ptr.cast(), rs: self.rs, cs: self.cs }
    }

    /// The transpose.
    #[inline(always)]
    #[must_use]
    pub fn t(&self) -> Self {
        Self { ptr: self.ptr, rs: self.cs, cs: self.rs }
    }
}

impl<T: Element> From<MatRef<'_, T>> for Strided<T> {
    #[inline(always)]
    fn from(view: MatRef<'_, T>) -> Self {
        Self { ptr: view.as_ptr().cast_mut(), rs: view.row_stride(), cs: view.col_stride() }
    }
}

impl<T: Element> From<MatMut<'_, T>> for Strided<T> {
    #[inline(always)]
    fn from(mut view: MatMut<'_, T>) -> Self {
        Self { ptr: view.as_mut_ptr(), rs: view.row_stride(), cs: view.col_stride() }
    }
}

/// A vector without its length or lifetime.
#[derive(Clone, Copy, Debug)]
pub struct StridedVec<T> {
    /// The address of the first entry. Written through only if it came from a mutable view.
    pub ptr: *mut T,
    /// The distance in elements to the next.
    pub stride: isize,
}

// SAFETY: it is only an address. Dereferencing that is unsafe, and whoever does rules out data
// races.
unsafe impl<T> Send for StridedVec<T> {}
// SAFETY: no method dereferences the address, so sharing it cannot race.
unsafe impl<T> Sync for StridedVec<T> {}

impl<T> StridedVec<T> {
    /// Adjacent elements.
    #[inline(always)]
    pub fn contiguous(ptr: *mut T) -> Self {
        Self { ptr, stride: 1 }
    }

    /// The address of an entry.
    #[inline(always)]
    pub fn at(&self, index: usize) -> *mut T {
        self.ptr.wrapping_offset(self.stride.wrapping_mul(index as isize))
    }

    /// The entries from `index` on.
    #[inline(always)]
    #[must_use]
    pub fn skip(&self, index: usize) -> Self {
        Self { ptr: self.at(index), ..*self }
    }

    /// The same entries as a matrix of one column.
    #[inline(always)]
    pub fn as_col(&self) -> Strided<T> {
        Strided { ptr: self.ptr, rs: self.stride, cs: 0 }
    }
}

impl<T: Element> From<VecRef<'_, T>> for StridedVec<T> {
    #[inline(always)]
    fn from(view: VecRef<'_, T>) -> Self {
        Self { ptr: view.as_ptr().cast_mut(), stride: view.stride() }
    }
}

impl<T: Element> From<VecMut<'_, T>> for StridedVec<T> {
    #[inline(always)]
    fn from(mut view: VecMut<'_, T>) -> Self {
        Self { ptr: view.as_mut_ptr(), stride: view.stride() }
    }
}

/// The entries of a matrix with `first <= row - col <= last`: all, a triangle or a band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Diagonals {
    pub(crate) first: isize,
    pub(crate) last: isize,
}

/// Further from the main diagonal than any entry, and safe to add an index to.
const UNBOUNDED: isize = isize::MAX / 2;

impl Diagonals {
    /// Every entry.
    pub const ALL: Self = Self { first: -UNBOUNDED, last: UNBOUNDED };

    /// The main diagonal, with `below` diagonals under it and `above` over it.
    #[inline(always)]
    pub fn band(below: usize, above: usize) -> Self {
        let [last, above] = [below, above].map(|count| count.min(UNBOUNDED as usize) as isize);
        Self { first: -above, last }
    }

    /// The part of these diagonals that is in a triangle, which lacks the main diagonal if `diag`
    /// is unit.
    #[inline(always)]
    #[must_use]
    pub fn triangle(self, uplo: Uplo, diag: Diag) -> Self {
        let nearest = isize::from(diag == Diag::Unit);
        match uplo {
            Uplo::Lower => Self { first: nearest, ..self },
            Uplo::Upper => Self { last: -nearest, ..self },
        }
    }

    /// The same entries in the transpose.
    #[inline(always)]
    #[must_use]
    pub fn t(self) -> Self {
        Self { first: -self.last, last: -self.first }
    }

    /// The same entries, as indexed in the submatrix that starts at an entry.
    #[inline(always)]
    #[must_use]
    pub fn skip(self, rows: usize, cols: usize) -> Self {
        let shift = cols as isize - rows as isize;
        Self { first: self.first + shift, last: self.last + shift }
    }

    /// The number of diagonals.
    #[inline(always)]
    pub fn width(self) -> usize {
        (self.last - self.first + 1) as usize
    }

    /// The rows in `window` that have an entry in column `col`.
    #[inline(always)]
    pub fn rows(self, col: usize, window: &Range<usize>) -> Range<usize> {
        let clamp = |row: isize| row.max(window.start as isize).min(window.end as isize) as usize;
        clamp(col as isize + self.first)..clamp(col as isize + self.last + 1)
    }

    /// The rows in `window` that have an entry in any of `cols`, which is not empty.
    #[inline(always)]
    pub fn rows_of_any(self, cols: &Range<usize>, window: &Range<usize>) -> Range<usize> {
        self.rows(cols.start, window).start..self.rows(cols.end - 1, window).end
    }
}

/// `range` in consecutive pieces of `len`, the last one shorter.
#[inline(always)]
pub fn pieces(mut range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    core::iter::from_fn(move || {
        let piece = range.start..range.start + len.min(range.len());
        range.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Part `index` of `range` cut into `parts` that are as equal as whole `unit`s allow.
#[inline]
pub fn share(range: Range<usize>, unit: usize, parts: usize, index: usize) -> Range<usize> {
    if parts == 1 {
        return range;
    }
    let units = range.len().div_ceil(unit);
    let each = units / parts;
    let extra = units % parts;
    let cut = |part: usize| range.end.min(range.start + (part * each + part.min(extra)) * unit);
    cut(index)..cut(index + 1)
}
