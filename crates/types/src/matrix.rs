//! Shared and mutable views of a matrix with any strides.
//!
//! Views hold pointers, not slices, because two disjoint blocks of one array interleave in memory.
//! An empty view's pointer may lie outside the array. It is never dereferenced, and all offsets use
//! wrapping arithmetic so that computing it is defined.

use crate::strided_batch::Shift;
use crate::{Element, Layout, Op, Result, Shape, VecMut, VecRef, geometry::Geometry, shape::check};
use core::marker::PhantomData;
use core::ops::{Index, IndexMut, RangeBounds};

/// A shared view of a matrix, possibly conjugated.
#[derive(Clone, Copy)]
pub struct MatRef<'a, T> {
    ptr: *const T,
    geometry: Geometry,
    conjugated: bool,
    borrow: PhantomData<&'a T>,
}

/// A mutable view of a matrix. No two of its entries are the same element.
pub struct MatMut<'a, T> {
    ptr: *mut T,
    geometry: Geometry,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: a `MatRef` is a shared borrow of its entries, like `&[T]`.
unsafe impl<T: Sync> Send for MatRef<'_, T> {}
// SAFETY: a `MatRef` only reads its entries, so threads may share it as they may share `&[T]`.
unsafe impl<T: Sync> Sync for MatRef<'_, T> {}
// SAFETY: a `MatMut` is an exclusive borrow of its entries, like `&mut [T]`.
unsafe impl<T: Send> Send for MatMut<'_, T> {}
// SAFETY: `&MatMut` can only read the entries, like `&&mut [T]`.
unsafe impl<T: Sync> Sync for MatMut<'_, T> {}

/// Defines `adjoint` and `op` from `t` and `conj`, for every kind of shared view.
#[doc(hidden)]
#[macro_export]
macro_rules! operations {
    () => {
        /// The conjugate transpose.
        #[inline]
        #[must_use]
        pub fn adjoint(self) -> Self {
            self.t().conj()
        }

        /// The matrix, its transpose or its conjugate transpose.
        #[inline]
        #[must_use]
        pub fn op(self, op: Op) -> Self {
            match op {
                Op::NoTrans => self,
                Op::Trans => self.t(),
                Op::ConjTrans => self.adjoint(),
            }
        }
    };
}

/// The methods of every matrix view, on the host or a device. The type must define `checked`, which
/// makes a view of a slice with a geometry, and `moved`, which makes a view at an offset from
/// `self` with a new geometry.
#[doc(hidden)]
#[macro_export]
macro_rules! matrix_methods {
    ($slice:ty) => {
        /// Views `data` as `rows` by `cols`, column after column.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
        #[inline]
        pub fn col_major(data: $slice, rows: usize, cols: usize) -> Result<Self> {
            Self::with_layout(data, Layout::ColMajor, rows, cols, rows)
        }

        /// Views `data` as `rows` by `cols`, row after row.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
        #[inline]
        pub fn row_major(data: $slice, rows: usize, cols: usize) -> Result<Self> {
            Self::with_layout(data, Layout::RowMajor, rows, cols, cols)
        }

        /// Views `data` as columns or rows that start `leading` elements apart: BLAS's `lda`.
        ///
        /// # Errors
        /// As for [`strided`](Self::strided).
        #[inline]
        pub fn with_layout(
            data: $slice,
            layout: Layout,
            rows: usize,
            cols: usize,
            leading: usize,
        ) -> Result<Self> {
            Self::checked(data, Geometry::with_layout(layout, rows, cols, leading))
        }

        /// Views `data` with any strides, in elements. As in BLAS, `data` starts at the entry with
        /// the lowest address. If a stride is negative, that is not entry (0, 0).
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short, and
        /// [`Error::Overlap`](crate::Error::Overlap) if two entries of a mutable view would be the
        /// same element.
        #[inline]
        pub fn strided(
            data: $slice,
            rows: usize,
            cols: usize,
            row_stride: isize,
            col_stride: isize,
        ) -> Result<Self> {
            Self::checked(data, Geometry::new(rows, cols, row_stride, col_stride))
        }

        /// The number of rows and columns.
        #[inline]
        pub fn shape(&self) -> Shape {
            self.geometry.shape
        }

        /// The number of rows.
        #[inline]
        pub fn rows(&self) -> usize {
            self.geometry.shape.rows
        }

        /// The number of columns.
        #[inline]
        pub fn cols(&self) -> usize {
            self.geometry.shape.cols
        }

        /// The distance in elements from an entry to the one below it.
        #[inline]
        pub fn row_stride(&self) -> isize {
            self.geometry.row_stride
        }

        /// The distance in elements from an entry to the one on its right.
        #[inline]
        pub fn col_stride(&self) -> isize {
            self.geometry.col_stride
        }

        /// The transpose.
        #[inline]
        #[must_use]
        pub fn t(self) -> Self {
            self.moved((0, self.geometry.t()))
        }

        /// The same rows, in reverse order.
        #[inline]
        #[must_use]
        pub fn reverse_rows(self) -> Self {
            self.moved(self.geometry.reverse_rows())
        }

        /// The same columns, in reverse order.
        #[inline]
        #[must_use]
        pub fn reverse_cols(self) -> Self {
            self.t().reverse_rows().t()
        }

        /// The entries in the given rows and columns.
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if a range is not within the view.
        #[inline]
        pub fn submatrix(
            self,
            rows: impl RangeBounds<usize>,
            cols: impl RangeBounds<usize>,
        ) -> Result<Self> {
            Ok(self.moved(self.geometry.part(rows, cols)?))
        }

        /// The rows before `row`, and the rest.
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if `row` exceeds the number of rows.
        #[inline]
        pub fn split_at_row(self, row: usize) -> Result<(Self, Self)> {
            let top = self.geometry.part(..row, ..)?;
            let bottom = self.geometry.part(row.., ..)?;
            Ok((self.moved(top), self.moved(bottom)))
        }

        /// The columns before `col`, and the rest.
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if `col` exceeds the number of columns.
        #[inline]
        pub fn split_at_col(self, col: usize) -> Result<(Self, Self)> {
            let (left, right) = self.t().split_at_row(col)?;
            Ok((left.t(), right.t()))
        }

        /// Splits into `[[top_left, top_right], [bottom_left,
        /// bottom_right]]`, where `bottom_right` starts at entry (`row`, `col`).
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if `row` exceeds the number of rows, or `col` the
        /// number of columns.
        #[inline]
        pub fn split_at(self, row: usize, col: usize) -> Result<[[Self; 2]; 2]> {
            let (top, bottom) = self.split_at_row(row)?;
            Ok([top.split_at_col(col)?.into(), bottom.split_at_col(col)?.into()])
        }
    };
}

impl<'a, T: Element> MatRef<'a, T> {
    matrix_methods!(&'a [T]);

    /// The address of entry (0, 0).
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.ptr
    }

    #[inline]
    fn checked(data: &'a [T], geometry: Geometry) -> Result<Self> {
        let ptr = data.as_ptr().wrapping_add(geometry.origin_in(data.len())?);
        Ok(Self { ptr, geometry, conjugated: false, borrow: PhantomData })
    }

    #[inline]
    fn moved(&self, (offset, geometry): (isize, Geometry)) -> Self {
        Self { ptr: self.ptr.wrapping_offset(offset), geometry, ..*self }
    }

    /// Views the matrix whose entry (0, 0) is at `ptr`, unchecked.
    ///
    /// # Safety
    /// All entries lie, aligned, in one allocation. Those that are read through the view are
    /// initialised, and nothing writes them during `'a`.
    #[inline]
    pub const unsafe fn from_raw_parts(
        ptr: *const T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        let geometry = Geometry::new(rows, cols, row_stride, col_stride);
        Self { ptr, geometry, conjugated: false, borrow: PhantomData }
    }

    /// Whether the entries are the conjugates of what is stored. Always false for a real type.
    #[inline]
    pub fn is_conjugated(&self) -> bool {
        T::TYPE.is_complex() && self.conjugated
    }

    /// The complex conjugate.
    #[inline]
    #[must_use]
    pub fn conj(self) -> Self {
        Self { conjugated: !self.conjugated, ..self }
    }

    operations!();

    /// The value of an entry, or `None` outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        self.geometry.contains(row, col).then(|| {
            // SAFETY: the entry exists, and the view borrows it.
            let value = unsafe { *self.ptr.offset(self.geometry.offset(row, col)) };
            if self.conjugated { value.conj() } else { value }
        })
    }

    /// One column.
    ///
    /// # Errors
    /// [`Error::Range`](crate::Error::Range) if there is no such column.
    #[inline]
    pub fn col(self, col: usize) -> Result<VecRef<'a, T>> {
        self.submatrix(.., col..=col).map(VecRef)
    }

    /// One row.
    ///
    /// # Errors
    /// [`Error::Range`](crate::Error::Range) if there is no such row.
    #[inline]
    pub fn row(self, row: usize) -> Result<VecRef<'a, T>> {
        self.t().col(row)
    }

    /// The entries `(i, i)`.
    #[inline]
    pub fn diagonal(self) -> VecRef<'a, T> {
        VecRef(self.moved((0, diagonal_of(self.geometry))))
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    matrix_methods!(&'a mut [T]);

    /// The address of entry (0, 0).
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.ptr
    }

    #[inline]
    fn checked(data: &'a mut [T], geometry: Geometry) -> Result<Self> {
        let ptr = data.as_mut_ptr().wrapping_add(geometry.origin_in(data.len())?);
        geometry.check_distinct()?;
        Ok(Self { ptr, geometry, borrow: PhantomData })
    }

    /// The result aliases `self`. So callers must consume or reborrow `self`, and if they make
    /// several views, those must be disjoint.
    #[inline]
    fn moved(&self, (offset, geometry): (isize, Geometry)) -> Self {
        Self { ptr: self.ptr.wrapping_offset(offset), geometry, borrow: PhantomData }
    }

    /// Views the matrix whose entry (0, 0) is at `ptr`, unchecked.
    ///
    /// # Safety
    /// All entries are distinct and lie, aligned, in one allocation. Those that are read through
    /// the view are initialised, and nothing else touches those that it reads or writes during
    /// `'a`.
    #[inline]
    pub const unsafe fn from_raw_parts(
        ptr: *mut T,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
    ) -> Self {
        let geometry = Geometry::new(rows, cols, row_stride, col_stride);
        Self { ptr, geometry, borrow: PhantomData }
    }

    /// The address of entry (0, 0), for writing.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.ptr
    }

    /// A shared view of the same entries.
    #[inline]
    pub fn as_ref(&self) -> MatRef<'_, T> {
        self.moved((0, self.geometry)).into()
    }

    /// A mutable view of the same entries, to pass to a routine while keeping this one.
    #[inline]
    pub fn as_mut(&mut self) -> MatMut<'_, T> {
        self.moved((0, self.geometry))
    }

    /// The value of an entry, or `None` outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        self.as_ref().get(row, col)
    }

    /// Sets every entry to `value`.
    #[inline]
    pub fn fill(&mut self, value: T) {
        self.set_each(|_, _| value);
    }

    /// The address of an entry. Panics if it is outside the matrix.
    #[inline]
    #[track_caller]
    fn entry_ptr(&self, row: usize, col: usize) -> *mut T {
        let shape = self.shape();
        assert!(self.geometry.contains(row, col), "({row}, {col}) is outside a {shape} matrix");
        self.ptr.wrapping_offset(self.geometry.offset(row, col))
    }

    /// An entry, or `None` outside the matrix.
    #[inline]
    pub fn get_mut(&mut self, row: usize, col: usize) -> Option<&mut T> {
        let entry = self.ptr.wrapping_offset(self.geometry.offset(row, col));
        // SAFETY: the entry exists, and the view borrows it exclusively.
        self.geometry.contains(row, col).then(|| unsafe { &mut *entry })
    }

    /// One column.
    ///
    /// # Errors
    /// [`Error::Range`](crate::Error::Range) if there is no such column.
    #[inline]
    pub fn col(self, col: usize) -> Result<VecMut<'a, T>> {
        self.submatrix(.., col..=col).map(VecMut)
    }

    /// One row.
    ///
    /// # Errors
    /// [`Error::Range`](crate::Error::Range) if there is no such row.
    #[inline]
    pub fn row(self, row: usize) -> Result<VecMut<'a, T>> {
        self.t().col(row)
    }

    /// The entries `(i, i)`.
    #[inline]
    pub fn diagonal(self) -> VecMut<'a, T> {
        VecMut(self.moved((0, diagonal_of(self.geometry))))
    }

    /// Sets every entry to that of `source`. It is a plain loop: the host's `geam` transposes
    /// faster.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the shapes differ.
    pub fn copy_from<'b>(&mut self, source: impl Into<MatRef<'b, T>>) -> Result {
        let source = source.into();
        check::copy("copy_from", source.shape(), self.shape())?;
        self.set_each(|row, col| source.get(row, col).unwrap_or_default());
        Ok(())
    }

    /// Sets each entry to `entry(row, col)`, along the direction with the smaller stride.
    #[inline]
    fn set_each(&mut self, entry: impl Fn(usize, usize) -> T) {
        let is_by_rows = self.row_stride().unsigned_abs() > self.col_stride().unsigned_abs();
        let lines = if is_by_rows { self.geometry.t() } else { self.geometry };
        for line in 0..if lines.shape.rows == 0 { 0 } else { lines.shape.cols } {
            for index in 0..lines.shape.rows {
                let value = if is_by_rows { entry(line, index) } else { entry(index, line) };
                // SAFETY: the entry exists, and the view borrows it exclusively.
                unsafe { self.ptr.offset(lines.offset(index, line)).write(value) };
            }
        }
    }
}

#[inline]
fn diagonal_of(Geometry { shape, row_stride, col_stride }: Geometry) -> Geometry {
    Geometry::new(shape.rows.min(shape.cols), 1, row_stride.wrapping_add(col_stride), 0)
}

/// The entry `(row, col)`.
///
/// # Panics
/// If it is outside the matrix, or the view is conjugated. Such a view has no stored value to refer
/// to, so use [`MatRef::get`] on it.
impl<T: Element> Index<(usize, usize)> for MatRef<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        let shape = self.shape();
        assert!(self.geometry.contains(row, col), "({row}, {col}) is outside a {shape} matrix");
        assert!(!self.is_conjugated(), "a conjugated view cannot be indexed: use `get`");
        // SAFETY: the entry exists, and the view borrows it.
        unsafe { &*self.ptr.offset(self.geometry.offset(row, col)) }
    }
}

/// The entry `(row, col)`. Panics if it is outside the matrix.
impl<T: Element> Index<(usize, usize)> for MatMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        // SAFETY: `entry_ptr` has checked the bounds, and the view borrows the entry.
        unsafe { &*self.entry_ptr(row, col) }
    }
}

impl<T: Element> IndexMut<(usize, usize)> for MatMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        // SAFETY: `entry_ptr` has checked the bounds, and the view borrows the entry exclusively.
        unsafe { &mut *self.entry_ptr(row, col) }
    }
}

impl<'a, T> From<MatMut<'a, T>> for MatRef<'a, T> {
    #[inline]
    fn from(view: MatMut<'a, T>) -> Self {
        Self { ptr: view.ptr, geometry: view.geometry, conjugated: false, borrow: PhantomData }
    }
}

impl<T: Element> Shift for MatRef<'_, T> {
    #[inline]
    unsafe fn shifted(&self, elements: usize) -> Self {
        self.moved((elements as isize, self.geometry))
    }
}

impl<T: Element> Shift for MatMut<'_, T> {
    #[inline]
    unsafe fn shifted(&self, elements: usize) -> Self {
        self.moved((elements as isize, self.geometry))
    }
}
