//! The kernels' form of a matrix: an address and two strides, with the shape kept elsewhere.

use ferroblas_types::{Element, MatMut, MatRef};

/// A matrix without its shape or lifetime. Moving it is safe; following it is not.
#[derive(Clone, Copy, Debug)]
pub struct Strided<T> {
    /// The address of entry (0, 0). Written through only if it came from a mutable view.
    pub ptr: *mut T,
    /// The distance in elements to the next row.
    pub rs: isize,
    /// The distance in elements to the next column.
    pub cs: isize,
}

// SAFETY: only an address. Whoever follows it promises that no other thread conflicts.
unsafe impl<T> Send for Strided<T> {}
// SAFETY: as above.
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
