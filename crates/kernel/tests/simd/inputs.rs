//! The numbers that operations are tried on: edge values, and seeded random ones.

use ferroblas_kernel::simd::Lane;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The most lanes in a vector.
pub const WIDEST: usize = 16;

pub trait Number: Lane {
    fn edges() -> Vec<Self>;
    fn any() -> BoxedStrategy<Self>;
    /// Whether both have the same bits, or are NaN.
    fn is(self, other: Self) -> bool;
}

macro_rules! floats {
    ($($float:ident: $bits:ty),+) => {$(
        impl Number for $float {
            fn edges() -> Vec<Self> {
                let powers = [-1, 0, 22, 23, 24, 31, 32, 51, 52, 53, 63, 64];
                let near = |x: Self| [x.next_down(), x, x.next_up()];
                let powers = powers.into_iter().flat_map(|power| near(Self::powi(2.0, power)));
                let extremes = [Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY];
                let all = powers.chain(extremes).chain([0.0, 0.7, 1.5, 2.5, 3.0, Self::NAN]);
                all.flat_map(|x| [x, -x]).collect()
            }

            fn any() -> BoxedStrategy<Self> {
                let quarters = (-99..99).prop_map(|count| count as Self / 4.0);
                let any_bits = any::<$bits>().prop_map(Self::from_bits);
                prop_oneof![any_bits, quarters, -9.0..9.0 as Self, -1e10..1e10 as Self].boxed()
            }

            fn is(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || self.is_nan() && other.is_nan()
            }
        }
    )+};
}
floats!(f32: u32, f64: u64);

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Number for $integer {
            fn edges() -> Vec<Self> {
                let powers = [0, 1, 5, 6, 24, 31, 32, 53, 63].map(|power| 1u64 << power);
                let near = powers.into_iter().flat_map(|x| [x - 1, x, x + 1]);
                near.flat_map(|x| [x as Self, x.wrapping_neg() as Self]).collect()
            }

            fn any() -> BoxedStrategy<Self> {
                prop_oneof![any::<Self>(), (-70..70).prop_map(|small| small as Self)].boxed()
            }

            fn is(self, other: Self) -> bool {
                self == other
            }
        }
    )+};
}
integers!(i32, u32, i64, u64);

/// std's `min` or `max`, but passing over a signalling NaN too, which on Arm it does not.
pub fn of_numbers<T: Number>(a: T, b: T, choose: fn(T, T) -> T) -> T {
    let is_nan = |x: T| x.partial_cmp(&x).is_none();
    choose(if is_nan(a) { b } else { a }, if is_nan(b) { a } else { b })
}

/// Checks a property on seeded values.
pub fn for_any<V: std::fmt::Debug>(values: impl Strategy<Value = V>, property: impl Fn(V)) {
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases: 100, rng_seed, failure_persistence: None, ..Config::default() };
    let passes = |value| {
        property(value);
        Ok(())
    };
    TestRunner::new(config).run(&values, passes).unwrap();
}

pub fn lanes<T: Number>() -> impl Strategy<Value = Vec<T>> {
    let edge = proptest::sample::select(T::edges());
    proptest::collection::vec(prop_oneof![7 => T::any(), 1 => edge], WIDEST)
}

/// Checks a property on three slices of whole vectors, in which the first two have every pair of
/// edge values, and then on random ones.
pub fn for_triples<T: Number>(property: impl Fn([&[T]; 3])) {
    let edges = T::edges();
    let (count, len) = (edges.len(), edges.len().pow(2).next_multiple_of(WIDEST));
    let column = |index: fn(usize, usize) -> usize| -> Vec<_> {
        (0..len).map(|at| edges[index(at, at / count) % count]).collect()
    };
    property([&column(|i, _| i), &column(|_, j| j), &column(|i, j| 3 * i + 5 * j)]);
    for_any([(); 3].map(|()| lanes()), |[a, b, c]| property([&a, &b, &c]));
}
