//! An owned matrix with every entry present, independent of any BLAS storage format.

use crate::{Part, Value};
use ferroblas_types::{Element, Op};
use std::ops::{Index, IndexMut};

/// An owned dense matrix, indexed by `(row, col)`. A vector is one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<N> {
    rows: usize,
    cols: usize,
    entries: Vec<N>,
}

impl<N: Copy> Matrix<N> {
    /// The matrix of `entry(row, col)`, which is called column by column.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> N) -> Self {
        let mut entries = Vec::with_capacity(rows * cols);
        for col in 0..if rows == 0 { 0 } else { cols } {
            entries.extend((0..rows).map(|row| entry(row, col)));
        }
        Self { rows, cols, entries }
    }

    /// One column of these entries.
    pub fn column(entries: &[N]) -> Self {
        Self { rows: entries.len(), cols: 1, entries: entries.to_vec() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The entries, column by column.
    pub fn entries(&self) -> &[N] {
        &self.entries
    }

    /// Every `(row, col)`, column by column.
    pub fn indices(&self) -> impl Iterator<Item = (usize, usize)> + use<N> {
        let rows = self.rows;
        (0..self.cols).flat_map(move |col| (0..rows).map(move |row| (row, col)))
    }

    /// The matrix that results from applying `f` to each entry.
    pub fn map<M>(&self, f: impl FnMut(N) -> M) -> Matrix<M> {
        let entries = self.entries.iter().copied().map(f).collect();
        Matrix { rows: self.rows, cols: self.cols, entries }
    }

    /// This matrix with `other` on its right.
    ///
    /// # Panics
    /// If their numbers of rows differ.
    #[must_use]
    pub fn beside(&self, other: &Self) -> Self {
        assert_eq!(self.rows, other.rows);
        Self {
            rows: self.rows,
            cols: self.cols + other.cols,
            entries: [self.entries(), other.entries()].concat(),
        }
    }

    /// The transpose.
    #[must_use]
    pub fn t(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self[(col, row)])
    }
}

impl<T: Element> Matrix<T> {
    /// The same matrix, with zeros outside `part`.
    #[must_use]
    pub fn within(&self, part: Part) -> Self {
        let entry =
            |row, col| if part.contains(row, col) { self[(row, col)] } else { T::default() };
        Self::from_fn(self.rows, self.cols, entry)
    }

    /// The complex conjugate.
    #[must_use]
    pub fn conj(&self) -> Self {
        self.map(T::conj)
    }

    /// The matrix, its transpose or its conjugate transpose. Each operation is its own inverse.
    #[must_use]
    pub fn op(&self, op: Op) -> Self {
        match op {
            Op::NoTrans => self.clone(),
            Op::Trans => self.t(),
            Op::ConjTrans => self.t().conj(),
        }
    }
}

impl<T: Value> Matrix<T> {
    /// The same matrix in double precision.
    pub fn widen(&self) -> Matrix<T::Wide> {
        self.map(T::widen)
    }
}

impl<N> Index<(usize, usize)> for Matrix<N> {
    type Output = N;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &N {
        &self.entries[col * self.rows..][..self.rows][row]
    }
}

impl<N> IndexMut<(usize, usize)> for Matrix<N> {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut N {
        &mut self.entries[col * self.rows..][..self.rows][row]
    }
}
