//! The checks can fail, and the generators have the structure that they claim.

use ferroblas_testkit::check::{Product, exact, normwise, nrm2};
use ferroblas_testkit::{Generator, Matrix, Part, Pattern, Placement, Stored, reference};
use ferroblas_types::{Diag, Uplo, bf16, c64};

#[test]
fn the_reference_agrees_with_a_product_worked_by_hand() {
    let a = Matrix::from_fn(2, 3, |row, col| (3 * row + col + 1) as f64);
    let mut c = Matrix::from_fn(2, 2, |_, _| 1.0);
    reference::gemm(2.0, &a, &a.t(), -3.0, &mut c);
    assert_eq!(c.entries(), [25.0, 61.0, 61.0, 151.0]);
}

#[test]
fn one_wrong_entry_is_found_at_any_size() {
    for (n, triangle) in
        [(9, None), (300, None), (300, Some(Uplo::Lower)), (300, Some(Uplo::Upper))]
    {
        let mut generator = Generator::new(3, Pattern::Uniform);
        let [a, b, mut c] = [(); 3].map(|()| generator.general::<f32>(n, n));
        let want = Product::new(1.5, &a, &b).plus(0.5, &c);
        let want = triangle.into_iter().fold(want, Product::in_triangle);
        reference::gemm(1.5, &a, &b, 0.5, &mut c);
        want.check(&c).unwrap();
        let (inside, mirrored) =
            if triangle == Some(Uplo::Upper) { ((5, 7), (7, 5)) } else { ((7, 5), (5, 7)) };
        for error in [0.1, f32::NAN, f32::INFINITY] {
            for (at, seen) in [(inside, true), (mirrored, triangle.is_none())] {
                let mut wrong = c.clone();
                wrong[at] += error;
                assert_eq!(want.check(&wrong).is_err(), seen, "{n}, {triangle:?}, {error}");
            }
        }
    }
}

#[test]
fn a_missing_entry_of_a_large_16_bit_product_is_found() {
    let mut generator = Generator::new(3, Pattern::Uniform);
    let [a, b] = [(); 2].map(|()| generator.general::<bf16>(300, 300));
    let mut sums = Matrix::from_fn(300, 300, |_, _| 0.0);
    reference::gemm(1.0, &a.widen(), &b.widen(), 0.0, &mut sums);
    let want = Product::new(1.0, &a, &b);
    let mut c = sums.map(bf16::from_f64);
    want.check(&c).unwrap();
    let typical = sums.indices().skip(1).find(|&at| (1.0..1.5).contains(&sums[at].abs())).unwrap();
    c[typical] = bf16::ZERO;
    assert!(want.check(&c).is_err());
}

#[test]
fn a_mismatch_shows_the_entries_side_by_side() {
    let got = Matrix::column(&[f64::NAN, 2.0, 3.5]);
    let want = Matrix::column(&[f64::NAN, 2.0, 3.0]);
    let report = exact(&got, &want).unwrap_err().to_string();
    let words: Vec<_> = report.lines().last().unwrap().split_whitespace().collect();
    assert!(report.starts_with("1 of 3 checked entries are wrong"), "{report}");
    assert_eq!(words[..4], ["(2,", "0)", "3.5", "3"]);
    assert!(normwise(&got, &want, 0.5).is_ok() && normwise(&got, &want, 0.49).is_err());
}

#[test]
fn the_norm_of_an_infinite_entry_is_infinite() {
    let x = Matrix::column(&[1.0, f64::NEG_INFINITY]);
    assert!(nrm2(&x, f64::INFINITY).is_ok());
    assert!(nrm2(&x, f64::NAN).is_err() && nrm2(&x, f64::MAX).is_err());
}

#[test]
fn what_is_not_stored_is_nan_and_must_stay_so() {
    let matrix = Matrix::from_fn(2, 2, |row, col| (1 + row + 2 * col) as f32);
    let mut stored = Stored::new(&matrix, Placement::Strided(1, 3), Part::triangle(Uplo::Lower));
    assert_eq!(format!("{:?}", stored.data()), "[1.0, 2.0, NaN, NaN, 4.0]");
    assert_eq!(stored.read().unwrap().entries(), [1.0, 2.0, 0.0, 4.0]);
    stored.data_mut()[3] = 0.0;
    assert!(stored.read().is_err());
}

#[test]
fn generators_repeat_and_have_their_structure() {
    for pattern in
        [Pattern::Integers, Pattern::Alternating, Pattern::Uniform, Pattern::Trigonometric]
    {
        let new = |seed| Generator::new(seed, pattern);
        assert_eq!(new(1).general::<c64>(4, 5), new(1).general(4, 5));
        assert_ne!(new(1).general::<c64>(4, 5), new(2).general(4, 5));
        let symmetric = new(1).symmetric::<c64>(6);
        let hermitian = new(1).hermitian::<c64>(6);
        assert!(symmetric == symmetric.t() && symmetric != symmetric.conj());
        assert!(hermitian == hermitian.t().conj() && hermitian != hermitian.t());
        let upper = new(1).triangular::<f64>(30, Uplo::Upper, Diag::NonUnit);
        for row in 0..30 {
            let rest: f64 = (row + 1..30).map(|col| upper[(row, col)].abs()).sum();
            assert!(2.0 * rest < upper[(row, row)].abs());
            assert!((0..row).all(|col| upper[(row, col)] == 0.0));
        }
    }
}
