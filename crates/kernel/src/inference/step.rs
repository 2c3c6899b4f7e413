//! The instructions that multiply words of 32 bits, each of which holds entries that follow each
//! other along k.
//!
//! A word of A has four `i8`. One of B has four `u8` for VNNI, four `i8` for Arm's dot products,
//! and either where it is widened. Their products are added to an `i32` exactly. Vectors have the
//! type of `f32` registers, whatever their bits mean.

use crate::simd::native::{Accumulate, EmulatedBf16, Floats, MulAdd, Native};
use crate::simd::{Baseline, Scalar};
use core::mem::{transmute, transmute_copy};

pub type Register<S> = <S as Native<f32>>::Register;

/// A tile's step on words.
pub trait WordStep<S: Floats<f32>>: Accumulate<f32, S> {
    /// Without an instruction for bytes, a word is multiplied in two parts of two `i16`: its even
    /// bytes, and its odd ones. B is stored as those parts, and A is split in registers.
    const PARTS: usize = 1;
    /// Whether a step in one part takes signed bytes of B.
    const HAS_SIGNED_B: bool = false;

    /// One part of a vector of A's words.
    ///
    /// # Safety
    /// This is called within [`Accumulate::vectorize`].
    #[inline(always)]
    unsafe fn part_of_a(words: Register<S>, _part: usize) -> Register<S> {
        words
    }
}

impl<S: Floats<f32>> WordStep<S> for MulAdd {}

/// One part of a word of B, for a step that has two.
#[inline(always)]
pub fn part_of_b(word: u32, part: usize, is_signed: bool) -> u32 {
    let bytes = word >> (8 * part) & 0x00ff_00ff;
    // The product copies each sign bit into the eight bits above it.
    if is_signed { bytes | ((bytes & 0x0080_0080) * 0x1fe) } else { bytes }
}

/// A word of B, or one of its `parts`, whose entries are all one.
#[inline(always)]
pub fn word_of_ones(parts: usize) -> u32 {
    if parts == 1 { 0x0101_0101 } else { 0x0001_0001 }
}

/// The same bits as another type.
///
/// # Safety
/// The types have one size, and any bits are a `B`.
#[inline(always)]
unsafe fn cast<A, B>(bits: A) -> B {
    // SAFETY: the sizes are equal, and any bits are a `B`.
    unsafe { transmute_copy(&bits) }
}

/// Defines a step from an expression for the new sum, in which the operands have the type
/// `$vector`.
macro_rules! step {
    (
        $(#[$doc:meta])+ $name:ident on $token:ty, $vector:ty $(, with $features:literal)?:
        |$a:ident, $b:ident, $sum:ident| $value:expr
    ) => {
        $(#[$doc])+
        pub struct $name;

        impl Accumulate<f32, $token> for $name {
            $(#[inline(always)]
            unsafe fn vectorize(_: $token, kernel: impl FnOnce()) {
                #[inline(never)]
                #[target_feature(enable = $features)]
                fn enter(kernel: impl FnOnce()) {
                    kernel();
                }
                // SAFETY: the caller has detected the extension, and the token proves the rest.
                unsafe { enter(kernel) }
            })?

            #[inline(always)]
            unsafe fn accumulate(
                _: $token, a: Register<$token>, b: Register<$token>, sum: Register<$token>,
            ) -> Register<$token> {
                // SAFETY: this runs within `vectorize`, which has the features. All the types are
                // vectors of one size.
                unsafe {
                    let [$a, $b, $sum]: [$vector; 3] = [cast(a), cast(b), cast(sum)];
                    cast::<$vector, _>($value)
                }
            }
        }
    };
}

/// Implements [`WordStep`] with two parts, given the shifts of 16-bit lanes by 8 bits.
macro_rules! in_two_parts {
    ($name:ident on $token:ty, $vector:ty: $left:expr, $right_signed:expr) => {
        impl WordStep<$token> for $name {
            const PARTS: usize = 2;

            #[inline(always)]
            unsafe fn part_of_a(words: Register<$token>, part: usize) -> Register<$token> {
                // SAFETY: this runs within `vectorize`, and both types are vectors of one size.
                unsafe {
                    let words: $vector = cast(words);
                    cast::<$vector, _>($right_signed(if part == 0 { $left(words) } else { words }))
                }
            }
        }
    };
}

step! {
    /// Plain arithmetic on the bytes.
    ScalarBytes on Scalar, [i32; 4]: |a, b, sum| core::array::from_fn(|lane| {
        let terms = a[lane].to_le_bytes().into_iter().zip(b[lane].to_le_bytes());
        sum[lane].wrapping_add(terms.map(|(a, b)| i32::from(a as i8) * i32::from(b)).sum())
    })
}
impl WordStep<Scalar> for ScalarBytes {}
impl WordStep<Scalar> for EmulatedBf16 {}

step! {
    /// Products of `i16` pairs, in the baseline's vectors.
    BaselinePairs on Baseline, wide::i32x4: |a, b, sum| {
        let [a, b] = transmute::<[wide::i32x4; 2], [wide::i16x8; 2]>([a, b]);
        let sum = sum + a.dot(b);
        #[cfg(target_arch = "x86_64")]
        let sum = cast(x86::opaque_128(cast(sum)));
        sum
    }
}
in_two_parts!(BaselinePairs on Baseline, wide::i16x8: |it| it << 8, |it| it >> 8);

#[cfg(target_arch = "x86_64")]
pub use x86::*;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use crate::simd::{Avx2, Avx512, native::Avx512Bf16};
    use core::arch::x86_64::*;

    /// Defines a function that returns a vector, and hides where it came from. Integer sums are
    /// associative, so the compiler would otherwise add the products of two parts to each other
    /// first, and spill those of the first part while it waits for the second.
    macro_rules! opaque {
        ($name:ident, $vector:ty, $class:ident, $feature:literal) => {
            #[inline]
            #[target_feature(enable = $feature)]
            pub(super) fn $name(mut sum: $vector) -> $vector {
                // SAFETY: the assembly is only a comment, so it touches nothing.
                unsafe {
                    core::arch::asm!(
                        "/* {} */", inout($class) sum, options(nomem, nostack, preserves_flags)
                    );
                }
                sum
            }
        };
    }
    opaque!(opaque_128, __m128i, xmm_reg, "sse2");
    opaque!(opaque_256, __m256i, ymm_reg, "avx2");
    opaque!(opaque_512, __m512i, zmm_reg, "avx512f");

    step! {
        /// `vpmaddwd`. Unlike `vpmaddubsw` on the bytes, it cannot saturate.
        Avx2Pairs on Avx2, __m256i:
        |a, b, sum| opaque_256(_mm256_add_epi32(sum, _mm256_madd_epi16(a, b)))
    }
    in_two_parts!(Avx2Pairs on Avx2, __m256i: _mm256_slli_epi16::<8>, _mm256_srai_epi16::<8>);

    step! {
        /// The same in 512 bits, for Skylake.
        Avx512Pairs on Avx512, __m512i:
        |a, b, sum| opaque_512(_mm512_add_epi32(sum, _mm512_madd_epi16(a, b)))
    }
    in_two_parts!(Avx512Pairs on Avx512, __m512i: _mm512_slli_epi16::<8>, _mm512_srai_epi16::<8>);

    step! {
        /// AVX-VNNI's `vpdpbusd`.
        AvxVnni on Avx2, __m256i, with "avxvnni,avx2,fma,f16c":
        |a, b, sum| _mm256_dpbusd_avx_epi32(sum, b, a)
    }
    impl WordStep<Avx2> for AvxVnni {}

    step! {
        /// AVX-512 VNNI's `vpdpbusd`.
        Avx512Vnni on Avx512, __m512i,
        with "avx512vnni,avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c":
        |a, b, sum| _mm512_dpbusd_epi32(sum, b, a)
    }
    impl WordStep<Avx512> for Avx512Vnni {}
    impl WordStep<Avx512> for Avx512Bf16 {}
}

#[cfg(target_arch = "aarch64")]
step! {
    /// Arm's `sdot`. Its intrinsic is not stable.
    ArmDot on Baseline, core::arch::aarch64::int32x4_t, with "dotprod": |a, b, sum| {
        #[inline]
        #[target_feature(enable = "dotprod")]
        fn sdot(a: int32x4_t, b: int32x4_t, mut sum: int32x4_t) -> int32x4_t {
            // SAFETY: the function has the feature, and the instruction touches only registers.
            unsafe {
                core::arch::asm!(
                    "sdot {sum:v}.4s, {a:v}.16b, {b:v}.16b",
                    sum = inout(vreg) sum, a = in(vreg) a, b = in(vreg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sum
        }
        use core::arch::aarch64::int32x4_t;
        sdot(a, b, sum)
    }
}

#[cfg(target_arch = "aarch64")]
impl WordStep<Baseline> for ArmDot {
    const HAS_SIGNED_B: bool = true;
}
