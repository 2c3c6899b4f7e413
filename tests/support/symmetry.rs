//! Symmetric and Hermitian operands.

use ferroblas_host::Op;
use ferroblas_testkit::{Matrix, Tested};

/// The operation under which a symmetric or Hermitian matrix is itself.
pub fn mirror(hermitian: bool) -> Op {
    if hermitian { Op::ConjTrans } else { Op::Trans }
}

/// The matrix to store for `a`: if it is Hermitian, with nonsense in the diagonal's imaginary
/// parts.
pub fn spoil_diagonal<T: Tested>(hermitian: bool, a: &Matrix<T>) -> Matrix<T> {
    let spoilt = |entry: T| T::from_parts(entry.re(), T::of(0.0, 1e6).im());
    Matrix::from_fn(a.rows(), a.cols(), |i, j| {
        if hermitian && i == j { spoilt(a[(i, j)]) } else { a[(i, j)] }
    })
}
