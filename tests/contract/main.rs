//! Tests of the promises in docs/numerics.md, other than those that the property tests' harness
//! already checks for every routine.

mod aliasing;
mod allocation;
mod edges;
mod foreign;
mod interface;
mod long_sums;
mod numbers;
mod process;
mod refusals;
mod rotations;
mod workers;

use ferroblas_host::{MatMut, MatRef, gemm};
use ferroblas_testkit::{Generator, Matrix, Pattern, Value};
use ferroblas_tests::Tested;

/// Calls a generic function for each of the four types.
macro_rules! each_type {
    ($test:ident $arguments:tt) => {{
        $test::<f32> $arguments;
        $test::<f64> $arguments;
        $test::<ferroblas_host::c32> $arguments;
        $test::<ferroblas_host::c64> $arguments;
    }};
}
use each_type;

fn view<T: Value>(matrix: &Matrix<T>) -> MatRef<'_, T> {
    MatRef::col_major(matrix.entries(), matrix.rows(), matrix.cols()).unwrap()
}

/// Runs `call` on a copy of `matrix`, and returns the copy.
fn updated<T: Value>(
    matrix: &Matrix<T>,
    call: impl FnOnce(MatMut<T>) -> ferroblas_host::Result,
) -> Matrix<T> {
    let rows = matrix.rows();
    let cols = matrix.cols();
    let mut entries = matrix.entries().to_vec();
    call(MatMut::col_major(&mut entries, rows, cols).unwrap()).unwrap();
    Matrix::from_fn(rows, cols, |row, col| entries[col * rows + row])
}

fn filled<T: Value>(rows: usize, cols: usize, value: f64) -> Matrix<T> {
    Matrix::from_fn(rows, cols, |_, _| T::of(value, 0.0))
}

fn random<T: Value>(rows: usize, cols: usize) -> Matrix<T> {
    Generator::new((rows * 31 + cols) as u64, Pattern::Uniform).general(rows, cols)
}

fn product<T: Tested>(a: &Matrix<T>, b: &Matrix<T>) -> Matrix<T> {
    let c = filled(a.rows(), b.cols(), f64::NAN);
    updated(&c, |c| gemm(T::ONE, view(a), view(b), T::ZERO, c))
}
