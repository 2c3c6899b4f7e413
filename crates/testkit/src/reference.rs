//! The reference routines: plain loops over whole matrices, which follow the definitions.
//!
//! A vector is one column, and the caller expands transposes, symmetry and storage formats into a
//! full [`Matrix`]. So a few functions serve for every routine:
//!
//! | Function | Is the reference for |
//! |---|---|
//! | [`gemm`] | gemm, gemv, ger, symv, symm, and their Hermitian and packed forms |
//! | [`product`] | Band products, gemmtr, and updates of a triangle; rank 2k is `[A B] [B A]ᵀ` |
//! | [`trmm`], [`trsm`] | Every triangular product and solve. For the right side, transpose |
//! | [`geam`] | geam, copy and swap |
//!
//! Nothing guards against overflow. The functions panic if shapes do not fit.

use crate::{Matrix, Normed, Number, Part};
use ferroblas_types::{Side, Uplo};

/// `alpha x + beta y`. As in BLAS, a zero scalar drops its term, and a scalar of one skips the
/// multiplication.
fn combine<N: Number>(alpha: N, x: N, beta: N, y: N) -> N {
    let term = |scalar: N, value: N| if scalar == N::UNIT { value } else { scalar * value };
    match (alpha == N::NOUGHT, beta == N::NOUGHT) {
        (true, true) => N::NOUGHT,
        (true, false) => term(beta, y),
        (false, true) => term(alpha, x),
        (false, false) => term(alpha, x) + term(beta, y),
    }
}

fn sum<N: Number>(terms: impl Iterator<Item = N>) -> N {
    terms.reduce(|sum, term| sum + term).unwrap_or(N::NOUGHT)
}

/// `C = alpha A B + beta C`.
pub fn gemm<N: Number>(alpha: N, a: &Matrix<N>, b: &Matrix<N>, beta: N, c: &mut Matrix<N>) {
    product(alpha, (a, Part::ALL), b, beta, (c, Part::ALL));
}

/// Like [`gemm`], but reads only the band `used` of A, and writes only the band `set` of C. Both
/// bands are taken to include the main diagonal.
pub fn product<N: Number>(
    alpha: N,
    (a, used): (&Matrix<N>, Part),
    b: &Matrix<N>,
    beta: N,
    (c, set): (&mut Matrix<N>, Part),
) {
    assert_eq!((a.rows(), a.cols(), b.cols()), (c.rows(), b.rows(), c.cols()));
    let alpha = if a.cols() == 0 { N::NOUGHT } else { alpha };
    let mut sums = vec![N::NOUGHT; c.rows()];
    for col in 0..c.cols() {
        let wanted = set.rows(col, c.rows());
        sums.fill(N::NOUGHT);
        for depth in 0..if alpha == N::NOUGHT { 0 } else { a.cols() } {
            let stored = used.rows(depth, a.rows());
            let factor = b[(depth, col)];
            let end = stored.end.min(wanted.end);
            let rows = stored.start.max(wanted.start).min(end)..end;
            let entries = &a.entries()[depth * a.rows()..][rows.clone()];
            for (sum, &entry) in sums[rows].iter_mut().zip(entries) {
                *sum = *sum + entry * factor;
            }
        }
        for row in wanted {
            c[(row, col)] = combine(alpha, sums[row], beta, c[(row, col)]);
        }
    }
}

/// The off-diagonal columns of `row` that lie in `part`, in a matrix of order `n`.
fn off_diagonal(part: Part, row: usize, n: usize) -> impl Iterator<Item = usize> {
    part.t().rows(row, n).filter(move |&col| col != row)
}

/// `alpha A B`, for a triangular `part` of A. If `part` has no diagonal, A has a unit diagonal.
pub fn trmm<N: Number>(alpha: N, (a, part): (&Matrix<N>, Part), b: &Matrix<N>) -> Matrix<N> {
    assert_eq!((a.rows(), a.cols()), (b.rows(), b.rows()));
    Matrix::from_fn(b.rows(), b.cols(), |row, col| {
        if alpha == N::NOUGHT {
            return N::NOUGHT;
        }
        let term = |at| a[(row, at)] * b[(at, col)];
        let diagonal = if part.contains(row, row) { term(row) } else { b[(row, col)] };
        let total = off_diagonal(part, row, b.rows()).fold(diagonal, |sum, at| sum + term(at));
        combine(alpha, total, N::NOUGHT, N::NOUGHT)
    })
}

/// Solves `A X = alpha B` by substitution. A is as in [`trmm`], and lies in the triangle `uplo`.
pub fn trsm<N: Number>(
    uplo: Uplo,
    alpha: N,
    (a, part): (&Matrix<N>, Part),
    b: &Matrix<N>,
) -> Matrix<N> {
    assert_eq!((a.rows(), a.cols()), (b.rows(), b.rows()));
    let mut x = b.map(|entry| combine(alpha, entry, N::NOUGHT, N::NOUGHT));
    for (step, col) in b.indices().filter(|_| alpha != N::NOUGHT) {
        let row = if uplo == Uplo::Lower { step } else { b.rows() - 1 - step };
        let rest = off_diagonal(part, row, b.rows())
            .fold(x[(row, col)], |rest, at| rest - a[(row, at)] * x[(at, col)]);
        x[(row, col)] = if part.contains(row, row) { rest / a[(row, row)] } else { rest };
    }
    x
}

/// `alpha A + beta B`.
pub fn geam<N: Number>(alpha: N, a: &Matrix<N>, beta: N, b: &Matrix<N>) -> Matrix<N> {
    assert_eq!((a.rows(), a.cols()), (b.rows(), b.cols()));
    Matrix::from_fn(a.rows(), a.cols(), |i, j| combine(alpha, a[(i, j)], beta, b[(i, j)]))
}

/// `diag(x) A` or `A diag(x)`, with the diagonal matrix on `side`.
pub fn dgmm<N: Number>(side: Side, a: &Matrix<N>, x: &Matrix<N>) -> Matrix<N> {
    let factor = |row, col| x[(if side == Side::Left { row } else { col }, 0)];
    Matrix::from_fn(a.rows(), a.cols(), |row, col| a[(row, col)] * factor(row, col))
}

/// `alpha x`.
pub fn scal<N: Number>(alpha: N, x: &Matrix<N>) -> Matrix<N> {
    x.map(|entry| alpha * entry)
}

/// `alpha x`, for a real `alpha`.
pub fn scal_real<N: Normed>(alpha: N::Norm, x: &Matrix<N>) -> Matrix<N> {
    x.map(|entry| entry.times(alpha))
}

/// `alpha x + beta y`. axpy has a beta of one.
pub fn axpby<N: Number>(alpha: N, x: &Matrix<N>, beta: N, y: &Matrix<N>) -> Matrix<N> {
    let scaled = y.map(|entry| combine(N::NOUGHT, N::NOUGHT, beta, entry));
    if alpha == N::NOUGHT { scaled } else { geam(N::UNIT, &scal(alpha, x), N::UNIT, &scaled) }
}

/// The sum of `x[i] y[i]`, added to `start` if there is one.
pub fn dotu<N: Number>(start: Option<N>, x: &Matrix<N>, y: &Matrix<N>) -> N {
    assert_eq!(x.entries().len(), y.entries().len());
    sum(start.into_iter().chain(x.entries().iter().zip(y.entries()).map(|(&x, &y)| x * y)))
}

/// The sum of `|re| + |im|`.
pub fn asum<N: Normed>(x: &Matrix<N>) -> N::Norm {
    sum(x.entries().iter().map(|entry| entry.sum_of_parts()))
}

/// The Euclidean norm.
pub fn nrm2<N: Normed>(x: &Matrix<N>) -> N::Norm {
    N::root(sum(x.entries().iter().map(|entry| entry.squared_modulus())))
}

/// The index of the first entry with the largest `|re| + |im|` if `largest` is true, and otherwise
/// with the smallest. A NaN is chosen only if it is the first entry.
pub fn extreme<N: Normed>(x: &Matrix<N>, largest: bool) -> Option<usize> {
    let sizes = x.entries().iter().map(|entry| entry.sum_of_parts()).enumerate();
    let beats = |new, best| if largest { new > best } else { new < best };
    Some(sizes.reduce(|best, new| if beats(new.1, best.1) { new } else { best })?.0)
}

/// `[c x + s y, c y - conj(s) x]`.
pub fn rot<N: Normed>(vectors: [&Matrix<N>; 2], c: N::Norm, s: N) -> [Matrix<N>; 2] {
    pairwise(vectors, |x, y| [x.times(c) + s * y, y.times(c) - s.conjugate() * x])
}

/// As [`rot`], with a real sine.
pub fn rot_real<N: Normed>(vectors: [&Matrix<N>; 2], c: N::Norm, s: N::Norm) -> [Matrix<N>; 2] {
    pairwise(vectors, |x, y| [x.times(c) + y.times(s), y.times(c) - x.times(s)])
}

fn pairwise<N: Number>([x, y]: [&Matrix<N>; 2], f: impl Fn(N, N) -> [N; 2]) -> [Matrix<N>; 2] {
    let pairs = Matrix::from_fn(x.rows(), 1, |row, _| f(x[(row, 0)], y[(row, 0)]));
    [pairs.map(|pair| pair[0]), pairs.map(|pair| pair[1])]
}

/// Applies a modified Givens rotation. `h` is `[h11, h12, h21, h22]`, and the entries that BLAS's
/// `flag` implies are ignored.
pub fn rotm<N: Number>(vectors: [&Matrix<N>; 2], flag: i8, h: [N; 4]) -> [Matrix<N>; 2] {
    let [h11, h12, h21, h22] = h;
    pairwise(vectors, |x, y| match flag {
        -2 => [x, y],
        0 => [x + h12 * y, h21 * x + y],
        1 => [h11 * x + y, h22 * y - x],
        _ => [h11 * x + h12 * y, h21 * x + h22 * y],
    })
}

/// The `[c, s, r]` that turns real `(a, b)`, not both zero, into `(r, 0)`, with `r` positive.
pub fn rotg_real<N: Normed<Norm = N>>(a: N, b: N) -> [N; 3] {
    let r = N::root(a * a + b * b);
    [a / r, b / r, r]
}

/// The `(c, s, r)` that turns `(a, b)` into `(r, 0)`, where `r` has the phase of a nonzero `a`.
pub fn rotg<N: Normed>(a: N, b: N) -> (N::Norm, N, N) {
    let square = a.squared_modulus();
    let modulus = N::root(square);
    let length = N::root(square + b.squared_modulus());
    let phase = a.over(modulus);
    (modulus / length, (phase * b.conjugate()).over(length), phase.times(length))
}

/// Constructs the modified Givens rotation that eliminates `y` from `(sqrt(d1) x, sqrt(d2) y)`,
/// where `d1` and `d2` are positive and `y` is not zero. Returns the flag and the entries for
/// [`rotm`], and the new `[d1, d2, x]` without rescaling.
pub fn rotmg<N: Number + PartialOrd>(d1: N, d2: N, x: N, y: N) -> (i8, [N; 4], [N; 3]) {
    let (p1, p2) = (d1 * x, d2 * y);
    if p1 * x > p2 * y {
        let h12 = p2 / p1;
        let ratio = y / x;
        let u = N::UNIT + h12 * ratio;
        (0, [N::UNIT, h12, -ratio, N::UNIT], [d1 / u, d2 / u, x * u])
    } else {
        let (h11, h22) = (p1 / p2, x / y);
        let u = N::UNIT + h11 * h22;
        (1, [h11, N::UNIT, -N::UNIT, h22], [d2 / u, d1 / u, y * u])
    }
}
