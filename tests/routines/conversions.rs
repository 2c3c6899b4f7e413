//! Conversion between element types.

use ferroblas_host::{
    self as host, ConvertsTo, Element, ElementType, VecMut, VecRef, bf16, c32, c64, f16,
};
use ferroblas_testkit::check::{Verdict, exact};
use ferroblas_testkit::{Part, Value};
use ferroblas_tests::conversions::{assert_quantized, assert_rounded, hard_numbers, integers};
use ferroblas_tests::{
    Draw, for_each_quantized_pair, for_each_real_pair, on_every_machine, quietly,
};

/// Checks the pairs of real types whose target is `wanted`.
fn check_rounding(wanted: fn(ElementType) -> bool) {
    macro_rules! check {
        ($source:ty, $target:ty) => {
            if wanted(<$target>::TYPE) {
                let sources = hard_numbers::<$source, $target>();
                on_every_machine(|_| {
                    let mut got = vec![<$target>::default(); sources.len()];
                    host::convert(VecRef::new(&sources), VecMut::new(&mut got)).unwrap();
                    assert_rounded(&sources, &got);
                });
            }
        };
    }
    for_each_real_pair!(check);
}

/// This stands apart because Bochs, which rounds these ties wrongly, must skip it.
#[test]
fn every_f16_is_rounded_once_to_nearest() {
    check_rounding(|target| target == ElementType::F16);
}

#[test]
fn every_other_real_type_is_rounded_once_to_nearest() {
    check_rounding(|target| target != ElementType::F16);
}

#[test]
fn quantized_types_convert_to_the_nearest_number() {
    macro_rules! check {
        ($source:ty, $target:ty) => {
            assert_quantized::<$source, $target>(|sources| {
                let mut got = vec![<$target>::default(); sources.len()];
                host::convert(VecRef::new(sources), VecMut::new(&mut got)).unwrap();
                got
            })
        };
    }
    for_each_quantized_pair!(check);
}

fn any_layout<S: Value + ConvertsTo<T>, T: Value>(draw: &mut Draw) -> Verdict {
    let (a, want) = integers::<S, T>(draw, [2500, 70]);
    let stored = draw.input(&a, Part::ALL);
    let mut result = draw.scaled(0.0, &want, Part::ALL);
    quietly(|| host::convert_matrix(stored.view(), result.view_mut()))?;
    exact(&result.read()?, &want)
}

#[test]
fn matrices_convert_in_any_layout() {
    let pairs = [
        any_layout::<f32, bf16>,
        any_layout::<f16, f64>,
        any_layout::<f64, c32>,
        any_layout::<c32, c64>,
        any_layout::<c64, c32>,
    ];
    pairs.into_iter().for_each(|property| ferroblas_tests::check(10, property));
}
