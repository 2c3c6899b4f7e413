//! AVX-512: thirty-two registers of 512 bits, and masks that cost nothing.

use super::avx2::{DOWN, INWARD, NEAREST, UP};
use super::macros::{cast, table, token};
use super::{Accumulate, Avx2, Floats, Native, Token};
use core::arch::x86_64::*;

token!(
    /// Proof of AVX-512 F, DQ, BW and VL, and of everything that [`Avx2`] proves. Its vectors have
    /// 512 bits.
    Avx512, registers: 32, fuses: true,
    features: "avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c";

    const MASKS: bool = true;

    #[inline(always)]
    fn widen_f16(self, halves: [u16; 8]) -> [f32; 8] {
        // SAFETY: this token proves the other.
        unsafe { Avx2::assume() }.widen_f16(halves)
    }

    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        // SAFETY: as above.
        unsafe { Avx2::assume() }.narrow_f16(numbers)
    }
);

table! { Native for Avx512, bytes: 64, {
    type {
        Register = __m512, __m512d, __m512i, __m512i;
        Mask = __mmask16, __mmask8;
        Prefix = Mask;
    }
    fn {
        splat(x): _mm512_set1_ps, _mm512_set1_pd, _mm512_set1_epi32, _mm512_set1_epi64;
        first(count) = ((1u32 << count) - 1) as Mask;
        load(from): _mm512_loadu_ps, _mm512_loadu_pd, _mm512_loadu_si512, _mm512_loadu_si512;
        store(to, v): _mm512_storeu_ps, _mm512_storeu_pd, _mm512_storeu_si512, _mm512_storeu_si512;
        load_prefix(from, prefix) = Avx512(()).load_masked(from, prefix);
        store_prefix(to, v, prefix) = Avx512(()).store_masked(to, v, prefix);
        load_masked(from, mask) = cast!(_mm512_maskz_loadu_ps(mask, from.cast())),
            cast!(_mm512_maskz_loadu_pd(mask, from.cast()));
        store_masked(to, v, mask) = _mm512_mask_storeu_ps(to.cast(), mask, cast!(v)),
            _mm512_mask_storeu_pd(to.cast(), mask, cast!(v));
        gather(from, indices, mask) =
            cast!(_mm512_mask_i32gather_ps::<4>(cast!([0; 16]), mask, cast!(indices), from.cast())),
            cast!(_mm512_mask_i64gather_pd::<8>(cast!([0; 16]), mask, cast!(indices), from.cast()));
        scatter(to, indices, v, mask) =
            _mm512_mask_i32scatter_ps::<4>(to.cast(), mask, cast!(indices), cast!(v)),
            _mm512_mask_i64scatter_pd::<8>(to.cast(), mask, cast!(indices), cast!(v));

        add(a, b): _mm512_add_ps, _mm512_add_pd, _mm512_add_epi32, _mm512_add_epi64;
        sub(a, b): _mm512_sub_ps, _mm512_sub_pd, _mm512_sub_epi32, _mm512_sub_epi64;
        mul(a, b): _mm512_mul_ps, _mm512_mul_pd, _mm512_mullo_epi32, _mm512_mullo_epi64;
        min(a, b): _mm512_min_ps, _mm512_min_pd,
            _mm512_min_epi32, _mm512_min_epu32, _mm512_min_epi64, _mm512_min_epu64;
        max(a, b): _mm512_max_ps, _mm512_max_pd,
            _mm512_max_epi32, _mm512_max_epu32, _mm512_max_epi64, _mm512_max_epu64;

        and(a, b): _mm512_and_ps, _mm512_and_pd, _mm512_and_epi32, _mm512_and_epi64;
        or(a, b): _mm512_or_ps, _mm512_or_pd, _mm512_or_epi32, _mm512_or_epi64;
        xor(a, b): _mm512_xor_ps, _mm512_xor_pd, _mm512_xor_epi32, _mm512_xor_epi64;
        shift_left(v, counts): _mm512_sllv_epi32, _mm512_sllv_epi64;
        shift_right(v, counts): _mm512_srlv_epi32, _mm512_srlv_epi64;
        shift_right_signed(v, counts): _mm512_srav_epi32, _mm512_srav_epi64;

        equal(a, b): _mm512_cmp_ps_mask::<_CMP_EQ_OQ>, _mm512_cmp_pd_mask::<_CMP_EQ_OQ>,
            _mm512_cmpeq_epi32_mask, _mm512_cmpeq_epi64_mask;
        less(a, b): _mm512_cmp_ps_mask::<_CMP_LT_OQ>, _mm512_cmp_pd_mask::<_CMP_LT_OQ>,
            _mm512_cmplt_epi32_mask, _mm512_cmplt_epu32_mask,
            _mm512_cmplt_epi64_mask, _mm512_cmplt_epu64_mask;
        select(mask, a, b) = cast!(_mm512_mask_blend_ps(mask, cast!(b), cast!(a))),
            cast!(_mm512_mask_blend_pd(mask, cast!(b), cast!(a)));
        mask_and(mask, other) = mask & other;
        mask_or(mask, other) = mask | other;
        mask_xor(mask, other) = mask ^ other;
        mask_not(mask) = !mask;
        bits(mask) = mask.into();
    }
}}

table! { Floats for Avx512, bytes: 64, {
    fn {
        mul_add(a, b, c): _mm512_fmadd_ps, _mm512_fmadd_pd;
        sub_product(a, b, c): _mm512_fnmadd_ps, _mm512_fnmadd_pd;
        div(a, b): _mm512_div_ps, _mm512_div_pd;
        sqrt(v): _mm512_sqrt_ps, _mm512_sqrt_pd;
        abs(v) = _mm512_andnot_ps(_mm512_set1_ps(-0.0), v),
            _mm512_andnot_pd(_mm512_set1_pd(-0.0), v);
        floor(v): _mm512_roundscale_ps::<DOWN>, _mm512_roundscale_pd::<DOWN>;
        ceil(v): _mm512_roundscale_ps::<UP>, _mm512_roundscale_pd::<UP>;
        trunc(v): _mm512_roundscale_ps::<INWARD>, _mm512_roundscale_pd::<INWARD>;
        round_ties_even(v): _mm512_roundscale_ps::<NEAREST>, _mm512_roundscale_pd::<NEAREST>;

        mask_of(bits) = bits as _;
        splat_pair(even, odd) = _mm512_setr4_ps(even, odd, even, odd),
            _mm512_setr4_pd(even, odd, even, odd);
        load_blocks(blocks) = {
            let low = _mm512_castps256_ps512(_mm256_loadu2_m128(blocks[1], blocks[0]));
            _mm512_insertf32x8::<1>(low, _mm256_loadu2_m128(blocks[3], blocks[2]))
        }, {
            let low = _mm512_castpd256_pd512(_mm256_loadu2_m128d(blocks[1], blocks[0]));
            _mm512_insertf64x4::<1>(low, _mm256_loadu2_m128d(blocks[3], blocks[2]))
        };
        swap_pairs(v): _mm512_permute_ps::<0b10_11_00_01>, _mm512_permute_pd::<0b0101_0101>;
        spread_pairs(v) = [_mm512_moveldup_ps(v), _mm512_movehdup_ps(v)],
            [_mm512_movedup_pd(v), _mm512_unpackhi_pd(v, v)];
        interleave(a, b) = [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)],
            [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        interleave_64(a, b) = [_mm512_shuffle_ps::<0x44>(a, b), _mm512_shuffle_ps::<0xee>(a, b)],
            [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        sum_pairs(v) = {
            let half = _mm256_add_ps(_mm512_castps512_ps256(v), _mm512_extractf32x8_ps::<1>(v));
            Floats::<T>::sum_pairs(Avx2::assume(), half)
        }, {
            let half = _mm256_add_pd(_mm512_castpd512_pd256(v), _mm512_extractf64x4_pd::<1>(v));
            Floats::<T>::sum_pairs(Avx2::assume(), half)
        };
    }
}}

/// Each lane holds two `bf16`, and gains both products. Subnormal numbers count as zero.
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
        // SAFETY: the caller promises BF16, and the token proves the rest.
        unsafe { enter(kernel) }
    }

    #[inline(always)]
    unsafe fn accumulate(_: Avx512, a: __m512, b: __m512, sum: __m512) -> __m512 {
        use core::mem::transmute;
        // SAFETY: as above, and both types are 512 plain bits.
        unsafe {
            _mm512_dpbf16_ps(
                sum,
                transmute::<__m512, __m512bh>(a),
                transmute::<__m512, __m512bh>(b),
            )
        }
    }
}
