//! The two tokens that every processor has, both with vectors of one 128-bit block.
//!
//! They share their data movement, which is written on arrays and which the compiler turns into
//! shuffles, and differ in their arithmetic.

use super::macros::{cast, table, token};
use super::{Accumulate, Floats, MAX_BLOCKS, Native};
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
    // SAFETY: this is called only for lanes whose bit is set, whose elements are readable.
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
            // SAFETY: the lane's bit is set, so its element is writable.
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
        let sign = (half & 0x8000) << 16;
        let bits = (half & 0x7fff) << 13;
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

/// Applies `$f` to each pair of lanes of `$a` and `$b`, read as the type `$lane`.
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
            types {
                Register = $($register),+;
                Mask = Register;
                Prefix = usize;
            }
            operations {
                fn splat(x: T) -> Register = [x; N].into();
                fn first(count: usize) -> Prefix = count;
                unsafe fn load(from: *const T) -> Register = from.cast::<[T; N]>().read().into();
                unsafe fn store(to: *mut T, v: Register) = to.cast::<[T; N]>().write(v.into());
                unsafe fn load_prefix(from: *const T, prefix: Prefix) -> Register = {
                    let read = |lane| if lane < prefix { *from.add(lane) } else { 0 as T };
                    from_fn::<T, N, _>(read).into()
                };
                unsafe fn store_prefix(to: *mut T, v: Register, prefix: Prefix) = for lane in 0..N {
                    if lane < prefix {
                        *to.add(lane) = array!(v)[lane];
                    }
                };
                unsafe fn load_masked(from: *const T, mask: Mask) -> Register =
                    $token(()).gather(from, cast!(from_fn::<U, N, _>(|lane| lane as U)), mask);
                unsafe fn store_masked(to: *mut T, v: Register, mask: Mask) =
                    $token(()).scatter(to, cast!(from_fn::<U, N, _>(|lane| lane as U)), v, mask);
                unsafe fn gather(from: *const T, indices: Register, mask: Mask) -> Register =
                    gather(from, array!(indices, U), Native::<T>::bits($token(()), mask)).into();
                unsafe fn scatter(to: *mut T, indices: Register, v: Register, mask: Mask) =
                    scatter(to, array!(indices, U), array!(v), Native::<T>::bits($token(()), mask));

                fn min(a: Register, b: Register) -> Register =
                    lanewise!(T, a, b, |a, b| if a < b { a } else { b });
                fn max(a: Register, b: Register) -> Register =
                    lanewise!(T, a, b, |a, b| if a > b { a } else { b });
                fn shift_left(v: Register, counts: Register) -> Register =
                    lanewise!(U, v, counts, |v, n| v.wrapping_shl(n as u32));
                fn shift_right(v: Register, counts: Register) -> Register =
                    lanewise!(U, v, counts, |v, n| v.wrapping_shr(n as u32));
                fn shift_right_signed(v: Register, counts: Register) -> Register =
                    lanewise!(I, v, counts, |v, n| v.wrapping_shr(n as u32));

                fn mask_and(mask: Mask, other: Mask) -> Mask =
                    Native::<T>::and($token(()), mask, other);
                fn mask_or(mask: Mask, other: Mask) -> Mask =
                    Native::<T>::or($token(()), mask, other);
                fn mask_xor(mask: Mask, other: Mask) -> Mask =
                    Native::<T>::xor($token(()), mask, other);
                fn mask_not(mask: Mask) -> Mask =
                    Native::<T>::xor($token(()), mask, cast!([U::MAX; N]));
                $($native)+
            }
        }}

        table! { Floats for $token, bytes: 16, {
            types {
                Compact = $token;
            }
            operations {
                fn splat_pair(even: T, odd: T) -> Register =
                    from_fn::<T, N, _>(|lane| [even, odd][lane % 2]).into();
                unsafe fn load_blocks(blocks: [*const T; MAX_BLOCKS]) -> Register =
                    $token(()).load(blocks[0]);
                fn swap_pairs(v: Register) -> Register =
                    from_fn::<T, N, _>(|lane| array!(v)[lane ^ 1]).into();
                fn spread_pairs(v: Register) -> [Register; 2] =
                    from_fn(|odd| from_fn::<T, N, _>(|lane| array!(v)[lane & !1 | odd]).into());
                fn interleave(a: Register, b: Register) -> [Register; 2] =
                    from_fn(|high| zip(array!(a), array!(b), 1, high * N / 2).into());
                fn interleave_64(a: Register, b: Register) -> [Register; 2] =
                    from_fn(|high| zip(array!(a), array!(b), N / 2, high * N / 2).into());
                fn sum_pairs(v: Register) -> [T; 2] = {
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
        fn add(a: Register, b: Register) -> Register = a + b;
        fn sub(a: Register, b: Register) -> Register = a - b;
        fn mul(a: Register, b: Register) -> Register = a * b;
        fn and(a: Register, b: Register) -> Register = a & b;
        fn or(a: Register, b: Register) -> Register = a | b;
        fn xor(a: Register, b: Register) -> Register = a ^ b;
        fn equal(a: Register, b: Register) -> Mask = a.simd_eq(b);
        fn less(a: Register, b: Register) -> Mask = a.simd_lt(b);
        fn select(mask: Mask, a: Register, b: Register) -> Register = mask.select(a, b);
        fn bits(mask: Mask) -> u32 = mask.to_bitmask();
    }
    Floats {
        fn mul_add(a: Register, b: Register, c: Register) -> Register = a.mul_add(b, c);
        fn sub_product(a: Register, b: Register, c: Register) -> Register = a.mul_neg_add(b, c);
        fn div(a: Register, b: Register) -> Register = a / b;
        fn sqrt(v: Register) -> Register =
            if HAS_VECTORS { v.sqrt() } else { array!(v).map(Libm::<T>::sqrt).into() };
        fn abs(v: Register) -> Register = v.abs();
        // Where it has no instruction for these, `wide` is slow and can lose the sign of a zero.
        fn floor(v: Register) -> Register = if HAS_ROUNDING { v.floor() } else {
            let nearest = v.round_ties_even();
            (nearest - (nearest.simd_gt(v) & Register::ONE)).copysign(v)
        };
        fn ceil(v: Register) -> Register =
            if HAS_ROUNDING { v.ceil() } else { -Floats::<T>::floor(Baseline(()), -v) };
        fn trunc(v: Register) -> Register = match HAS_ROUNDING {
            true => v.trunc(),
            false => Floats::<T>::floor(Baseline(()), v.abs()).copysign(v),
        };
        fn round_ties_even(v: Register) -> Register = v.round_ties_even().copysign(v);
    }
}

/// Whether `wide` has instructions on this target. Without them, `libm` takes the square roots.
const HAS_VECTORS: bool = HAS_ROUNDING || cfg!(target_feature = "sse2");
const HAS_ROUNDING: bool =
    HAS_NEON || cfg!(any(target_feature = "sse4.1", target_feature = "simd128"));
const HAS_NEON: bool = cfg!(all(target_arch = "aarch64", target_feature = "neon"));

portable! { ScalarToken: [T; N];
    Native {
        fn add(a: Register, b: Register) -> Register =
            each(a, b, |a, b| a + b), each(a, b, |a, b| a + b),
            each(a, b, T::wrapping_add), each(a, b, T::wrapping_add);
        fn sub(a: Register, b: Register) -> Register =
            each(a, b, |a, b| a - b), each(a, b, |a, b| a - b),
            each(a, b, T::wrapping_sub), each(a, b, T::wrapping_sub);
        fn mul(a: Register, b: Register) -> Register =
            each(a, b, |a, b| a * b), each(a, b, |a, b| a * b),
            each(a, b, T::wrapping_mul), each(a, b, T::wrapping_mul);
        fn and(a: Register, b: Register) -> Register = lanewise!(U, a, b, |a, b| a & b);
        fn or(a: Register, b: Register) -> Register = lanewise!(U, a, b, |a, b| a | b);
        fn xor(a: Register, b: Register) -> Register = lanewise!(U, a, b, |a, b| a ^ b);
        fn equal(a: Register, b: Register) -> Mask = lanewise!(T, a, b, |a, b| -I::from(a == b));
        fn less(a: Register, b: Register) -> Mask = lanewise!(T, a, b, |a, b| -I::from(a < b));
        fn select(mask: Mask, a: Register, b: Register) -> Register =
            from_fn(|at| if array!(mask, I)[at] < 0 { a[at] } else { b[at] });
        fn bits(mask: Mask) -> u32 =
            (0..N).fold(0, |bits, at| bits | u32::from(array!(mask, I)[at] < 0) << at);
    }
    Floats {
        fn mul_add(a: Register, b: Register, c: Register) -> Register =
            from_fn(|lane| a[lane] * b[lane] + c[lane]);
        fn sub_product(a: Register, b: Register, c: Register) -> Register =
            from_fn(|lane| c[lane] - a[lane] * b[lane]);
        fn div(a: Register, b: Register) -> Register = each(a, b, |a, b| a / b);
        fn sqrt(v: Register) -> Register = v.map(Libm::<T>::sqrt);
        fn abs(v: Register) -> Register = from_fn(|lane| v[lane].abs());
        fn floor(v: Register) -> Register = v.map(Libm::<T>::floor);
        fn ceil(v: Register) -> Register = v.map(Libm::<T>::ceil);
        fn trunc(v: Register) -> Register = v.map(Libm::<T>::trunc);
        fn round_ties_even(v: Register) -> Register = v.map(Libm::<T>::roundeven);
    }
}
