//! Checks for factorisations and solves, by their residuals, which stay small however
//! ill-conditioned the matrix is. A NaN in a result never passes.
//!
//! Checking a column of a product takes `O(n²)` steps, so beyond order 64 a sample of the columns
//! and of the rows is checked. It has the last of each, which involve every entry of the factors.

use super::{Mismatch, Verdict, compare_entries, modulus, norm};
use crate::{Matrix, Part, Value};
use ferroblas_types::{Diag, Element, Op, Scalar, Uplo};

/// A normwise error may be this many epsilons, times the square root of the order. LAPACK's own
/// tests allow this many times the order itself.
const THRESHOLD: f64 = 30.0;

/// The indices under `len` that are checked in a problem whose longest side is `size`.
fn sample(len: usize, size: usize) -> Vec<usize> {
    if size <= 64 || len <= 5 {
        return (0..len).collect();
    }
    vec![0, len / 3, len / 2 + 1, len - len / 7 - 2, len - 1]
}

/// The error that underflow may add to a sum of `terms`.
fn underflow<T: Value>(terms: usize) -> f64 {
    4.0 * (terms + 1) as f64 * T::SMALLEST * T::EPSILON
}

/// Checks `left right = want` entry by entry, within the bound of a backward stable elimination: a
/// multiple of `|left| |right|`.
fn product_is<T: Value>(left: &Matrix<T>, right: &Matrix<T>, want: &Matrix<T>) -> Verdict {
    let depth = left.cols();
    let size = want.rows().max(want.cols());
    let check_columns =
        |left: &Matrix<T>, right: &Matrix<T>, want: &Matrix<T>, is_transposed: bool| {
            compare_entries(sample(want.cols(), size).into_iter().flat_map(|col| {
                let mut sums = vec![(T::Wide::ZERO, 0.0); want.rows()];
                for k in (0..depth).filter(|&k| right[(k, col)] != T::default()) {
                    let factor = right[(k, col)];
                    for (row, (sum, magnitude)) in sums.iter_mut().enumerate() {
                        *sum += left[(row, k)].widen() * factor.widen();
                        // An entry of `left` may have underflowed.
                        *magnitude +=
                            (left[(row, k)].magnitude() + T::SMALLEST) * factor.magnitude();
                    }
                }
                sums.into_iter().enumerate().map(move |(row, (sum, magnitude))| {
                    let bound =
                        (depth + 8) as f64 * 2.0 * T::EPSILON * magnitude + underflow::<T>(depth);
                    let at = if is_transposed { (col, row) } else { (row, col) };
                    (at, sum - want[(row, col)].widen(), T::Wide::ZERO, bound)
                })
            }))
        };
    check_columns(left, right, want, false)
        .and_then(|()| check_columns(&right.t(), &left.t(), &want.t(), true))
        .map_err(|entries| Mismatch(format!("in the residual, {entries}")))
}

/// `matrix` with each row in turn swapped with that of its pivot.
///
/// # Panics
/// If a pivot is not a row.
pub fn with_rows_swapped<T: Copy>(matrix: &Matrix<T>, pivots: &[usize]) -> Matrix<T> {
    let mut order: Vec<_> = (0..matrix.rows()).collect();
    pivots.iter().enumerate().for_each(|(row, &pivot)| order.swap(row, pivot));
    Matrix::from_fn(matrix.rows(), matrix.cols(), |row, col| matrix[(order[row], col)])
}

/// Checks that `factors` and `pivots` are the LU factorisation of `a`, with partial pivoting unless
/// there are no pivots.
///
/// # Errors
/// If a pivot is out of range or was not its column's largest entry, or the residual is too large.
pub fn lu<T: Value>(a: &Matrix<T>, factors: &Matrix<T>, pivots: Option<&[usize]>) -> Verdict {
    let (m, n) = (a.rows(), a.cols());
    let lower = Matrix::from_fn(m, m.min(n), |row, col| match row.cmp(&col) {
        std::cmp::Ordering::Less => T::default(),
        std::cmp::Ordering::Equal => T::of(1.0, 0.0),
        std::cmp::Ordering::Greater => factors[(row, col)],
    });
    let upper = Matrix::from_fn(m.min(n), n, |row, col| factors[(row, col)]);
    if let Some(pivots) = pivots {
        if let Some(index) = (0..m.min(n)).find(|&index| !(index..m).contains(&pivots[index])) {
            return Err(Mismatch(format!("pivot {index} is {}", pivots[index])));
        }
        // Complex pivots are compared by `|re| + |im|`.
        let most = (1.0 + 8.0 * T::EPSILON) * if T::TYPE.is_complex() { 2f64.sqrt() } else { 1.0 };
        if let Some(at) = lower.indices().find(|&at| modulus(lower[at].widen()) > most) {
            return Err(Mismatch(format!(
                "entry {at:?} of L is {}, so a pivot was not the largest",
                lower[at]
            )));
        }
    }
    let permuted = with_rows_swapped(a, pivots.map_or(&[], |pivots| &pivots[..m.min(n)]));
    product_is(&lower, &upper.within(Part::triangle(Uplo::Upper)), &permuted)
}

/// Checks that the triangle `uplo` of `factor` is the Cholesky factor of the Hermitian `a`.
///
/// # Errors
/// If its diagonal is not real and positive, or the residual is too large.
pub fn cholesky<T: Value>(uplo: Uplo, a: &Matrix<T>, factor: &Matrix<T>) -> Verdict {
    let factor = factor.within(Part::triangle(uplo));
    let is_positive = |entry: T::Wide| entry.re() > 0.0 && entry.im() == 0.0;
    if let Some(index) = (0..a.rows()).find(|&index| !is_positive(factor[(index, index)].widen())) {
        return Err(Mismatch(format!("diagonal entry {index} is {}", factor[(index, index)])));
    }
    let adjoint = factor.op(Op::ConjTrans);
    match uplo {
        Uplo::Lower => product_is(&factor, &adjoint, a),
        Uplo::Upper => product_is(&adjoint, &factor, a),
    }
}

/// Checks that the triangle `uplo` of `got` is the inverse of that of `a`.
///
/// # Errors
/// As for [`inverse`].
pub fn triangular_inverse<T: Value>(
    uplo: Uplo,
    diag: Diag,
    a: &Matrix<T>,
    got: &Matrix<T>,
) -> Verdict {
    let whole = |matrix: &Matrix<T>| {
        let mut whole = matrix.within(Part::triangle(uplo));
        for index in 0..if diag == Diag::Unit { a.rows() } else { 0 } {
            whole[(index, index)] = T::of(1.0, 0.0);
        }
        whole
    };
    inverse(&whole(a), &whole(got))
}

/// `a x`, for column `col` of `x`.
fn times_column<T: Value>(
    a: &Matrix<T>,
    x: &Matrix<impl Value<Wide = T::Wide>>,
    col: usize,
) -> Vec<T::Wide> {
    let mut sums = vec![T::Wide::ZERO; a.rows()];
    for k in 0..a.cols() {
        let factor = x[(k, col)].widen();
        sums.iter_mut().enumerate().for_each(|(row, sum)| *sum += a[(row, k)].widen() * factor);
    }
    sums
}

fn column_of<T: Value>(matrix: &Matrix<T>, col: usize) -> Vec<T::Wide> {
    (0..matrix.rows()).map(|row| matrix[(row, col)].widen()).collect()
}

fn length<W: Value>(vector: &[W]) -> f64 {
    norm(&Matrix::column(vector))
}

fn minus<W: Scalar>(a: &[W], b: &[W]) -> Vec<W> {
    a.iter().zip(b).map(|(&a, &b)| a - b).collect()
}

/// Checks that `error` is as small as rounding in `T` makes it, beside `scale`, in a problem of
/// `size`.
fn small<T: Value>(what: &str, col: usize, error: &[T::Wide], scale: f64, size: usize) -> Verdict {
    let bound =
        THRESHOLD * ((size + 1) as f64).sqrt() * (T::EPSILON * scale + underflow::<T>(size));
    match length(error) {
        error if error <= bound && error.is_finite() => Ok(()),
        error => Err(Mismatch(format!("in column {col}, {what} is {error:.2e}, over {bound:.2e}"))),
    }
}

/// Checks that `x` solves `A X = B` with a small normwise backward error in each column.
///
/// # Errors
/// If a residual is too large.
pub fn solution<T: Value>(a: &Matrix<T>, b: &Matrix<T>, x: &Matrix<T>) -> Verdict {
    let size = a.rows().max(a.cols());
    let a_norm = norm(a);
    sample(b.cols(), size.max(b.cols())).into_iter().try_for_each(|col| {
        let residual = minus(&times_column(a, x, col), &column_of(b, col));
        let scale = a_norm * (length(&column_of(x, col)) + T::SMALLEST);
        small::<T>("the residual", col, &residual, scale, size)
    })
}

/// Checks that `got` is the inverse of `a`.
///
/// # Errors
/// If `got a - I` is too large beside the norms of the two.
pub fn inverse<T: Value>(a: &Matrix<T>, got: &Matrix<T>) -> Verdict {
    let n = a.rows();
    let scale = norm(a) * norm(got);
    sample(n, n).into_iter().try_for_each(|col| {
        let mut residual = times_column(got, a, col);
        residual[col] -= T::Wide::ONE;
        small::<T>("the residual", col, &residual, scale, n)
    })
}

/// Multiplies `x` by the product Q of the reflectors in `factors` and `tau`, or by its adjoint.
fn reflect<T: Value>(factors: &Matrix<T>, tau: &[T], is_adjoint: bool, x: &mut [T::Wide]) {
    for step in 0..tau.len() {
        let j = if is_adjoint { step } else { tau.len() - 1 - step };
        let v = |row: usize| if row == j { T::Wide::ONE } else { factors[(row, j)].widen() };
        let dot = (j..x.len()).fold(T::Wide::ZERO, |sum, row| sum + v(row).conj() * x[row]);
        let weight = dot * if is_adjoint { tau[j].conj() } else { tau[j] }.widen();
        (j..x.len()).for_each(|row| x[row] -= weight * v(row));
    }
}

/// Checks that `got` is `op(Q) C`, for the product Q of the reflectors in `factors` and `tau`.
///
/// # Errors
/// If a column's error is too large beside its norm.
pub fn reflected<T: Value>(
    op: Op,
    factors: &Matrix<T>,
    tau: &[T],
    c: &Matrix<T>,
    got: &Matrix<T>,
) -> Verdict {
    if op == Op::Trans && T::TYPE.is_complex() {
        return reflected(Op::ConjTrans, factors, tau, &c.conj(), &got.conj());
    }
    sample(c.cols(), c.rows().max(c.cols())).into_iter().try_for_each(|col| {
        let mut want = column_of(c, col);
        let scale = length(&want);
        reflect(factors, tau, op != Op::NoTrans, &mut want);
        small::<T>("the error", col, &minus(&column_of(got, col), &want), scale, c.rows())
    })
}

/// Checks that `factors` and `tau` are the QR factorisation of `a`.
///
/// # Errors
/// If a reflector is not unitary, or a column of `Q R - A` is too large beside that of A.
pub fn qr<T: Value>(a: &Matrix<T>, factors: &Matrix<T>, tau: &[T]) -> Verdict {
    for (j, tau) in tau.iter().map(|tau| tau.widen()).enumerate() {
        let squares = 1.0 + length(&column_of(factors, j)[j + 1..]).powi(2);
        let defect = T::Wide::from_real(modulus(tau).powi(2) * squares - 2.0 * tau.re());
        small::<T>("the reflector's distance from a unitary one", j, &[defect], 1.0, a.rows())?;
    }
    reflected(Op::NoTrans, factors, tau, &factors.within(Part::triangle(Uplo::Upper)), a)
}

/// Checks that `x` minimises the residual of a tall system, or is the shortest solution of a wide
/// one.
///
/// # Errors
/// If the residual of a tall system is not orthogonal to the columns of A. For a wide one, if the
/// residual is too large, or `x` is not in the span of the adjoint of A, as far as its condition
/// lets that be seen.
pub fn least_squares<T: Value>(a: &Matrix<T>, b: &Matrix<T>, x: &Matrix<T>) -> Verdict {
    let size = a.rows().max(a.cols());
    let adjoint = a.op(Op::ConjTrans);
    let columns = sample(b.cols(), size.max(b.cols()));
    if a.rows() < a.cols() {
        solution(a, b, x)?;
        let (basis, condition) = orthonormal_basis(&adjoint);
        return columns.into_iter().try_for_each(|col| {
            let mut rest = column_of(x, col);
            let scale = length(&rest) * condition;
            project_out(&basis, &mut rest);
            small::<T>("the part of x in the null space", col, &rest, scale, size)
        });
    }
    let a_norm = norm(a);
    columns.into_iter().try_for_each(|col| {
        let residual = minus(&times_column(a, x, col), &column_of(b, col));
        // It is scaled first, so that the product neither overflows nor underflows.
        let scale = (a_norm * length(&column_of(x, col)) + length(&column_of(b, col)))
            .max(f64::MIN_POSITIVE);
        let scaled = Matrix::column(&residual).map(|entry| entry * T::Wide::from_real(1.0 / scale));
        small::<T>(
            "the residual times the adjoint",
            col,
            &times_column(&adjoint, &scaled, 0),
            a_norm,
            size,
        )
    })
}

/// Subtracts from `x` its parts along orthonormal vectors. It does so twice, which is enough.
fn project_out<W: Scalar>(basis: &[Vec<W>], x: &mut [W]) {
    for q in basis.iter().chain(basis) {
        let dot = q.iter().zip(&*x).fold(W::ZERO, |sum, (&q, &x)| sum + q.conj() * x);
        x.iter_mut().zip(q).for_each(|(x, &q)| *x -= dot * q);
    }
}

/// Gram and Schmidt's basis of the columns, and an estimate of the condition of the matrix.
fn orthonormal_basis<T: Value>(a: &Matrix<T>) -> (Vec<Vec<T::Wide>>, f64) {
    let mut basis = Vec::new();
    let mut shortest = f64::MAX;
    for col in 0..a.cols() {
        let mut q = column_of(a, col);
        project_out(&basis, &mut q);
        let len = length(&q);
        shortest = shortest.min(len);
        basis.push(q.iter().map(|&entry| entry * T::Wide::from_real(1.0 / len)).collect());
    }
    (basis, (norm(a) / shortest).max(1.0))
}
