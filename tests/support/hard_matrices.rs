//! Matrices that are hard for a solver.

use crate::{Draw, Tested};
use ferroblas_testkit::{Generator, Matrix, Pattern};

/// The largest order. It reaches the look-ahead with real blocks.
pub const LARGEST: usize = 420;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Random,
    /// Every column is nearly the first, so the condition is about `1 / sqrt(epsilon)` or worse.
    IllConditioned,
    /// The rows shrink, over a range of `sqrt(epsilon)`.
    GradedRows,
    GradedCols,
}

/// Entries that are independent, whichever pattern the case has drawn.
fn random<T: Tested>(draw: &mut Draw, rows: usize, cols: usize) -> Matrix<T> {
    Generator::new(draw.pick(&[1, 2, 3, 4, 5, 6, 7]), Pattern::Uniform).general(rows, cols)
}

fn grade<T: Tested>(index: usize, len: usize) -> T {
    T::of(T::EPSILON.sqrt().powf(index as f64 / len as f64), 0.0)
}

/// A matrix of full rank.
pub fn hard<T: Tested>(draw: &mut Draw, rows: usize, cols: usize) -> Matrix<T> {
    let a = random::<T>(draw, rows, cols);
    let kind = draw.pick(&[Kind::Random, Kind::IllConditioned, Kind::GradedRows, Kind::GradedCols]);
    Matrix::from_fn(rows, cols, |row, col| match kind {
        Kind::Random => a[(row, col)],
        Kind::IllConditioned => a[(row, 0)] + a[(row, col)] * grade::<T>(1, 1),
        Kind::GradedRows => a[(row, col)] * grade::<T>(row, rows),
        Kind::GradedCols => a[(row, col)] * grade::<T>(col, cols),
    })
}

/// A matrix with a dominant diagonal, which needs no pivoting.
pub fn dominant<T: Tested>(draw: &mut Draw, rows: usize, cols: usize) -> Matrix<T> {
    with_dominant_diagonal(random(draw, rows, cols))
}

fn with_dominant_diagonal<T: Tested>(mut a: Matrix<T>) -> Matrix<T> {
    for index in 0..a.rows().min(a.cols()) {
        let sum: f64 = (0..a.rows()).map(|row| a[(row, index)].magnitude()).sum();
        a[(index, index)] = T::of(1.0 + sum, 0.0);
    }
    a
}

/// A Hermitian positive definite matrix. If it is graded, its condition is `1 / epsilon`.
pub fn positive_definite<T: Tested>(draw: &mut Draw, n: usize) -> Matrix<T> {
    let a = with_dominant_diagonal(draw.generator.hermitian::<T>(n));
    match draw.pick(&[false, true]) {
        true => Matrix::from_fn(n, n, |i, j| a[(i, j)] * (grade::<T>(i, n) * grade::<T>(j, n))),
        false => a,
    }
}

/// In one case of four, an index under `len` at which the factorisation is to break down.
pub fn breakdown(draw: &mut Draw, len: usize) -> Option<usize> {
    let index = draw.pick(&[0, len / 3, len / 2, len.saturating_sub(1)]);
    (draw.pick(&[false, false, false, true]) && len > 0).then_some(index)
}

/// `a` with zeros in column `first`, if there is one, and in every seventh after it.
pub fn with_zero_columns<T: Tested>(a: &Matrix<T>, first: Option<usize>) -> Matrix<T> {
    let is_zero = |col: usize| first.is_some_and(|first| col >= first && col % 7 == first % 7);
    Matrix::from_fn(
        a.rows(),
        a.cols(),
        |row, col| if is_zero(col) { T::ZERO } else { a[(row, col)] },
    )
}
