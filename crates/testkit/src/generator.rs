//! Generates test matrices from a seed.

use crate::{Matrix, Part, Value};
use ferroblas_types::{Diag, Scalar, Uplo, internal::KnownType};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// The distribution of the entries. Real and imaginary parts have the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pattern {
    /// Integers from 1 to 10 (to 3 for the 16-bit types), so that short sums are exact.
    Integers,
    /// The same integers, with signs in a chequerboard pattern, which keeps sums small.
    Alternating,
    /// Uniform from -0.5 to 0.5.
    Uniform,
    /// The sine of a running index.
    Trigonometric,
}

/// A source of matrices. Within one release, equal seeds give equal matrices on any machine. The
/// exception is the last bit of a sine, which depends on the platform's libm.
#[derive(Clone, Debug)]
pub struct Generator {
    random: Xoshiro256PlusPlus,
    pattern: Pattern,
    /// The running index of [`Pattern::Trigonometric`].
    sine_index: u32,
}

impl Generator {
    /// A generator of entries in `pattern`.
    pub fn new(seed: u64, pattern: Pattern) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self { sine_index: random.random::<u16>().into(), random, pattern }
    }

    fn entry<T: Value>(&mut self, row: usize, col: usize) -> T {
        let largest = if KnownType::of(T::TYPE).is_narrow() { 3 } else { 10 };
        let sign = if (row + col).is_multiple_of(2) { 1.0 } else { -1.0 };
        let mut part = || match self.pattern {
            Pattern::Integers => self.random.random_range(1..=largest).into(),
            Pattern::Alternating => sign * f64::from(self.random.random_range(1..=largest)),
            Pattern::Uniform => self.random.random::<f64>() - 0.5,
            Pattern::Trigonometric => {
                self.sine_index = self.sine_index.wrapping_add(1);
                f64::from(self.sine_index).sin()
            }
        };
        T::of(part(), if T::TYPE.is_complex() { part() } else { 0.0 })
    }

    /// A matrix with no structure.
    pub fn general<T: Value>(&mut self, rows: usize, cols: usize) -> Matrix<T> {
        Matrix::from_fn(rows, cols, |row, col| self.entry(row, col))
    }

    /// A matrix that is zero outside `part`.
    pub fn within<T: Value>(&mut self, rows: usize, cols: usize, part: Part) -> Matrix<T> {
        Matrix::from_fn(rows, cols, |row, col| match part.contains(row, col) {
            true => self.entry(row, col),
            false => T::default(),
        })
    }

    /// A matrix that equals its transpose.
    pub fn symmetric<T: Value>(&mut self, n: usize) -> Matrix<T> {
        let lower = self.within(n, n, Part::triangle(Uplo::Lower));
        Matrix::from_fn(n, n, |row, col| lower[(row.max(col), row.min(col))])
    }

    /// A matrix that equals its conjugate transpose.
    pub fn hermitian<T: Value>(&mut self, n: usize) -> Matrix<T> {
        let symmetric = self.symmetric::<T>(n);
        Matrix::from_fn(n, n, |row, col| match symmetric[(row, col)] {
            entry if row == col => T::of(entry.widen().re(), 0.0),
            entry if row < col => entry.conj(),
            entry => entry,
        })
    }

    /// A well-conditioned triangular matrix. It is diagonally dominant: in each row and each
    /// column, the off-diagonal magnitudes add up to less than half of the diagonal entry's.
    pub fn triangular<T: Value>(&mut self, n: usize, uplo: Uplo, diag: Diag) -> Matrix<T> {
        let drawn = self.within::<T>(n, n, Part::triangle(uplo));
        let largest = drawn.entries().iter().fold(f64::MIN_POSITIVE, |a, x| a.max(x.magnitude()));
        Matrix::from_fn(n, n, |row, col| {
            let entry = drawn[(row, col)].widen() * T::Wide::from_real(0.5 / largest);
            T::narrow(match diag {
                _ if row != col => entry * T::Wide::from_real(1.0 / n as f64),
                Diag::Unit => T::Wide::ONE,
                Diag::NonUnit => entry + T::Wide::from_real(1.5f64.copysign(entry.re())),
            })
        })
    }
}
