//! AVX-512: thirty-two registers of 512 bits, and masks that cost nothing.

use super::{Avx2, Simd, Token, operations, token};
use core::arch::x86_64::*;

token!(
    /// Proof of AVX-512 F, DQ, BW and VL, and of everything that [`Avx2`] proves.
    Avx512, registers: 32, features: "avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c"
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
        mul(a, b) = _mm512_mul_ps(a, b);
        mul_add(a, b, c) = _mm512_fmadd_ps(a, b, c);
        xor(a, b) = _mm512_xor_ps(a, b);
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
        mul(a, b) = _mm512_mul_pd(a, b);
        mul_add(a, b, c) = _mm512_fmadd_pd(a, b, c);
        xor(a, b) = _mm512_xor_pd(a, b);
        swap_pairs(v) = _mm512_permute_pd::<0b0101_0101>(v);
        interleave(a, b) = [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        interleave_64(a, b) = [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)];
        sum_pairs(v) = {
            let half = _mm256_add_pd(_mm512_castpd512_pd256(v), _mm512_extractf64x4_pd::<1>(v));
            Simd::<f64>::sum_pairs(Avx2::assume(), half)
        };
    }
}
