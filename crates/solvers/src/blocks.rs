//! The steps of the blocked algorithms, on blocks whose shapes are known to fit.

use ferroblas_host::internal::{Machine, with_room};
use ferroblas_host::{self as host, Diag, MatMut, MatRef, Result, Scalar, Side, Uplo};
use ferroblas_kernel::internal::{Axpby, Diagonals, Strided};
use std::ops::Range;

/// Unwraps the result of a step, which cannot be refused.
#[inline(always)]
#[track_caller]
pub fn fits<R>(result: Result<R>) -> R {
    result.expect("the blocks are cut from matrices whose shapes have been checked")
}

/// Where to halve `len`, which exceeds `unit`: at a multiple of `unit`.
#[inline(always)]
pub fn half(len: usize, unit: usize) -> usize {
    len.div_ceil(unit) / 2 * unit
}

/// gemm, out of line, to keep the frames of a recursion small.
#[inline(never)]
pub fn multiply<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) {
    fits(host::gemm(alpha, a, b, beta, c));
}

/// Overwrites B with `A⁻¹ B`, for a triangle of A.
pub fn solve_left<T: Scalar>(uplo: Uplo, diag: Diag, a: MatRef<T>, b: MatMut<T>) {
    fits(host::trsm(Side::Left, uplo, diag, T::ONE, a, b));
}

/// The index of the first zero on the diagonal.
pub fn first_zero_pivot<T: Scalar>(a: MatRef<T>) -> Option<usize> {
    (0..a.rows().min(a.cols())).find(|&index| a.get(index, index) == Some(T::ZERO))
}

/// Whether the kernels can work on `a` in place.
#[inline(always)]
pub fn has_contiguous_columns<T: Scalar>(a: &MatMut<T>) -> bool {
    a.row_stride() == 1 || a.rows() <= 1
}

/// A block of a matrix whose blocks several tasks work on.
///
/// # Safety
/// The block is within a matrix that the caller borrows exclusively. While the view is in use, no
/// other view accesses an entry that is written through it, or writes one that is read through it.
#[inline(always)]
pub unsafe fn block_of<'a, T: Scalar>(
    a: Strided<T>,
    rows: Range<usize>,
    cols: Range<usize>,
) -> MatMut<'a, T> {
    // SAFETY: these are distinct entries of one matrix, and no other access conflicts with them.
    unsafe {
        MatMut::from_raw_parts(a.at(rows.start, cols.start), rows.len(), cols.len(), a.rs, a.cs)
    }
}

/// Runs `work` on a copy of `diagonals` of `a` that has contiguous columns, and copies it back.
/// Returns `None` if there is no memory for it.
#[inline(never)]
pub fn on_contiguous_copy<T: Scalar, R>(
    a: MatMut<T>,
    diagonals: Diagonals,
    work: impl FnOnce(MatMut<T>) -> R,
) -> Option<R> {
    let (rows, cols) = (a.rows(), a.cols());
    // Columns are an odd number of cache lines apart, so that they do not alias in L1.
    let line = 64 / size_of::<T>();
    let leading = if rows <= 2 * line { rows } else { (rows.div_ceil(line) | 1) * line };
    let a = Strided::from(a);
    let axpby = Machine::get().host_kernels().axpby;
    with_room(leading * cols, |room: *mut T| {
        let copy = Strided::columns(room, leading);
        // SAFETY: the room holds the matrix and is this call's alone. Its entries on `diagonals`
        // are written before `work` reads them, and only those of `a` are accessed.
        unsafe {
            axpby(&Axpby { diagonals, ..Axpby::copy(rows, cols, a, copy) });
            let result = work(block_of(copy, 0..rows, 0..cols));
            axpby(&Axpby { diagonals, ..Axpby::copy(rows, cols, copy, a) }.along_y());
            result
        }
    })
}
