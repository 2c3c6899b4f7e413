//! Views of ndarray's arrays.

use crate::{BatchMut, BatchRef, Element, Error, MatMut, MatRef, Result, VecMut, VecRef};
use ndarray::{
    ArrayBase, ArrayView1, ArrayView2, ArrayView3, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3,
    Data, DataMut, Ix1, Ix2, Ix3,
};

impl<'a, T: Element> From<ArrayView2<'a, T>> for MatRef<'a, T> {
    fn from(array: ArrayView2<'a, T>) -> Self {
        let (rows, cols) = array.dim();
        let strides = array.strides();
        // SAFETY: the view has the shape and strides of `array`, which borrows its entries for
        // `'a`.
        unsafe { Self::from_raw_parts(array.as_ptr(), rows, cols, strides[0], strides[1]) }
    }
}

impl<'a, T: Element> From<ArrayViewMut2<'a, T>> for MatMut<'a, T> {
    fn from(mut array: ArrayViewMut2<'a, T>) -> Self {
        let ptr = array.as_mut_ptr();
        let (rows, cols) = array.dim();
        let strides = array.strides();
        // SAFETY: the view has the shape and strides of `array`, whose entries are distinct and
        // borrowed exclusively for `'a`.
        unsafe { Self::from_raw_parts(ptr, rows, cols, strides[0], strides[1]) }
    }
}

impl<'a, T: Element> From<ArrayView1<'a, T>> for VecRef<'a, T> {
    fn from(array: ArrayView1<'a, T>) -> Self {
        Self(array.insert_axis(ndarray::Axis(1)).into())
    }
}

impl<'a, T: Element> From<ArrayViewMut1<'a, T>> for VecMut<'a, T> {
    fn from(array: ArrayViewMut1<'a, T>) -> Self {
        Self(array.insert_axis(ndarray::Axis(1)).into())
    }
}

/// # Safety
/// `ptr`, `sizes` and `strides` are those of an array whose entries are borrowed for `'a`.
unsafe fn batch<'a, T: Element>(
    ptr: *const T,
    (count, rows, cols): (usize, usize, usize),
    strides: &[isize],
) -> Result<BatchRef<'a, T>> {
    // SAFETY: the matrices have exactly the array's entries.
    unsafe {
        let first = MatRef::from_raw_parts(ptr, rows, cols, strides[1], strides[2]);
        BatchRef::from_first(first, count, strides[0])
    }
}

/// The first axis counts the matrices. It may not be reversed.
impl<'a, T: Element> TryFrom<ArrayView3<'a, T>> for BatchRef<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayView3<'a, T>) -> Result<Self> {
        // SAFETY: `array` borrows its entries for `'a`.
        unsafe { batch(array.as_ptr(), array.dim(), array.strides()) }
    }
}

/// The first axis counts the matrices. It may not be reversed.
impl<'a, T: Element> TryFrom<ArrayViewMut3<'a, T>> for BatchMut<'a, T> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut3<'a, T>) -> Result<Self> {
        // SAFETY: the entries of `array` are distinct, and borrowed exclusively for `'a`.
        unsafe {
            batch(array.as_mut_ptr(), array.dim(), array.strides()).map(|it| Self::from_shared(it))
        }
    }
}

macro_rules! from_references {
    ($($dimension:ident => $shared:ident, $mutable:ident;)+) => {$(
        impl<'a, T: Element, S: Data<Elem = T>> From<&'a ArrayBase<S, $dimension>> for $shared<'a, T> {
            fn from(array: &'a ArrayBase<S, $dimension>) -> Self {
                array.view().into()
            }
        }

        impl<'a, T: Element, S: DataMut<Elem = T>> From<&'a mut ArrayBase<S, $dimension>> for $mutable<'a, T> {
            fn from(array: &'a mut ArrayBase<S, $dimension>) -> Self {
                array.view_mut().into()
            }
        }
    )+};
}

from_references! {
    Ix1 => VecRef, VecMut;
    Ix2 => MatRef, MatMut;
}

impl<'a, T: Element, S: Data<Elem = T>> TryFrom<&'a ArrayBase<S, Ix3>> for BatchRef<'a, T> {
    type Error = Error;

    fn try_from(array: &'a ArrayBase<S, Ix3>) -> Result<Self> {
        array.view().try_into()
    }
}

impl<'a, T: Element, S: DataMut<Elem = T>> TryFrom<&'a mut ArrayBase<S, Ix3>> for BatchMut<'a, T> {
    type Error = Error;

    fn try_from(array: &'a mut ArrayBase<S, Ix3>) -> Result<Self> {
        array.view_mut().try_into()
    }
}
