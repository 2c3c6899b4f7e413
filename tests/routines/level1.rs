//! Level 1.

use ferroblas_host::{self as host, ModifiedGivens, Real};
use ferroblas_testkit::check::{self, Product, Verdict, exact};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, Tested, for_types, quietly};

for_types!(100, reductions, dots, sums, scalings, pairs);
for_types!(60, rotm: f32, f64);

#[test]
fn dsdot_and_sdsdot() {
    ferroblas_tests::check(60, wide_dots);
}

fn reductions<T: Tested>(draw: &mut Draw) -> Verdict {
    let (n, exponent) = (draw.size(3000), draw.pick(&[0.0, 0.0, -0.8, 0.8, -1.05]));
    // The last three scales make the squares vanish or overflow, and the entries subnormal.
    let scale = T::of(T::SMALLEST.powf(-exponent), 0.0);
    let x = draw.general::<T>(n, 1).map(|entry| entry * scale);
    let sx = draw.input(&x, Part::ALL);
    let all = || {
        Ok((
            host::asum(sx.vector())?,
            host::nrm2(sx.vector())?,
            host::iamax(sx.vector())?,
            host::iamin(sx.vector())?,
        ))
    };
    let (sum, norm, largest, smallest) = draw.record(quietly(all)?);
    check::asum(&x, sum.widen())?;
    check::nrm2(&x, norm.widen())?;
    check::extreme(&x, true, largest)?;
    check::extreme(&x, false, smallest)
}

fn dots<T: Tested>(draw: &mut Draw) -> Verdict {
    let n = draw.size(1000);
    let (x, y) = (draw.general::<T>(n, 1), draw.general::<T>(n, 1));
    let (sx, sy) = (draw.input(&x, Part::ALL), draw.input(&y, Part::ALL));
    let both = || Ok([host::dot(sx.vector(), sy.vector())?, host::dotu(sx.vector(), sy.vector())?]);
    let got = draw.record(quietly(both)?);
    Product::new(T::ONE, &x.conj().beside(&x).t(), &y).check(&Matrix::column(&got))
}

fn wide_dots(draw: &mut Draw) -> Verdict {
    let (n, start) = (draw.size(2000), draw.scalar::<f32>());
    let (x, y) = (draw.general::<f32>(n, 1), draw.general::<f32>(n, 1));
    let (sx, sy) = (draw.input(&x, Part::ALL), draw.input(&y, Part::ALL));
    let double = draw.record(quietly(|| host::dsdot(sx.vector(), sy.vector()))?);
    assert_eq!(
        quietly(|| host::sdsdot(start, sx.vector(), sy.vector()))?,
        (f64::from(start) + double) as f32
    );
    Product::new(1.0, &x.t(), &y).check(&Matrix::column(&[double]))
}

fn sums<T: Tested>(draw: &mut Draw) -> Verdict {
    let (routine, n) = (draw.pick(&["axpy", "axpby", "copy"]), draw.size(1000));
    let (alpha, beta) = match routine {
        "axpy" => (draw.scalar(), T::ONE),
        "axpby" => (draw.scalar(), draw.scalar()),
        _ => (T::ONE, T::ZERO),
    };
    let (x, y) = (draw.general::<T>(n, 1), draw.general::<T>(n, 1));
    let (sx, mut sy) = (draw.factor(alpha, &x, Part::ALL), draw.scaled(beta, &y, Part::ALL));
    quietly(|| match routine {
        "axpy" => host::axpy(alpha, sx.vector(), sy.vector_mut()),
        "axpby" => host::axpby(alpha, sx.vector(), beta, sy.vector_mut()),
        _ => host::copy(sx.vector(), sy.vector_mut()),
    })?;
    if routine == "copy" {
        exact(&sy.read()?, &x)
    } else {
        Product::sum(alpha, &x, beta, &y).check(&sy.read()?)
    }
}

fn scalings<T: Tested>(draw: &mut Draw) -> Verdict {
    let (real, n, alpha) = (draw.pick(&[false, true]), draw.size(1000), draw.scalar::<T>());
    let (x, mut sx) = draw.vector::<T>(n);
    quietly(|| {
        if real {
            host::scal_real(alpha.re(), sx.vector_mut())
        } else {
            host::scal(alpha, sx.vector_mut())
        }
    })?;
    Product::sum(if real { T::from_real(alpha.re()) } else { alpha }, &x, T::ZERO, &x)
        .check(&sx.read()?)
}

fn pairs<T: Tested>(draw: &mut Draw) -> Verdict {
    let (n, c, s) = (draw.size(1000), draw.scalar::<T::Real>(), draw.scalar::<T>());
    let ((x, mut sx), (y, mut sy)) = (draw.vector::<T>(n), draw.vector::<T>(n));
    quietly(|| host::swap(sx.vector_mut(), sy.vector_mut()))?;
    exact(&sx.read()?.beside(&sy.read()?), &y.beside(&x))?;
    quietly(|| host::rot(sx.vector_mut(), sy.vector_mut(), c, s))?;
    check::rotated(
        [T::from_real(c), s, -s.conj(), T::from_real(c)],
        [&y, &x],
        [&sx.read()?, &sy.read()?],
    )
}

fn rotm<R: Real + Value>(draw: &mut Draw) -> Verdict {
    let (n, [h11, h12, h21, h22]) = (draw.size(1000), [0.5, -2.0, 3.0, 0.25].map(R::from_f64));
    let (rotation, matrix) = draw.pick(&[
        (ModifiedGivens::Identity, [R::ONE, R::ZERO, R::ZERO, R::ONE]),
        (ModifiedGivens::Full { h11, h12, h21, h22 }, [h11, h12, h21, h22]),
        (ModifiedGivens::UnitDiagonal { h12, h21 }, [R::ONE, h12, h21, R::ONE]),
        (ModifiedGivens::UnitOffDiagonal { h11, h22 }, [h11, R::ONE, -R::ONE, h22]),
    ]);
    let ((x, mut sx), (y, mut sy)) = (draw.vector::<R>(n), draw.vector::<R>(n));
    quietly(|| host::rotm(sx.vector_mut(), sy.vector_mut(), &rotation))?;
    check::rotated(matrix, [&x, &y], [&sx.read()?, &sy.read()?])
}
