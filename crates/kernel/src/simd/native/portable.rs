//! The two tokens that every processor has, both with vectors of one 128-bit block.
//!
//! They share their data movement, which is written on arrays and which the compiler turns into
//! shuffles, and differ in their arithmetic.

use super::macros::{cast, table, token};
use super::{Accumulate, Floats, Native};
use core::array::from_fn;
use libm::Libm;
use wide::{f32x4, f64x2, i32x4, i64x2, u32x4, u64x2};

token!(
    /// The vectors of 128 bits that the build's target always has: SSE2, NEON or wasm SIMD.
    Baseline, registers: if HAS_NEON { 32 } else { 16 },
    fuses: HAS_NEON || cfg!(target_feature = "fma")
);

token!(
    /// Plain arithmetic on arrays of 128 bits.
    ScalarToken, registers: 16, fuses: false
);

/// Alternates runs of `run` lanes from `a` and `b`, starting at lane `start` of each.
#[inline(always)]
fn zip<R: Copy, const N: usize>(a: [R; N], b: [R; N], run: usize, start: usize) -> [R; N] {
    from_fn(|lane| [a, b][lane / run % 2][start + lane / (2 * run) * run + lane % run])
}

/// Applies `f` to the lanes of two arrays.
#[inline(always)]
fn each<T: Copy, V, const N: usize>(a: [T; N], b: [T; N], f: impl Fn(T, T) -> V) -> [V; N] {
    from_fn(|lane| f(a[lane], b[lane]))
}

/// Loads the lanes whose bit is set from their indices, and zeroes the rest.
///
/// # Safety
/// Those elements are readable.
#[inline(always)]
unsafe fn gather<T: Copy + Default, U: Copy + Into<u64>, const N: usize>(
    from: *const T,
    indices: [U; N],
    bits: u32,
) -> [T; N] {
    // SAFETY: the caller's promise.
    let read = |lane: usize| unsafe { *from.add(indices[lane].into() as usize) };
    from_fn(|lane| if bits >> lane & 1 == 1 { read(lane) } else { T::default() })
}

/// Stores the lanes whose bit is set at their indices, in order.
///
/// # Safety
/// Those elements are writable.
#[inline(always)]
pub unsafe fn scatter<T: Copy, U: Copy + Into<u64>, const N: usize>(
    to: *mut T,
    indices: [U; N],
    lanes: [T; N],
    bits: u32,
) {
    for lane in 0..N {
        if bits >> lane & 1 == 1 {
            // SAFETY: the caller's promise.
            unsafe { *to.add(indices[lane].into() as usize) = lanes[lane] };
        }
    }
}

/// Widens `f16` without a branch, so that it becomes vector code.
#[inline(always)]
pub fn widen_f16(halves: [u16; 8]) -> [f32; 8] {
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    from_fn(|lane| {
        let half = u32::from(halves[lane]);
        let (sign, bits) = ((half & 0x8000) << 16, (half & 0x7fff) << 13);
        let subnormal = f32::from_bits(bits + SMALLEST_NORMAL) - f32::from_bits(SMALLEST_NORMAL);
        let rebiased = bits + if bits >> 23 == 31 { 2 * REBIAS } else { REBIAS };
        f32::from_bits(sign | if bits >> 23 == 0 { subnormal.abs().to_bits() } else { rebiased })
    })
}

/// AVX-512 BF16's step in plain arithmetic, so that the path around it runs on every machine.
pub struct EmulatedBf16;

impl Accumulate<f32, ScalarToken> for EmulatedBf16 {
    #[inline(always)]
    unsafe fn accumulate(_: ScalarToken, a: [f32; 4], b: [f32; 4], sum: [f32; 4]) -> [f32; 4] {
        let high = |pair: f32| f32::from_bits(pair.to_bits() & 0xffff_0000);
        let low = |pair: f32| f32::from_bits(pair.to_bits() << 16);
        from_fn(|lane| sum[lane] + high(a[lane]) * high(b[lane]) + low(a[lane]) * low(b[lane]))
    }
}

/// A register as an array of `T`, or of another type of its width.
macro_rules! array {
    ($v:expr) => {
        array!($v, T)
    };
    ($v:expr, $lane:ty) => {
        core::mem::transmute::<Register, [$lane; N]>($v)
    };
}

/// The register of a function of two registers' lanes, which are taken as a type.
macro_rules! lanewise {
    ($lane:ty, $a:expr, $b:expr, $f:expr) => {
        cast!(each(array!($a, $lane), array!($b, $lane), $f))
    };
}

/// Adds the rows that both tokens share to their own. A mask is a register whose chosen lanes are
/// all ones.
macro_rules! portable {
    ($token:ident: $($register:ty),+; Native { $($native:tt)+ } Floats { $($floats:tt)+ }) => {
        table! { Native for $token, bytes: 16, {
            type {
                Register = $($register),+;
                Mask = Register;
                Prefix = usize;
            }
            fn {
                splat(x) = [x; N].into();
                first(count) = count;
                load(from) = from.cast::<[T; N]>().read().into();
                store(to, v) = to.cast::<[T; N]>().write(v.into());
                load_prefix(from, prefix) = {
                    let read = |lane| if lane < prefix { *from.add(lane) } else { 0 as T };
                    from_fn::<T, N, _>(read).into()
                };
                store_prefix(to, v, prefix) = for lane in 0..N {
                    if lane < prefix {
                        *to.add(lane) = array!(v)[lane];
                    }
                };
                load_masked(from, mask) =
                    $token(()).gather(from, cast!(from_fn::<U, N, _>(|lane| lane as U)), mask);
                store_masked(to, v, mask) =
                    $token(()).scatter(to, cast!(from_fn::<U, N, _>(|lane| lane as U)), v, mask);
                gather(from, indices, mask) =
                    gather(from, array!(indices, U), Native::<T>::bits($token(()), mask)).into();
                scatter(to, indices, v, mask) =
                    scatter(to, array!(indices, U), array!(v), Native::<T>::bits($token(()), mask));

                min(a, b) = lanewise!(T, a, b, |a, b| if a < b { a } else { b });
                max(a, b) = lanewise!(T, a, b, |a, b| if a > b { a } else { b });
                shift_left(v, counts) = lanewise!(U, v, counts, |v, n| v.wrapping_shl(n as u32));
                shift_right(v, counts) = lanewise!(U, v, counts, |v, n| v.wrapping_shr(n as u32));
                shift_right_signed(v, counts) =
                    lanewise!(I, v, counts, |v, n| v.wrapping_shr(n as u32));

                mask_and(mask, other) = Native::<T>::and($token(()), mask, other);
                mask_or(mask, other) = Native::<T>::or($token(()), mask, other);
                mask_xor(mask, other) = Native::<T>::xor($token(()), mask, other);
                mask_not(mask) = Native::<T>::xor($token(()), mask, cast!([U::MAX; N]));
                $($native)+
            }
        }}

        table! { Floats for $token, bytes: 16, {
            fn {
                splat_pair(even, odd) = from_fn::<T, N, _>(|lane| [even, odd][lane % 2]).into();
                load_blocks(blocks) = $token(()).load(blocks[0]);
                swap_pairs(v) = from_fn::<T, N, _>(|lane| array!(v)[lane ^ 1]).into();
                spread_pairs(v) =
                    from_fn(|odd| from_fn::<T, N, _>(|lane| array!(v)[lane & !1 | odd]).into());
                interleave(a, b) =
                    from_fn(|high| zip(array!(a), array!(b), 1, high * N / 2).into());
                interleave_64(a, b) =
                    from_fn(|high| zip(array!(a), array!(b), N / 2, high * N / 2).into());
                sum_pairs(v) = {
                    let lanes = array!(v);
                    from_fn(|at| lanes.get(at + 2).map_or(lanes[at], |next| lanes[at] + next))
                };
                $($floats)+
            }
        }}
    };
}

portable! { Baseline: f32x4, f64x2, i32x4, u32x4, i64x2, u64x2;
    Native {
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        and(a, b) = a & b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        equal(a, b) = a.simd_eq(b);
        less(a, b) = a.simd_lt(b);
        select(mask, a, b) = mask.select(a, b);
        bits(mask) = mask.to_bitmask();
    }
    Floats {
        mul_add(a, b, c) = a.mul_add(b, c);
        sub_product(a, b, c) = a.mul_neg_add(b, c);
        div(a, b) = a / b;
        sqrt(v) = if HAS_VECTORS { v.sqrt() } else { array!(v).map(Libm::<T>::sqrt).into() };
        abs(v) = v.abs();
        // Where it has no instruction for these, `wide` is slow and can lose the sign of a zero.
        floor(v) = if HAS_ROUNDING { v.floor() } else {
            let nearest = v.round_ties_even();
            (nearest - (nearest.simd_gt(v) & Register::ONE)).copysign(v)
        };
        ceil(v) = if HAS_ROUNDING { v.ceil() } else { -Floats::<T>::floor(Baseline(()), -v) };
        trunc(v) = match HAS_ROUNDING {
            true => v.trunc(),
            false => Floats::<T>::floor(Baseline(()), v.abs()).copysign(v),
        };
        round_ties_even(v) = v.round_ties_even().copysign(v);
    }
}

/// Whether `wide` has instructions on this target. Its own square root is for want of `libm`.
const HAS_VECTORS: bool = HAS_ROUNDING || cfg!(target_feature = "sse2");
const HAS_ROUNDING: bool =
    HAS_NEON || cfg!(any(target_feature = "sse4.1", target_feature = "simd128"));
const HAS_NEON: bool = cfg!(all(target_arch = "aarch64", target_feature = "neon"));

portable! { ScalarToken: [T; N];
    Native {
        add(a, b) = each(a, b, |a, b| a + b), each(a, b, |a, b| a + b),
            each(a, b, T::wrapping_add), each(a, b, T::wrapping_add);
        sub(a, b) = each(a, b, |a, b| a - b), each(a, b, |a, b| a - b),
            each(a, b, T::wrapping_sub), each(a, b, T::wrapping_sub);
        mul(a, b) = each(a, b, |a, b| a * b), each(a, b, |a, b| a * b),
            each(a, b, T::wrapping_mul), each(a, b, T::wrapping_mul);
        and(a, b) = lanewise!(U, a, b, |a, b| a & b);
        or(a, b) = lanewise!(U, a, b, |a, b| a | b);
        xor(a, b) = lanewise!(U, a, b, |a, b| a ^ b);
        equal(a, b) = lanewise!(T, a, b, |a, b| -I::from(a == b));
        less(a, b) = lanewise!(T, a, b, |a, b| -I::from(a < b));
        select(mask, a, b) = from_fn(|at| if array!(mask, I)[at] < 0 { a[at] } else { b[at] });
        bits(mask) = (0..N).fold(0, |bits, at| bits | u32::from(array!(mask, I)[at] < 0) << at);
    }
    Floats {
        mul_add(a, b, c) = from_fn(|lane| a[lane] * b[lane] + c[lane]);
        sub_product(a, b, c) = from_fn(|lane| c[lane] - a[lane] * b[lane]);
        div(a, b) = each(a, b, |a, b| a / b);
        sqrt(v) = v.map(Libm::<T>::sqrt);
        abs(v) = from_fn(|lane| v[lane].abs());
        floor(v) = v.map(Libm::<T>::floor);
        ceil(v) = v.map(Libm::<T>::ceil);
        trunc(v) = v.map(Libm::<T>::trunc);
        round_ties_even(v) = v.map(Libm::<T>::roundeven);
    }
}
