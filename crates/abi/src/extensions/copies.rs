//! OpenBLAS's scaled copies, transposes and sums. The counters count each as a geam.

use crate::argument::{Checked, CopyTransform, Leading};
use crate::operand::{View, infallible, input, output};
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::with_room;
use ferroblas_host::{self as host, Layout, MatMut, MatRef, Op, Scalar, c32, c64};
use ferroblas_types::internal::memory_error;

/// `B = alpha A`, where B may overlap A anywhere. A goes through a copy, in B's layout.
///
/// # Safety
/// Both views are valid, except that they may overlap each other.
unsafe fn through_a_copy<T: Scalar>(
    layout: Layout,
    alpha: T,
    a: MatRef<T>,
    b: MatMut<T>,
) -> Checked {
    let _call = record!(Routine::Geam, alpha, a, beta = T::ZERO, b = a, c = b);
    let (a, b) = if layout == Layout::ColMajor { (a, b) } else { (a.t(), b.t()) };
    let (rows, cols) = (a.rows(), a.cols());
    let done = with_room(rows * cols, |room| {
        // SAFETY: the room holds the matrix, and the first geam writes all of it. B is not written
        // until A has been read.
        let mut copy = unsafe { MatMut::from_raw_parts(room, rows, cols, 1, rows as isize) };
        host::geam(alpha, a, T::ZERO, a, copy.as_mut())?;
        host::geam(T::ONE, copy.as_ref(), T::ZERO, copy.as_ref(), b)
    });
    infallible(done.unwrap_or_else(|| Err(memory_error(rows * cols * size_of::<T>()))))
}

/// `C = alpha A + beta C`, along the contiguous direction.
fn add_to<T: Scalar>(
    layout: Layout,
    alpha: T,
    a: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) -> host::Result {
    let _call = record!(Routine::Geam, alpha, a, beta, b = c, c);
    let (a, mut c) = if layout == Layout::ColMajor { (a, c) } else { (a.t(), c.t()) };
    (0..a.cols()).try_for_each(|col| host::axpby(alpha, a.col(col)?, beta, c.as_mut().col(col)?))
}

crate::routine::routines! {
    // The layout is an argument in Fortran too.
    [fortran cblas] ["somatcopy" f32, "domatcopy" f64, "comatcopy" c32, "zomatcopy" c64]
    fn(order: Layout, trans: CopyTransform, rows: usize, cols: usize, alpha: T, a: *const T,
       lda: Leading, b: *mut T, ldb: Leading) {
        let a = input(order, Op::NoTrans, (rows, cols), a, lda)?.transformed(trans.0);
        let b = output(order, (a.rows(), a.cols()), b, ldb)?;
        // Programs scale in place this way, which works in OpenBLAS.
        if a.as_ptr() == b.as_ptr() {
            return through_a_copy(order, alpha, a, b);
        }
        infallible(host::geam(alpha, a, T::ZERO, a, b))
    }

    [fortran cblas] ["simatcopy" f32, "dimatcopy" f64, "cimatcopy" c32, "zimatcopy" c64]
    fn(order: Layout, trans: CopyTransform, rows: usize, cols: usize, alpha: T, a: *mut T,
       lda: Leading, ldb: Leading) {
        let from = input(order, Op::NoTrans, (rows, cols), a, lda)?.transformed(trans.0);
        through_a_copy(order, alpha, from, output(order, (from.rows(), from.cols()), a, ldb)?)
    }

    [fortran cblas] ["sgeadd" f32, "dgeadd" f64, "cgeadd" c32, "zgeadd" c64]
    fn(layout; m: usize, n: usize, alpha: T, a: *const T, lda: Leading, beta: T, c: *mut T,
       ldc: Leading) {
        let a = input(layout, Op::NoTrans, (m, n), a, lda)?;
        infallible(add_to(layout, alpha, a, beta, output(layout, (m, n), c, ldc)?))
    }
}
