//! Makes views of the arrays that a caller passes, checking what BLAS checks.

use crate::argument::{Bad, Checked, Increment, Leading};
use ferroblas_host::{BandRef, Element, Layout, MatMut, MatRef, Op, Uplo, VecMut, VecRef};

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

/// A band matrix with `below` and `above` diagonals beside the main one.
///
/// # Safety
/// As for [`input`].
#[inline(always)]
pub unsafe fn band<'a, T: Element>(
    layout: Layout,
    (rows, cols): (usize, usize),
    (below, above): (usize, usize),
    ptr: *const T,
    leading: Leading,
) -> Checked<BandRef<'a, T>> {
    let wide_enough = usize::try_from(leading.value).ok().filter(|&value| value > below + above);
    let leading = wide_enough.ok_or(Bad(leading.position))?;
    // SAFETY: the caller's promise, and the band fits the leading dimension.
    Ok(unsafe { BandRef::from_raw_parts(ptr, layout, rows, cols, below, above, leading) })
}

/// The triangle of `op(A)` that is stored, when that of A is `uplo`.
#[inline(always)]
pub fn after(op: Op, uplo: Uplo) -> Uplo {
    if op == Op::NoTrans { uplo } else { uplo.flip() }
}

impl Increment {
    #[inline(always)]
    pub fn get(self) -> Checked<isize> {
        if self.0.value == 0 { Err(Bad(self.0.position)) } else { Ok(self.0.value) }
    }
}

/// The first entry of a vector. With a negative increment, that is the last in memory.
#[inline(always)]
pub fn first<T>(n: usize, ptr: *const T, increment: isize) -> *const T {
    // A branch that is foreseen costs less than the multiplication that would avoid it.
    #[cold]
    fn rarely() {}
    if increment >= 0 {
        return ptr;
    }
    rarely();
    ptr.wrapping_offset((1 - n as isize).wrapping_mul(increment))
}

/// # Safety
/// As for [`input`].
#[inline(always)]
pub unsafe fn vector<'a, T: Element>(n: usize, ptr: *const T, increment: isize) -> VecRef<'a, T> {
    // SAFETY: the caller's promise.
    unsafe { VecRef::from_raw_parts(first(n, ptr, increment), n, increment) }
}

/// # Safety
/// As for [`output`], and the increment is zero only if there is at most one entry.
#[inline(always)]
pub unsafe fn vector_mut<'a, T: Element>(n: usize, ptr: *mut T, increment: isize) -> VecMut<'a, T> {
    // SAFETY: the caller's promise.
    unsafe { VecMut::from_raw_parts(first(n, ptr, increment).cast_mut(), n, increment) }
}

/// Takes the result of a routine whose views were made from the same sizes, and so fit. An error
/// would be a fault of ours, which BLAS has no way to report but in words.
#[inline(always)]
pub fn fitted<R: Default>(result: ferroblas_host::Result<R>) -> Checked<R> {
    #[cold]
    fn complain(error: &ferroblas_host::Error) {
        ferroblas_os::print_error(format_args!("ferroblas: a call did nothing: {error}"));
    }
    Ok(result.inspect_err(complain).unwrap_or_default())
}
