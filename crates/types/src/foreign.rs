//! Views of other crates' matrices and vectors, each behind the feature of its name.

#[cfg(feature = "ndarray")]
mod ndarray_views {
    use crate::{Element, MatMut, MatRef, VecMut, VecRef};
    use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2};

    impl<'a, T: Element> From<ArrayView2<'a, T>> for MatRef<'a, T> {
        fn from(array: ArrayView2<'a, T>) -> Self {
            let ((rows, cols), strides) = (array.dim(), array.strides());
            // SAFETY: the same entries, borrowed for as long.
            unsafe { Self::from_raw_parts(array.as_ptr(), rows, cols, strides[0], strides[1]) }
        }
    }

    impl<'a, T: Element> From<ArrayViewMut2<'a, T>> for MatMut<'a, T> {
        fn from(mut array: ArrayViewMut2<'a, T>) -> Self {
            let (ptr, (rows, cols), strides) = (array.as_mut_ptr(), array.dim(), array.strides());
            // SAFETY: the same entries, which ndarray keeps distinct, borrowed for as long.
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
            let ((rows, cols), (down, across)) = (matrix.shape(), matrix.strides());
            // SAFETY: the same entries, borrowed for as long.
            unsafe {
                Self::from_raw_parts(matrix.as_ptr(), rows, cols, down as isize, across as isize)
            }
        }
    }

    impl<'a, T: Element, R: Dim, C: Dim, S: StorageMut<T, R, C>> From<&'a mut Matrix<T, R, C, S>>
        for MatMut<'a, T>
    {
        fn from(matrix: &'a mut Matrix<T, R, C, S>) -> Self {
            let ((rows, cols), (down, across)) = (matrix.shape(), matrix.strides());
            // SAFETY: the same entries, which nalgebra keeps distinct, borrowed for as long.
            unsafe {
                Self::from_raw_parts(
                    matrix.as_mut_ptr(),
                    rows,
                    cols,
                    down as isize,
                    across as isize,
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
