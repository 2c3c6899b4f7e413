//! A view of a matrix in BLAS's band storage.

use crate::geometry::Geometry;
use crate::strided_batch::{Shift, StridedBatch, check_arrays, strided_batch};
use crate::{Element, Error, Layout, MatRef, Op, Result, Shape};
use core::fmt;

/// How a band lies in its array, on the host or a device.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "they are the parameters of `BandRef::new`")]
pub struct BandArray {
    pub layout: Layout,
    pub shape: Shape,
    pub below: usize,
    pub above: usize,
    pub leading: usize,
}

impl BandArray {
    /// Checks that `count` such arrays, which start `stride` apart, fit in `len` elements.
    #[inline]
    pub fn check(self, [stride, count]: [usize; 2], len: usize) -> Result {
        let Self { layout, shape, below, above, leading } = self;
        let width = below.saturating_add(above).saturating_add(1);
        if leading < width {
            return Err(Error::Spacing { name: "leading", given: leading, needed: width });
        }
        let lines = if layout == Layout::ColMajor { shape.cols } else { shape.rows };
        let span = lines.saturating_sub(1).saturating_mul(leading).saturating_add(width);
        check_arrays(shape, span, [stride, count], len)
    }

    /// The index of entry (0, 0), and the dense matrix from there that has every entry of the band
    /// at its right address.
    #[inline]
    pub fn as_dense(self) -> (usize, Geometry) {
        let Shape { rows, cols } = self.shape;
        let step = (self.leading as isize).wrapping_sub(1);
        match self.layout {
            Layout::ColMajor => (self.above, Geometry::new(rows, cols, 1, step)),
            Layout::RowMajor => (self.below, Geometry::new(rows, cols, step, 1)),
        }
    }
}

/// A shared view of a band matrix, possibly conjugated.
///
/// In column-major storage, entry `(i, j)` is at `above + i - j + j * leading`. In row-major
/// storage it is at `below + j - i + i * leading`.
#[derive(Clone, Copy)]
pub struct BandRef<'a, T> {
    /// The band, viewed as a dense matrix whose leading dimension is `leading - 1`. That puts every
    /// entry of the band at its right address. Entries outside the band must never be read.
    dense: MatRef<'a, T>,
    below: usize,
    above: usize,
}

impl<'a, T: Element> BandRef<'a, T> {
    /// Views `data` as a `rows` by `cols` matrix with `below` subdiagonals and `above`
    /// superdiagonals (BLAS's `kl` and `ku`), whose columns or rows start `leading` elements apart.
    ///
    /// # Errors
    /// [`Error::Spacing`] if `leading` is less than the number of diagonals, and
    /// [`Error::TooShort`] if `data` is too short.
    pub fn new(
        data: &'a [T],
        layout: Layout,
        rows: usize,
        cols: usize,
        below: usize,
        above: usize,
        leading: usize,
    ) -> Result<Self> {
        let shape = Shape::new(rows, cols);
        BandArray { layout, shape, below, above, leading }.check([0, 1], data.len())?;
        // SAFETY: `leading` exceeds `below + above`, and each stored column or row lies within the
        // slice, which is borrowed for `'a`.
        Ok(unsafe {
            Self::from_raw_parts(data.as_ptr(), layout, rows, cols, below, above, leading)
        })
    }

    /// Views `data` as `count` bands that start `stride` elements apart, each as [`new`](Self::new)
    /// would view it.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn strided_batch(
        data: &'a [T],
        layout: Layout,
        rows: usize,
        cols: usize,
        below: usize,
        above: usize,
        leading: usize,
        stride: usize,
        count: usize,
    ) -> Result<StridedBatch<Self>> {
        let shape = Shape::new(rows, cols);
        BandArray { layout, shape, below, above, leading }.check([stride, count], data.len())?;
        // SAFETY: every band lies within the slice, which is borrowed for `'a`.
        Ok(unsafe {
            let first =
                Self::from_raw_parts(data.as_ptr(), layout, rows, cols, below, above, leading);
            strided_batch(first, stride, count)
        })
    }

    /// Views the array at `ptr`, unchecked.
    ///
    /// # Safety
    /// `leading` is more than `below + above`, and the entries in the band are as
    /// [`MatRef::from_raw_parts`] requires.
    #[inline]
    pub unsafe fn from_raw_parts(
        ptr: *const T,
        layout: Layout,
        rows: usize,
        cols: usize,
        below: usize,
        above: usize,
        leading: usize,
    ) -> Self {
        let shape = Shape::new(rows, cols);
        let (corner, Geometry { row_stride, col_stride, .. }) =
            BandArray { layout, shape, below, above, leading }.as_dense();
        // SAFETY: the entries in the band meet `MatRef`'s requirements, and no entry outside the
        // band is read through `dense`.
        let dense = unsafe {
            MatRef::from_raw_parts(ptr.wrapping_add(corner), rows, cols, row_stride, col_stride)
        };
        Self { dense, below, above }
    }

    /// The number of rows and columns.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.dense.shape()
    }

    /// The number of diagonals below the main one.
    #[inline]
    pub fn below(&self) -> usize {
        self.below
    }

    /// The number of diagonals above the main one.
    #[inline]
    pub fn above(&self) -> usize {
        self.above
    }

    /// The address of entry (0, 0).
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.dense.as_ptr()
    }

    /// The distance in elements from an entry to the one below it.
    #[inline]
    pub fn row_stride(&self) -> isize {
        self.dense.row_stride()
    }

    /// The distance in elements from an entry to the one on its right.
    #[inline]
    pub fn col_stride(&self) -> isize {
        self.dense.col_stride()
    }

    /// Whether the entries are the conjugates of what is stored. Always false for a real type.
    #[inline]
    pub fn is_conjugated(&self) -> bool {
        self.dense.is_conjugated()
    }

    /// The value of an entry, or `None` outside the band.
    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        let inside = row.saturating_sub(col) <= self.below && col.saturating_sub(row) <= self.above;
        inside.then(|| self.dense.get(row, col))?
    }

    /// The transpose.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        Self { dense: self.dense.t(), below: self.above, above: self.below }
    }

    /// The complex conjugate.
    #[inline]
    #[must_use]
    pub fn conj(self) -> Self {
        Self { dense: self.dense.conj(), ..self }
    }

    crate::operations!();
}

impl<T: Element> fmt::Debug for BandRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BandRef({}, {} below, {} above)", self.shape(), self.below, self.above)
    }
}

crate::transposable!(BandRef);

impl<T: Element> Shift for BandRef<'_, T> {
    unsafe fn shifted(&self, elements: usize) -> Self {
        // SAFETY: only the band's entries are read through it, and the caller vouches for those.
        Self { dense: unsafe { self.dense.shifted(elements) }, ..*self }
    }
}
