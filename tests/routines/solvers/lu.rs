//! LU, and what uses its factors.

use super::expect;
use ferroblas_solvers::{self as solvers, Breakdown, Diag, Direction, Op, Outcome, Uplo};
use ferroblas_testkit::Part;
use ferroblas_testkit::check::{self, Verdict};
use ferroblas_tests::hard_matrices::{LARGEST, breakdown, dominant, hard, with_zero_columns};
use ferroblas_tests::{Draw, Tested, for_types, quietly};

for_types!(30, getrf);
for_types!(15, solve_and_invert, gesv, trtri, laswp);

fn singular_at(pivot: Option<usize>) -> Outcome {
    pivot.map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }))
}

fn getrf<T: Tested>(draw: &mut Draw) -> Verdict {
    let m = draw.size(LARGEST);
    let other = draw.size(LARGEST);
    let n = draw.pick(&[m, other, m + other / 8]);
    let has_pivots = draw.pick(&[true, true, true, false]);
    let zero = breakdown(draw, m.min(n));
    let a = if has_pivots { hard::<T>(draw, m, n) } else { dominant(draw, m, n) };
    let a = with_zero_columns(&a, zero);
    let mut stored = draw.output(&a, Part::ALL);
    let mut pivots = has_pivots.then(|| vec![usize::MAX; m.min(n)]);
    let outcome = quietly(|| solvers::getrf(stored.view_mut(), pivots.as_deref_mut()))?;
    expect(outcome, singular_at(zero))?;
    check::lu(&a, &stored.read()?, draw.record(pivots).as_deref())
}

fn solve_and_invert<T: Tested>(draw: &mut Draw) -> Verdict {
    let [n, count] = [LARGEST, 40].map(|most| draw.size(most));
    let op = draw.pick(Op::ALL);
    let has_pivots = draw.pick(&[true, true, false]);
    let a = if has_pivots { hard::<T>(draw, n, n) } else { dominant(draw, n, n) };
    let b = draw.general::<T>(n, count);
    let mut factors = draw.output(&a, Part::ALL);
    let mut pivots = has_pivots.then(|| vec![0; n]);
    expect(quietly(|| solvers::getrf(factors.view_mut(), pivots.as_deref_mut()))?, Ok(()))?;

    let input = draw.input(&factors.read()?, Part::ALL);
    let mut x = draw.output(&b, Part::ALL);
    quietly(|| solvers::getrs(op, input.view(), pivots.as_deref(), x.view_mut()))?;
    check::solution(&a.op(op), &b, &x.read()?)?;

    expect(quietly(|| solvers::getri(factors.view_mut(), pivots.as_deref()))?, Ok(()))?;
    check::inverse(&a, &factors.read()?)
}

fn gesv<T: Tested>(draw: &mut Draw) -> Verdict {
    let [n, count] = [150, 40].map(|most| draw.size(most));
    let zero = breakdown(draw, n);
    let a = with_zero_columns(&hard::<T>(draw, n, n), zero);
    let b = draw.general::<T>(n, count);
    let mut factors = draw.output(&a, Part::ALL);
    let mut x = draw.output(&b, Part::ALL);
    let mut pivots = vec![0; n];
    let outcome = quietly(|| solvers::gesv(factors.view_mut(), Some(&mut pivots), x.view_mut()))?;
    expect(outcome, singular_at(zero))?;
    let before = factors.read()?;
    check::lu(&a, &before, Some(&pivots))?;
    if outcome.is_ok() {
        return check::solution(&a, &b, &x.read()?);
    }
    check::exact(&x.read()?, &b)?;
    expect(quietly(|| solvers::getri(factors.view_mut(), Some(&pivots)))?, outcome)?;
    check::exact(&factors.read()?, &before)
}

fn trtri<T: Tested>(draw: &mut Draw) -> Verdict {
    let n = draw.size(300);
    let uplo = draw.pick(Uplo::ALL);
    let diag = draw.pick(Diag::ALL);
    let zero = breakdown(draw, n).filter(|_| diag == Diag::NonUnit);
    let a = with_zero_columns(&draw.generator.triangular::<T>(n, uplo, diag), zero);
    let part = Part::triangle(uplo).with_diag(diag);
    let mut stored = draw.output(&a, part);
    expect(quietly(|| solvers::trtri(uplo, diag, stored.view_mut()))?, singular_at(zero))?;
    match zero {
        Some(_) => check::exact(&stored.read()?.within(part), &a.within(part)),
        None => check::triangular_inverse(uplo, diag, &a, &stored.read()?),
    }
}

fn laswp<T: Tested>(draw: &mut Draw) -> Verdict {
    let [rows, cols] = [200, 600].map(|most| draw.size(most));
    let count = draw.pick(&[rows, rows / 2]);
    let pivots: Vec<_> = (0..count).map(|row| (row * row + cols) % rows).collect();
    let a = draw.general::<T>(rows, cols);
    let mut stored = draw.output(&a, Part::ALL);
    quietly(|| solvers::laswp(stored.view_mut(), &pivots, Direction::Forward))?;
    check::exact(&stored.read()?, &check::with_rows_swapped(&a, &pivots))?;
    quietly(|| solvers::laswp(stored.view_mut(), &pivots, Direction::Backward))?;
    check::exact(&stored.read()?, &a)
}
