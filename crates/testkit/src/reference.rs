//! The routines as their definitions read: plain loops over whole matrices.

use crate::{Matrix, Number, Value};

/// `alpha x + beta y`, where a zero scalar hides its term and a scalar of one is not multiplied by.
fn combine<N: Number>(alpha: N, x: N, beta: N, y: N) -> N {
    let term = |scalar: N, value: N| if scalar == N::UNIT { value } else { scalar * value };
    match (alpha == N::NOUGHT, beta == N::NOUGHT) {
        (true, true) => N::NOUGHT,
        (true, false) => term(beta, y),
        (false, true) => term(alpha, x),
        (false, false) => term(alpha, x) + term(beta, y),
    }
}

/// `C = alpha A B + beta C`.
///
/// # Panics
/// If the shapes do not fit.
pub fn gemm<N: Number>(alpha: N, a: &Matrix<N>, b: &Matrix<N>, beta: N, c: &mut Matrix<N>) {
    assert_eq!((a.rows(), a.cols(), b.cols()), (c.rows(), b.rows(), c.cols()));
    let alpha = if a.cols() == 0 { N::NOUGHT } else { alpha };
    let mut sums = Vec::new();
    for col in 0..c.cols() {
        sums.clear();
        sums.resize(c.rows(), N::NOUGHT);
        for (depth, a_col) in a.entries().chunks(a.rows().max(1)).enumerate() {
            let factor = b[(depth, col)];
            for (sum, &entry) in sums.iter_mut().zip(a_col) {
                *sum = *sum + entry * factor;
            }
        }
        for (row, &sum) in sums.iter().enumerate() {
            c[(row, col)] = combine(alpha, sum, beta, c[(row, col)]);
        }
    }
}

/// The index of the first entry with the largest `|re| + |im|`, or with the smallest unless
/// `largest`, where that sum is rounded to `T`'s precision. A NaN wins only by being first.
pub fn extreme<T: Value>(x: &Matrix<T>, largest: bool) -> Option<usize> {
    let size = |index: usize| T::of(x.entries()[index].magnitude(), 0.0).magnitude();
    let beats = |new, best| if largest { size(new) > size(best) } else { size(new) < size(best) };
    (0..x.entries().len()).reduce(|best, new| if beats(new, best) { new } else { best })
}
