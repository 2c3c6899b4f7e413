//! rotg and rotmg, over the whole range of the numbers.

use crate::each_type;
use ferroblas_host::{ModifiedGivens, c64, rotg, rotmg};
use ferroblas_testkit::{Generator, Matrix, Pattern, check};
use ferroblas_tests::{Tested, quietly};

#[test]
fn rotg_follows_the_references_signs() {
    let parts = |a: f64, b| (rotg(a, b).c, rotg(a, b).s, rotg(a, b).r);
    assert_eq!(parts(0.0, 0.0), (1.0, 0.0, 0.0));
    assert_eq!(parts(0.0, -2.0), (0.0, 1.0, -2.0));
    assert_eq!(parts(3.0, -4.0), (-0.6, 0.8, -5.0));
    assert_eq!(parts(-4.0, 3.0), (0.8, -0.6, -5.0));
    assert!((rotg(3e300, 4e300).r / 5e300 - 1.0f64).abs() < 4e-16);
    let rotation = rotg(c64::new(0.0, 0.0), c64::new(0.0, 2.0));
    assert_eq!(
        (rotation.c, rotation.s, rotation.r),
        (0.0, c64::new(0.0, -1.0), c64::new(2.0, 0.0))
    );
}

#[test]
fn rotg_eliminates_at_every_scale() {
    fn test<T: Tested>() {
        let mut generator = Generator::new(5, Pattern::Uniform);
        let scales = [-0.95, -0.5, 0.0, 0.5, 1.0].map(|power| T::of(T::SMALLEST.powf(-power), 0.0));
        for (first, second) in
            scales.into_iter().flat_map(|first| scales.map(|second| (first, second)))
        {
            let drawn = generator.general::<T>(2, 1);
            let (a, b) = (drawn[(0, 0)] * first, drawn[(1, 0)] * second);
            let rotation = quietly(|| Ok(rotg(a, b))).unwrap();
            let c = T::from_real(rotation.c).widen();
            let s = rotation.s.widen();
            let r = rotation.r;
            let pair = Matrix::column(&[a, b]);
            let bound = 8.0 * T::EPSILON * check::norm(&pair);
            let turned = [
                c * a.widen() + s * b.widen(),
                c * b.widen() - ferroblas_host::Element::conj(s) * a.widen(),
            ];
            check::elementwise(&Matrix::column(&[r, T::ZERO]), &Matrix::column(&turned), |_| bound)
                .unwrap();
            assert!((check::norm(&Matrix::column(&[c, s])) - 1.0).abs() < 4.0 * T::EPSILON);
        }
    }
    each_type!(test());
}

#[test]
fn rotmg_eliminates_and_keeps_the_norm_however_often_it_rescales() {
    let weights = [1e-40, 1e-9, 0.7, 3.0, 2e9, 1e40f64];
    for (d1, d2) in weights.into_iter().flat_map(|d1| weights.map(|d2| (d1, d2))) {
        for (x, y) in [(0.3, -0.9), (-5e12, 2.0), (1e-15, 4.0), (0.0, 1.0)] {
            let mut new_d1 = d1;
            let mut new_d2 = d2;
            let mut new_x = x;
            let [h11, h12, h21, h22] = rotmg(&mut new_d1, &mut new_d2, &mut new_x, y).entries();
            let near = |got: f64, want: f64, size: f64| {
                assert!((got - want).abs() <= 1e-15 * size, "{d1} {d2} {x} {y}")
            };
            near(h11 * x + h12 * y, new_x, new_x.abs());
            near(h21 * x, -h22 * y, (h22 * y).abs());
            // The rotation is orthogonal in the weights' metric.
            near(new_d1 * h11 * h11 + new_d2 * h21 * h21, d1, d1);
            near(new_d1 * h12 * h12 + new_d2 * h22 * h22, d2, d2);
            assert!(
                [new_d1, new_d2].iter().all(|d| (4096f64.powi(-2)..4096f64.powi(2)).contains(d))
            );
        }
    }
}

#[test]
fn rotmg_ends_and_gives_zeros_where_there_is_no_rotation() {
    let mut infinite = f64::INFINITY;
    rotmg(&mut infinite, &mut 1.0, &mut 1.0, 1.0);
    assert_eq!(infinite, f64::INFINITY);
    quietly(|| Ok([0.5, 3.0].map(|y| rotmg(&mut 1.0f32, &mut 2.0, &mut 1.0, y)))).unwrap();
    assert_eq!(rotmg(&mut 1.0, &mut 0.0, &mut 1.0, 1.0), ModifiedGivens::Identity);
    for (mut d1, mut d2, mut x, y) in [
        (1.0, (-25.0f64 / 729.0).next_up(), 5.0, 27.0),
        (-1.0, 1.0, 1.0, 1.0),
        (1.0, -9.0, 1.0, 1.0),
    ] {
        let rotation = rotmg(&mut d1, &mut d2, &mut x, y);
        assert_eq!(rotation, ModifiedGivens::Full { h11: 0.0, h12: 0.0, h21: 0.0, h22: 0.0 });
        assert_eq!([d1, d2, x], [0.0; 3]);
    }
}
