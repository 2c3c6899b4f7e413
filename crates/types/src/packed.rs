//! Views of one triangle of a square matrix in BLAS's packed storage, where the triangle's columns
//! or rows follow each other without gaps.

use crate::strided_batch::{Shift, StridedBatch, check_apart, check_arrays, strided_batch};
use crate::{Element, Layout, Op, Result, Shape, Uplo};
use core::marker::PhantomData;

/// A shared view of a packed triangle, possibly conjugated.
#[derive(Clone, Copy, Debug)]
pub struct PackedRef<'a, T> {
    ptr: *const T,
    order: usize,
    uplo: Uplo,
    layout: Layout,
    conjugated: bool,
    borrow: PhantomData<&'a T>,
}

/// A mutable view of a packed triangle.
#[derive(Debug)]
pub struct PackedMut<'a, T> {
    view: PackedRef<'a, T>,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: a `PackedRef` is a shared borrow of its entries, like `&[T]`.
unsafe impl<T: Sync> Send for PackedRef<'_, T> {}
// SAFETY: a `PackedRef` only reads its entries, so threads may share it as they may share `&[T]`.
unsafe impl<T: Sync> Sync for PackedRef<'_, T> {}

/// The entries of a triangle, or `usize::MAX` for more.
#[inline]
pub fn packed_len(order: usize) -> usize {
    usize::try_from(order as u128 * (order as u128 + 1) / 2).unwrap_or(usize::MAX)
}

fn check_len(order: usize, len: usize) -> Result {
    check_arrays(Shape::new(order, order), packed_len(order), [0, 1], len)
}

impl<'a, T: Element> PackedRef<'a, T> {
    /// Views `data` as the triangle `uplo` of an `order` by `order` matrix.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` has fewer than `order (order + 1) / 2`
    /// elements.
    pub fn new(data: &'a [T], layout: Layout, uplo: Uplo, order: usize) -> Result<Self> {
        check_len(order, data.len())?;
        // SAFETY: `check_len` has shown that the triangle fits in `data`, borrowed for `'a`.
        Ok(unsafe { Self::from_raw_parts(data.as_ptr(), layout, uplo, order) })
    }

    /// Views `data` as `count` triangles that start `stride` elements apart, each as
    /// [`new`](Self::new) would view it.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
    pub fn strided_batch(
        data: &'a [T],
        layout: Layout,
        uplo: Uplo,
        order: usize,
        stride: usize,
        count: usize,
    ) -> Result<StridedBatch<Self>> {
        check_arrays(Shape::new(order, order), packed_len(order), [stride, count], data.len())?;
        // SAFETY: the triangles lie within `data`, which is borrowed for `'a`.
        Ok(unsafe {
            let first = Self::from_raw_parts(data.as_ptr(), layout, uplo, order);
            strided_batch(first, stride, count)
        })
    }

    /// Views the array at `ptr`, unchecked.
    ///
    /// # Safety
    /// The triangle's entries are as [`MatRef::from_raw_parts`](crate::MatRef::from_raw_parts)
    /// requires.
    #[inline]
    pub const unsafe fn from_raw_parts(
        ptr: *const T,
        layout: Layout,
        uplo: Uplo,
        order: usize,
    ) -> Self {
        Self { ptr, order, uplo, layout, conjugated: false, borrow: PhantomData }
    }

    /// The number of rows, and of columns.
    #[inline]
    pub fn order(&self) -> usize {
        self.order
    }

    /// The triangle that is stored.
    #[inline]
    pub fn uplo(&self) -> Uplo {
        self.uplo
    }

    /// Whether its columns or its rows are contiguous.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The address of entry (0, 0).
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.ptr
    }

    /// Whether the entries are the conjugates of what is stored. Always false for a real type.
    #[inline]
    pub fn is_conjugated(&self) -> bool {
        T::TYPE.is_complex() && self.conjugated
    }

    /// The value of an entry, or `None` outside the triangle.
    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        let index = match (self.layout, self.uplo) {
            (Layout::RowMajor, _) => return self.t().get(col, row),
            (_, Uplo::Upper) if row <= col && col < self.order => row + col * (col + 1) / 2,
            (_, Uplo::Lower) if col <= row && row < self.order => {
                row + col * (2 * self.order - col - 1) / 2
            }
            _ => return None,
        };
        // SAFETY: the match has checked that the entry is in the triangle, which the view borrows.
        let value = unsafe { *self.ptr.add(index) };
        Some(if self.conjugated { value.conj() } else { value })
    }

    /// The transpose, which is the other triangle in the other layout.
    #[inline]
    #[must_use]
    pub fn t(self) -> Self {
        let layout =
            if self.layout == Layout::ColMajor { Layout::RowMajor } else { Layout::ColMajor };
        Self { uplo: self.uplo.flip(), layout, ..self }
    }

    /// The complex conjugate.
    #[inline]
    #[must_use]
    pub fn conj(self) -> Self {
        Self { conjugated: !self.conjugated, ..self }
    }

    crate::operations!();
}

impl<'a, T: Element> PackedMut<'a, T> {
    /// Views `data` as the triangle `uplo` of an `order` by `order` matrix.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` has fewer than `order (order + 1) / 2`
    /// elements.
    pub fn new(data: &'a mut [T], layout: Layout, uplo: Uplo, order: usize) -> Result<Self> {
        check_len(order, data.len())?;
        // SAFETY: `check_len` has shown that the triangle fits in `data`, which is borrowed
        // exclusively for `'a`.
        Ok(unsafe { Self::from_raw_parts(data.as_mut_ptr(), layout, uplo, order) })
    }

    /// Views `data` as `count` triangles that start `stride` elements apart, each as
    /// [`new`](Self::new) would view it.
    ///
    /// # Errors
    /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short, and
    /// [`Error::Spacing`](crate::Error::Spacing) if the triangles would overlap.
    pub fn strided_batch(
        data: &'a mut [T],
        layout: Layout,
        uplo: Uplo,
        order: usize,
        stride: usize,
        count: usize,
    ) -> Result<StridedBatch<Self>> {
        check_arrays(Shape::new(order, order), packed_len(order), [stride, count], data.len())?;
        check_apart(packed_len(order), [stride, count])?;
        // SAFETY: the triangles are disjoint, and lie within `data`, which is borrowed exclusively
        // for `'a`.
        Ok(unsafe {
            let first = Self::from_raw_parts(data.as_mut_ptr(), layout, uplo, order);
            strided_batch(first, stride, count)
        })
    }

    /// Views the array at `ptr`, unchecked.
    ///
    /// # Safety
    /// The triangle's entries are as [`MatMut::from_raw_parts`](crate::MatMut::from_raw_parts)
    /// requires.
    #[inline]
    pub const unsafe fn from_raw_parts(
        ptr: *mut T,
        layout: Layout,
        uplo: Uplo,
        order: usize,
    ) -> Self {
        // SAFETY: the entries are readable. The shared view is handed out only while `self` is
        // borrowed, so nothing writes them while it is in use.
        let view = unsafe { PackedRef::from_raw_parts(ptr, layout, uplo, order) };
        Self { view, borrow: PhantomData }
    }

    /// The address of entry (0, 0), for writing.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view.ptr.cast_mut()
    }

    /// A shared view of the same entries.
    #[inline]
    pub fn as_ref(&self) -> PackedRef<'_, T> {
        self.view
    }

    /// A mutable view of the same entries, to pass to a routine while keeping this one.
    #[inline]
    pub fn as_mut(&mut self) -> PackedMut<'_, T> {
        PackedMut { view: self.view, borrow: PhantomData }
    }
}

crate::transposable!(PackedRef);

impl<T: Element> Shift for PackedRef<'_, T> {
    unsafe fn shifted(&self, elements: usize) -> Self {
        Self { ptr: self.ptr.wrapping_add(elements), ..*self }
    }
}

impl<T: Element> Shift for PackedMut<'_, T> {
    unsafe fn shifted(&self, elements: usize) -> Self {
        // SAFETY: the caller vouches for the entries, and keeps the new view unique.
        Self { view: unsafe { self.view.shifted(elements) }, borrow: PhantomData }
    }
}
