//! The operations in which each lane of the result follows from that lane of the arguments.

use crate::for_lanes;
use crate::inputs::{Number, for_triples, of_numbers};
use ferroblas_kernel::Isa;
use ferroblas_kernel::simd::{Lane, Mask, Simd, Vector, dispatch};

/// Checks that an operation on whole slices gives what one of the `scalar` functions does.
fn compare<T: Number, U: Number>(
    name: &str,
    vector: fn(Isa, [&[T]; 3], &mut [U]),
    scalar: &[fn(T, T, T) -> U],
) {
    for_triples(|[a, b, c]| {
        for isa in Isa::available() {
            let mut results = vec![U::default(); a.len()];
            vector(isa, [a, b, c], &mut results);
            for (at, got) in results.into_iter().enumerate() {
                let (a, b, c) = (a[at], b[at], c[at]);
                let (is_right, want) =
                    (scalar.iter().any(|f| f(a, b, c).is(got)), scalar[0](a, b, c));
                assert!(is_right, "{isa}: {name} of {a:?}, {b:?}, {c:?} is {got:?}, not {want:?}");
            }
        }
    });
}

/// Each row is an expression of vectors, and what it may equal on scalars if that is another.
macro_rules! agree {
    ($arguments:tt $($vector:expr $(=> $($scalar:expr),+)?;)+) => {
        $(agree!(@row $arguments $vector $(=> $($scalar),+)?);)+
    };
    (@row $arguments:tt $both:expr) => { agree!(@row $arguments $both => $both) };
    (@row ($a:ident, $b:ident, $c:ident) $vector:expr => $($scalar:expr),+) => {
        #[allow(unused_variables)]
        compare::<T, _>(
            stringify!($vector),
            |isa, [a, b, c], results| dispatch!(isa, |simd| {
                for at in (0..a.len()).step_by(simd.lanes::<T>()) {
                    let ($a, $b, $c) =
                        (simd.load(&a[at..]), simd.load(&b[at..]), simd.load(&c[at..]));
                    ($vector).store(&mut results[at..]);
                }
            }),
            &[$(|$a, $b, $c| $scalar),+],
        );
    };
}

/// One in the chosen lanes, and zero in the others.
#[inline(always)]
fn ones<T: Lane + From<bool>, S: Simd>(like: Vector<T, S>, mask: Mask<T, S>) -> Vector<T, S> {
    mask.select(like.simd().splat(true.into()), like.simd().splat(false.into()))
}

mod any {
    use super::*;

    for_lanes! { f32, f64, i32, u32, i64, u64: {
        #[test]
        fn comparisons_masks_and_selection() {
            agree! { (a, b, c)
                ones(a, a.simd_eq(b)) => T::from(a == b);
                ones(a, a.simd_ne(b)) => T::from(a != b);
                ones(a, a.simd_lt(b)) => T::from(a < b);
                ones(a, a.simd_le(b)) => T::from(a <= b);
                ones(a, a.simd_gt(b)) => T::from(a > b);
                ones(a, a.simd_ge(b)) => T::from(a >= b);
                (a.simd_lt(b) & b.simd_lt(c)).select(a, c) => if a < b && b < c { a } else { c };
                (a.simd_lt(b) | b.simd_lt(c)).select(a, c) => if a < b || b < c { a } else { c };
                (a.simd_lt(b) ^ !b.simd_lt(c)).select(a, c) =>
                    if (a < b) == (b < c) { a } else { c };
                a.to_bits().simd_lt(b.to_bits()).cast().select(a, c) => {
                    let bits = |x: T| <T as Lane>::Bits::from_ne_bytes(x.to_ne_bytes());
                    if bits(a) < bits(b) { a } else { c }
                };
                Vector::<T, _>::from_bits(a.to_bits()) => a;
                a.min(b) =>
                    of_numbers(a, b, T::min), if a == b { a } else { of_numbers(a, b, T::min) },
                    if a == b { b } else { of_numbers(a, b, T::min) };
                a.max(b) =>
                    of_numbers(a, b, T::max), if a == b { a } else { of_numbers(a, b, T::max) },
                    if a == b { b } else { of_numbers(a, b, T::max) };
            }
        }
    }}
}

mod floats {
    use super::*;

    /// std's `mul_add`, but for two faults of WASI's libc: it loses the sign of a product that
    /// underflows, and in `f32` it rounds twice. That product is exact in `f64`, and a sum whose
    /// last bit is odd if anything was lost rounds rightly again.
    fn fused<T: ferroblas_kernel::Real>(a: T, b: T, c: T) -> T {
        if c == T::ZERO && a != T::ZERO && b != T::ZERO {
            return a * b;
        } else if size_of::<T>() == 8 {
            return a.mul_add(b, c);
        }
        let (product, term) = (a.into_f64() * b.into_f64(), c.into_f64());
        let sum = product + term;
        let lost = (product - (sum - (sum - product))) + (term - (sum - product));
        T::from_f64(match sum.to_bits() % 2 {
            0 if lost > 0.0 => sum.next_up(),
            0 if lost < 0.0 => sum.next_down(),
            _ => sum,
        })
    }

    for_lanes! { f32, f64: {
        #[test]
        fn arithmetic() {
            agree! { (a, b, c)
                a + b; a - b; a * b; a / b; -a; (3.0 - a) / 7.0; 2.0 / (a - 0.1);
                { let mut a = a; a -= b; a *= 3.0; a /= c; a += 1.0; a };
                a.abs(); a.sqrt(); a.copysign(b);
                a.floor(); a.ceil(); a.trunc(); a.round(); a.round_ties_even();
                a.fma(b, c) => fused(a, b, c);
                a.fma(b, -(a * b)) => fused(a, b, -(a * b));
                a.mul_add(b, c) => a.mul_add(b, c), a * b + c;
                ones(a, a.is_nan()) => T::from(a.is_nan());
                ones(a, a.is_finite()) => T::from(a.is_finite());
                a.map(|x| x + 1.0) => a + 1.0;
            }
        }
    }}
}

mod integers {
    use super::*;

    for_lanes! { i32, u32, i64, u64: {
        #[test]
        fn arithmetic_and_bits() {
            agree! { (a, b, c)
                a + b => a.wrapping_add(b);
                a - b => a.wrapping_sub(b);
                a * b => a.wrapping_mul(b);
                a / (b | 1) => a.wrapping_div(b | 1);
                a % (b | 1) => a.wrapping_rem(b | 1);
                -a => a.wrapping_neg();
                3 - a => T::wrapping_sub(3, a);
                a.abs() => if i128::from(a) < 0 { a.wrapping_neg() } else { a };
                a & b; a | b; a ^ b; !a; (5 ^ a) & 77; a << 3; a >> 3;
                a << b => a.wrapping_shl(b as u32);
                a >> b => a.wrapping_shr(b as u32);
                a >> 70 => a.wrapping_shr(70);
                { let mut a = a; a ^= b; a >>= 2; a |= c; a <<= 1; a &= b; a %= 1000; a };
            }
        }

        #[test]
        #[cfg(panic = "unwind")]
        #[should_panic = "divide by zero"]
        fn a_zero_divisor_panics() {
            dispatch!(|simd| (simd.splat::<T>(1) / simd.from_fn(|lane| lane as T))[1]);
        }
    }}
}

macro_rules! conversions {
    ([$($narrow:ident),+] $wide:tt) => { $(conversions!(@from $narrow $wide);)+ };
    (@from $narrow:ident [$($wide:ident),+]) => {$(
        compare::<$narrow, $wide>(
            "widen",
            |isa, [a, ..], results| dispatch!(isa, |simd| {
                let half = simd.lanes::<$wide>();
                for at in (0..a.len()).step_by(2 * half) {
                    let [first, second] = simd.load(&a[at..]).widen::<$wide>();
                    first.store(&mut results[at..]);
                    second.store(&mut results[at + half..]);
                }
            }),
            &[|a, _, _| a as $wide],
        );
        compare::<$wide, $narrow>(
            "narrow",
            |isa, [a, ..], results| dispatch!(isa, |simd| {
                let half = simd.lanes::<$wide>();
                for at in (0..a.len()).step_by(2 * half) {
                    let second = simd.load(&a[at + half..]);
                    simd.load(&a[at..]).narrow::<$narrow>(second).store(&mut results[at..]);
                }
            }),
            &[|a, _, _| a as $narrow],
        );
    )+};
}

#[test]
fn conversions_between_widths() {
    conversions!([f32, i32, u32] [f64, i64, u64]);
}

#[allow(clippy::unnecessary_cast, reason = "one of the types is its own")]
mod casts {
    use super::*;

    for_lanes! { f32, i32, u32: {
        #[test]
        fn are_as_with_scalars() {
            agree!((a, b, c) a.cast() => a as f32; a.cast() => a as i32; a.cast() => a as u32;);
        }
    }}

    for_lanes! { f64, i64, u64: {
        #[test]
        fn are_as_with_scalars() {
            agree!((a, b, c) a.cast() => a as f64; a.cast() => a as i64; a.cast() => a as u64;);
        }
    }}
}
