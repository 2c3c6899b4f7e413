//! Cholesky, and solves with its factor.

use super::expect;
use ferroblas_solvers::{self as solvers, Breakdown, Uplo};
use ferroblas_testkit::check::{self, Verdict};
use ferroblas_testkit::{Matrix, Part};
use ferroblas_tests::hard_matrices::{LARGEST, breakdown, positive_definite};
use ferroblas_tests::{Draw, Tested, for_types, quietly, spoil_diagonal};

for_types!(30, posv);

fn posv<T: Tested>(draw: &mut Draw) -> Verdict {
    let [n, count] = [LARGEST, 40].map(|most| draw.size(most));
    let uplo = draw.pick(Uplo::ALL);
    let negative = breakdown(draw, n);
    let mut a = positive_definite::<T>(draw, n);
    if let Some(index) = negative {
        a[(index, index)] = T::of(draw.pick(&[0.0, -1.0]), 0.0);
    }
    let b = draw.general::<T>(n, count);
    let mut stored = draw.output(&spoil_diagonal(true, &a), Part::triangle(uplo));
    let mut x = draw.output(&b, Part::ALL);
    let outcome = quietly(|| solvers::posv(uplo, stored.view_mut(), x.view_mut()))?;
    expect(outcome.err(), negative.map(|pivot| Breakdown::NotPositiveDefinite { pivot }))?;

    let factor = stored.read()?;
    let order = negative.unwrap_or(n);
    let leading = |matrix: &Matrix<T>| Matrix::from_fn(order, order, |row, col| matrix[(row, col)]);
    check::cholesky(uplo, &leading(&a), &leading(&factor))?;
    if outcome.is_err() {
        return check::exact(&x.read()?, &b);
    }
    check::solution(&a, &b, &x.read()?)?;

    let input = draw.input(&factor, Part::triangle(uplo));
    let mut again = draw.output(&b, Part::ALL);
    quietly(|| solvers::potrs(uplo, input.view(), again.view_mut()))?;
    check::solution(&a, &b, &again.read()?)
}
