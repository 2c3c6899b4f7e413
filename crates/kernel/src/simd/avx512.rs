//! AVX-512: thirty-two registers of 512 bits, and masks that cost nothing.

use super::{Accumulate, Avx2, Simd, Token, operations, token};
use core::arch::x86_64::*;

token!(
    /// Proof of AVX-512 F, DQ, BW and VL, and of everything that [`Avx2`] proves.
    Avx512, registers: 32, features: "avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c";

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

impl Simd<f32> for Avx512 {
    type Vector = __m512;
    type Mask = __mmask16;
    const LANES: usize = 16;

    operations! { f32;
        splat(x) = _mm512_set1_ps(x);
        splat_pair(even, odd) = _mm512_setr4_ps(even, odd, even, odd);
        first(count) = ((1u32 << count) - 1) as __mmask16;
        load(from) = _mm512_loadu_ps(from);
        store(to, v) = _mm512_storeu_ps(to, v);
        load_masked(from, mask) = _mm512_maskz_loadu_ps(mask, from);
        store_masked(to, v, mask) = _mm512_mask_storeu_ps(to, mask, v);
        load_blocks(from) = {
            let low = _mm512_castps256_ps512(_mm256_loadu2_m128(from[1], from[0]));
            _mm512_insertf32x8::<1>(low, _mm256_loadu2_m128(from[3], from[2]))
        };
        add(a, b) = _mm512_add_ps(a, b);
        mul(a, b) = _mm512_mul_ps(a, b);
        mul_add(a, b, c) = _mm512_fmadd_ps(a, b, c);
        xor(a, b) = _mm512_xor_ps(a, b);
        abs(v) = _mm512_andnot_ps(_mm512_set1_ps(-0.0), v);
        max(a, b) = _mm512_max_ps(a, b);
        min(a, b) = _mm512_min_ps(a, b);
        equal_bits(a, b) = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b).into();
        spread_pairs(v) = [_mm512_moveldup_ps(v), _mm512_movehdup_ps(v)];
        swap_pairs(v) = _mm512_permute_ps::<0b10_11_00_01>(v);
        interleave(a, b) = [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)];
        interleave_64(a, b) = [_mm512_shuffle_ps::<0x44>(a, b), _mm512_shuffle_ps::<0xee>(a, b)];
        sum_pairs(v) = {
            let half = _mm256_add_ps(_mm512_castps512_ps256(v), _mm512_extractf32x8_ps::<1>(v));
            Simd::<f32>::sum_pairs(Avx2::assume(), half)
        };
    }
}

impl Simd<f64> for Avx512 {
    type Vector = __m512d;
    type Mask = __mmask8;
    const LANES: usize = 8;

    operations! { f64;
        splat(x) = _mm512_set1_pd(x);
        splat_pair(even, odd) = _mm512_setr4_pd(even, odd, even, odd);
        first(count) = ((1u32 << count) - 1) as __mmask8;
        load(from) = _mm512_loadu_pd(from);
        store(to, v) = _mm512_storeu_pd(to, v);
        load_masked(from, mask) = _mm512_maskz_loadu_pd(mask, from);
        store_masked(to, v, mask) = _mm512_mask_storeu_pd(to, mask, v);
        load_blocks(from) = {
            let low = _mm512_castpd256_pd512(_mm256_loadu2_m128d(from[1], from[0]));
            _mm512_insertf64x4::<1>(low, _mm256_loadu2_m128d(from[3], from[2]))
        };
        add(a, b) = _mm512_add_pd(a, b);
        mul(a, b) = _mm512_mul_pd(a, b);
        mul_add(a, b, c) = _mm512_fmadd_pd(a, b, c);
        xor(a, b) = _mm512_xor_pd(a, b);
        abs(v) = _mm512_andnot_pd(_mm512_set1_pd(-0.0), v);
        max(a, b) = _mm512_max_pd(a, b);
        min(a, b) = _mm512_min_pd(a, b);
        equal_bits(a, b) = _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b).into();
        spread_pairs(v) = [_mm512_movedup_pd(v), _mm512_unpackhi_pd(v, v)];
        swap_pairs(v) = _mm512_permute_pd::<0b0101_0101>(v);
        interleave(a, b) = [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        interleave_64(a, b) = [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        sum_pairs(v) = {
            let half = _mm256_add_pd(_mm512_castpd512_pd256(v), _mm512_extractf64x4_pd::<1>(v));
            Simd::<f64>::sum_pairs(Avx2::assume(), half)
        };
    }
}

/// Each lane holds two `bf16`, and gains both products. Subnormal numbers count as zero.
pub struct Avx512Bf16;

impl Accumulate<f32, Avx512> for Avx512Bf16 {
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
