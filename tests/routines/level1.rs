//! Level 1.

use ferroblas_host::{self as host, ModifiedGivens, Real};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, Host, Tested, for_types, properties, quietly};

for_types!(100, reductions, dots, sums, scalings, pairs);
for_types!(60, rotm: f32, f64);

#[test]
fn dsdot_and_sdsdot() {
    ferroblas_tests::check(60, wide_dots);
}

fn reductions<T: Tested>(draw: &mut Draw) -> Verdict {
    let n = draw.size(3000);
    // The last three scales make the squares vanish or overflow, and the entries subnormal.
    let exponent = draw.pick(&[0.0, 0.0, -0.8, 0.8, -1.05]);
    properties::reductions::<T>(draw, &Host, n, exponent)
}

on_host!(dots: 1000, sums: 1000, scalings: 1000, pairs: 1000);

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
