//! Strided batches and lists, in which some problems break down and the others must not notice.

use super::{expect, read_pivots, room_for_pivots};
use crate::for_types;
use crate::harness::{Outcome, Placed, device, place};
use ferroblas_device::solvers::Breakdown;
use ferroblas_device::{BatchMut, BatchRef, Buffer, Op, Queue, Side, Uplo};
use ferroblas_testkit::{Matrix, Part, check};
use ferroblas_tests::hard_matrices::{breakdown, hard, positive_definite, with_zero_columns};
use ferroblas_tests::{Draw, Tested};

for_types!(8, strided_lu, strided_cholesky, strided_qr, listed_systems);

/// Tight, column-major matrices of one shape.
struct Strided<T> {
    buffer: Buffer<T>,
    rows: usize,
    cols: usize,
    count: usize,
}

impl<T: Tested> Strided<T> {
    fn new(queue: &Queue, matrices: &[Matrix<T>]) -> Outcome<Self> {
        let entries: Vec<_> = matrices.iter().flat_map(Matrix::entries).copied().collect();
        let (rows, cols, count) = (matrices[0].rows(), matrices[0].cols(), matrices.len());
        Ok(Self { buffer: queue.upload(&entries)?, rows, cols, count })
    }

    fn view(&self) -> BatchRef<'_, T> {
        BatchRef::col_major(&self.buffer, self.rows, self.cols, self.count).unwrap()
    }

    fn view_mut(&mut self) -> BatchMut<'_, T> {
        BatchMut::col_major(&mut self.buffer, self.rows, self.cols, self.count).unwrap()
    }

    fn read(&self, queue: &Queue) -> Outcome<Vec<Matrix<T>>> {
        let (all, rows, cols) = (queue.download(&self.buffer)?, self.rows, self.cols);
        let of = |problem| Matrix::from_fn(rows, cols, |i, j| all[(problem * cols + j) * rows + i]);
        Ok((0..self.count).map(of).collect())
    }
}

/// An order, and so many problems that short ones fill several blocks.
fn order_and_count(draw: &mut Draw) -> (usize, usize) {
    let most = draw.pick(&[4, 8, 16, 32, 140]);
    (1 + draw.size(most), 1 + 600 / most)
}

fn strided_lu<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (n, count) = order_and_count(draw);
    let zeros: Vec<_> = (0..count).map(|_| breakdown(draw, n)).collect();
    let a: Vec<_> =
        zeros.iter().map(|&zero| with_zero_columns(&hard::<T>(draw, n, n), zero)).collect();
    let mut stored = Strided::new(queue, &a)?;
    // Each share has one to spare.
    let mut pivots = room_for_pivots(queue, (n + 1) * count)?;
    let factored = queue.batch().getrf(stored.view_mut(), Some((&mut pivots).into()))?;
    let factors = stored.read(queue)?;
    let inverted = queue.batch().getri(stored.view_mut(), Some((&pivots).into()))?;
    let outcomes = factored.wait()?;
    expect(&inverted.wait()?, &outcomes)?;
    let inverses = stored.read(queue)?;
    for (problem, pivots) in read_pivots(queue, &pivots)?.chunks(n + 1).enumerate() {
        expect(outcomes[problem].err(), zeros[problem].map(|pivot| Breakdown::Singular { pivot }))?;
        expect(pivots[n], usize::MAX)?;
        check::lu(&a[problem], &factors[problem], Some(&pivots[..n]))?;
        if zeros[problem].is_none() {
            check::inverse(&a[problem], &inverses[problem])?;
        }
    }
    Ok(())
}

fn strided_cholesky<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let ((n, count), uplo) = (order_and_count(draw), draw.pick(Uplo::ALL));
    let mut a: Vec<_> = (0..count).map(|_| positive_definite::<T>(draw, n)).collect();
    let negatives: Vec<_> = (0..count).map(|_| breakdown(draw, n)).collect();
    for (a, index) in a.iter_mut().zip(&negatives).filter_map(|(a, it)| Some((a, (*it)?))) {
        a[(index, index)] = -T::ONE;
    }
    let b: Vec<_> = (0..count).map(|_| draw.general::<T>(n, 2)).collect();
    let (mut stored, mut x) = (Strided::new(queue, &a)?, Strided::new(queue, &b)?);
    let outcomes = queue.batch().posv(uplo, stored.view_mut(), x.view_mut())?.wait()?;
    for (problem, x) in x.read(queue)?.iter().enumerate() {
        let expected = negatives[problem].map(|pivot| Breakdown::NotPositiveDefinite { pivot });
        expect(outcomes[problem].err(), expected)?;
        if expected.is_none() {
            check::solution(&a[problem], &b[problem], x)?;
        }
    }
    Ok(())
}

fn strided_qr<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (n, count) = order_and_count(draw);
    let m = n + draw.size(20);
    let a: Vec<_> = (0..count).map(|_| hard::<T>(draw, m, n)).collect();
    let (mut stored, mut products) = (Strided::new(queue, &a)?, Strided::new(queue, &a)?);
    let mut tau = queue.zeros::<T>(n * count)?;
    queue.batch().geqrf(stored.view_mut(), &mut tau)?;
    queue.batch().unmqr(Side::Left, Op::NoTrans, stored.view(), &tau, products.view_mut())?;
    let (factors, products) = (stored.read(queue)?, products.read(queue)?);
    for (problem, tau) in queue.download(&tau)?.chunks(n).enumerate() {
        check::qr(&a[problem], &factors[problem], tau)?;
        check::reflected(Op::NoTrans, &factors[problem], tau, &a[problem], &products[problem])?;
    }
    Ok(())
}

/// Each problem has an order and strides of its own.
fn listed_systems<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let orders = [50, 50, 9, 9, 9].map(|most| draw.size(most));
    let a = orders.map(|n| hard::<T>(draw, n, n));
    let b = orders.map(|n| draw.general::<T>(n, 3));
    let routine = draw.pick(&["gesv", "solve", "least_squares"]);
    let mut placed = |all: &[Matrix<T>]| -> Outcome<Vec<_>> {
        all.iter().map(|it| place(queue, draw.output(it, Part::ALL))).collect()
    };
    let (mut factors, mut x) = (placed(&a)?, placed(&b)?);
    let mut pivots = room_for_pivots(queue, 50 * orders.len())?;
    let [mut left, mut right] =
        [&mut factors, &mut x].map(|all| Vec::from_iter(all.iter_mut().map(Placed::view_mut)));
    let (left, right) = (&mut left[..], &mut right[..]);
    let pending = match routine {
        "gesv" => queue.batch().gesv(left, Some((&mut pivots).into()), right),
        "solve" => queue.batch().solve(left, right),
        _ => queue.batch().least_squares(left, right),
    };
    expect(pending?.wait()?, vec![Ok(()); orders.len()])?;
    for (problem, x) in x.iter_mut().enumerate() {
        check::solution(&a[problem], &b[problem], &x.read(queue)?)?;
    }
    Ok(())
}

/// There are more problems than counters, and their panels are taller than a block of threads.
#[test]
#[ignore = "needs a device"]
fn huge_batches_of_cholesky_do_without_counters() -> Outcome {
    let (queue, n, count) = (&device().queue()?, 130, 8200);
    // Its factor has ones on and below the diagonal.
    let a = Matrix::from_fn(n, n, |row, col| row.min(col) as f32 + 1.0);
    let mut stored = Strided::new(queue, &vec![a; count])?;
    expect(queue.batch().potrf(Uplo::Lower, stored.view_mut())?.wait()?, vec![Ok(()); count])?;
    for factor in stored.read(queue)? {
        let is_one = |(row, col)| row < col || (factor[(row, col)] - 1.0).abs() < 1e-4;
        assert!(factor.indices().all(is_one));
    }
    Ok(())
}
