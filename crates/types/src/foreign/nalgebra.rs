//! Views of nalgebra's matrices.

use crate::{Element, MatMut, MatRef, VecMut, VecRef};
use nalgebra::{Const, Dim, Dyn, Matrix, RowVector, Storage, StorageMut, Vector};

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

/// A row of one entry is a column too, and so no conversion can be generic over a row's length.
macro_rules! from_rows {
    ($($len:ty),+) => {$(
        impl<'a, T: Element, S: Storage<T, Const<1>, $len>> From<&'a RowVector<T, $len, S>> for VecRef<'a, T> {
            fn from(row: &'a RowVector<T, $len, S>) -> Self {
                Self(MatRef::from(row).t())
            }
        }

        impl<'a, T: Element, S: StorageMut<T, Const<1>, $len>> From<&'a mut RowVector<T, $len, S>> for VecMut<'a, T> {
            fn from(row: &'a mut RowVector<T, $len, S>) -> Self {
                Self(MatMut::from(row).t())
            }
        }
    )+};
}
from_rows!(Dyn, Const<2>, Const<3>, Const<4>, Const<5>, Const<6>);
