//! In real gemm, gemv and rot, the bits of a row's result do not depend on where the row stands.

use ferroblas_host as host;
use ferroblas_testkit::check::{Verdict, exact};
use ferroblas_testkit::{Matrix, Part};
use ferroblas_tests::{Draw, Tested, for_types, quietly};

for_types!(150, in_gemm: f32, f64);
for_types!(150, in_gemv: f32, f64);
for_types!(100, in_rot: f32, f64);
for_types!(100, times_its_own_transpose: f32, f64);

/// `rows` copies of a random row.
fn repeated<T: Tested>(draw: &mut Draw, rows: usize, cols: usize) -> Matrix<T> {
    let row = draw.general::<T>(1, cols);
    Matrix::from_fn(rows, cols, |_, col| row[(0, col)])
}

fn has_equal_rows<T: Tested>(got: &Matrix<T>) -> Verdict {
    exact(got, &Matrix::from_fn(got.rows(), got.cols(), |_, col| got[(0, col)]))
}

fn in_gemm<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[200, 200, 200], [1500, 12, 300], [12, 900, 300], [20, 20, 5000]]);
    let [m, n, k] = longest.map(|most| draw.size(most));
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let a = repeated::<T>(draw, m, k);
    let b = draw.general::<T>(k, n);
    let c = repeated::<T>(draw, m, n);
    let [a, b] = [a, b].map(|factor| draw.input(&factor, Part::ALL));
    let mut c = draw.output(&c, Part::ALL);
    quietly(|| host::gemm(alpha, a.view(), b.view(), beta, c.view_mut()))?;
    has_equal_rows(&c.read()?)
}

fn in_gemv<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[300, 300], [5000, 40], [40, 5000]]);
    let [m, n] = longest.map(|most| draw.size(most));
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let a = repeated::<T>(draw, m, n);
    let x = draw.general::<T>(n, 1);
    let y = repeated::<T>(draw, m, 1);
    let [a, x] = [a, x].map(|factor| draw.input(&factor, Part::ALL));
    let mut y = draw.output(&y, Part::ALL);
    quietly(|| host::gemv(alpha, a.view(), x.vector(), beta, y.vector_mut()))?;
    has_equal_rows(&y.read()?)
}

fn times_its_own_transpose<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[300, 500], [20, 5000]]);
    let [n, k] = longest.map(|most| draw.size(most));
    let alpha = draw.scalar::<T>();
    let a = draw.general::<T>(n, k);
    let a = draw.input(&a, Part::ALL);
    let mut c = draw.scaled(T::ZERO, &Matrix::from_fn(n, n, |_, _| T::ZERO), Part::ALL);
    quietly(|| host::gemm(alpha, a.view(), a.view().t(), T::ZERO, c.view_mut()))?;
    let got = c.read()?;
    exact(&got, &got.t())
}

/// Whatever the length and the strides, the bits are those of the plain formula.
fn in_rot<T: Tested>(draw: &mut Draw) -> Verdict {
    let n = draw.size(200);
    let (x, mut stored_x) = draw.vector::<T>(n);
    let (y, mut stored_y) = draw.vector::<T>(n);
    let [c, s] = [0.6, 0.8].map(|entry| T::of(entry, 0.0));
    quietly(|| host::rot(stored_x.vector_mut(), stored_y.vector_mut(), c.re(), s))?;
    exact(&stored_x.read()?, &Matrix::from_fn(n, 1, |i, _| c * x[(i, 0)] + s * y[(i, 0)]))?;
    exact(&stored_y.read()?, &Matrix::from_fn(n, 1, |i, _| c * y[(i, 0)] - s * x[(i, 0)]))
}
