//! Views of a strided batch: matrices of one shape, at a constant stride in one array.

use crate::strided_batch::{Problems, Shift};
use crate::{Element, Layout, MatMut, MatRef, Op, Result, Shape, geometry::Geometry};
use core::marker::PhantomData;

/// A shared view of a strided batch, possibly conjugated. Its matrices may overlap.
#[derive(Clone, Copy)]
pub struct BatchRef<'a, T> {
    /// The first matrix. If `count` is zero it does not exist, and must not be read.
    first: MatRef<'a, T>,
    count: usize,
    stride: usize,
}

/// A mutable view of a strided batch. No two of its entries are the same element.
pub struct BatchMut<'a, T> {
    view: BatchRef<'a, T>,
    borrow: PhantomData<&'a mut T>,
}

/// The methods of every batch view, on the host or a device. The type must define `new`, and
/// `shared`, which returns its shared view.
#[doc(hidden)]
#[macro_export]
macro_rules! batch_methods {
    ($slice:ty) => {
        /// Views `data` as `count` column-major matrices, each directly after the last.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
        pub fn col_major(data: $slice, rows: usize, cols: usize, count: usize) -> Result<Self> {
            Self::new(data, Layout::ColMajor, rows, cols, rows, rows.saturating_mul(cols), count)
        }

        /// Views `data` as `count` row-major matrices, each directly after the last.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
        pub fn row_major(data: $slice, rows: usize, cols: usize, count: usize) -> Result<Self> {
            Self::new(data, Layout::RowMajor, rows, cols, cols, rows.saturating_mul(cols), count)
        }

        /// The number of matrices.
        #[inline]
        pub fn count(&self) -> usize {
            self.shared().count
        }

        /// The distance in elements from one matrix to the next.
        #[inline]
        pub fn stride(&self) -> usize {
            self.shared().stride
        }

        /// The shape of each matrix.
        #[inline]
        pub fn shape(&self) -> Shape {
            self.shared().first.shape()
        }
    };
}

/// The additional methods of a shared batch view.
#[doc(hidden)]
#[macro_export]
macro_rules! shared_batch_methods {
    () => {
        /// The transpose of each matrix.
        #[inline]
        #[must_use]
        pub fn t(self) -> Self {
            Self { first: self.first.t(), ..self }
        }

        /// The complex conjugate of each matrix.
        #[inline]
        #[must_use]
        pub fn conj(self) -> Self {
            Self { first: self.first.conj(), ..self }
        }

        $crate::operations!();
    };
}

impl<'a, T: Element> BatchRef<'a, T> {
    batch_methods!(&'a [T]);

    /// Views `data` as `count` matrices that start `stride` elements apart, each as
    /// [`MatRef::with_layout`] would view it.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
    pub fn new(
        data: &'a [T],
        layout: Layout,
        rows: usize,
        cols: usize,
        leading: usize,
        stride: usize,
        count: usize,
    ) -> Result<Self> {
        // SAFETY: `data` is a slice that is borrowed for `'a`.
        unsafe {
            Self::checked(data, Geometry::with_layout(layout, rows, cols, leading), stride, count)
        }
    }

    /// Checks that the batch fits in `data`. It takes a raw slice so that [`BatchMut`] can use it
    /// without losing write access.
    ///
    /// # Safety
    /// `data` points to a slice that is borrowed for `'a`.
    unsafe fn checked(
        data: *const [T],
        geometry: Geometry,
        stride: usize,
        count: usize,
    ) -> Result<Self> {
        let Geometry { shape, row_stride, col_stride } = geometry;
        geometry.check_batch(stride, count, data.len())?;
        // SAFETY: the last matrix, if there is one, ends within `data`, and so do the others.
        let first = unsafe {
            MatRef::from_raw_parts(data.cast(), shape.rows, shape.cols, row_stride, col_stride)
        };
        Ok(Self { first, count, stride })
    }

    /// One matrix, or `None` past the last.
    #[inline]
    pub fn get(&self, index: usize) -> Option<MatRef<'a, T>> {
        // SAFETY: `index < count`, and the batch borrows all `count` matrices for `'a`.
        (index < self.count).then(|| unsafe { self.first.shifted(index.wrapping_mul(self.stride)) })
    }

    /// # Safety
    /// The `count` matrices that lie `stride` apart from `first` on are borrowed for `'a`.
    #[cfg(feature = "ndarray")]
    pub(crate) unsafe fn from_first(
        first: MatRef<'a, T>,
        count: usize,
        stride: isize,
    ) -> Result<Self> {
        let stride = usize::try_from(if count > 1 { stride } else { 0 })
            .map_err(|_| crate::Error::Backward { stride })?;
        Ok(Self { first, count, stride })
    }

    crate::shared_batch_methods!();

    #[inline]
    fn shared(&self) -> &Self {
        self
    }
}

impl<'a, T: Element> BatchMut<'a, T> {
    batch_methods!(&'a mut [T]);

    /// Views `data` as `count` matrices that start `stride` elements apart, each as
    /// [`MatMut::with_layout`] would view it. They must follow each other, or lie side by side
    /// within one leading dimension.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short,
    /// [`Error::Overlap`](crate::Error::Overlap) if a matrix overlaps itself, and
    /// [`Error::Spacing`](crate::Error::Spacing) if the matrices have neither arrangement.
    pub fn new(
        data: &'a mut [T],
        layout: Layout,
        rows: usize,
        cols: usize,
        leading: usize,
        stride: usize,
        count: usize,
    ) -> Result<Self> {
        let geometry = Geometry::with_layout(layout, rows, cols, leading);
        // SAFETY: `data` is borrowed exclusively for `'a`. The cast keeps the pointer's write
        // access.
        let view = unsafe { BatchRef::checked(data as *mut [T], geometry, stride, count)? };
        geometry.check_batch_distinct(layout, stride, count)?;
        Ok(Self { view, borrow: PhantomData })
    }

    /// # Safety
    /// The entries of `view` are distinct and borrowed exclusively for `'a`, and its pointer may
    /// write.
    #[cfg(feature = "ndarray")]
    pub(crate) unsafe fn from_shared(view: BatchRef<'a, T>) -> Self {
        Self { view, borrow: PhantomData }
    }

    #[inline]
    fn shared(&self) -> &BatchRef<'a, T> {
        &self.view
    }

    /// A shared view of the same matrices.
    #[inline]
    pub fn as_ref(&self) -> BatchRef<'_, T> {
        self.view
    }

    /// A mutable view of the same matrices, to pass to a routine while keeping this one.
    #[inline]
    pub fn as_mut(&mut self) -> BatchMut<'_, T> {
        BatchMut { view: self.view, borrow: PhantomData }
    }

    /// One matrix, or `None` past the last.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<MatMut<'_, T>> {
        // SAFETY: the matrix exists, and `self` is borrowed exclusively while its view is used.
        (index < self.view.count).then(|| unsafe { self.problem(index) })
    }
}

impl<'a, T: Element> Problems<MatMut<'a, T>> for BatchMut<'a, T> {
    #[inline]
    unsafe fn problem(&self, index: usize) -> MatMut<'a, T> {
        let matrix = self.view.get(index).expect("the problem exists");
        let Shape { rows, cols } = matrix.shape();
        let ptr = matrix.as_ptr().cast_mut();
        // SAFETY: the address came from a mutable slice, and the caller keeps the view unique.
        unsafe { MatMut::from_raw_parts(ptr, rows, cols, matrix.row_stride(), matrix.col_stride()) }
    }
}
