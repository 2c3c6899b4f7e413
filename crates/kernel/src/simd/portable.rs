//! The two tokens that every processor has, both with vectors of one 128-bit block.
//!
//! They share their data movement, which is written on arrays and which the compiler turns into
//! shuffles, and differ in their arithmetic.

use super::{Simd, operations, token};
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

macro_rules! portable {
    ($token:ty, $real:ty, $lanes:literal, $vector:ty; $($arithmetic:tt)+) => {
        #[allow(clippy::useless_conversion, reason = "one of the vector types is the array")]
        impl Simd<$real> for $token {
            type Vector = $vector;
            type Mask = usize;
            const LANES: usize = $lanes;

            operations! { $real;
                splat(x) = [x; $lanes].into();
                splat_pair(even, odd) = from_fn::<_, $lanes, _>(|lane| [even, odd][lane % 2]).into();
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
            mul(a, b) = a * b;
            mul_add(a, b, c) = a.mul_add(b, c);
            xor(a, b) = a ^ b;
        }

        portable! { Plain, $real, $lanes, [$real; $lanes];
            mul(a, b) = from_fn(|lane| a[lane] * b[lane]);
            mul_add(a, b, c) = from_fn(|lane| a[lane] * b[lane] + c[lane]);
            xor(a, b) = from_fn(|lane| <$real>::from_bits(a[lane].to_bits() ^ b[lane].to_bits()));
        }
    };
}
both_tokens!(f32, 4, f32x4);
both_tokens!(f64, 2, f64x2);
