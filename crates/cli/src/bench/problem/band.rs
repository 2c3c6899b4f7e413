//! A band matrix, held and checked in memory proportional to the band. It may be far too long to
//! hold as a dense matrix.

use ferroblas_flops::internal::Structure;
use ferroblas_host::{Diag, Op, Scalar};
use ferroblas_testkit::check::{Mismatch, Product, Verdict};
use ferroblas_testkit::{Matrix, Part, Value};
use std::ops::Range;

/// The rows that are checked at once, as a dense block.
const BLOCK_ROWS: usize = 64;

pub struct Band<T> {
    /// BLAS's band storage: entry `(row, col)` is at `(above + row - col, col)`. The corners, which
    /// lie outside the matrix, hold anything.
    pub diagonals: Matrix<T>,
    pub rows: usize,
    /// The stored diagonals above the main one.
    pub above: usize,
    pub structure: Structure,
}

/// The entries of a column vector in `range`.
fn slice<T: Value>(vector: &Matrix<T>, range: &Range<usize>) -> Matrix<T> {
    Matrix::column(&vector.entries()[range.clone()])
}

impl<T: Value> Band<T> {
    /// The array for a routine that may read only `part` of the matrix. All else in it is NaN.
    pub fn poisoned(&self, part: Part) -> Matrix<T> {
        Matrix::from_fn(self.diagonals.rows(), self.diagonals.cols(), |diagonal, col| {
            let row = (diagonal + col).checked_sub(self.above);
            let is_read = row.is_some_and(|row| row < self.rows && part.contains(row, col));
            if is_read { self.diagonals[(diagonal, col)] } else { T::nan() }
        })
    }

    fn stored(&self, row: usize, col: usize) -> Option<T> {
        let diagonal = (self.above + row).checked_sub(col)?;
        (diagonal < self.diagonals.rows()).then(|| self.diagonals[(diagonal, col)])
    }

    /// An entry of `op(A)`.
    fn entry(&self, op: Op, row: usize, col: usize) -> T {
        let (row, col) = if op == Op::NoTrans { (row, col) } else { (col, row) };
        let mirrored = || match self.structure {
            Structure::General | Structure::Triangular => None,
            Structure::Symmetric => self.stored(col, row),
            Structure::Hermitian => self.stored(col, row).map(T::conj),
        };
        let entry = self.stored(row, col).or_else(mirrored).unwrap_or_default();
        if op == Op::ConjTrans { entry.conj() } else { entry }
    }

    /// Calls `check(rows, cols, block)` for dense blocks of `op(A)` that hold all its entries.
    fn check_blocks(
        &self,
        op: Op,
        check: impl Fn(&Range<usize>, &Range<usize>, &Matrix<T>) -> Verdict,
    ) -> Verdict {
        let shape = (self.rows, self.diagonals.cols());
        let (row_count, col_count) = if op == Op::NoTrans { shape } else { (shape.1, shape.0) };
        // No entry is further than this from the main diagonal, whatever the structure.
        let reach = self.above.max(self.diagonals.rows() - 1 - self.above);
        (0..row_count).step_by(BLOCK_ROWS).try_for_each(|first| {
            let rows = first..row_count.min(first + BLOCK_ROWS);
            let cols = first.saturating_sub(reach).min(col_count)..col_count.min(rows.end + reach);
            let block = Matrix::from_fn(rows.len(), cols.len(), |row, col| {
                self.entry(op, rows.start + row, cols.start + col)
            });
            check(&rows, &cols, &block)
                .map_err(|why| Mismatch::new(format!("counting from row {first}, {why}")))
        })
    }

    /// Checks that `got` is `alpha op(A) x + beta y`.
    pub fn check_product<S: Value<Wide = T::Wide>, O: Value<Wide = T::Wide>>(
        &self,
        (alpha, op, x): (S, Op, &Matrix<T>),
        (beta, y): (S, &Matrix<O>),
        got: &Matrix<O>,
    ) -> Verdict {
        self.check_blocks(op, |rows, cols, block| {
            let want = Product::new(alpha, block, &slice(x, cols)).plus(beta, &slice(y, rows));
            want.check(&slice(got, rows))
        })
    }

    /// Checks by its residual that `got` solves `op(A) x = b`.
    pub fn check_solution(&self, op: Op, b: &Matrix<T>, got: &Matrix<T>) -> Verdict {
        let zeros = b.map(|_| T::default());
        self.check_product((T::Wide::ONE, op, got), (-T::Wide::ONE, b), &zeros)
            .map_err(|why| Mismatch::new(format!("in the residual, {why}")))
    }

    /// Gives drawn diagonals their structure. A Hermitian matrix gets a real main diagonal. A
    /// triangular one gets 1 or -1 there, and its other entries are scaled to add up to at most
    /// `off_diagonal` in a row.
    pub fn conditioned(self, diag: Diag, off_diagonal: f64) -> Self {
        let drawn = &self.diagonals;
        let largest = drawn.entries().iter().fold(f64::MIN_POSITIVE, |a, x| a.max(x.magnitude()));
        let shrink = T::Wide::from_real(off_diagonal / largest / drawn.rows() as f64);
        let diagonals = Matrix::from_fn(drawn.rows(), drawn.cols(), |diagonal, col| {
            let entry = drawn[(diagonal, col)];
            match (self.structure, diagonal == self.above) {
                (Structure::Hermitian, true) => T::of(entry.widen().re(), 0.0),
                (Structure::Triangular, true) if diag == Diag::Unit => T::of(1.0, 0.0),
                (Structure::Triangular, true) => T::of(entry.widen().re().signum(), 0.0),
                (Structure::Triangular, false) => T::narrow(entry.widen() * shrink),
                (Structure::General | Structure::Symmetric | Structure::Hermitian, _) => entry,
            }
        });
        Self { diagonals, ..self }
    }
}
