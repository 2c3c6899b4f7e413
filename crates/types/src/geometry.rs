//! Where the entries of a view lie: the index arithmetic and its checks, with no pointer.

use crate::strided_batch::{check_apart, check_arrays};
use crate::{Error, Layout, Result, Shape};
use core::ops::{Bound, Range, RangeBounds};

/// A shape and its strides, in elements. Offsets count from entry (0, 0).
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Geometry {
    pub shape: Shape,
    pub row_stride: isize,
    pub col_stride: isize,
}

#[allow(missing_docs)]
impl Geometry {
    #[inline]
    pub const fn new(rows: usize, cols: usize, row_stride: isize, col_stride: isize) -> Self {
        Self { shape: Shape::new(rows, cols), row_stride, col_stride }
    }

    /// Columns or rows that start `leading` elements apart.
    #[inline]
    pub fn with_layout(layout: Layout, rows: usize, cols: usize, leading: usize) -> Self {
        // No slice is long enough for a saturated stride that is ever taken.
        let leading = isize::try_from(leading).unwrap_or(isize::MAX);
        match layout {
            Layout::ColMajor => Self::new(rows, cols, 1, leading),
            Layout::RowMajor => Self::new(rows, cols, leading, 1),
        }
    }

    #[inline]
    pub const fn t(self) -> Self {
        Self::new(self.shape.cols, self.shape.rows, self.col_stride, self.row_stride)
    }

    /// A vector of `len` adjacent entries.
    #[inline]
    pub const fn column(len: usize) -> Self {
        Self::new(len, 1, 1, 0)
    }

    /// Column-major, with no padding.
    #[inline]
    pub const fn tight(rows: usize, cols: usize) -> Self {
        Self::new(rows, cols, 1, rows as isize)
    }

    /// Whether the entries of a row are closer in memory than those of a column. A stride that is
    /// never taken has no say: one column is column-major, and one row is row-major.
    #[inline]
    pub const fn is_row_major(self) -> bool {
        let Self { shape, row_stride, col_stride } = self;
        shape.cols > 1 && (shape.rows == 1 || col_stride.unsigned_abs() < row_stride.unsigned_abs())
    }

    /// The offset of an entry. It wraps only where the entry does not exist.
    #[inline]
    pub const fn offset(self, row: usize, col: usize) -> isize {
        let down = (row as isize).wrapping_mul(self.row_stride);
        down.wrapping_add((col as isize).wrapping_mul(self.col_stride))
    }

    #[inline]
    pub const fn contains(self, row: usize, col: usize) -> bool {
        row < self.shape.rows && col < self.shape.cols
    }

    /// How far the last row is from the first, and the last column. The matrix is not empty.
    #[inline]
    fn reach(self) -> (usize, usize) {
        let reach = |count: usize, stride: isize| (count - 1).saturating_mul(stride.unsigned_abs());
        (reach(self.shape.rows, self.row_stride), reach(self.shape.cols, self.col_stride))
    }

    /// The number of elements from the lowest entry to the highest, or `usize::MAX` for more.
    #[inline]
    pub fn span(self) -> usize {
        if self.shape.is_empty() {
            return 0;
        }
        self.reach().0.saturating_add(self.reach().1).saturating_add(1)
    }

    /// The index of entry (0, 0) in a slice of `len` elements that starts at the lowest entry.
    #[inline]
    pub fn origin_in(self, len: usize) -> Result<usize> {
        let (down, across) = match self.span() {
            0 => (0, 0),
            needed if needed > len => {
                return Err(Error::TooShort { shape: self.shape, needed, len });
            }
            _ => self.reach(),
        };
        Ok(usize::from(self.row_stride < 0) * down + usize::from(self.col_stride < 0) * across)
    }

    /// Checks that no two entries are the same element.
    #[inline]
    pub fn check_distinct(self) -> Result {
        let Shape { rows, cols } = self.shape;
        let (down, across) = (self.row_stride.unsigned_abs(), self.col_stride.unsigned_abs());
        let usual = (down == 1 && across >= rows) || (across == 1 && down >= cols);
        if usual || self.shape.is_empty() || !overlaps(rows, cols, down, across) {
            return Ok(());
        }
        Err(Error::Overlap { shape: self.shape, strides: (self.row_stride, self.col_stride) })
    }

    /// Checks that `count` matrices that start `stride` apart fit in `len` elements.
    pub fn check_batch(self, stride: usize, count: usize, len: usize) -> Result {
        check_arrays(self.shape, self.span(), [stride, count], len)
    }

    /// Checks that such matrices, which fit, follow each other or lie side by side within one
    /// leading dimension.
    pub fn check_batch_distinct(self, layout: Layout, stride: usize, count: usize) -> Result {
        self.check_distinct()?;
        let stored = if layout == Layout::ColMajor { self } else { self.t() };
        let (run, leading) = (stored.shape.rows, stored.col_stride as usize);
        let side_by_side = || stride >= run && stride * (count - 1) + run <= leading;
        check_apart(self.span(), [stride, count])
            .or_else(|error| side_by_side().then_some(()).ok_or(error))
    }

    /// The offset and the geometry of a submatrix.
    #[inline]
    pub fn part(
        self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<(isize, Self)> {
        let (rows, cols) = (within(rows, self.shape.rows)?, within(cols, self.shape.cols)?);
        let shape = Shape::new(rows.len(), cols.len());
        Ok((self.offset(rows.start, cols.start), Self { shape, ..self }))
    }

    /// The offset and the geometry of the same rows, last first.
    #[inline]
    pub const fn reverse_rows(self) -> (isize, Self) {
        let last = self.offset(self.shape.rows.saturating_sub(1), 0);
        (last, Self { row_stride: self.row_stride.wrapping_neg(), ..self })
    }
}

/// Whether `i * down == j * across` for some `i < rows` and `j < cols`, not both zero.
fn overlaps(rows: usize, cols: usize, down: usize, across: usize) -> bool {
    let (mut divisor, mut rest) = (down, across);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    match divisor {
        0 => rows > 1 || cols > 1,
        _ => across / divisor < rows && down / divisor < cols,
    }
}

#[inline]
fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => Some(start),
        Bound::Excluded(&before) => before.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(len),
    };
    match (start, end) {
        (Some(start), Some(end)) if start <= end && end <= len => Ok(start..end),
        _ => Err(Error::Range {
            start: start.unwrap_or(usize::MAX),
            end: end.unwrap_or(usize::MAX),
            len,
        }),
    }
}
