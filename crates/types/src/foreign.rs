//! Conversions from ndarray's and nalgebra's types to views, each behind a feature of that name.

#[cfg(feature = "ndarray")]
mod ndarray_views {
    use crate::{Element, MatMut, MatRef, VecMut, VecRef};
    use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2};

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
}

#[cfg(feature = "nalgebra")]
mod nalgebra_views {
    use crate::{Element, MatMut, MatRef, VecMut, VecRef};
    use nalgebra::{Dim, Matrix, Storage, StorageMut, Vector};

    impl<'a, T: Element, R: Dim, C: Dim, S: Storage<T, R, C>> From<&'a Matrix<T, R, C, S>>
        for MatRef<'a, T>
    {
        fn from(matrix: &'a Matrix<T, R, C, S>) -> Self {
            let (rows, cols) = matrix.shape();
            let (row_stride, col_stride) = matrix.strides();
            // SAFETY: the view has the shape and strides of `matrix`, which is borrowed for `'a`.
            unsafe {
                Self::from_raw_parts(
                    matrix.as_ptr(),
                    rows,
                    cols,
                    row_stride as isize,
                    col_stride as isize,
                )
            }
        }
    }

    impl<'a, T: Element, R: Dim, C: Dim, S: StorageMut<T, R, C>> From<&'a mut Matrix<T, R, C, S>>
        for MatMut<'a, T>
    {
        fn from(matrix: &'a mut Matrix<T, R, C, S>) -> Self {
            let (rows, cols) = matrix.shape();
            let (row_stride, col_stride) = matrix.strides();
            // SAFETY: the view has the shape and strides of `matrix`, whose entries are distinct
            // and borrowed exclusively for `'a`.
            unsafe {
                Self::from_raw_parts(
                    matrix.as_mut_ptr(),
                    rows,
                    cols,
                    row_stride as isize,
                    col_stride as isize,
                )
            }
        }
    }

    impl<'a, T: Element, R: Dim, S: Storage<T, R>> From<&'a Vector<T, R, S>> for VecRef<'a, T> {
        fn from(vector: &'a Vector<T, R, S>) -> Self {
            Self(vector.into())
        }
    }

    impl<'a, T: Element, R: Dim, S: StorageMut<T, R>> From<&'a mut Vector<T, R, S>> for VecMut<'a, T> {
        fn from(vector: &'a mut Vector<T, R, S>) -> Self {
            Self(vector.into())
        }
    }
}
