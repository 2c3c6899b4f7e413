//! Makes views of the arrays that a caller passes, checking what BLAS checks.

use crate::argument::{Bad, Checked, Leading};
use ferroblas_host::{Element, Layout, MatMut, MatRef, Op};

impl Leading {
    /// The row and column strides of a stored matrix.
    #[inline(always)]
    fn strides(self, layout: Layout, rows: usize, cols: usize) -> Checked<(isize, isize)> {
        let (least, strides) = match layout {
            Layout::ColMajor => (rows, (1, self.value)),
            Layout::RowMajor => (cols, (self.value, 1)),
        };
        if self.value >= least.max(1) as isize { Ok(strides) } else { Err(Bad(self.position)) }
    }
}

/// `op(A)`, which is `rows` by `cols`.
///
/// # Safety
/// The array is as BLAS requires of an input, for as long as the view is used.
#[inline(always)]
pub unsafe fn input<'a, T: Element>(
    layout: Layout,
    op: Op,
    (rows, cols): (usize, usize),
    ptr: *const T,
    leading: Leading,
) -> Checked<MatRef<'a, T>> {
    let (rows, cols) = if op == Op::NoTrans { (rows, cols) } else { (cols, rows) };
    let (row_stride, col_stride) = leading.strides(layout, rows, cols)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { MatRef::from_raw_parts(ptr, rows, cols, row_stride, col_stride) }.op(op))
}

/// A matrix that the routine writes.
///
/// # Safety
/// The array is as BLAS requires of an output, for as long as the view is used.
#[inline(always)]
pub unsafe fn output<'a, T: Element>(
    layout: Layout,
    (rows, cols): (usize, usize),
    ptr: *mut T,
    leading: Leading,
) -> Checked<MatMut<'a, T>> {
    let (row_stride, col_stride) = leading.strides(layout, rows, cols)?;
    // SAFETY: the caller's promise, and the leading dimension keeps the entries distinct.
    Ok(unsafe { MatMut::from_raw_parts(ptr, rows, cols, row_stride, col_stride) })
}

/// Takes the result of a routine whose views were made from the same sizes, and so must fit.
#[inline(always)]
pub fn fitted<R: Default>(result: ferroblas_host::Result<R>) -> Checked<R> {
    debug_assert!(result.is_ok());
    Ok(result.unwrap_or_default())
}
