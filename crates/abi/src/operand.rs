//! Turns the caller's arrays into views, with the argument checks of the reference BLAS.

use crate::argument::{Checked, Illegal, Increment, Leading, Transform};
use ferroblas_host::{
    BandRef, Element, Layout, MatMut, MatRef, Op, PackedRef, Uplo, VecMut, VecRef,
};

/// A shared view of a matrix.
pub trait View {
    /// Its transpose, its conjugate, both or neither.
    fn transformed(self, transform: Transform) -> Self;
}

macro_rules! views {
    ($($view:ident)+) => {$(
        impl<T: Element> View for $view<'_, T> {
            #[inline(always)]
            fn transformed(self, Transform { op, conjugates }: Transform) -> Self {
                if T::TYPE.is_complex() && conjugates { self.op(op).conj() } else { self.op(op) }
            }
        }
    )+};
}
views!(MatRef BandRef PackedRef);

impl Leading {
    /// The row and column strides of a stored `rows` by `cols` matrix, if the leading dimension is
    /// large enough for it.
    #[inline(always)]
    fn strides(self, layout: Layout, rows: usize, cols: usize) -> Checked<(isize, isize)> {
        let (min_leading, strides) = match layout {
            Layout::ColMajor => (rows, (1, self.value)),
            Layout::RowMajor => (cols, (self.value, 1)),
        };
        if self.value >= min_leading.max(1) as isize {
            Ok(strides)
        } else {
            Err(Illegal(self.position))
        }
    }
}

/// A view of `op(A)`, where `op(A)` is `rows` by `cols` and A is stored at `ptr`.
///
/// # Safety
/// While the view is used, A lies in one allocation, and the entries that are read are initialised
/// and not written by anyone.
#[inline(always)]
pub unsafe fn input<'a, T: Element>(
    layout: Layout,
    transform: impl Into<Transform>,
    (rows, cols): (usize, usize),
    ptr: *const T,
    leading: Leading,
) -> Checked<MatRef<'a, T>> {
    let transform = transform.into();
    let (rows, cols) = if transform.op == Op::NoTrans { (rows, cols) } else { (cols, rows) };
    let (row_stride, col_stride) = leading.strides(layout, rows, cols)?;
    // SAFETY: these are the shape and strides of A as stored, which is readable and unchanging.
    Ok(unsafe { MatRef::from_raw_parts(ptr, rows, cols, row_stride, col_stride) }
        .transformed(transform))
}

/// A matrix that the routine writes.
///
/// # Safety
/// While the view is used, the matrix lies in one allocation, the entries that are read are
/// initialised, and nothing else accesses the entries that are read or written.
#[inline(always)]
pub unsafe fn output<'a, T: Element>(
    layout: Layout,
    (rows, cols): (usize, usize),
    ptr: *mut T,
    leading: Leading,
) -> Checked<MatMut<'a, T>> {
    let (row_stride, col_stride) = leading.strides(layout, rows, cols)?;
    // SAFETY: the routine has the matrix to itself, and its entries are distinct because `strides`
    // has checked the leading dimension.
    Ok(unsafe { MatMut::from_raw_parts(ptr, rows, cols, row_stride, col_stride) })
}

/// A band matrix with `below` subdiagonals and `above` superdiagonals.
///
/// # Safety
/// While the view is used, the band lies in one allocation, and the entries that are read are
/// initialised and not written by anyone.
#[inline(always)]
pub unsafe fn band<'a, T: Element>(
    layout: Layout,
    (rows, cols): (usize, usize),
    (below, above): (usize, usize),
    ptr: *const T,
    leading: Leading,
) -> Checked<BandRef<'a, T>> {
    let wide_enough = usize::try_from(leading.value).ok().filter(|&value| value > below + above);
    let leading = wide_enough.ok_or(Illegal(leading.position))?;
    // SAFETY: the band is readable and unchanging, and `leading > below + above` was just checked.
    Ok(unsafe { BandRef::from_raw_parts(ptr, layout, rows, cols, below, above, leading) })
}

/// The stored triangle of `op(A)`, given that the stored triangle of A is `uplo`.
#[inline(always)]
pub fn uplo_after(transform: impl Into<Transform>, uplo: Uplo) -> Uplo {
    if transform.into().op == Op::NoTrans { uplo } else { uplo.flip() }
}

impl Increment {
    #[inline(always)]
    pub fn get(self) -> Checked<isize> {
        if self.0.value == 0 { Err(Illegal(self.0.position)) } else { Ok(self.0.value) }
    }
}

/// The first entry of a vector. With a negative increment, that is the last in memory.
#[inline(always)]
pub fn first_entry<T>(n: usize, ptr: *const T, increment: isize) -> *const T {
    // Calling a cold function marks the branch as unlikely. A well-predicted branch costs less than
    // the multiplication of the branchless form.
    #[cold]
    fn unlikely() {}
    if increment >= 0 {
        return ptr;
    }
    unlikely();
    ptr.wrapping_offset((1 - n as isize).wrapping_mul(increment))
}

/// A view of an input vector, given its lowest address.
///
/// # Safety
/// While the view is used, the `n` entries lie in one allocation, and those that are read are
/// initialised and not written by anyone.
#[inline(always)]
pub unsafe fn vector<'a, T: Element>(n: usize, ptr: *const T, increment: isize) -> VecRef<'a, T> {
    // SAFETY: stepping by `increment` from the first entry visits exactly the `n` readable entries.
    unsafe { VecRef::from_raw_parts(first_entry(n, ptr, increment), n, increment) }
}

/// A view of an output vector, given its lowest address.
///
/// # Safety
/// While the view is used, the `n` entries lie in one allocation, those that are read are
/// initialised, and nothing else accesses them. `increment` is not zero unless `n <= 1`.
#[inline(always)]
pub unsafe fn vector_mut<'a, T: Element>(n: usize, ptr: *mut T, increment: isize) -> VecMut<'a, T> {
    // SAFETY: the routine has the `n` entries to itself, and they are distinct because `increment`
    // is not zero or `n <= 1`.
    unsafe { VecMut::from_raw_parts(first_entry(n, ptr, increment).cast_mut(), n, increment) }
}

/// Unwraps the result of a host routine. It cannot be a shape error, because all the views were
/// made from the same sizes. Any error would be our bug, and since BLAS has no status to return, it
/// is printed.
#[inline(always)]
pub fn infallible<R: Default>(result: ferroblas_host::Result<R>) -> Checked<R> {
    #[cold]
    fn complain(error: &ferroblas_host::Error) {
        ferroblas_os::print_error(format_args!("ferroblas: a call did nothing: {error}"));
    }
    Ok(result.inspect_err(complain).unwrap_or_default())
}
