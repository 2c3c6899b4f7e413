//! Any matrix as columns in memory, and any vector as a contiguous one.

use crate::{machine::Machine, scratch};
use ferroblas_kernel::internal::{Axpby, Columns, Diagonals, Strided, StridedVec};
use ferroblas_types::{
    BandRef, Diag, Layout, MatMut, MatRef, PackedMut, PackedRef, Scalar, Shape, Uplo, VecRef,
};

/// A view whose columns are as close to contiguous as can be: the matrix, or else its transpose.
/// It borrows what the view did, for the length of one routine.
#[derive(Clone, Copy)]
pub struct Stored<T> {
    pub columns: Columns<T>,
    /// The shape of `columns`.
    pub shape: Shape,
    pub transposed: bool,
}

impl<T: Scalar> Stored<T> {
    #[inline(always)]
    fn new(start: Strided<T>, shape: Shape, diagonals: Diagonals, conjugate: bool) -> Self {
        let (columns, transposed) = Columns::of(start, shape, diagonals, conjugate);
        Self { columns, shape: if transposed { shape.t() } else { shape }, transposed }
    }

    /// The shape of the view.
    #[inline(always)]
    pub fn view_shape(&self) -> Shape {
        if self.transposed { self.shape.t() } else { self.shape }
    }

    /// Keeps the view's triangle `uplo`, without the diagonal if that is unit. Returns which
    /// triangle of the columns that is.
    #[inline(always)]
    pub fn keep(&mut self, uplo: Uplo, diag: Diag) -> Uplo {
        let uplo = if self.transposed { uplo.flip() } else { uplo };
        self.columns.diagonals = self.columns.diagonals.triangle(uplo, diag);
        uplo
    }

    /// About how many entries are stored.
    #[inline(always)]
    pub fn entries(&self) -> usize {
        let height = self.shape.rows.min(self.columns.diagonals.width());
        let is_triangle = self.columns.diagonals != Diagonals::ALL && height == self.shape.rows;
        height.saturating_mul(self.shape.cols) >> u8::from(is_triangle)
    }
}

impl<T: Scalar> From<MatRef<'_, T>> for Stored<T> {
    #[inline(always)]
    fn from(a: MatRef<T>) -> Self {
        Self::new(a.into(), a.shape(), Diagonals::ALL, a.is_conjugated())
    }
}

impl<T: Scalar> From<MatMut<'_, T>> for Stored<T> {
    #[inline(always)]
    fn from(a: MatMut<T>) -> Self {
        let shape = a.shape();
        Self::new(a.into(), shape, Diagonals::ALL, false)
    }
}

impl<T: Scalar> From<BandRef<'_, T>> for Stored<T> {
    #[inline(always)]
    fn from(a: BandRef<T>) -> Self {
        let start = Strided { ptr: a.as_ptr().cast_mut(), rs: a.row_stride(), cs: a.col_stride() };
        let diagonals = Diagonals::band(a.below(), a.above());
        let conjugate = a.is_conjugated();
        let (start, shape, diagonals, transposed) = match start.rs {
            1 => (start, a.shape(), diagonals, false),
            _ => (start.t(), a.shape().t(), diagonals.t(), true),
        };
        Self { columns: Columns { start, curve: 0, diagonals, conjugate }, shape, transposed }
    }
}

impl<T: Scalar> From<PackedRef<'_, T>> for Stored<T> {
    #[inline(always)]
    fn from(a: PackedRef<T>) -> Self {
        let n = a.order();
        let transposed = a.layout() == Layout::RowMajor;
        let uplo = if transposed { a.uplo().flip() } else { a.uplo() };
        let (cs, curve) = if uplo == Uplo::Upper { (1, 1) } else { (n as isize - 1, -1) };
        let start = Strided { ptr: a.as_ptr().cast_mut(), rs: 1, cs };
        let diagonals = Diagonals::ALL.triangle(uplo, Diag::NonUnit);
        let conjugate = a.is_conjugated();
        Self {
            columns: Columns { start, curve, diagonals, conjugate },
            shape: Shape::new(n, n),
            transposed,
        }
    }
}

impl<T: Scalar> From<PackedMut<'_, T>> for Stored<T> {
    #[inline(always)]
    fn from(mut a: PackedMut<T>) -> Self {
        let ptr = a.as_mut_ptr();
        let mut stored = Self::from(a.as_ref());
        stored.columns.start.ptr = ptr;
        stored
    }
}

/// # Safety
/// `n` entries are readable in `from`, and writable in `to`.
pub unsafe fn copy_vector<T: Scalar>(
    n: usize,
    from: StridedVec<T>,
    conjugate: bool,
    to: StridedVec<T>,
) {
    let copy = Axpby { conjugate, ..Axpby::copy(n, 1, from.as_col(), to.as_col()) };
    // SAFETY: the copy reads `n` entries of `from` and writes `n` of `to`, and with a beta of zero
    // does not read `to`.
    unsafe { (Machine::get().host_kernels().axpby)(&copy) }
}

/// Calls `work` with the entries of `x` next to each other, copying them if they are not. Returns
/// `None` if there is no memory for the copy, or if `work` does.
#[inline(always)]
pub fn reading<T: Scalar>(
    x: VecRef<T>,
    work: impl FnOnce(StridedVec<T>) -> Option<()>,
) -> Option<()> {
    let n = x.len();
    let conjugate = x.is_conjugated();
    let from = StridedVec::from(x);
    let copies = from.stride != 1 || conjugate;
    let loan = scratch::Loan::new::<T>(if copies { n } else { 0 })?;
    let line = if copies { StridedVec::contiguous(loan.ptr()) } else { from };
    if copies {
        // SAFETY: the view and the loan both have `n` entries.
        unsafe { copy_vector(n, from, conjugate, line) };
    }
    work(line)
}

/// Calls `work` with the `n` entries of `y` next to each other, and keeps what it makes of them.
/// They are uninitialised unless `reads`. Returns `None`, with `y` unchanged, if there is no memory
/// for a copy.
///
/// # Safety
/// `y` has `n` entries, which are this call's alone.
#[inline(always)]
pub unsafe fn writing<T: Scalar>(
    n: usize,
    y: StridedVec<T>,
    reads: bool,
    work: impl FnOnce(StridedVec<T>),
) -> Option<()> {
    let copies = y.stride != 1;
    let loan = scratch::Loan::new::<T>(if copies { n } else { 0 })?;
    let line = if copies { StridedVec::contiguous(loan.ptr()) } else { y };
    // SAFETY: `y` and the scratch both have `n` entries.
    unsafe {
        if copies && reads {
            copy_vector(n, y, false, line);
        }
        work(line);
        if copies {
            copy_vector(n, line, false, y);
        }
    }
    Some(())
}
