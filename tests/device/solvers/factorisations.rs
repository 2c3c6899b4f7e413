//! Each factorisation, and what uses its factors, on drawn views.

use super::{expect, read_pivots, room_for_pivots};
use crate::for_types;
use crate::harness::{Outcome, Placed, place};
use ferroblas_device::solvers::{Breakdown, Direction, Pivot};
use ferroblas_device::{Diag, Op, Queue, Side, Uplo};
use ferroblas_testkit::{Matrix, Part, check};
use ferroblas_tests::hard_matrices::{
    breakdown, dominant, hard, positive_definite, with_zero_columns,
};
use ferroblas_tests::{Draw, Tested, spoil_diagonal};

for_types!(20, getrf, posv, geqrf);
for_types!(10, solve_and_invert, trtri, laswp, apply_and_form_q, gels);

/// It reaches a second block of columns in every factorisation.
const LARGEST: usize = 300;

fn singular_at(pivot: Option<usize>) -> Result<(), Breakdown> {
    pivot.map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }))
}

fn input<T: Tested>(draw: &mut Draw, queue: &Queue, a: &Matrix<T>) -> Outcome<Placed<T>> {
    place(queue, draw.input(a, Part::ALL))
}

fn output<T: Tested>(draw: &mut Draw, queue: &Queue, a: &Matrix<T>) -> Outcome<Placed<T>> {
    place(queue, draw.output(a, Part::ALL))
}

fn getrf<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [m, other] = [LARGEST; 2].map(|most| draw.size(most));
    let n = draw.pick(&[m, other, m + other / 8]);
    let has_pivots = draw.pick(&[true, true, true, false]);
    let zero = breakdown(draw, m.min(n));
    let a = if has_pivots { hard::<T>(draw, m, n) } else { dominant(draw, m, n) };
    let a = with_zero_columns(&a, zero);
    let mut stored = output(draw, queue, &a)?;
    let mut pivots = room_for_pivots(queue, m.min(n))?;
    let pending = queue.getrf(stored.view_mut(), has_pivots.then(|| (&mut pivots).into()))?;
    expect(pending.wait()?, singular_at(zero))?;
    let pivots = draw.record(read_pivots(queue, &pivots)?);
    Ok(check::lu(&a, &stored.read(queue)?, has_pivots.then_some(&pivots[..]))?)
}

fn solve_and_invert<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [n, count] = [LARGEST, 40].map(|most| draw.size(most));
    let op = draw.pick(Op::ALL);
    let has_pivots = draw.pick(&[true, true, false]);
    let a = if has_pivots { hard::<T>(draw, n, n) } else { dominant(draw, n, n) };
    let b = draw.general::<T>(n, count);
    let (mut factors, mut x) = (output(draw, queue, &a)?, output(draw, queue, &b)?);
    let mut pivots = room_for_pivots(queue, n)?;
    queue
        .gesv(factors.view_mut(), has_pivots.then(|| (&mut pivots).into()), x.view_mut())?
        .wait()??;
    check::solution(&a, &b, &x.read(queue)?)?;

    let pivots = has_pivots.then(|| (&pivots).into());
    let copy = factors.read(queue)?;
    let (copy, mut x) = (input(draw, queue, &copy)?, output(draw, queue, &b)?);
    queue.getrs(op, copy.view(), pivots, x.view_mut())?;
    check::solution(&a.op(op), &b, &x.read(queue)?)?;

    queue.getri(factors.view_mut(), pivots)?.wait()??;
    Ok(check::inverse(&a, &factors.read(queue)?)?)
}

fn trtri<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let n = draw.size(LARGEST);
    let (uplo, diag) = (draw.pick(Uplo::ALL), draw.pick(Diag::ALL));
    let zero = breakdown(draw, n).filter(|_| diag == Diag::NonUnit);
    let a = with_zero_columns(&draw.generator.triangular::<T>(n, uplo, diag), zero);
    let mut stored = place(queue, draw.output(&a, Part::triangle(uplo).with_diag(diag)))?;
    expect(queue.trtri(uplo, diag, stored.view_mut())?.wait()?, singular_at(zero))?;
    let inverse = stored.read(queue)?;
    Ok(zero.map_or_else(|| check::triangular_inverse(uplo, diag, &a, &inverse), |_| Ok(()))?)
}

fn laswp<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [rows, cols] = [400, 200].map(|most| draw.size(most));
    let count = draw.pick(&[rows, rows / 2]);
    let pivots: Vec<_> = (0..count).map(|row| (row * row + cols) % rows).collect();
    let uploaded = queue.upload(&Vec::from_iter(pivots.iter().map(|&row| Pivot::from(row))))?;
    let a = draw.general::<T>(rows, cols);
    let mut stored = output(draw, queue, &a)?;
    queue.laswp(stored.view_mut(), &uploaded, Direction::Forward)?;
    check::exact(&stored.read(queue)?, &check::with_rows_swapped(&a, &pivots))?;
    queue.laswp(stored.view_mut(), &uploaded, Direction::Backward)?;
    queue.laswp(stored.view_mut(), &room_for_pivots(queue, count)?, Direction::Forward)?;
    Ok(check::exact(&stored.read(queue)?, &a)?)
}

fn posv<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [n, count] = [LARGEST, 40].map(|most| draw.size(most));
    let uplo = draw.pick(Uplo::ALL);
    let negative = breakdown(draw, n);
    let mut a = positive_definite::<T>(draw, n);
    if let Some(index) = negative {
        a[(index, index)] = T::of(draw.pick(&[0.0, -1.0]), 0.0);
    }
    let b = draw.general::<T>(n, count);
    let mut stored = place(queue, draw.output(&spoil_diagonal(true, &a), Part::triangle(uplo)))?;
    let mut x = output(draw, queue, &b)?;
    let outcome = queue.posv(uplo, stored.view_mut(), x.view_mut())?.wait()?;
    expect(outcome.err(), negative.map(|pivot| Breakdown::NotPositiveDefinite { pivot }))?;

    let factor = stored.read(queue)?;
    let order = negative.unwrap_or(n);
    let leading = |matrix: &Matrix<T>| Matrix::from_fn(order, order, |row, col| matrix[(row, col)]);
    check::cholesky(uplo, &leading(&a), &leading(&factor))?;
    if outcome.is_err() {
        return Ok(());
    }
    check::solution(&a, &b, &x.read(queue)?)?;
    let copy = place(queue, draw.input(&factor, Part::triangle(uplo)))?;
    let mut again = output(draw, queue, &b)?;
    queue.potrs(uplo, copy.view(), again.view_mut())?;
    Ok(check::solution(&a, &b, &again.read(queue)?)?)
}

fn geqrf<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [m, other] = [LARGEST; 2].map(|most| draw.size(most));
    let n = draw.pick(&[m, other, m + other / 8]);
    let zero = breakdown(draw, n);
    let a = with_zero_columns(&hard::<T>(draw, m, n), zero);
    let mut stored = output(draw, queue, &a)?;
    let mut tau = queue.upload(&vec![T::nan(); m.min(n)])?;
    queue.geqrf(stored.view_mut(), &mut tau)?;
    Ok(check::qr(&a, &stored.read(queue)?, &draw.record(queue.download(&tau)?))?)
}

fn apply_and_form_q<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [m, other] = [LARGEST, 100].map(|most| draw.size(most));
    let count = draw.pick(&[m, m / 2, m.min(3)]);
    let a = hard::<T>(draw, m, count);
    let (mut stored, mut on_device) = (output(draw, queue, &a)?, queue.zeros::<T>(count)?);
    queue.geqrf(stored.view_mut(), &mut on_device)?;
    let (factors, tau) = (stored.read(queue)?, queue.download(&on_device)?);

    let (side, op) = (draw.pick(Side::ALL), draw.pick(Op::ALL));
    let c = draw.general::<T>(m, other);
    let vectors = input(draw, queue, &factors)?;
    let mut result = output(draw, queue, &if side == Side::Left { c.clone() } else { c.t() })?;
    queue.unmqr(side, op, vectors.view(), &on_device, result.view_mut())?;
    let got = result.read(queue)?;
    // From the right, the transpose of the result is `op(Q)ᵀ c`.
    match (side, op) {
        (Side::Left, _) => check::reflected(op, &factors, &tau, &c, &got),
        (_, Op::NoTrans) => check::reflected(Op::Trans, &factors, &tau, &c, &got.t()),
        (_, Op::Trans) => check::reflected(Op::NoTrans, &factors, &tau, &c, &got.t()),
        _ => check::reflected(Op::NoTrans, &factors, &tau, &c.conj(), &got.t().conj()),
    }?;

    let cols = draw.pick(&[count, m]);
    let unread = Matrix::from_fn(m, cols - count, |_, _| T::nan());
    let mut q = output(draw, queue, &factors.beside(&unread))?;
    queue.ungqr(q.view_mut(), &on_device)?;
    let identity = Matrix::from_fn(m, cols, |row, col| if row == col { T::ONE } else { T::ZERO });
    Ok(check::reflected(Op::NoTrans, &factors, &tau, &identity, &q.read(queue)?)?)
}

fn gels<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [short, extra, count] = [70, 1500, 20].map(|most| draw.size(most));
    let long = short + extra;
    let op = draw.pick(Op::ALL);
    let zero = breakdown(draw, short);
    let tall = with_zero_columns(&hard::<T>(draw, long, short), zero);
    let a = if draw.pick(&[false, true]) && extra > 0 { tall.t() } else { tall };
    let b = draw.general::<T>(long, count);
    let (mut stored, mut x) = (output(draw, queue, &a)?, output(draw, queue, &b)?);
    expect(queue.gels(op, stored.view_mut(), x.view_mut())?.wait()?, singular_at(zero))?;
    stored.read(queue)?;
    if zero.is_some() {
        return Ok(());
    }
    let a = a.op(op);
    let top =
        |matrix: &Matrix<T>, rows| Matrix::from_fn(rows, count, |row, col| matrix[(row, col)]);
    Ok(check::least_squares(&a, &top(&b, a.rows()), &top(&x.read(queue)?, a.cols()))?)
}
