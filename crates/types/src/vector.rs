//! Shared and mutable views of a vector with any stride. Each is a matrix of one column.

use crate::{Element, MatMut, MatRef, Result, strided_batch::Shift};
use core::ops::{Index, IndexMut, RangeBounds};

/// A shared view of a vector, possibly conjugated.
#[derive(Clone, Copy)]
pub struct VecRef<'a, T>(pub(crate) MatRef<'a, T>);

/// A mutable view of a vector. No two of its entries are the same element.
pub struct VecMut<'a, T>(pub(crate) MatMut<'a, T>);

/// The methods of every vector view, on the host or a device.
#[doc(hidden)]
#[macro_export]
macro_rules! vector_methods {
    ($matrix:ident, $slice:ty) => {
        /// Views `len` elements of `data` that are `stride` apart. As in BLAS, `data` starts at the
        /// entry with the lowest address. If `stride` is negative, that is the last entry.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short, and
        /// [`Error::Overlap`](crate::Error::Overlap) if two entries of a mutable view would be the
        /// same element.
        #[inline]
        pub fn strided(data: $slice, len: usize, stride: isize) -> Result<Self> {
            $matrix::strided(data, len, 1, stride, 0).map(Self)
        }

        /// Views `data` as `count` vectors of `len` adjacent entries, each directly after the last.
        ///
        /// # Errors
        /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
        pub fn batch(data: $slice, len: usize, count: usize) -> Result<$crate::StridedBatch<Self>> {
            Self::strided_batch(data, len, 1, len, count)
        }

        /// Views `data` as `count` vectors that start `stride` elements apart, each as
        /// [`strided`](Self::strided) would view it with `increment`. They may interleave.
        ///
        /// # Errors
        /// As for [`strided`](Self::strided).
        pub fn strided_batch(
            data: $slice,
            len: usize,
            increment: isize,
            stride: usize,
            count: usize,
        ) -> Result<$crate::StridedBatch<Self>> {
            let col_stride = isize::try_from(stride).unwrap_or(isize::MAX);
            let columns = $matrix::strided(data, len, count, increment, col_stride)?;
            let first = Self(columns.submatrix(.., ..count.min(1))?);
            // SAFETY: the vectors are the columns of one view, which has been checked.
            Ok(unsafe { $crate::internal::strided_batch(first, stride, count) })
        }

        /// The number of entries.
        #[inline]
        pub fn len(&self) -> usize {
            self.0.rows()
        }

        /// Whether there are no entries.
        #[inline]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The distance in elements from an entry to the next.
        #[inline]
        pub fn stride(&self) -> isize {
            self.0.row_stride()
        }

        /// The same entries, in reverse order.
        #[inline]
        #[must_use]
        pub fn reverse(self) -> Self {
            Self(self.0.reverse_rows())
        }

        /// The entries in `range`.
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if `range` is not within the view.
        #[inline]
        pub fn subvector(self, range: impl RangeBounds<usize>) -> Result<Self> {
            self.0.submatrix(range, ..).map(Self)
        }

        /// The entries before `index`, and the rest.
        ///
        /// # Errors
        /// [`Error::Range`](crate::Error::Range) if `index` exceeds the length.
        #[inline]
        pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
            let (head, tail) = self.0.split_at_row(index)?;
            Ok((Self(head), Self(tail)))
        }

        /// The same entries as a matrix of one column.
        #[inline]
        pub fn into_col(self) -> $matrix<'a, T> {
            self.0
        }
    };
}

macro_rules! entry_methods {
    () => {
        /// The address of the first entry.
        #[inline]
        pub fn as_ptr(&self) -> *const T {
            self.0.as_ptr()
        }

        /// The value of an entry, or `None` past the end.
        #[inline]
        pub fn get(&self, index: usize) -> Option<T> {
            self.0.get(index, 0)
        }
    };
}

impl<'a, T: Element> VecRef<'a, T> {
    vector_methods!(MatRef, &'a [T]);
    entry_methods!();

    /// Views all of `data`.
    #[inline]
    pub const fn new(data: &'a [T]) -> Self {
        // SAFETY: the entries are exactly those of `data`, which is borrowed for `'a`.
        unsafe { Self::from_raw_parts(data.as_ptr(), data.len(), 1) }
    }

    /// Views the vector whose first entry is at `ptr`, unchecked.
    ///
    /// # Safety
    /// As for [`MatRef::from_raw_parts`].
    #[inline]
    pub const unsafe fn from_raw_parts(ptr: *const T, len: usize, stride: isize) -> Self {
        // SAFETY: a `len` by 1 matrix has the vector's entries, which are readable during `'a`.
        Self(unsafe { MatRef::from_raw_parts(ptr, len, 1, stride, 0) })
    }

    /// Whether the entries are the conjugates of what is stored. Always false for a real type.
    #[inline]
    pub fn is_conjugated(&self) -> bool {
        self.0.is_conjugated()
    }

    /// The complex conjugate.
    #[inline]
    #[must_use]
    pub fn conj(self) -> Self {
        Self(self.0.conj())
    }

    /// The values of the entries, in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = T> + use<'a, T> {
        (0..self.len()).filter_map(move |index| self.get(index))
    }
}

impl<'a, T: Element> VecMut<'a, T> {
    vector_methods!(MatMut, &'a mut [T]);
    entry_methods!();

    /// Views all of `data`.
    #[inline]
    pub const fn new(data: &'a mut [T]) -> Self {
        // SAFETY: the entries are exactly those of `data`, which is borrowed exclusively for `'a`.
        unsafe { Self::from_raw_parts(data.as_mut_ptr(), data.len(), 1) }
    }

    /// Views the vector whose first entry is at `ptr`, unchecked.
    ///
    /// # Safety
    /// As for [`MatMut::from_raw_parts`].
    #[inline]
    pub const unsafe fn from_raw_parts(ptr: *mut T, len: usize, stride: isize) -> Self {
        // SAFETY: a `len` by 1 matrix has the vector's entries, which are distinct and not accessed
        // by anything else during `'a`.
        Self(unsafe { MatMut::from_raw_parts(ptr, len, 1, stride, 0) })
    }

    /// The address of the first entry, for writing.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.as_mut_ptr()
    }

    /// A shared view of the same entries.
    #[inline]
    pub fn as_ref(&self) -> VecRef<'_, T> {
        VecRef(self.0.as_ref())
    }

    /// A mutable view of the same entries, to pass to a routine while keeping this one.
    #[inline]
    pub fn as_mut(&mut self) -> VecMut<'_, T> {
        VecMut(self.0.as_mut())
    }

    /// An entry, or `None` past the end.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.0.get_mut(index, 0)
    }

    /// Sets every entry to `value`.
    #[inline]
    pub fn fill(&mut self, value: T) {
        self.0.fill(value);
    }

    /// Sets every entry to that of `source`.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn copy_from<'b>(&mut self, source: impl Into<VecRef<'b, T>>) -> Result {
        self.0.copy_from(source.into())
    }
}

/// An entry. Panics if `index` is past the end, or the view is conjugated; see [`VecRef::get`].
impl<T: Element> Index<usize> for VecRef<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        &self.0[(index, 0)]
    }
}

/// An entry. Panics if `index` is past the end.
impl<T: Element> Index<usize> for VecMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.0[(index, 0)]
    }
}

impl<T: Element> IndexMut<usize> for VecMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[(index, 0)]
    }
}

impl<'a, T> From<VecMut<'a, T>> for VecRef<'a, T> {
    #[inline]
    fn from(view: VecMut<'a, T>) -> Self {
        Self(view.0.into())
    }
}

/// The vector as a matrix of one column.
impl<'a, T> From<VecRef<'a, T>> for MatRef<'a, T> {
    #[inline]
    fn from(view: VecRef<'a, T>) -> Self {
        view.0
    }
}

/// The vector as a matrix of one column.
impl<'a, T> From<VecMut<'a, T>> for MatMut<'a, T> {
    #[inline]
    fn from(view: VecMut<'a, T>) -> Self {
        view.0
    }
}

impl<T: Element> Shift for VecRef<'_, T> {
    #[inline]
    unsafe fn shifted(&self, elements: usize) -> Self {
        // SAFETY: the column has the vector's entries, for which the caller vouches.
        Self(unsafe { self.0.shifted(elements) })
    }
}

impl<T: Element> Shift for VecMut<'_, T> {
    #[inline]
    unsafe fn shifted(&self, elements: usize) -> Self {
        // SAFETY: the column has the vector's entries, for which the caller vouches.
        Self(unsafe { self.0.shifted(elements) })
    }
}
