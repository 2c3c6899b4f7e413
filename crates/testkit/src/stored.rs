//! Lays a matrix out in memory as a routine expects it, with NaN wherever nothing may be read.

use crate::{Matrix, Value, check::Mismatch};
use ferroblas_types::{Diag, Layout, MatMut, MatRef, Scalar, Uplo, VecMut, VecRef};

/// A set of diagonals of a matrix: the entries that a routine may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    below: usize,
    above: usize,
    diagonal: bool,
}

impl Part {
    /// Every entry.
    pub const ALL: Self = Self::band(usize::MAX, usize::MAX);
    /// No entry, for an operand that must not be read.
    pub const NONE: Self = Self::band(0, 0).with_diag(Diag::Unit);

    /// The main diagonal, with `below` subdiagonals and `above` superdiagonals.
    pub const fn band(below: usize, above: usize) -> Self {
        Self { below, above, diagonal: true }
    }

    /// The main diagonal, with `width` more diagonals in the triangle `uplo`.
    pub const fn half_band(uplo: Uplo, width: usize) -> Self {
        let (below, above) = uplo.band(width);
        Self::band(below, above)
    }

    /// A triangle, with its diagonal.
    pub const fn triangle(uplo: Uplo) -> Self {
        Self::half_band(uplo, usize::MAX)
    }

    /// The same part, without its diagonal if that is a unit one.
    #[must_use]
    pub const fn with_diag(self, diag: Diag) -> Self {
        Self { diagonal: matches!(diag, Diag::NonUnit), ..self }
    }

    /// This part of an input, or none of it if the scalar that multiplies it is zero.
    #[must_use]
    pub fn unless_zero<T: Value>(self, scalar: T) -> Self {
        if scalar == T::default() { Self::NONE } else { self }
    }

    /// The same entries in the transpose.
    #[must_use]
    pub const fn t(self) -> Self {
        Self { below: self.above, above: self.below, ..self }
    }

    /// The rows of column `col` that lie between the part's outermost diagonals, in a matrix with
    /// `rows` rows.
    pub(crate) fn rows(self, col: usize, rows: usize) -> std::ops::Range<usize> {
        let end = col.saturating_add(self.below).saturating_add(1).min(rows);
        col.saturating_sub(self.above).min(end)..end
    }

    /// Whether an entry belongs to the part.
    #[inline]
    pub const fn contains(self, row: usize, col: usize) -> bool {
        let near = row.saturating_sub(col) <= self.below && col.saturating_sub(row) <= self.above;
        near && (self.diagonal || row != col)
    }
}

/// A storage format: where in its array each entry of a matrix goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// With a row stride and a column stride, of either sign.
    Strided(isize, isize),
    /// In band storage.
    Band {
        /// Whether the columns or the rows are contiguous.
        layout: Layout,
        /// The diagonals below the main one.
        below: usize,
        /// The diagonals above it.
        above: usize,
        /// The leading dimension: the distance between the columns or rows.
        leading: usize,
    },
    /// One triangle, in packed storage.
    Packed(Layout, Uplo),
}

impl Placement {
    /// Columns or rows that start `leading` elements apart.
    pub const fn dense(layout: Layout, leading: usize) -> Self {
        match layout {
            Layout::ColMajor => Self::Strided(1, leading as isize),
            Layout::RowMajor => Self::Strided(leading as isize, 1),
        }
    }

    /// A vector with this increment.
    pub const fn vector(increment: isize) -> Self {
        Self::Strided(increment, 0)
    }

    /// The index of an entry in the array that a routine is given.
    #[inline]
    fn index(self, (rows, cols): (usize, usize), row: usize, col: usize) -> usize {
        let along = |at: usize, len: usize, stride: isize| {
            stride.unsigned_abs() * if stride < 0 { len - 1 - at } else { at }
        };
        match self {
            Self::Strided(row_stride, col_stride) => {
                along(row, rows, row_stride) + along(col, cols, col_stride)
            }
            Self::Band { layout: Layout::ColMajor, above, leading, .. } => {
                above + row - col + col * leading
            }
            Self::Band { below, leading, .. } => below + col - row + row * leading,
            Self::Packed(Layout::ColMajor, Uplo::Upper) => col * (col + 1) / 2 + row,
            Self::Packed(Layout::ColMajor, Uplo::Lower) => col * (2 * rows - col - 1) / 2 + row,
            Self::Packed(_, uplo) => {
                Self::Packed(Layout::ColMajor, uplo.flip()).index((cols, rows), col, row)
            }
        }
    }

    /// The length of the array that a routine is given.
    fn len(self, (rows, cols): (usize, usize)) -> usize {
        match self {
            _ if rows == 0 || cols == 0 => 0,
            Self::Strided(row_stride, col_stride) => {
                (rows - 1) * row_stride.unsigned_abs() + (cols - 1) * col_stride.unsigned_abs() + 1
            }
            Self::Band { layout, below, above, leading } => {
                (if layout == Layout::ColMajor { cols - 1 } else { rows - 1 }) * leading
                    + below
                    + above
                    + 1
            }
            Self::Packed(..) => rows * (rows + 1) / 2,
        }
    }
}

/// The number of NaN elements on each side of an array, which is more than a SIMD register holds.
const MARGIN: usize = 64;
const CACHE_LINE_BYTES: usize = 64;

/// A matrix in memory. The padding, the margins around the array and the entries outside its
/// [`Part`] are NaN, so a routine that reads them gives NaN, and one that writes them is caught by
/// [`read`](Self::read). The array starts on a cache line, except in a clone.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    buffer: Vec<T>,
    start: usize,
    shape: (usize, usize),
    placement: Placement,
    part: Part,
}

impl<T: Value> Stored<T> {
    /// Stores `part` of `matrix`. `placement` must have room for every entry of `part`.
    pub fn new(matrix: &Matrix<T>, placement: Placement, part: Part) -> Self {
        let shape = (matrix.rows(), matrix.cols());
        // The third margin leaves room to align the start.
        let buffer = vec![T::nan(); placement.len(shape) + 3 * MARGIN];
        let bytes_to_line = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE_BYTES;
        let start = MARGIN + bytes_to_line / size_of::<T>();
        let mut stored = Self { buffer, start, shape, placement, part };
        for (row, col) in matrix.indices().filter(|&(row, col)| part.contains(row, col)) {
            stored.buffer[start + placement.index(shape, row, col)] = matrix[(row, col)];
        }
        stored
    }

    /// Fills the whole array with NaN, as for an output that must not be read.
    pub fn poison(&mut self) {
        self.buffer.fill(T::nan());
    }

    /// The array that a routine is given.
    pub fn data(&self) -> &[T] {
        &self.buffer[self.start..][..self.placement.len(self.shape)]
    }

    /// The array that a routine is given, for writing.
    pub fn data_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.start..][..self.placement.len(self.shape)]
    }

    fn geometry(&self) -> (usize, usize, isize, isize) {
        let Placement::Strided(row_stride, col_stride) = self.placement else {
            panic!("not a dense matrix")
        };
        (self.shape.0, self.shape.1, row_stride, col_stride)
    }

    /// A view of the matrix.
    ///
    /// # Panics
    /// If it is not [`Placement::Strided`].
    pub fn view(&self) -> MatRef<'_, T> {
        let (rows, cols, row_stride, col_stride) = self.geometry();
        MatRef::strided(self.data(), rows, cols, row_stride, col_stride).expect("the array fits")
    }

    /// A mutable view of the matrix.
    ///
    /// # Panics
    /// If it is not [`Placement::Strided`], or overlaps itself.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let (rows, cols, row_stride, col_stride) = self.geometry();
        MatMut::strided(self.data_mut(), rows, cols, row_stride, col_stride)
            .expect("entries are distinct")
    }

    /// A view of the first column.
    ///
    /// # Panics
    /// As for [`view`](Self::view), and if there is no column.
    pub fn vector(&self) -> VecRef<'_, T> {
        self.view().col(0).expect("a vector has a column")
    }

    /// A mutable view of the first column.
    ///
    /// # Panics
    /// As for [`view_mut`](Self::view_mut), and if there is no column.
    pub fn vector_mut(&mut self) -> VecMut<'_, T> {
        self.view_mut().col(0).expect("a vector has a column")
    }

    /// The matrix as it is now, with zeros outside its part.
    ///
    /// # Errors
    /// If an element outside the part is no longer NaN.
    pub fn read(&self) -> Result<Matrix<T>, Mismatch> {
        let mut outside = vec![true; self.buffer.len()];
        let matrix = Matrix::from_fn(self.shape.0, self.shape.1, |row, col| {
            if !self.part.contains(row, col) {
                return T::default();
            }
            let index = self.start + self.placement.index(self.shape, row, col);
            outside[index] = false;
            self.buffer[index]
        });
        let poisoned = |x: T::Wide| x.re().is_nan() && (!T::TYPE.is_complex() || x.im().is_nan());
        let written = |&index: &usize| outside[index] && !poisoned(self.buffer[index].widen());
        match (0..self.buffer.len()).find(written) {
            None => Ok(matrix),
            Some(index) => Err(Mismatch::new(format!(
                "element {} of the array is outside the operand, but was set to {}",
                index as isize - self.start as isize,
                self.buffer[index]
            ))),
        }
    }
}
