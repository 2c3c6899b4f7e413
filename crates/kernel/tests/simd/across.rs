//! The operations that look across lanes: reductions, and questions about masks.

use crate::for_lanes;
use crate::inputs::{Number, for_any, lanes, of_numbers};
use ferroblas_kernel::Isa;
use ferroblas_kernel::simd::{Simd, dispatch};
use proptest::prelude::*;

/// Bits for a mask, which are often all or none.
pub fn mask_bits() -> impl Strategy<Value = u32> {
    prop_oneof![6 => any::<u32>(), 1 => Just(0), 1 => Just(u32::MAX)]
}

/// Joins the halves of `lanes`, and then the halves of that.
fn tree<T: Copy>(lanes: &[T], join: fn(T, T) -> T) -> T {
    let (first, second) = lanes.split_at(lanes.len() / 2);
    let joined: Vec<_> = first.iter().zip(second).map(|(&a, &b)| join(a, b)).collect();
    if first.is_empty() { lanes[0] } else { tree(&joined, join) }
}

macro_rules! reductions {
    ($($name:ident, $masked:ident: $join:expr, $identity:expr $(, $nan:expr)?;)+) => {$(
        for_any((lanes::<T>(), mask_bits()), |(x, bits)| {
            for isa in Isa::available() {
                let (len, got) = dispatch!(isa, |simd| {
                    let v = simd.load(&x);
                    (simd.lanes::<T>(), [v.$name(), v.$masked(simd.mask_from_bits(bits))])
                });
                let others = $identity;
                $(let others = if bits % (1 << len) == 0 { others } else { $nan };)?
                let chosen = |at: usize| if bits >> at & 1 == 1 { x[at] } else { others };
                let want =
                    [tree(&x[..len], $join), tree(&Vec::from_iter((0..len).map(chosen)), $join)];
                let is_right = (0..2).all(|at| got[at].is(want[at]) || got[at] == want[at]);
                assert!(is_right, "{isa}: {} is {got:?}, not {want:?}", stringify!($name));
            }
        });
    )+};
}

for_lanes! { f32, f64: {
    #[test]
    fn reductions() {
        reductions! {
            reduce_sum, reduce_sum_masked: |a, b| a + b, 0.0;
            reduce_product, reduce_product_masked: |a, b| a * b, 1.0;
            reduce_min, reduce_min_masked: |a, b| of_numbers(a, b, T::min), T::INFINITY, T::NAN;
            reduce_max, reduce_max_masked: |a, b| of_numbers(a, b, T::max), T::NEG_INFINITY, T::NAN;
        }
    }

    #[test]
    fn extremes_of_nan_alone_are_nan_whatever_lanes_are_left_out() {
        for isa in Isa::available() {
            let got = dispatch!(isa, |simd| {
                let (v, mask) = (simd.splat(T::NAN), simd.first(1));
                [v.reduce_min_masked(mask), v.reduce_max_masked(mask)]
            });
            assert!(got[0].is_nan() && got[1].is_nan(), "{isa}: {got:?}");
        }
    }
}}

for_lanes! { i32, u32, i64, u64: {
    #[test]
    fn reductions() {
        reductions! {
            reduce_sum, reduce_sum_masked: T::wrapping_add, 0;
            reduce_product, reduce_product_masked: T::wrapping_mul, 1;
            reduce_min, reduce_min_masked: T::min, T::MAX;
            reduce_max, reduce_max_masked: T::max, T::MIN;
            reduce_and, reduce_and_masked: |a, b| a & b, !0;
            reduce_or, reduce_or_masked: |a, b| a | b, 0;
            reduce_xor, reduce_xor_masked: |a, b| a ^ b, 0;
        }
    }
}}

mod masks {
    use super::*;

    for_lanes! { f32, f64, i32, u32, i64, u64: {
        #[test]
        fn answer_as_their_bits_do() {
            for_any((mask_bits(), mask_bits(), 0..20usize, lanes::<T>()),
                |(bits, other, count, x)| {
                Isa::available().for_each(|isa| dispatch!(isa, |simd| {
                    let (len, v) = (simd.lanes::<T>(), simd.load(&x));
                    let [mask, second] = [bits, other].map(|bits| simd.mask_from_bits::<T>(bits));
                    let (all, bits) = ((1 << len) - 1, bits & ((1 << len) - 1));
                    assert_eq!(mask.to_bits(), bits);
                    assert_eq!([mask.all(), mask.any(), mask.none()],
                        [bits == all, bits != 0, bits == 0]);
                    assert_eq!(mask == second, bits == other & all);
                    assert_eq!(simd.first::<T>(count).to_bits(), ((1 << count) - 1) & all);
                    let mut changed = mask;
                    changed ^= second;
                    assert_eq!(changed.to_bits(), (bits ^ other) & all);
                    assert_eq!(v == simd.load(&x),
                        x[..len].iter().all(|x| x.partial_cmp(x).is_some()));
                    assert_eq!(format!("{v:?}"), format!("{:?}", &x[..len]));
                }));
            });
        }
    }}
}
