//! How the routines other than gemm handle NaN, infinity, very large and small numbers, and
//! threads.

use crate::{each_type, filled, random, updated, view};
use ferroblas_host::{Diag::*, Side::*, Uplo::*, *};
use ferroblas_testkit::{Generator, Matrix, Pattern, Value, check, check::exact};
use ferroblas_tests::{Tested, on_every_machine, quietly, with_a_worker};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

/// Lengths that exercise a masked vector, an unrolled loop, and a second block of iamax.
const LENGTHS: [usize; 3] = [3, 70, 1100];

fn vector<T: Value>(matrix: &Matrix<T>) -> VecRef<'_, T> {
    VecRef::new(matrix.entries())
}

fn is_nan<T: Value>(x: T) -> bool {
    x.magnitude().is_nan()
}

#[test]
fn scal_by_zero_multiplies() {
    fn test<T: Tested>(n: usize) {
        let x = Matrix::from_fn(n, 1, |row, _| T::of([NAN, INF, 1.0][row % 3], 0.0));
        let by_real = updated(&x, |x| scal_real(T::Real::ZERO, x.col(0)?));
        for got in [updated(&x, |x| scal(T::ZERO, x.col(0)?)), by_real] {
            assert!(got.indices().all(|at| if at.0 % 3 == 2 {
                got[at] == T::ZERO
            } else {
                is_nan(got[at])
            }));
        }
    }
    on_every_machine(|_| LENGTHS.into_iter().for_each(|n| each_type!(test(n))));
}

#[test]
fn zero_entries_are_not_skipped() {
    fn test<T: Tested>(n: usize) {
        let zeros = filled::<T>(n, 1, 0.0);
        let nans = filled::<T>(n, 1, NAN);
        let ones = filled::<T>(n, n, 1.0);
        let all_nan = |got: Matrix<T>| assert!(got.entries().iter().all(|&entry| is_nan(entry)));
        all_nan(updated(&ones, |a| ger(T::ONE, vector(&nans), vector(&zeros), a)));
        all_nan(updated(&ones, |a| ger(T::ONE, vector(&zeros), vector(&nans), a)));
        let with_nan = filled::<T>(n, n, NAN);
        all_nan(updated(&zeros, |y| {
            gemv(T::ONE, view(&with_nan), vector(&zeros), T::ONE, y.col(0)?)
        }));
        all_nan(updated(&zeros, |x| trsv(Lower, NonUnit, view(&with_nan), x.col(0)?)));
        all_nan(updated(&filled(n, 5, 0.0), |b| {
            trsm(Left, Upper, NonUnit, T::ONE, view(&with_nan), b)
        }));
        all_nan(updated(&ones, |c| dgmm(Right, view(&with_nan), vector(&zeros), c)));
    }
    on_every_machine(|_| [3, 70].into_iter().for_each(|n| each_type!(test(n))));
}

#[test]
fn a_non_finite_right_hand_side_leaves_the_others_alone() {
    fn test<T: Tested>() {
        let a = Generator::new(1, Pattern::Uniform).triangular::<T>(70, Lower, NonUnit);
        let b = random::<T>(70, 9);
        let mut with_nan = random::<T>(70, 9);
        with_nan[(0, 4)] = T::nan();
        for routine in [trsm, trmm] {
            let [want, mut got] = [&b, &with_nan]
                .map(|b| updated(b, |b| routine(Left, Lower, NonUnit, T::ONE, view(&a), b)));
            (0..70).for_each(|row| {
                got[(row, 4)] = if is_nan(got[(row, 4)]) { want[(row, 4)] } else { T::ZERO }
            });
            exact(&got, &want).unwrap();
        }
    }
    on_every_machine(|_| each_type!(test()));
}

#[test]
fn a_triangle_carries_a_nan_only_to_the_rows_that_have_its_column() {
    fn test<T: Tested>(uplo: Uplo, at: usize) {
        let ones = filled::<T>(37, 37, 1.0);
        let mut x = filled::<T>(37, 1, 1.0);
        x[(at, 0)] = T::nan();
        let want =
            Vec::from_iter((0..37).map(|row| if uplo == Lower { row >= at } else { row <= at }));
        for a in [view(&ones), view(&ones).t()] {
            for routine in [trmv, trsv] {
                let got = updated(&x, |x| routine(uplo, NonUnit, a, x.col(0)?));
                assert_eq!(Vec::from_iter(got.entries().iter().map(|&x| is_nan(x))), want);
            }
        }
    }
    on_every_machine(|_| {
        for at in 0..37 {
            [Lower, Upper].into_iter().for_each(|uplo| each_type!(test(uplo, at)));
        }
    });
}

#[test]
fn a_hermitian_diagonal_is_real() {
    on_every_machine(|_| {
        let one = |re, im| Matrix::column(&[c64::new(re, im)]);
        let a = one(2.0, NAN);
        let x = one(1.0, 0.0);
        let unit = c64::ONE;
        assert_eq!(
            updated(&x, |y| hemv(Lower, unit, view(&a), vector(&x), c64::ZERO, y.col(0)?)),
            one(2.0, 0.0)
        );
        assert_eq!(
            updated(&x, |c| hemm(Right, Upper, unit, view(&a), view(&x), c64::ZERO, c)),
            one(2.0, 0.0)
        );
        assert_eq!(updated(&a, |a| her(Upper, 1.0, vector(&x), a)), one(3.0, 0.0));
        assert_eq!(
            updated(&one(1.0, 5.0), |c| herk(Lower, 1.0, view(&one(1.0, 2.0)), 1.0, c)),
            one(6.0, 0.0)
        );
        assert_eq!(updated(&a, |c| her2k(Lower, unit, view(&x), view(&x), 3.0, c)), one(8.0, 0.0));
    });
}

#[test]
fn iamax_gives_the_first_maximum_and_passes_over_later_nans() {
    fn test<T: Tested>(n: usize) {
        // The pattern is put at the start, then at the end, of a vector of ones.
        let cases: [(&[f64], usize); 4] = [
            (&[8.0, -7.0, 9.0, 5.0, 9.0], 2),
            (&[5.0, NAN, INF, 8.0], 2),
            (&[2.0, NAN, NAN], 0),
            (&[-INF, INF], 0),
        ];
        for ((pattern, want), start) in cases.into_iter().flat_map(|case| [(case, 0), (case, n)]) {
            let at = |row: usize| pattern.get(row.wrapping_sub(start)).copied().unwrap_or(1.0);
            let x = Matrix::from_fn(n + pattern.len(), 1, |row, _| T::of(at(row), 0.0));
            assert_eq!(iamax(vector(&x)).unwrap(), Some(start + want));
        }
        let first_nan =
            Matrix::from_fn(n, 1, |row, _| T::of(if row == 0 { NAN } else { row as f64 }, 0.0));
        let then_nans =
            Matrix::from_fn(n, 1, |row, _| T::of(if row == 0 { INF } else { NAN }, 0.0));
        for x in [first_nan, then_nans, filled(n, 1, NAN), filled(n, 1, 0.0), filled(n, 1, INF)] {
            assert_eq!([iamax(vector(&x)).unwrap(), iamin(vector(&x)).unwrap()], [Some(0); 2]);
        }
        assert_eq!(iamax(VecRef::<T>::new(&[])).unwrap(), None);
    }
    on_every_machine(|_| LENGTHS.into_iter().for_each(|n| each_type!(test(n))));
}

#[test]
fn nrm2_spans_the_range_and_keeps_nan_and_infinity() {
    fn test<T: Tested>(n: usize) {
        let norm = |first: f64, last: f64| {
            let mut x = filled::<T>(n, 1, 0.0);
            (x[(0, 0)], x[(n - 1, 0)]) = (T::of(first, 0.0), T::of(last, 0.0));
            nrm2(vector(&x)).unwrap().widen()
        };
        for unit in [T::SMALLEST * T::EPSILON, T::SMALLEST.sqrt(), 1.0, 0.5 / T::SMALLEST] {
            assert_eq!(norm(3.0 * unit, -4.0 * unit), 5.0 * unit);
        }
        assert_eq!([norm(0.0, 0.0), norm(-INF, 1.0), norm(INF, INF)], [0.0, INF, INF]);
        assert!(norm(NAN, 1.0).is_nan() && norm(INF, NAN).is_nan());
    }
    on_every_machine(|_| {
        assert_eq!(quietly(|| nrm2(VecRef::new(&[2e20f32]))).unwrap(), 2e20);
        LENGTHS.into_iter().for_each(|n| each_type!(test(n)));
    });
}

#[test]
fn pivots_whose_reciprocals_are_out_of_range_still_divide() {
    fn test<T: Tested>(n: usize) {
        for size in [T::SMALLEST / 64.0, 2.0 / T::SMALLEST] {
            let pivot = T::of(size, size);
            let a = Matrix::from_fn(n, n, |row, col| if row == col { pivot } else { T::ZERO });
            let b = Matrix::from_fn(n, n, |_, _| T::of(size / 2.0, size / 2.0));
            for side in [Left, Right] {
                let solve = |b: MatMut<T>| {
                    quietly(|| trsm(side, Lower, NonUnit, T::ONE, view(&a), b)).unwrap();
                    Ok(())
                };
                exact(&updated(&b, solve), &filled(n, n, 0.5)).unwrap();
            }
            let x = updated(&Matrix::column(&b.entries()[..n]), |x| {
                trsv(Upper, NonUnit, view(&a), x.col(0)?)
            });
            exact(&x, &filled(n, 1, 0.5)).unwrap();
        }
    }
    on_every_machine(|_| [2, 70].into_iter().for_each(|n| each_type!(test(n))));
}

/// Uses the production block sizes, and problems just large enough that each routine uses threads
/// or partial sums.
#[test]
fn large_calls_are_right_and_have_the_same_bits_on_any_number_of_threads() {
    fn test<T: Tested>() {
        let n = 2150;
        let mut generator = Generator::new(9, Pattern::Uniform);
        let a = generator.hermitian::<T>(n);
        let triangle = generator.triangular::<T>(n, Lower, NonUnit);
        let x = random::<T>(n, 1);
        let b = random::<T>(n, 40);
        let long = random::<T>(700_001, 1);
        let one = T::ONE;
        let zero = T::ZERO;
        let wide = b.t();
        let calls: [&dyn Fn() -> Matrix<T>; 10] = [
            &|| updated(&x, |y| gemv(one, view(&a), vector(&x), zero, y.col(0)?)),
            &|| updated(&x, |y| gemv(one, view(&a).adjoint(), vector(&x), zero, y.col(0)?)),
            &|| updated(&x, |y| hemv(Upper, one, view(&a), vector(&x), zero, y.col(0)?)),
            &|| updated(&b, |c| hemm(Left, Lower, one, view(&a), view(&b), zero, c)),
            &|| updated(&x, |x| trsv(Lower, NonUnit, view(&triangle), x.col(0)?)),
            &|| updated(&b, |b| trsm(Left, Lower, NonUnit, one, view(&triangle), b)),
            &|| updated(&wide, |b| trmm(Right, Lower, NonUnit, one, view(&triangle), b)),
            &|| updated(&a, |c| syrk(Lower, one, view(&b), one, c)),
            &|| Matrix::column(&[dot(vector(&long), vector(&long)).unwrap()]),
            &|| Matrix::column(&[T::from_real(nrm2(vector(&long)).unwrap())]),
        ];
        let serial = calls.map(|call| with_threads(1, call));
        for threads in [2, 3, 8, 64] {
            for (call, want) in calls.iter().zip(&serial) {
                assert!(with_threads(threads, || with_a_worker(call)) == *want);
            }
        }
        let product = |a, b| check::Product::new(one, a, b);
        serial[..3].iter().for_each(|y| product(&a, &x).check(y).unwrap());
        product(&a, &b).check(&serial[3]).unwrap();
        check::solved(Left, &triangle, one, &x, &serial[4]).unwrap();
        check::solved(Left, &triangle, one, &b, &serial[5]).unwrap();
        product(&wide, &triangle).check(&serial[6]).unwrap();
        product(&b, &wide).plus(one, &a).in_triangle(Lower).check(&serial[7]).unwrap();
        check::Product::new(one, &long.conj().t(), &long).check(&serial[8]).unwrap();
        check::nrm2(&long, serial[9][(0, 0)].magnitude()).unwrap();
    }
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            test::<f64>();
            test::<c32>();
        }
    });
}

/// In `f32`, the error bound of such a long sum would hide a lost partial sum. These sums are
/// exact.
#[test]
fn long_reductions_add_every_part_once() {
    fn test<T: Tested>() {
        let side = 837;
        let n = side * side;
        let ones = filled::<T>(n, 1, 1.0);
        for threads in [1, 2, 64] {
            let x = vector(&ones);
            let [norm, sum] = with_threads(threads, || [nrm2(x), asum(x)].map(Result::unwrap));
            assert_eq!(T::from_real(norm), T::of(side as f64, 0.0));
            assert_eq!(T::from_real(sum), T::of(n as f64, 0.0));
            assert_eq!(with_threads(threads, || dot(x, x)), Ok(T::of(n as f64, 0.0)));
        }
    }
    on_every_machine(|_| each_type!(test()));
}

#[test]
fn columns_beyond_a_band_get_the_same_zeros_on_any_number_of_threads() {
    let a = vec![1.0; 101 * 8000];
    let x = vec![1.0; 4000];
    let a = BandRef::new(&a, Layout::ColMajor, 4000, 8000, 50, 50, 101).unwrap().t();
    let call =
        || updated(&filled(8000, 1, 0.0), |y| gbmv(1.0, a, VecRef::new(&x), -1.0, y.col(0)?));
    on_every_machine(|_| {
        let serial = with_threads(1, call);
        let shared = with_threads(3, || with_a_worker(call));
        assert!(serial.map(f64::to_bits) == shared.map(f64::to_bits));
    });
}

#[test]
fn a_batch_of_empty_problems_returns_however_many_there_are() {
    let nothing = MatRef::<f64>::col_major(&[], 0, 0).unwrap();
    let c = BatchMut::col_major(&mut [], 0, 0, usize::MAX).unwrap();
    assert_eq!(batch::gemm(1.0, nothing, nothing, 0.0, c), Ok(()));
}
