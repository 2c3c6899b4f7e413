//! QR, its Q, and least squares.

use super::expect;
use ferroblas_solvers::internal::gels_with;
use ferroblas_solvers::{self as solvers, Breakdown, Op, Side};
use ferroblas_testkit::check::{self, Verdict};
use ferroblas_testkit::{Matrix, Part};
use ferroblas_tests::hard_matrices::{LARGEST, breakdown, hard, with_zero_columns};
use ferroblas_tests::{Draw, Tested, for_types, quietly};

for_types!(25, geqrf, gels);
for_types!(15, apply_and_form_q);

fn geqrf<T: Tested>(draw: &mut Draw) -> Verdict {
    let m = draw.size(LARGEST);
    let other = draw.size(LARGEST);
    let n = draw.pick(&[m, other, m + other / 8]);
    let zero = breakdown(draw, n);
    let a = with_zero_columns(&hard::<T>(draw, m, n), zero);
    let mut stored = draw.output(&a, Part::ALL);
    let mut tau = vec![T::nan(); m.min(n)];
    quietly(|| solvers::geqrf(stored.view_mut(), &mut tau))?;
    check::qr(&a, &stored.read()?, &draw.record(tau))
}

fn apply_and_form_q<T: Tested>(draw: &mut Draw) -> Verdict {
    let [m, other] = [250, 300].map(|most| draw.size(most));
    let count = draw.pick(&[m, m / 2, m.min(3)]);
    let mut stored = {
        let a = hard::<T>(draw, m, count);
        draw.output(&a, Part::ALL)
    };
    let mut tau = vec![T::ZERO; count];
    quietly(|| solvers::geqrf(stored.view_mut(), &mut tau))?;
    let factors = stored.read()?;

    let side = draw.pick(Side::ALL);
    let op = draw.pick(Op::ALL);
    let c = draw.general::<T>(m, other);
    let vectors = draw.input(&factors, Part::ALL);
    let mut result = draw.output(&if side == Side::Left { c.clone() } else { c.t() }, Part::ALL);
    quietly(|| solvers::unmqr(side, op, vectors.view(), &tau, result.view_mut()))?;
    let got = result.read()?;
    // From the right, the transpose of the result is `op(Q)ᵀ c`.
    match (side, op) {
        (Side::Left, _) => check::reflected(op, &factors, &tau, &c, &got),
        (_, Op::NoTrans) => check::reflected(Op::Trans, &factors, &tau, &c, &got.t()),
        (_, Op::Trans) => check::reflected(Op::NoTrans, &factors, &tau, &c, &got.t()),
        _ => check::reflected(Op::NoTrans, &factors, &tau, &c.conj(), &got.t().conj()),
    }?;

    let cols = draw.pick(&[count, m]);
    let unread = Matrix::from_fn(m, cols - count, |_, _| T::nan());
    let mut q = draw.output(&factors.beside(&unread), Part::ALL);
    quietly(|| solvers::ungqr(q.view_mut(), &tau))?;
    let identity = Matrix::from_fn(m, cols, |row, col| if row == col { T::ONE } else { T::ZERO });
    check::reflected(Op::NoTrans, &factors, &tau, &identity, &q.read()?)
}

fn gels<T: Tested>(draw: &mut Draw) -> Verdict {
    let [short, extra, count] = [70, 1500, 20].map(|most| draw.size(most));
    let long = short + extra;
    let op = draw.pick(Op::ALL);
    let zero = breakdown(draw, short);
    let tall = with_zero_columns(&hard::<T>(draw, long, short), zero);
    let a = if draw.pick(&[false, true]) && extra > 0 { tall.t() } else { tall };
    let b = draw.general::<T>(long, count);
    let mut stored = draw.output(&a, Part::ALL);
    let mut x = draw.output(&b, Part::ALL);
    // With room for tau, it needs no memory.
    let mut tau = vec![T::ZERO; short];
    let outcome = quietly(|| Ok(gels_with(op, stored.view_mut(), x.view_mut(), &mut tau)))?;
    expect(outcome.err(), zero.map(|pivot| Breakdown::Singular { pivot }))?;
    stored.read()?;
    if outcome.is_err() {
        return check::exact(&x.read()?, &b);
    }
    let a = a.op(op);
    let top =
        |matrix: &Matrix<T>, rows| Matrix::from_fn(rows, count, |row, col| matrix[(row, col)]);
    check::least_squares(&a, &top(&b, a.rows()), &top(&x.read()?, a.cols()))
}
