//! Entries at the ends of the range, NaN, very long columns, and arguments that do not fit.

use ferroblas_solvers::{
    self as solvers, Breakdown, Direction, MatMut, Op, Side, Uplo, VecMut, c32, c64,
};
use ferroblas_testkit::{Generator, Matrix, Pattern, check};
use ferroblas_tests::{Tested, on_every_machine};

fn random<T: Tested>(rows: usize, cols: usize) -> Matrix<T> {
    Generator::new(3, Pattern::Uniform).general(rows, cols)
}

/// What `call` makes of a column-major copy of `a`, and its result.
fn after<T: Tested, R>(
    a: &Matrix<T>,
    call: impl FnOnce(MatMut<T>) -> solvers::Result<R>,
) -> (Matrix<T>, R) {
    let mut entries = a.entries().to_vec();
    let result = call(MatMut::col_major(&mut entries, a.rows(), a.cols()).unwrap()).unwrap();
    (Matrix::from_fn(a.rows(), a.cols(), |row, col| entries[col * a.rows() + row]), result)
}

/// Checks LU and QR of `a` times `scale`, whose triangles must be those of `a` times it.
fn check_scaled<T: Tested>(a: &Matrix<T>, scale: f64) {
    let times =
        |entry: T, factor: f64| entry * T::of(factor.sqrt(), 0.0) * T::of(factor.sqrt(), 0.0);
    let unscaled = |factors: Matrix<T>| {
        Matrix::from_fn(a.rows(), a.cols(), |row, col| {
            times(factors[(row, col)], if row <= col { scale.recip() } else { 1.0 })
        })
    };
    let scaled = a.map(|entry| times(entry, scale));
    let mut pivots = vec![0; a.cols()];
    let (factors, outcome) = after(&scaled, |a| solvers::getrf(a, Some(&mut pivots)));
    outcome.unwrap();
    check::lu(a, &unscaled(factors), Some(&pivots)).unwrap();
    let mut tau = vec![T::ZERO; a.cols()];
    let (factors, ()) = after(&scaled, |a| solvers::geqrf(a, &mut tau));
    check::qr(a, &unscaled(factors), &tau).unwrap();
}

#[test]
fn entries_whose_squares_overflow_or_underflow_are_factored() {
    on_every_machine(|_| {
        for sign in [-1, 1] {
            check_scaled(&random::<f32>(50, 40), 2f64.powi(sign * 100));
            check_scaled(&random::<c32>(50, 40), 2f64.powi(sign * 100));
            check_scaled(&random::<f64>(50, 40), 2f64.powi(sign * 960));
            check_scaled(&random::<c64>(50, 40), 2f64.powi(sign * 960));
        }
    });
}

#[test]
fn large_columns_that_no_kernel_takes_are_factored() {
    let a = random::<f32>(140_000, 3);
    on_every_machine(|_| {
        [-100, 0, 100].into_iter().for_each(|power| check_scaled(&a, 2f64.powi(power)))
    });
}

#[test]
fn a_subnormal_pivot_is_divided_by() {
    let tiny = f64::MIN_POSITIVE / 1024.0;
    on_every_machine(|_| {
        let a = Matrix::column(&[tiny, -4.0 * tiny, 2.0 * tiny]);
        let (factors, outcome) = after(&a, |a| solvers::getrf(a, Some(&mut [0])));
        assert_eq!((factors.entries(), outcome), (&[-4.0 * tiny, -0.25, -0.5][..], Ok(())));
    });
}

#[test]
fn the_first_of_equal_entries_is_the_pivot() {
    on_every_machine(|_| {
        for first in [0, 1, 7, 16, 63, 64, 130] {
            let a = Matrix::from_fn(200, 1, |row, _| if row < first { 0.5f32 } else { -1.0 });
            let mut pivots = [usize::MAX];
            after(&a, |a| solvers::getrf(a, Some(&mut pivots))).1.unwrap();
            assert_eq!(pivots, [first]);
        }
    });
}

#[test]
fn nan_and_infinity_spread_and_give_no_pivot_out_of_range() {
    fn test<T: Tested>(n: usize, bad: f64, is_bad: fn(usize, usize) -> bool) {
        let a = Matrix::from_fn(n, n, |row, col| match row == col {
            _ if is_bad(row, col) => T::of(bad, 0.0),
            is_diagonal => T::of(if is_diagonal { n as f64 } else { 0.5 }, 0.0),
        });
        let is_finite = |a: Matrix<T>| a.entries().iter().all(|it| it.magnitude().is_finite());
        let mut pivots = vec![usize::MAX; n];
        assert!(!is_finite(after(&a, |a| solvers::getrf(a, Some(&mut pivots))).0));
        assert!(pivots.iter().enumerate().all(|(row, pivot)| (row..n).contains(pivot)));
        assert!(!is_finite(after(&a, |a| solvers::geqrf(a, &mut vec![T::ZERO; n])).0));
        let (factor, outcome) = after(&a, |a| solvers::potrf(Uplo::Lower, a));
        assert!(outcome.is_err() || (bad.is_infinite() && !is_finite(factor)));
    }
    let places: [fn(usize, usize) -> bool; 3] =
        [|_, _| true, |_, col| col == 2, |row, col| (row, col) == (4, 1)];
    on_every_machine(|_| {
        for n in [5, 19, 70] {
            for (bad, is_bad) in
                [f64::NAN, f64::INFINITY].into_iter().flat_map(|it| places.map(|at| (it, at)))
            {
                test::<f32>(n, bad, is_bad);
                test::<c64>(n, bad, is_bad);
            }
        }
    });
}

#[test]
fn a_determinant_has_its_sign_and_survives_its_partial_products() {
    let of = |a: Matrix<f32>| after(&a, |a| solvers::determinant(a)).1;
    let diagonal = |entries: &[f32]| {
        Matrix::from_fn(entries.len(), entries.len(), |i, j| if i == j { entries[i] } else { 0.0 })
    };
    let [huge, tiny] = [100, -100].map(|power| 2f32.powi(power));
    assert_eq!(of(diagonal(&[huge, huge, -3.0, tiny, tiny])), -3.0);
    assert_eq!(of(diagonal(&[tiny, tiny, 5.0, huge, huge])), 5.0);
    assert_eq!(of(diagonal(&[huge, huge])), f32::INFINITY);
    assert_eq!(of(diagonal(&[huge, 0.0, huge])), 0.0);
    assert_eq!(of(diagonal(&[])), 1.0);
    assert_eq!(of(Matrix::from_fn(2, 2, |i, j| if i == j { 0.0 } else { 2.0 })), -4.0);
    let singular = after(&diagonal(&[1.0, 0.0]), |a| solvers::inverse(a)).1;
    assert_eq!(singular, Err(Breakdown::Singular { pivot: 1 }));
}

#[test]
fn a_refusal_names_the_numbers_and_writes_nothing() {
    let refusal = |call: &dyn Fn(MatMut<f64>) -> solvers::Result| {
        let a = random::<f64>(3, 2);
        let (now, error) = after(&a, |a| Ok(call(a).unwrap_err()));
        check::exact(&now, &a).unwrap();
        error.to_string()
    };
    let square = solvers::MatRef::col_major(&[1.0; 9], 3, 3).unwrap();
    let got = [
        refusal(&|a| solvers::getrf(a, Some(&mut [0])).map(drop)),
        refusal(&|a| solvers::potrf(Uplo::Lower, a).map(drop)),
        refusal(&|b| solvers::getrs(Op::NoTrans, square, Some(&[0, 3, 2]), b)),
        refusal(&|a| solvers::laswp(a, &[0; 4], Direction::Forward)),
        refusal(&|a| solvers::geqrf(a, &mut [0.0])),
        refusal(&|c| solvers::unmqr(Side::Right, Op::NoTrans, square, &[1.0], c)),
        refusal(&|a| solvers::ungqr(a, &[1.0; 3])),
        refusal(&|a| solvers::least_squares(a, VecMut::new(&mut [0.0; 2])).map(drop)),
    ];
    let want = [
        "getrf: pivots has 1 elements but needs 2",
        "potrf: a is 3x2 but must be square",
        "getrs: pivot 1 is 3 but the matrix has 3 rows",
        "laswp: a is 3x2 but pivots is 4x1",
        "geqrf: tau has 1 elements but needs 2",
        "unmqr: a is 3x3 but c is 3x2",
        "ungqr: a is 3x2 but tau is 3x1",
        "least_squares: a is 3x2 but b is 2x1",
    ];
    assert_eq!(got, want);
}
