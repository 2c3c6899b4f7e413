//! Every operation of the SIMD layer, by type and instruction set, beside scalar code.
//!
//! The names are those of Kokkos's benchmark, as in `host common avx2 x4 double add`. Besides the
//! instruction sets, there are three variants:
//!
//! - `scalar` is a plain loop over std's function, or `libm`'s where std has none. The compiler may
//!   auto-vectorise it for the build's target.
//! - `scalar no-vec` is the same loop with an optimisation barrier after each element.
//! - `arrays` is our `Scalar` token.
//!
//! Each variant loads, operates and stores. A reduction gives one result for each vector, and its
//! scalar form gives one for each 32 bytes.

mod race;

use ferroblas_kernel::simd::{Simd, dispatch};
use libm::Libm;
use race::{Arrays, Race};

/// Times lane-wise operations. A row is `name [low, high]: vector => scalar;`. The interval of the
/// first argument is optional, and so is the scalar form if it is written like the vector form.
macro_rules! lanewise {
    ($race:ident, $group:literal, $arguments:tt $(
        $name:ident $([$low:literal, $high:literal])?: $vector:expr $(=> $scalar:expr)?;
    )+) => {$(
        let interval = [$([$low, $high],)? [1.0, 100.0]][0];
        lanewise!(@row $race, $group, $name, interval, $arguments, $vector, $($scalar,)? $vector);
    )+};
    (
        @row $race:ident, $group:literal, $name:ident, $interval:ident,
            ($a:ident, $b:ident, $c:ident),
        $vector:expr, $scalar:expr $(, $_:expr)?
    ) => {
        #[allow(unused_variables)]
        $race.run::<T>($group, stringify!($name), $interval, |arrays, no_vec| {
            arrays.each(no_vec, |$a, $b, $c| $scalar);
        }, |Arrays { a, b, c, out, .. }, isa| dispatch!(isa, |simd| {
            let len = simd.lanes::<T>();
            let inputs = a.chunks_exact(len).zip(b.chunks_exact(len)).zip(c.chunks_exact(len));
            for (((a, b), c), out) in inputs.zip(out.chunks_exact_mut(len)) {
                let ($a, $b, $c) = (simd.load(a), simd.load(b), simd.load(c));
                ($vector).store(out);
            }
        }));
    };
}

/// Times reductions, plain and masked. The mask selects the lanes where `b < 8`, about half of
/// them.
macro_rules! reductions {
    ($race:ident $($name:ident, $masked:ident: $plain:ident, $some:ident,
        $start:expr, $join:expr;)+) => {$(
        reductions!(@row $race, $name, $start, $join, |_| true, |v, _mask| v.$plain());
        reductions!(@row $race, $masked, $start, $join, |b| b < 8 as T, |v, mask| v.$some(mask));
    )+};
    (@row $race:ident, $name:ident, $start:expr, $join:expr, $takes:expr,
        |$v:ident, $mask:ident| $vector:expr) => {
        $race.run::<T>("common", stringify!($name), [1.0, 100.0], |arrays, no_vec| {
            arrays.reduce(no_vec, $start, $join, $takes);
        }, |Arrays { a, b, out, .. }, isa| dispatch!(isa, |simd| {
            let len = simd.lanes::<T>();
            for ((a, b), out) in a.chunks_exact(len).zip(b.chunks_exact(len)).zip(out.iter_mut()) {
                let ($v, $mask) = (simd.load(a), simd.load(b).simd_lt(simd.splat(8 as T)));
                *out = $vector;
            }
        }));
    };
}

/// Times memory operations. A row is `name: vector => scalar;`, which move the vector or the
/// element at index `at`.
macro_rules! memory {
    ($race:ident, $arrays:pat, $simd:ident, $at:ident
        $($name:ident: $vector:expr => $scalar:expr;)+) => {$(
        #[allow(unused_variables)]
        $race.run::<T>("common", stringify!($name), [1.0, 100.0], |$arrays, no_vec| {
            race::for_each_index(no_vec, |$at| $scalar);
        }, |$arrays, isa| dispatch!(isa, |$simd| {
            for $at in (0..race::LEN).step_by($simd.lanes::<T>()) {
                $vector;
            }
        }));
    )+};
}

/// Times the operations that every lane type has. Conversions are timed as round trips: through
/// `$other`, the integer or float type of the same width, and through `$resized`, a type of the
/// other width.
macro_rules! any_type {
    ($race:ident, $other:ty, $resized:ty, |$v:ident| $round_trip:expr) => {
        lanewise! { $race, "common", (a, b, c)
            add: a + b;
            sub [20.0, 100.0]: a - b;
            multiply: a * b;
            divide: a / b;
            min: a.min(b);
            max: a.max(b);
            condition: a.simd_lt(c).select(a, b) => if a < c { a } else { b };
            mask_logic: (a.simd_le(c) & !a.simd_eq(b)).select(a, b) =>
                if a <= c && a != b { a } else { b };
            convert: a.cast::<$other>().cast::<T>() => a as $other as T;
            convert_width: { let $v = a; $round_trip } => a as $resized as T;
        }
        reductions! { $race
            reduce, masked_reduce: reduce_sum, reduce_sum_masked, 0 as T, |a, b| a + b;
            reduce_min, masked_reduce_min: reduce_min, reduce_min_masked, T::MAX, T::min;
            reduce_max, masked_reduce_max: reduce_max, reduce_max_masked, T::MIN, T::max;
        }
        memory! { $race, Arrays { a, b, out, indices, .. }, simd, at
            partial_copy: {
                let end = at + std::hint::black_box(simd.lanes::<T>() - 1);
                simd.load_partial(&a[at..end]).store_partial(&mut out[at..end])
            } => out[at] = a[at];
            masked_copy: {
                let mask = simd.load(&b[at..]).simd_lt(simd.splat(8 as T));
                simd.load_masked(&a[at..], mask).store_masked(&mut out[at..], mask)
            } => if b[at] < 8 as T { out[at] = a[at] };
            gather: simd.gather(a, simd.load(&indices[at..])).store(&mut out[at..])
                => out[at] = a[indices[at] as usize];
            scatter: simd.load(&a[at..]).scatter(out, simd.load(&indices[at..]))
                => out[indices[at] as usize] = a[at];
        }
    };
}

macro_rules! floats {
    ($race:ident, $lane:ty, $($conversions:tt)+) => {{
        type T = $lane;
        any_type!($race, $($conversions)+);
        reductions!($race reduce_product, masked_reduce_product:
            reduce_product, reduce_product_masked, 1.0, |a, b| a * b;);
        lanewise! { $race, "common", (a, b, c)
            abs [-50.0, 50.0]: a.abs();
            floor: a.floor();
            ceil: a.ceil();
            round: a.round_ties_even();
            round_away: a.round();
            truncate: a.trunc();
        }
        lanewise! { $race, "math", (a, b, c)
            exp [-80.0, 80.0]: a.exp();
            exp2 [-100.0, 100.0]: a.exp2();
            log: a.ln();
            log10: a.log10();
            log2: a.log2();
            sqrt: a.sqrt();
            cbrt: a.cbrt();
            sin: a.sin();
            cos: a.cos();
            tan: a.tan();
            asin [-1.0, 1.0]: a.asin();
            acos [-1.0, 1.0]: a.acos();
            atan: a.atan();
            sinh [-80.0, 80.0]: a.sinh();
            cosh [-80.0, 80.0]: a.cosh();
            tanh [-5.0, 5.0]: a.tanh();
            asinh: a.asinh();
            acosh: a.acosh();
            atanh [-0.99, 0.99]: a.atanh();
            erf [-3.0, 3.0]: a.erf() => Libm::<T>::erf(a);
            erfc [-3.0, 3.0]: a.erfc() => Libm::<T>::erfc(a);
            tgamma [1.0, 30.0]: a.gamma() => Libm::<T>::tgamma(a);
            lgamma: a.ln_gamma() => Libm::<T>::lgamma(a);
            pow: a.powf(b);
            hypot: a.hypot(b);
            atan2: a.atan2(b);
            copysign: a.copysign(b);
            fma: a.fma(b, c) => a.mul_add(b, c);
            mul_add: a.mul_add(b, c) => a * b + c;
            ternary_hypot: a.hypot3(b, c) => a.hypot(b).hypot(c);
        }
    }};
}

macro_rules! integers {
    ($race:ident, $lane:ty, $($conversions:tt)+) => {{
        type T = $lane;
        any_type!($race, $($conversions)+);
        reductions! { $race
            reduce_product, masked_reduce_product:
                reduce_product, reduce_product_masked, 1, T::wrapping_mul;
            reduce_xor, masked_reduce_xor: reduce_xor, reduce_xor_masked, 0, |a, b| a ^ b;
        }
        lanewise! { $race, "common", (a, b, c)
            abs [-50.0, 50.0]: a.abs() => a.abs_diff(0) as T;
            remainder: a % b;
            shift_right: a >> b;
            shift_left: a << b;
            bitwise: a & b | !c ^ a;
        }
    }};
}

#[allow(clippy::unnecessary_cast, reason = "other types need them")]
fn main() {
    let mut race = Race::from_arguments();
    macro_rules! round_trip {
        ($v:ident widen $to:ty) => {{
            let [first, second] = $v.widen::<$to>();
            first.narrow::<T>(second)
        }};
        ($v:ident narrow $to:ty) => {
            $v.narrow::<$to>($v).widen::<T>()[0]
        };
    }
    floats!(race, f32, i32, i64, |v| round_trip!(v widen i64));
    floats!(race, f64, i64, f32, |v| round_trip!(v narrow f32));
    integers!(race, i32, f32, f64, |v| round_trip!(v widen f64));
    integers!(race, u32, f32, f64, |v| round_trip!(v widen f64));
    integers!(race, i64, f64, i32, |v| round_trip!(v narrow i32));
    integers!(race, u64, f64, u32, |v| round_trip!(v narrow u32));
    race.finish();
}
