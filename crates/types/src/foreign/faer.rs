//! Views of faer's matrices.

use crate::{Element, MatMut, MatRef, VecMut, VecRef};

impl<'a, T: Element> From<faer::MatRef<'a, T>> for MatRef<'a, T> {
    fn from(a: faer::MatRef<'a, T>) -> Self {
        // SAFETY: the view has the shape and strides of `a`, which borrows its entries for `'a`.
        unsafe {
            Self::from_raw_parts(a.as_ptr(), a.nrows(), a.ncols(), a.row_stride(), a.col_stride())
        }
    }
}

impl<'a, T: Element> From<faer::MatMut<'a, T>> for MatMut<'a, T> {
    fn from(a: faer::MatMut<'a, T>) -> Self {
        // SAFETY: the view has the shape and strides of `a`, whose entries are distinct and
        // borrowed exclusively for `'a`.
        unsafe {
            Self::from_raw_parts(
                a.as_ptr_mut(),
                a.nrows(),
                a.ncols(),
                a.row_stride(),
                a.col_stride(),
            )
        }
    }
}

impl<'a, T: Element> From<&'a faer::Mat<T>> for MatRef<'a, T> {
    fn from(a: &'a faer::Mat<T>) -> Self {
        a.as_ref().into()
    }
}

impl<'a, T: Element> From<&'a mut faer::Mat<T>> for MatMut<'a, T> {
    fn from(a: &'a mut faer::Mat<T>) -> Self {
        a.as_mut().into()
    }
}

impl<'a, T: Element> From<faer::ColRef<'a, T>> for VecRef<'a, T> {
    fn from(col: faer::ColRef<'a, T>) -> Self {
        Self(col.as_mat().into())
    }
}

impl<'a, T: Element> From<faer::ColMut<'a, T>> for VecMut<'a, T> {
    fn from(col: faer::ColMut<'a, T>) -> Self {
        Self(col.as_mat_mut().into())
    }
}

impl<'a, T: Element> From<faer::RowRef<'a, T>> for VecRef<'a, T> {
    fn from(row: faer::RowRef<'a, T>) -> Self {
        row.transpose().into()
    }
}

impl<'a, T: Element> From<faer::RowMut<'a, T>> for VecMut<'a, T> {
    fn from(row: faer::RowMut<'a, T>) -> Self {
        row.transpose_mut().into()
    }
}
