//! Entries at the ends of the range, ties, NaN, the one-line jobs, and arguments that do not fit.

use super::{panels::lu_and_qr, read_pivots, room_for_pivots};
use crate::harness::{Outcome, device};
use ferroblas_device::solvers::{Breakdown, Direction};
use ferroblas_device::{BatchMut, MatMut, Queue, Uplo, c32, c64, counters};
use ferroblas_testkit::{Generator, Matrix, Pattern, check};
use ferroblas_tests::Tested;

/// Checks LU and QR of a matrix times `2^power`, whose triangles must be the matrix's times that.
fn check_scaled<T: Tested>(queue: &Queue, power: i32) -> Outcome {
    let a = Generator::new(3, Pattern::Uniform).general::<T>(50, 40);
    let times = |entry: T, power: i32| entry * T::of(2f64.powi(power), 0.0);
    let unscaled = |factors: Matrix<T>| {
        Matrix::from_fn(50, 40, |row, col| {
            times(factors[(row, col)], if row <= col { -power } else { 0 })
        })
    };
    let ((lu, pivots), (qr, tau)) = lu_and_qr(queue, &a.map(|entry| times(entry, power)))?;
    check::lu(&a, &unscaled(lu), Some(&pivots))?;
    Ok(check::qr(&a, &unscaled(qr), &tau)?)
}

#[test]
#[ignore = "needs a device"]
fn entries_whose_squares_overflow_or_underflow_are_factored() -> Outcome {
    let queue = &device().queue()?;
    for sign in [-1, 1] {
        check_scaled::<f32>(queue, sign * 90)?;
        check_scaled::<c32>(queue, sign * 90)?;
        check_scaled::<f64>(queue, sign * 900)?;
        check_scaled::<c64>(queue, sign * 900)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn the_first_of_equal_entries_is_the_pivot() -> Outcome {
    let queue = &device().queue()?;
    for (rows, first) in [(7, 0), (7, 5), (200, 63), (200, 130), (500, 300), (5000, 3000)] {
        let a = Matrix::from_fn(rows, 1, |row, _| if row < first { 0.5f64 } else { -1.0 });
        assert_eq!(lu_and_qr(queue, &a)?.0.1, [first]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn nan_and_infinity_spread_and_give_no_pivot_out_of_range() -> Outcome {
    let queue = &device().queue()?;
    let places: [fn(usize, usize) -> bool; 3] =
        [|_, _| true, |_, col| col == 2, |row, col| (row, col) == (4, 1)];
    let cases = [f64::NAN, f64::INFINITY].into_iter().flat_map(|bad| places.map(|at| (bad, at)));
    for (n, (bad, is_bad)) in cases.flat_map(|case| [5, 70, 600].map(|n| (n, case))) {
        // The largest is as tall as a cluster's panels, and no wider than it must be.
        let cols = n.min(70);
        let a = Matrix::from_fn(n, cols, |row, col| match row == col {
            _ if is_bad(row, col) => bad,
            is_diagonal => {
                if is_diagonal {
                    n as f64
                } else {
                    0.5
                }
            }
        });
        let [lu, qr, cholesky] = &mut [(); 3].map(|()| queue.upload(a.entries()).unwrap());
        let mut pivots = room_for_pivots(queue, cols)?;
        let pending =
            queue.getrf(MatMut::col_major(&mut *lu, n, cols)?, Some((&mut pivots).into()))?;
        assert!(pending.wait()?.err().is_none_or(|breakdown| breakdown.pivot() < cols));
        queue.geqrf(MatMut::col_major(&mut *qr, n, cols)?, &mut queue.zeros(cols)?)?;
        let square = MatMut::col_major(&mut *cholesky, n, cols)?.submatrix(..cols, ..)?;
        let outcome = queue.potrf(Uplo::Lower, square)?.wait()?;

        let pivots = read_pivots(queue, &pivots)?;
        assert!(pivots.iter().enumerate().all(|(row, pivot)| (row..n).contains(pivot)));
        let is_finite =
            |factors| queue.download::<f64>(factors).unwrap().iter().all(|it| it.is_finite());
        assert!(!is_finite(&*lu) && !is_finite(&*qr));
        assert!(outcome.is_err() || (bad.is_infinite() && !is_finite(&*cholesky)));
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn the_inverse_and_the_determinant_take_one_line() -> Outcome {
    let queue = &device().queue()?;
    let mut a = queue.upload(&[0.0f32, 2.0, 4.0, 0.0])?;
    queue.inverse(MatMut::col_major(&mut a, 2, 2)?)?.wait()??;
    assert_eq!(queue.download(&a)?, [0.0, 0.25, 0.5, 0.0]);
    assert_eq!(queue.determinant(MatMut::col_major(&mut a, 2, 2)?)?, -0.125);
    assert_eq!(queue.determinant(MatMut::col_major(&mut a, 0, 0)?)?, 1.0);
    let mut ones = queue.upload(&[1.0f32; 4])?;
    let outcome = queue.inverse(MatMut::col_major(&mut ones, 2, 2)?)?.wait()?;
    assert_eq!(outcome, Err(Breakdown::Singular { pivot: 1 }));
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn outcomes_stay_apart_however_many_are_pending() -> Outcome {
    let queue = &device().queue()?;
    let is_negative = |call: usize| call.is_multiple_of(3);
    let factor = |call| {
        let mut a = queue.upload(&[if is_negative(call) { -1.0f32 } else { 1.0 }])?;
        queue.potrf(Uplo::Lower, MatMut::col_major(&mut a, 1, 1)?)
    };
    let pending: Vec<_> = (0..20).map(factor).collect();
    for (call, pending) in pending.into_iter().enumerate() {
        assert_eq!(pending?.wait()?.is_err(), is_negative(call));
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_refusal_names_the_numbers_and_writes_nothing() -> Outcome {
    let queue = &device().queue()?;
    let mut a = queue.upload(&[1.0f32; 12])?;
    let (mut pivots, mut tau) = (room_for_pivots(queue, 3)?, queue.zeros(3)?);
    let two = BatchMut::col_major(&mut a, 3, 2, 2)?;
    let got = [
        queue.batch().getrf(two, Some((&mut pivots).into())).map(drop),
        queue.potrf(Uplo::Lower, MatMut::col_major(&mut a, 3, 2)?).map(drop),
        queue.laswp(MatMut::col_major(&mut a, 2, 2)?, &pivots, Direction::Forward),
        queue.geqrf(MatMut::col_major(&mut a, 3, 2)?, tau.slice_mut(..1)?),
        queue.ungqr(MatMut::col_major(&mut a, 3, 2)?, &tau),
    ];
    let want = [
        "batch::getrf: pivots has 1 elements but needs 2",
        "potrf: a is 3x2 but must be square",
        "laswp: a is 2x2 but pivots is 3x1",
        "geqrf: tau has 1 elements but needs 2",
        "ungqr: a is 3x2 but tau is 3x1",
    ];
    assert_eq!(got.map(|refusal| refusal.unwrap_err().to_string()), want);
    assert_eq!(queue.download(&a)?, [1.0; 12]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_solver_counts_as_one_call() -> Outcome {
    let queue = &device().queue()?;
    // Other tests run meanwhile, so the rows are this one's own.
    let (mut a, mut tau) = (queue.zeros::<f32>(3967 * 40)?, queue.zeros(40)?);
    let (done, profile) = counters::measure(|| {
        queue.geqrf(MatMut::col_major(&mut a, 3967, 40)?, &mut tau)?;
        queue.ungqr(MatMut::col_major(&mut a, 3967, 40)?, tau.slice(..35)?)?;
        queue.sync()
    });
    done?;
    let own = profile.rows().into_iter().filter_map(|row| Some((row.call?, row.totals.calls)));
    let own = own.filter(|(call, _)| [call.m, call.k].contains(&3967));
    let mut counted = Vec::from_iter(own.map(|(call, calls)| (call.to_string(), calls)));
    counted.sort();
    assert_eq!(counted, [("sgeqrf 3967x40".into(), 1), ("sorgqr 3967x40x35".into(), 1)]);
    Ok(())
}
