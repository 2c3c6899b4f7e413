//! The check of `alpha A B + beta C`, which is what almost every routine computes or inverts.

use super::{Mismatch, Verdict, compare_entries, modulus, norm, normwise, same_shape};
use crate::{Generator, Matrix, Part, Pattern, Value, reference};
use ferroblas_types::{Scalar, Side, Uplo, internal::KnownType};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// A product with more multiplications than this is sampled, instead of being recomputed in full.
const MAX_FULL_CHECK_WORK: usize = 20_000_000;
/// The number of random entries that are checked in a sampled product.
const SAMPLES: usize = 500;
/// The reference sums over `k` in blocks of this depth. In one long sum of nearly equal terms the
/// rounding errors are biased, and the reference itself would exceed the error bound.
const SUM_BLOCK: usize = 256;
/// The margin of the projection's bound over its estimate of the error.
const PROJECTION_MARGIN: f64 = 4.0;

/// An expected result, `alpha A B + beta C`, which is computed in the double-precision type `W`.
#[derive(Clone, Debug)]
pub struct Product<W> {
    alpha: W,
    a: Matrix<W>,
    b: Matrix<W>,
    beta: W,
    c: Matrix<W>,
    triangle: Option<Uplo>,
}

impl<W: Value<Wide = W> + Scalar<Real = f64>> Product<W> {
    /// `alpha A B`. If `alpha` is zero, so is the product, whatever `a` and `b` hold.
    ///
    /// # Panics
    /// If their shapes do not fit.
    pub fn new<S: Value<Wide = W>, T: Value<Wide = W>>(
        alpha: S,
        a: &Matrix<T>,
        b: &Matrix<T>,
    ) -> Self {
        assert_eq!(a.cols(), b.rows(), "the factors' depths differ");
        let c = Matrix::from_fn(a.rows(), b.cols(), |_, _| W::ZERO);
        let a = unless_zero(alpha, a);
        let b = unless_zero(alpha, b);
        Self { alpha: alpha.widen(), a, b, beta: W::ZERO, c, triangle: None }
    }

    /// `alpha A B` or `alpha B A`, with A on `side`.
    pub fn sided<T: Value<Wide = W>>(side: Side, alpha: T, a: &Matrix<T>, b: &Matrix<T>) -> Self {
        if side == Side::Left { Self::new(alpha, a, b) } else { Self::new(alpha, b, a) }
    }

    /// `alpha A Bᵀ + alpha B Aᵀ`, or `alpha A Bᴴ + conj(alpha) B Aᴴ` if `hermitian`.
    pub fn rank_2k<T: Value<Wide = W>>(
        hermitian: bool,
        alpha: T,
        a: &Matrix<T>,
        b: &Matrix<T>,
    ) -> Self {
        let mirror = |x: W| if hermitian { x.conj() } else { x };
        let a = unless_zero(alpha, a);
        let b = unless_zero(alpha, b);
        let alpha = alpha.widen();
        // The sum is one product, `[alpha A, alpha B] [B, A]ᵀ`, with conjugates if Hermitian.
        let left = a.map(|x| alpha * x).beside(&b.map(|x| mirror(alpha) * x));
        Self::new(W::ONE, &left, &b.beside(&a).t().map(mirror))
    }

    /// `alpha A + beta B`, as one column of all their entries. A matrix whose scalar is zero may
    /// hold anything.
    pub fn sum<S: Value<Wide = W>, T: Value<Wide = W>, U: Value<Wide = W>>(
        alpha: S,
        a: &Matrix<T>,
        beta: S,
        b: &Matrix<U>,
    ) -> Self {
        let a = Matrix::column(a.entries());
        let b = Matrix::column(b.entries());
        Self::new(alpha, &a, &Matrix::column(&[T::of(1.0, 0.0)])).plus(beta, &b)
    }

    /// The same product plus `beta C`. If `beta` is zero, `c` may hold anything.
    #[must_use]
    pub fn plus<S: Value<Wide = W>, T: Value<Wide = W>>(self, beta: S, c: &Matrix<T>) -> Self {
        Self { beta: beta.widen(), c: unless_zero(beta, c), ..self }
    }

    /// The same product, but only the triangle `uplo` of the result is checked.
    #[must_use]
    pub fn in_triangle(self, uplo: Uplo) -> Self {
        Self { triangle: Some(uplo), ..self }
    }

    /// Checks `got`, whose sums were formed in `T`'s precision, or in `f32` for a 16-bit type.
    ///
    /// There are two bounds, and both are doubled for a complex type:
    ///
    /// - Each entry's error is at most `(k + 2) eps (|alpha| |A| |B| + |beta| |C|)`. This holds for
    ///   every order of summation.
    /// - The error's Frobenius norm is at most `eps (sqrt(k + 2) |alpha| ‖A‖ ‖B‖ + 2 |beta| ‖C‖)`.
    ///
    /// A large result is checked in sampled entries, and as a whole through its product with a
    /// random vector.
    ///
    /// # Errors
    /// If an error exceeds its bound.
    pub fn check<T: Value<Wide = W>>(&self, got: &Matrix<T>) -> Verdict {
        same_shape(got, &self.c)?;
        let work = got.entries().len().saturating_mul(self.a.cols());
        if work <= MAX_FULL_CHECK_WORK || got.entries().len() <= SAMPLES {
            return self.check_whole(got);
        }
        self.check_samples(got)?;
        self.check_projection(got)
    }

    fn part(&self) -> Part {
        self.triangle.map_or(Part::ALL, Part::triangle)
    }

    /// The error bound for an entry whose terms' magnitudes add up to `size`. It covers the
    /// rounding of the sum, the narrowing to a 16-bit type, and underflow.
    fn bound<T: Value>(&self, size: f64) -> f64 {
        let terms = (self.a.cols() + 2) as f64;
        (terms * sum_epsilon::<T>() + narrowing::<T>()) * size + terms * T::SMALLEST * T::EPSILON
    }

    /// Recomputes the whole product, and checks both the entrywise and the normwise bound.
    fn check_whole<T: Value<Wide = W>>(&self, got: &Matrix<T>) -> Verdict {
        let mut want = self.c.clone();
        // This becomes `|alpha| |A| |B| + |beta| |C|`.
        let mut sizes = self.c.map(W::magnitude);
        let (m, n, k) = (want.rows(), want.cols(), self.a.cols());
        for start in (0..k.max(1)).step_by(SUM_BLOCK) {
            let depth = SUM_BLOCK.min(k - start);
            let a = Matrix::from_fn(m, depth, |row, p| self.a[(row, start + p)]);
            let b = Matrix::from_fn(depth, n, |p, col| self.b[(start + p, col)]);
            let beta = if start == 0 { self.beta } else { W::ONE };
            reference::gemm(self.alpha, &a, &b, beta, &mut want);
        }
        let [a, b] = [&self.a, &self.b].map(|matrix| matrix.map(W::magnitude));
        reference::gemm(self.alpha.magnitude(), &a, &b, self.beta.magnitude(), &mut sizes);
        let mut got = got.widen();
        for at in got.indices().filter(|&(row, col)| !self.part().contains(row, col)) {
            got[at] = want[at];
        }
        compare_entries(
            got.indices().map(|at| (at, got[at], want[at], self.bound::<T>(sizes[at]))),
        )?;

        let terms = ((self.a.cols() + 2) as f64).sqrt();
        let size = terms * modulus(self.alpha) * norm(&self.a) * norm(&self.b)
            + 2.0 * modulus(self.beta) * norm(&self.c);
        let underflow = self.bound::<T>(0.0) * (got.entries().len() as f64).sqrt();
        let bound = sum_epsilon::<T>() * size + narrowing::<T>() * norm(&want) + underflow;
        // If an operand is not finite, neither is the bound, and only the entrywise check applies.
        if bound.is_finite() { normwise(&got, &want, bound) } else { Ok(()) }
    }

    /// Recomputes the four corners and [`SAMPLES`] random entries.
    fn check_samples<T: Value<Wide = W>>(&self, got: &Matrix<T>) -> Verdict {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (rows, cols) = (got.rows(), got.cols());
        let corners = [(0, 0), (rows - 1, 0), (0, cols - 1), (rows - 1, cols - 1)];
        let drawn =
            (0..SAMPLES).map(|_| (random.random_range(0..rows), random.random_range(0..cols)));
        let inside = corners.into_iter().chain(drawn).filter(|&(i, j)| self.part().contains(i, j));
        compare_entries(inside.map(|at| {
            let terms = (0..self.a.cols()).map(|p| (self.a[(at.0, p)], self.b[(p, at.1)]));
            let (sum, size) = terms.fold((W::ZERO, 0.0), |(sum, size), (a, b)| {
                (sum + a * b, size + a.magnitude() * b.magnitude())
            });
            let size =
                self.alpha.magnitude() * size + self.beta.magnitude() * self.c[at].magnitude();
            (at, got[at].widen(), self.alpha * sum + self.beta * self.c[at], self.bound::<T>(size))
        }))
    }

    /// Freivalds' check: compares `got x` with `alpha A (B x) + beta C x`, row by row, for a random
    /// vector `x`. Every entry of `got` takes part, and the cost is only quadratic.
    fn check_projection<T: Value<Wide = W>>(&self, got: &Matrix<T>) -> Verdict {
        let (m, n, k) = (got.rows(), got.cols(), self.a.cols());
        // The entries have magnitudes from 0.5 to 1, so that no column's error is hidden.
        let x = Generator::new(0, Pattern::Uniform).general::<f64>(n, 1);
        let x = x.map(|x| W::from_real(x + 0.5f64.copysign(x)));
        let a_rows = self.a.t();
        let b_norm = norm(&self.b);
        // For a triangle, `B x` must cover only the columns that the current row has. The rows are
        // visited from the shortest to the longest, and each adds its new column to `B x`.
        let mut bx = Matrix::from_fn(k, 1, |_, _| W::ZERO);
        if self.triangle.is_none() {
            reference::gemm(W::ONE, &self.b, &x, W::ZERO, &mut bx);
        }
        let rows = (0..m).map(|i| if self.triangle == Some(Uplo::Upper) { m - 1 - i } else { i });
        let projected = rows.map(|row| {
            let mut product = W::ZERO;
            let mut a_squares = 0.0;
            for p in 0..k {
                if self.triangle.is_some() {
                    bx[(p, 0)] += self.b[(p, row)] * x[(row, 0)];
                }
                product += a_rows[(p, row)] * bx[(p, 0)];
                a_squares += a_rows[(p, row)].magnitude().powi(2);
            }
            let mut got_x = W::ZERO;
            let mut c_x = W::ZERO;
            let mut got_squares = 0.0;
            let mut c_squares = 0.0;
            for col in (0..n).filter(|&col| self.part().contains(row, col)) {
                got_x += got[(row, col)].widen() * x[(col, 0)];
                c_x += self.c[(row, col)] * x[(col, 0)];
                got_squares += got[(row, col)].magnitude().powi(2);
                c_squares += self.c[(row, col)].magnitude().powi(2);
            }
            // The random signs of `x` make the errors add up like a random walk, so they are
            // estimated with 2-norms. The bound is many standard deviations of that walk.
            let size = modulus(self.alpha) * a_squares.sqrt() * b_norm
                + modulus(self.beta) * c_squares.sqrt();
            let routine_error = sum_epsilon::<T>() * ((k + 2) as f64).sqrt();
            let check_error = f64::EPSILON * ((k + n) as f64).sqrt();
            // Narrowing to 16 bits errs relative to the results, which are far smaller than `size`.
            let narrowing_error = if KnownType::of(T::TYPE).is_narrow() {
                narrowing::<T>() * got_squares.sqrt()
            } else {
                0.0
            };
            let estimate = (routine_error + check_error) * size + narrowing_error;
            let bound = PROJECTION_MARGIN * estimate + self.bound::<T>(0.0) * n as f64;
            ((row, 0), got_x, self.alpha * product + self.beta * c_x, bound)
        });
        compare_entries(projected)
            .map_err(|rows| Mismatch(format!("multiplied by a random vector, {rows}")))
    }
}

/// `matrix` in double precision, or zeros if the `scalar` that multiplies it is zero.
fn unless_zero<S: Value, T: Value>(scalar: S, matrix: &Matrix<T>) -> Matrix<T::Wide> {
    if scalar == S::default() { matrix.map(|_| T::Wide::ZERO) } else { matrix.widen() }
}

/// Twice the unit roundoff of the accumulator type, which covers the errors of both the routine and
/// the reference. It is doubled again for a complex type.
fn sum_epsilon<T: Value>() -> f64 {
    T::EPSILON.min(<f32 as Value>::EPSILON) * if T::TYPE.is_complex() { 2.0 } else { 1.0 }
}

/// The relative error of rounding an `f32` sum to a 16-bit result.
fn narrowing<T: Value>() -> f64 {
    if KnownType::of(T::TYPE).is_narrow() { T::EPSILON / 2.0 } else { 0.0 }
}
