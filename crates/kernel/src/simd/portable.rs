//! The two tokens that every processor has, both with vectors of one 128-bit block.
//!
//! They share their data movement, which is written on arrays and which the compiler turns into
//! shuffles, and differ in their arithmetic.

use super::{Accumulate, Simd, operations, token};
use core::array::from_fn;
use wide::{f32x4, f64x2};

token!(
    /// The vectors that the build's target always has, through `wide`.
    Baseline, registers: if cfg!(target_arch = "aarch64") { 32 } else { 16 }
);

token!(
    /// Plain arithmetic on short arrays.
    Plain, registers: 16
);

/// Alternates runs of `run` lanes from `a` and `b`, starting at lane `start` of each.
#[inline(always)]
fn zip<R: Copy, const N: usize>(a: [R; N], b: [R; N], run: usize, start: usize) -> [R; N] {
    from_fn(|lane| [a, b][lane / run % 2][start + lane / (2 * run) * run + lane % run])
}

/// In each lane, `a` if `first` says so and otherwise `b`.
#[inline(always)]
fn choose<R: Copy, const N: usize>(a: [R; N], b: [R; N], first: impl Fn(R, R) -> bool) -> [R; N] {
    from_fn(|lane| if first(a[lane], b[lane]) { a[lane] } else { b[lane] })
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
pub struct PlainBf16;

impl Accumulate<f32, Plain> for PlainBf16 {
    #[inline(always)]
    unsafe fn accumulate(_: Plain, a: [f32; 4], b: [f32; 4], sum: [f32; 4]) -> [f32; 4] {
        let high = |pair: f32| f32::from_bits(pair.to_bits() & 0xffff_0000);
        let low = |pair: f32| f32::from_bits(pair.to_bits() << 16);
        from_fn(|lane| sum[lane] + high(a[lane]) * high(b[lane]) + low(a[lane]) * low(b[lane]))
    }
}

macro_rules! portable {
    ($token:ty, $real:ty, $lanes:literal, $vector:ty; $($arithmetic:tt)+) => {
        #[allow(clippy::useless_conversion, reason = "one of the vector types is the array")]
        impl Simd<$real> for $token {
            type Vector = $vector;
            type Mask = usize;
            const LANES: usize = $lanes;

            operations! { $real;
                splat(x) = [x; $lanes].into();
                splat_pair(even, odd) =
                    from_fn::<_, $lanes, _>(|lane| [even, odd][lane % 2]).into();
                first(count) = count;
                load(from) = from.cast::<[$real; $lanes]>().read().into();
                store(to, v) = to.cast::<[$real; $lanes]>().write(v.into());
                load_masked(from, count) = {
                    let read = |lane| if lane < count { *from.add(lane) } else { 0.0 };
                    from_fn::<_, $lanes, _>(read).into()
                };
                store_masked(to, v, count) = {
                    let lanes: [$real; $lanes] = v.into();
                    for lane in 0..$lanes {
                        if lane < count {
                            *to.add(lane) = lanes[lane];
                        }
                    }
                };
                load_blocks(from) = from[0].cast::<[$real; $lanes]>().read().into();
                swap_pairs(v) = {
                    let lanes: [$real; $lanes] = v.into();
                    from_fn::<_, $lanes, _>(|lane| lanes[lane ^ 1]).into()
                };
                spread_pairs(v) = {
                    let lanes: [$real; $lanes] = v.into();
                    from_fn(|odd| from_fn::<_, $lanes, _>(|lane| lanes[lane & !1 | odd]).into())
                };
                max(a, b) = choose::<$real, $lanes>(a.into(), b.into(), |a, b| a > b).into();
                min(a, b) = choose::<$real, $lanes>(a.into(), b.into(), |a, b| a < b).into();
                equal_bits(a, b) = {
                    let (a, b): ([$real; $lanes], [$real; $lanes]) = (a.into(), b.into());
                    (0..$lanes).fold(0, |bits, lane| bits | u32::from(a[lane] == b[lane]) << lane)
                };
                interleave(a, b) = {
                    let (a, b): ([$real; $lanes], _) = (a.into(), b.into());
                    [zip(a, b, 1, 0).into(), zip(a, b, 1, $lanes / 2).into()]
                };
                interleave_64(a, b) = {
                    let (a, b, half): ([$real; $lanes], _, _) = (a.into(), b.into(), $lanes / 2);
                    [zip(a, b, half, 0).into(), zip(a, b, half, half).into()]
                };
                sum_pairs(v) = {
                    let lanes: [$real; $lanes] = v.into();
                    from_fn(|at| lanes.get(at + 2).map_or(lanes[at], |next| lanes[at] + next))
                };
                $($arithmetic)+
            }
        }
    };
}

macro_rules! both_tokens {
    ($real:ty, $lanes:literal, $wide:ty) => {
        portable! { Baseline, $real, $lanes, $wide;
            add(a, b) = a + b;
            mul(a, b) = a * b;
            mul_add(a, b, c) = a.mul_add(b, c);
            xor(a, b) = a ^ b;
            abs(v) = v.abs();
        }

        portable! { Plain, $real, $lanes, [$real; $lanes];
            add(a, b) = from_fn(|lane| a[lane] + b[lane]);
            mul(a, b) = from_fn(|lane| a[lane] * b[lane]);
            mul_add(a, b, c) = from_fn(|lane| a[lane] * b[lane] + c[lane]);
            xor(a, b) = from_fn(|lane| <$real>::from_bits(a[lane].to_bits() ^ b[lane].to_bits()));
            abs(v) = from_fn(|lane| v[lane].abs());
        }
    };
}
both_tokens!(f32, 4, f32x4);
both_tokens!(f64, 2, f64x2);
