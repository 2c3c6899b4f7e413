//! AVX-512: thirty-two registers of 512 bits, and masks that cost nothing.

use super::avx2::{DOWN, INWARD, NEAREST, UP, load_bytes, store_bytes};
use super::macros::{cast, on_bits, table, token};
use super::{Accumulate, Avx2, Floats, MAX_BLOCKS, Native, Token};
use core::arch::x86_64::*;

token!(
    /// Proof of AVX-512 F, DQ, BW and VL, and of everything that [`Avx2`] proves. Its vectors have
    /// 512 bits.
    Avx512, registers: 32, fuses: true,
    features: "avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c";

    const MASKS: bool = true;

    #[inline(always)]
    fn widen_f16(self, halves: [u16; 8]) -> [f32; 8] {
        // SAFETY: AVX-512 is detected only together with AVX2, FMA and F16C.
        unsafe { Avx2::assume() }.widen_f16(halves)
    }

    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        // SAFETY: AVX-512 is detected only together with AVX2, FMA and F16C.
        unsafe { Avx2::assume() }.narrow_f16(numbers)
    }
);

table! { Native for Avx512, bytes: 64, {
    types {
        Register = __m512, __m512d, __m512i, __m512i;
        Mask = __mmask16, __mmask8;
        Prefix = Mask;
    }
    operations {
        fn splat(x: T) -> Register =
            _mm512_set1_ps(x), _mm512_set1_pd(x),
            _mm512_set1_epi32(x as I), _mm512_set1_epi64(x as I);
        fn first(count: usize) -> Prefix = ((1u32 << count) - 1) as Mask;
        unsafe fn load(from: *const T) -> Register =
            _mm512_loadu_ps(from), _mm512_loadu_pd(from),
            _mm512_loadu_si512(from.cast()), _mm512_loadu_si512(from.cast());
        unsafe fn store(to: *mut T, v: Register) =
            _mm512_storeu_ps(to, v), _mm512_storeu_pd(to, v),
            _mm512_storeu_si512(to.cast(), v), _mm512_storeu_si512(to.cast(), v);
        unsafe fn load_prefix(from: *const T, prefix: Prefix) -> Register =
            Avx512(()).load_masked(from, prefix);
        unsafe fn store_prefix(to: *mut T, v: Register, prefix: Prefix) =
            Avx512(()).store_masked(to, v, prefix);
        unsafe fn load_masked(from: *const T, mask: Mask) -> Register =
            cast!(_mm512_maskz_loadu_ps(mask, from.cast())),
            cast!(_mm512_maskz_loadu_pd(mask, from.cast()));
        unsafe fn store_masked(to: *mut T, v: Register, mask: Mask) =
            _mm512_mask_storeu_ps(to.cast(), mask, cast!(v)),
            _mm512_mask_storeu_pd(to.cast(), mask, cast!(v));
        unsafe fn gather(from: *const T, indices: Register, mask: Mask) -> Register =
            cast!(_mm512_mask_i32gather_ps::<4>(cast!([0; 16]), mask, cast!(indices), from.cast())),
            cast!(_mm512_mask_i64gather_pd::<8>(cast!([0; 16]), mask, cast!(indices), from.cast()));
        unsafe fn scatter(to: *mut T, indices: Register, v: Register, mask: Mask) =
            _mm512_mask_i32scatter_ps::<4>(to.cast(), mask, cast!(indices), cast!(v)),
            _mm512_mask_i64scatter_pd::<8>(to.cast(), mask, cast!(indices), cast!(v));

        fn add(a: Register, b: Register) -> Register =>
            _mm512_add_ps, _mm512_add_pd, _mm512_add_epi32, _mm512_add_epi64;
        fn sub(a: Register, b: Register) -> Register =>
            _mm512_sub_ps, _mm512_sub_pd, _mm512_sub_epi32, _mm512_sub_epi64;
        fn mul(a: Register, b: Register) -> Register =>
            _mm512_mul_ps, _mm512_mul_pd, _mm512_mullo_epi32, _mm512_mullo_epi64;
        fn min(a: Register, b: Register) -> Register =>
            _mm512_min_ps, _mm512_min_pd,
            _mm512_min_epi32, _mm512_min_epu32, _mm512_min_epi64, _mm512_min_epu64;
        fn max(a: Register, b: Register) -> Register =>
            _mm512_max_ps, _mm512_max_pd,
            _mm512_max_epi32, _mm512_max_epu32, _mm512_max_epi64, _mm512_max_epu64;

        fn and(a: Register, b: Register) -> Register =>
            _mm512_and_ps, _mm512_and_pd, _mm512_and_epi32, _mm512_and_epi64;
        fn or(a: Register, b: Register) -> Register =>
            _mm512_or_ps, _mm512_or_pd, _mm512_or_epi32, _mm512_or_epi64;
        fn xor(a: Register, b: Register) -> Register =>
            _mm512_xor_ps, _mm512_xor_pd, _mm512_xor_epi32, _mm512_xor_epi64;
        fn shift_left(v: Register, counts: Register) -> Register =
            on_bits!(_mm512_sllv_epi32(v, counts)),
            on_bits!(_mm512_sllv_epi64(v, counts));
        fn shift_right(v: Register, counts: Register) -> Register =
            on_bits!(_mm512_srlv_epi32(v, counts)),
            on_bits!(_mm512_srlv_epi64(v, counts));
        fn shift_right_signed(v: Register, counts: Register) -> Register =
            on_bits!(_mm512_srav_epi32(v, counts)),
            on_bits!(_mm512_srav_epi64(v, counts));

        fn equal(a: Register, b: Register) -> Mask =>
            _mm512_cmp_ps_mask::<_CMP_EQ_OQ>, _mm512_cmp_pd_mask::<_CMP_EQ_OQ>,
            _mm512_cmpeq_epi32_mask, _mm512_cmpeq_epi64_mask;
        fn less(a: Register, b: Register) -> Mask =>
            _mm512_cmp_ps_mask::<_CMP_LT_OQ>, _mm512_cmp_pd_mask::<_CMP_LT_OQ>,
            _mm512_cmplt_epi32_mask, _mm512_cmplt_epu32_mask,
            _mm512_cmplt_epi64_mask, _mm512_cmplt_epu64_mask;
        fn select(mask: Mask, a: Register, b: Register) -> Register =
            cast!(_mm512_mask_blend_ps(mask, cast!(b), cast!(a))),
            cast!(_mm512_mask_blend_pd(mask, cast!(b), cast!(a)));
        fn mask_and(mask: Mask, other: Mask) -> Mask = mask & other;
        fn mask_or(mask: Mask, other: Mask) -> Mask = mask | other;
        fn mask_xor(mask: Mask, other: Mask) -> Mask = mask ^ other;
        fn mask_not(mask: Mask) -> Mask = !mask;
        fn bits(mask: Mask) -> u32 = mask.into();
    }
}}

table! { Floats for Avx512, bytes: 64, {
    types {
        Compact = Avx2;
    }
    operations {
        unsafe fn load_low(from: *const T, count: usize) -> Register = match count {
            N => Avx512(()).load(from),
            _ => cast!(_mm512_zextps256_ps512(load_bytes(from.cast(), count * size_of::<T>()))),
        };
        unsafe fn store_low(to: *mut T, v: Register, count: usize) = match count {
            N => Avx512(()).store(to, v),
            _ => store_bytes(to.cast(), _mm512_castps512_ps256(cast!(v)), count * size_of::<T>()),
        };
        fn mul_add(a: Register, b: Register, c: Register) -> Register =>
            _mm512_fmadd_ps, _mm512_fmadd_pd;
        fn sub_product(a: Register, b: Register, c: Register) -> Register =>
            _mm512_fnmadd_ps, _mm512_fnmadd_pd;
        fn div(a: Register, b: Register) -> Register => _mm512_div_ps, _mm512_div_pd;
        fn sqrt(v: Register) -> Register => _mm512_sqrt_ps, _mm512_sqrt_pd;
        fn abs(v: Register) -> Register =
            _mm512_andnot_ps(_mm512_set1_ps(-0.0), v),
            _mm512_andnot_pd(_mm512_set1_pd(-0.0), v);
        fn floor(v: Register) -> Register =>
            _mm512_roundscale_ps::<DOWN>, _mm512_roundscale_pd::<DOWN>;
        fn ceil(v: Register) -> Register => _mm512_roundscale_ps::<UP>, _mm512_roundscale_pd::<UP>;
        fn trunc(v: Register) -> Register =>
            _mm512_roundscale_ps::<INWARD>, _mm512_roundscale_pd::<INWARD>;
        fn round_ties_even(v: Register) -> Register =>
            _mm512_roundscale_ps::<NEAREST>, _mm512_roundscale_pd::<NEAREST>;

        fn mask_of(bits: u32) -> Mask = bits as _;
        fn splat_pair(even: T, odd: T) -> Register =
            _mm512_setr4_ps(even, odd, even, odd),
            _mm512_setr4_pd(even, odd, even, odd);
        unsafe fn load_blocks(blocks: [*const T; MAX_BLOCKS]) -> Register = {
            let low = _mm512_castps256_ps512(_mm256_loadu2_m128(blocks[1], blocks[0]));
            _mm512_insertf32x8::<1>(low, _mm256_loadu2_m128(blocks[3], blocks[2]))
        }, {
            let low = _mm512_castpd256_pd512(_mm256_loadu2_m128d(blocks[1], blocks[0]));
            _mm512_insertf64x4::<1>(low, _mm256_loadu2_m128d(blocks[3], blocks[2]))
        };
        fn swap_pairs(v: Register) -> Register =>
            _mm512_permute_ps::<0b10_11_00_01>, _mm512_permute_pd::<0b0101_0101>;
        fn spread_pairs(v: Register) -> [Register; 2] =
            [_mm512_moveldup_ps(v), _mm512_movehdup_ps(v)],
            [_mm512_movedup_pd(v), _mm512_unpackhi_pd(v, v)];
        fn interleave(a: Register, b: Register) -> [Register; 2] =
            [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)],
            [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        fn interleave_64(a: Register, b: Register) -> [Register; 2] =
            [_mm512_shuffle_ps::<0x44>(a, b), _mm512_shuffle_ps::<0xee>(a, b)],
            [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        fn sum_pairs(v: Register) -> [T; 2] = {
            let half = _mm256_add_ps(_mm512_castps512_ps256(v), _mm512_extractf32x8_ps::<1>(v));
            Floats::<T>::sum_pairs(Avx2::assume(), half)
        }, {
            let half = _mm256_add_pd(_mm512_castpd512_pd256(v), _mm512_extractf64x4_pd::<1>(v));
            Floats::<T>::sum_pairs(Avx2::assume(), half)
        };
    }
}}

/// The step of AVX-512 BF16: each lane of A and B holds two `bf16`, and both products are added to
/// the sum. Subnormal numbers count as zero.
pub struct Avx512Bf16;

impl Accumulate<f32, Avx512> for Avx512Bf16 {
    const ALWAYS_PACKED: bool = true;

    #[inline(always)]
    unsafe fn vectorize(_: Avx512, kernel: impl FnOnce()) {
        #[inline(never)]
        #[target_feature(enable = "avx512bf16,avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c")]
        fn enter(kernel: impl FnOnce()) {
            kernel();
        }
        // SAFETY: the caller has detected BF16, and the token proves the rest.
        unsafe { enter(kernel) }
    }

    #[inline(always)]
    unsafe fn accumulate(_: Avx512, a: __m512, b: __m512, sum: __m512) -> __m512 {
        use core::mem::transmute;
        // SAFETY: this runs within `vectorize`, whose caller has detected BF16. Both vector
        // types have 512 bits, of which any pattern is valid.
        unsafe {
            _mm512_dpbf16_ps(
                sum,
                transmute::<__m512, __m512bh>(a),
                transmute::<__m512, __m512bh>(b),
            )
        }
    }
}
