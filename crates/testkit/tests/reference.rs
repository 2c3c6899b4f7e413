//! Tests the reference routines against the checks, which define the same routines independently.

use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Generator, Matrix, Part, Pattern, reference};
use ferroblas_types::{Diag, Side, Uplo, c64};

const ONE: c64 = c64::ONE;

#[test]
fn structured_products_and_solves_agree_with_the_general_product() -> Verdict {
    let mut generator = Generator::new(1, Pattern::Uniform);
    let (alpha, beta) = (c64::new(0.5, -2.0), c64::new(1.5, 1.0));
    let (a, b) = (generator.general::<c64>(7, 7), generator.general::<c64>(7, 7));
    for (&uplo, width) in Uplo::ALL.iter().flat_map(|uplo| [0, 2, 9].map(|width| (uplo, width))) {
        let band = Part::band(width, 1);
        let set = Part::triangle(uplo);
        let mut c = b.within(set);
        reference::product(alpha, (&a, band), &b, beta, (&mut c, set));
        Product::new(alpha, &a.within(band), &b).plus(beta, &b).in_triangle(uplo).check(&c)?;
        for &diag in Diag::ALL {
            let part = Part::half_band(uplo, width);
            let whole = generator.triangular::<c64>(7, uplo, diag);
            let meant = whole.within(part);
            let given = (&whole, part.with_diag(diag));
            Product::new(alpha, &meant, &b).check(&reference::trmm(alpha, given, &b))?;
            check::solved(Side::Left, &meant, alpha, &b, &reference::trsm(uplo, alpha, given, &b))?;
        }
    }
    Ok(())
}

#[test]
fn vector_routines_pass_their_checks() -> Verdict {
    let mut generator = Generator::new(2, Pattern::Uniform);
    let (x, y) = (generator.general::<c64>(9, 1), generator.general::<c64>(9, 1));
    let (alpha, beta) = (c64::new(0.5, -2.0), c64::new(1.5, 1.0));
    let a = generator.general(9, 9);
    check::asum(&x, reference::asum(&x))?;
    check::nrm2(&x, reference::nrm2(&x))?;
    Product::sum(alpha, &x, beta, &y).check(&reference::axpby(alpha, &x, beta, &y))?;
    Product::sum(alpha, &x, beta, &y).check(&reference::geam(alpha, &x, beta, &y))?;
    check::exact(&reference::scal_real(3.0, &x), &reference::scal(3.0 * ONE, &x))?;
    check::scaled(Side::Right, &a, &x, &reference::dgmm(Side::Right, &a, &x))?;
    let dot = Matrix::column(&[reference::dotu(Some(beta), &x, &y)]);
    Product::new(ONE, &x.t(), &y).plus(ONE, &Matrix::column(&[beta])).check(&dot)
}

#[test]
fn rotations_eliminate() {
    let near = |got: c64, want: c64| assert!((got - want).norm() < 1e-14, "{got} is not {want}");
    let (a, b) = (c64::new(1.0, 2.0), c64::new(-3.0, 0.5));
    let (c, s, r) = reference::rotg(a, b);
    let [x, y] = reference::rot([&Matrix::column(&[a]), &Matrix::column(&[b])], c, s);
    near(x[(0, 0)], r);
    near(y[(0, 0)], c64::ZERO);

    assert_eq!(reference::rotg_real(3.0, 4.0), [0.6, 0.8, 5.0]);
    let [x, y] =
        reference::rot_real([&Matrix::column(&[3.0 * a]), &Matrix::column(&[4.0 * a])], 0.6, 0.8);
    near(x[(0, 0)], 5.0 * a);
    near(y[(0, 0)], c64::ZERO);

    for (x, y, want) in [(4.0, 1.0, 0), (1.0, 4.0, 1)] {
        let (flag, h, [d1, _, r]) = reference::rotmg(2.0, 3.0, x, y);
        assert_eq!(flag, want);
        near((d1 * r * r / (2.0 * x * x + 3.0 * y * y)).into(), ONE);
        for flag in [flag, -1] {
            let got = reference::rotm([&Matrix::column(&[x]), &Matrix::column(&[y])], flag, h);
            near(got[0][(0, 0)].into(), r.into());
            near(got[1][(0, 0)].into(), c64::ZERO);
        }
    }
}
