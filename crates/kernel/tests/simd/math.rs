//! The elementary functions, against those of `pxfm`, which rounds correctly.

use crate::for_lanes;
use crate::inputs::{Number, for_any, for_triples, lanes};
use core::f64::consts::FRAC_PI_2;
use ferroblas_kernel::simd::{Float, Simd, dispatch};
use ferroblas_kernel::{Isa, Real};

struct Function<T> {
    name: &'static str,
    vector: fn(Isa, &mut [T]),
    reference: fn(f64) -> f64,
    /// The documented distance from the correctly rounded result.
    bound: u64,
    /// Where most goes on.
    interval: [f64; 2],
}

macro_rules! functions {
    ($($name:ident: $reference:expr, $bound:literal, $interval:expr;)+) => {
        vec![$(Function {
            name: stringify!($name),
            vector: |isa, x| dispatch!(isa, |simd| simd.map(x, #[inline(always)] |v| v.$name())),
            reference: $reference,
            bound: $bound,
            interval: $interval,
        }),+]
    };
}

/// `pxfm` 0.1.30 is 5% off for some results just under the least normal number, so std gives those.
fn exact_exp(x: f64) -> f64 {
    if x < f64::MIN_POSITIVE.ln() { x.exp() } else { pxfm::f_exp(x) }
}

#[test]
fn the_largest_subnormal_exponentials_are_right() {
    // From decimal arithmetic with 28 digits.
    let (x, exact) = (-708.447_845_978_662_4, 2.113_536_611_376_447_3e-308);
    assert_eq!(exact_exp(x), exact);
    vectorised::<f64>()[0].check(&[x]);
}

fn vectorised<T: Float>() -> Vec<Function<T>> {
    let (widest, far) = if size_of::<T>() == 4 { (160.0, 2e4) } else { (1100.0, 1e7) };
    functions! {
        exp: exact_exp, 1, [-widest, widest];
        exp2: pxfm::f_exp2, 1, [-widest, widest];
        ln: pxfm::f_log, 1, [0.0, 3.0];
        log2: pxfm::f_log2, 2, [0.0, 3.0];
        log10: pxfm::f_log10, 2, [0.0, 3.0];
        sin: pxfm::f_sin, 3, [-far, far];
        cos: pxfm::f_cos, 3, [-far, far];
        tanh: pxfm::f_tanh, 3, [-25.0, 25.0];
        erf: pxfm::f_erf, 2, [-7.0, 7.0];
    }
}

/// How many numbers apart two are. NaN, infinities and signs must match.
fn distance<T: Real>(a: T, b: T) -> u64 {
    let bits = |x: T| match size_of::<T>() {
        4 => (x.into_f64() as f32).to_bits().into(),
        _ => x.into_f64().to_bits(),
    };
    match () {
        () if a.is_nan() && b.is_nan() => 0,
        () if a.is_finite() && b.is_finite() || bits(a) == bits(b) => bits(a).abs_diff(bits(b)),
        () => u64::MAX,
    }
}

impl<T: Float> Function<T> {
    /// Returns the largest distance.
    fn check(&self, arguments: &[T]) -> u64 {
        let wanted =
            Vec::from_iter(arguments.iter().map(|x| T::from_f64((self.reference)(x.into_f64()))));
        let mut worst = 0;
        for isa in Isa::available() {
            let mut results = arguments.to_vec();
            (self.vector)(isa, &mut results);
            for ((x, &got), &want) in arguments.iter().zip(&results).zip(&wanted) {
                let is_special = x.is_zero() || x.is_infinite();
                let bound = if is_special && !want.is_normal() { 0 } else { self.bound };
                worst = worst.max(distance(got, want));
                assert!(
                    distance(got, want) <= bound,
                    "{isa}: {}({x:e}) is {got:e}, not {want:e}",
                    self.name,
                    x = x.into_f64(),
                    got = got.into_f64(),
                    want = want.into_f64()
                );
            }
        }
        worst
    }

    /// Checks so many points of the interval, and as many of parts of it that shrink towards its
    /// middle, and returns the largest distance.
    fn sweep(&self, points: u32) -> u64 {
        let [low, high] = self.interval;
        let spread = (0..points).map(|at| (f64::from(at) * 0.618_033_988_749_894_9).fract() - 0.5);
        let at_scales =
            spread.zip((0..16).cycle()).flat_map(|(x, scale)| [x, x / f64::from(2 << scale)]);
        self.check(&Vec::from_iter(
            at_scales.map(|x| T::from_f64((low + high) / 2.0 + x * (high - low))),
        ))
    }
}

for_lanes! { f32, f64: {
    #[test]
    fn vector_code_is_within_its_bounds() {
        // Where results overflow or vanish, where logarithms are near zero, and where methods
        // change.
        let (largest, least) = (T::MAX.ln(), T::from_bits(1).ln());
        let borders = [largest, least, T::MAX_EXP as T, 1.0, 4.0, 6.0, 20.0, 16384.0, 8388608.0];
        let near = |x: T| (0..9).map(move |step| T::from_bits(x.to_bits() + step - 4));
        let borders = Vec::from_iter(borders.into_iter().flat_map(near));
        for function in vectorised::<T>() {
            function.check(&T::edges());
            function.check(&borders);
            function.sweep(4000);
            for_any(lanes::<T>(), |x| _ = function.check(&x));
        }
    }

    #[test]
    fn sines_and_cosines_keep_their_digits_at_their_zeros() {
        let step = if size_of::<T>() == 4 { 1 } else { 499 };
        let turns = (1..11_000).map(|count| count * step).chain([29, 204_551]);
        let zeros = Vec::from_iter(turns.map(|count| (count as f64 * FRAC_PI_2) as T));
        vectorised::<T>()[5..7].iter().for_each(|function| _ = function.check(&zeros));
    }

    #[test]
    fn powers_of_two_are_exact() {
        let (least, mut power) = (T::MIN_EXP - T::MANTISSA_DIGITS as i32, T::from_bits(1));
        for exponent in (least..T::MAX_EXP).map(|exponent| exponent as T) {
            for isa in Isa::available() {
                let got =
                    dispatch!(isa, |simd| [simd.splat(exponent).exp2()[0], simd.splat(power).log2()[0]]);
                assert_eq!(got, [power, exponent], "{isa}");
            }
            power *= 2.0;
        }
    }

    #[test]
    fn a_lane_does_not_depend_on_its_neighbours() {
        for_any(lanes::<T>(), |x| {
            for (isa, function) in Isa::available()
                .flat_map(|isa| vectorised::<T>().into_iter().map(move |it| (isa, it))) {
                let (mut together, mut alone) = (x.clone(), x.clone());
                (function.vector)(isa, &mut together);
                alone.chunks_mut(1).for_each(|one| (function.vector)(isa, one));
                assert!(together.iter().zip(alone).all(|(a, b)| a.is(b)),
                    "{isa}: {}", function.name);
            }
        });
    }

    /// `libm` answers for their accuracy; this shows that each is the function that it is named.
    #[test]
    fn the_others_are_what_they_are_named() {
        let others: Vec<Function<T>> = functions! {
            cbrt: pxfm::f_cbrt, 4, [-9.0, 9.0];
            tan: pxfm::f_tan, 4, [-9.0, 9.0];
            asin: pxfm::f_asin, 4, [-1.1, 1.1];
            acos: pxfm::f_acos, 4, [-1.1, 1.1];
            atan: pxfm::f_atan, 4, [-9.0, 9.0];
            sinh: pxfm::f_sinh, 4, [-9.0, 9.0];
            cosh: pxfm::f_cosh, 4, [-9.0, 9.0];
            asinh: pxfm::f_asinh, 4, [-9.0, 9.0];
            acosh: pxfm::f_acosh, 4, [1.0, 9.0];
            atanh: pxfm::f_atanh, 4, [-1.1, 1.1];
            erfc: pxfm::f_erfc, 4, [-5.0, 5.0];
            gamma: pxfm::f_tgamma, 16, [0.1, 9.0];
            ln_gamma: pxfm::f_lgamma, 16, [3.0, 99.0];
        };
        others.iter().for_each(|function| _ = function.sweep(100));
        for_triples::<T>(|[a, b, c]| {
            for (isa, at) in Isa::available()
                .flat_map(|isa| (0..a.len()).step_by(7).map(move |at| (isa, at))) {
                let got = dispatch!(isa, |simd| {
                    let [a, b, c] = [a, b, c].map(|x| simd.load_partial(&x[at..]));
                    [a.powf(b), a.hypot(b), a.atan2(b), a.hypot3(b, c)].map(|v| v[0])
                });
                let (a, b, c) = (a[at], b[at], c[at]);
                let want = [a.powf(b), a.hypot(b), a.atan2(b), a.hypot(b).hypot(c)];
                assert!((0..4).all(|at| distance(got[at], want[at]) <= 4),
                    "{isa}: {got:?} is not {want:?} for {a}, {b}, {c}");
            }
        });
    }
}}

#[test]
#[ignore = "takes a minute"]
fn many_millions_of_arguments_are_within_the_bounds() {
    std::thread::scope(|scope| {
        for (single, double) in vectorised::<f32>().into_iter().zip(vectorised::<f64>()) {
            scope.spawn(move || {
                let run = |high: u32| {
                    Vec::from_iter((0..1 << 12).map(|low| f32::from_bits(high << 12 | low)))
                };
                let of_double = double.sweep(10_000_000);
                let of_single = (0..1 << 20).step_by(31).map(|high| single.check(&run(high))).max();
                println!("{}: {} in f32, {of_double} in f64", single.name, of_single.unwrap());
            });
        }
    });
}
