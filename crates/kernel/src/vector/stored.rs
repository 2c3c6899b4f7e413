//! Any view of a matrix, as columns in memory.

use super::Columns;
use crate::strided::{Diagonals, Strided};
use ferroblas_types::{
    BandRef, Diag, Layout, MatMut, MatRef, PackedMut, PackedRef, Scalar, Shape, Uplo,
};

/// A view whose columns are as close to contiguous as can be: the matrix, or else its transpose.
/// It borrows what the view did, for the length of one routine.
#[derive(Clone, Copy)]
pub struct Stored<T> {
    /// The columns.
    pub columns: Columns<T>,
    /// The shape of `columns`.
    pub shape: Shape,
    /// Whether the view is their transpose.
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

    /// Whether the view is real and full, and its rows are two or three contiguous entries.
    #[inline(always)]
    pub fn has_tiny_rows(&self) -> bool {
        !T::IS_COMPLEX
            && self.transposed
            && matches!(self.shape.rows, 2 | 3)
            && self.columns.diagonals == Diagonals::ALL
            && self.columns.start.rs == 1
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
