//! AVX2 with FMA: sixteen registers of 256 bits.

use super::{Simd, operations, token};
use core::{arch::x86_64::*, mem::transmute};

token!(
    /// Proof of AVX2, FMA and F16C.
    Avx2, registers: 16, features: "avx2,fma,f16c";

    #[inline(always)]
    fn widen_f16(self, halves: [u16; 8]) -> [f32; 8] {
        // SAFETY: the token proves F16C, and vectors are arrays of their lanes.
        unsafe { transmute(_mm256_cvtph_ps(transmute::<[u16; 8], __m128i>(halves))) }
    }

    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
        // SAFETY: as above.
        unsafe { transmute(_mm256_cvtps_ph::<NEAREST>(transmute::<[f32; 8], __m256>(numbers))) }
    }
);

/// The first `words` 32-bit pieces of a vector, as a mask for loads and a count for stores.
#[derive(Clone, Copy)]
pub struct Words {
    bits: __m256i,
    words: usize,
}

impl Words {
    /// # Safety
    /// AVX2 is available.
    #[inline(always)]
    unsafe fn first(words: usize) -> Self {
        static WINDOW: [i32; 16] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];
        let from = WINDOW[8 - words.min(8)..].as_ptr();
        // SAFETY: at least eight words follow `from`.
        Self { bits: unsafe { _mm256_loadu_si256(from.cast()) }, words }
    }

    /// Stores in up to three pieces, since a masked store takes dozens of micro-ops on AMD's cores.
    ///
    /// # Safety
    /// AVX2 is available, and the chosen words are writable.
    #[inline(always)]
    unsafe fn store(self, mut to: *mut f32, v: __m256) {
        // SAFETY: the pieces add up to exactly the chosen words.
        unsafe {
            if self.words >= 8 {
                return _mm256_storeu_ps(to, v);
            }
            let mut rest = _mm256_castps256_ps128(v);
            if self.words & 4 != 0 {
                _mm_storeu_ps(to, rest);
                (to, rest) = (to.add(4), _mm256_extractf128_ps::<1>(v));
            }
            if self.words & 2 != 0 {
                to.cast::<f64>().write_unaligned(_mm_cvtsd_f64(_mm_castps_pd(rest)));
                (to, rest) = (to.add(2), _mm_movehl_ps(rest, rest));
            }
            if self.words & 1 != 0 {
                _mm_store_ss(to, rest);
            }
        }
    }
}

impl Simd<f32> for Avx2 {
    type Vector = __m256;
    type Mask = Words;
    const LANES: usize = 8;

    operations! { f32;
        splat(x) = _mm256_set1_ps(x);
        splat_pair(even, odd) = _mm256_setr_ps(even, odd, even, odd, even, odd, even, odd);
        first(count) = Words::first(count);
        load(from) = _mm256_loadu_ps(from);
        store(to, v) = _mm256_storeu_ps(to, v);
        load_masked(from, mask) = _mm256_maskload_ps(from, mask.bits);
        store_masked(to, v, mask) = mask.store(to, v);
        load_blocks(from) = _mm256_loadu2_m128(from[1], from[0]);
        add(a, b) = _mm256_add_ps(a, b);
        mul(a, b) = _mm256_mul_ps(a, b);
        mul_add(a, b, c) = _mm256_fmadd_ps(a, b, c);
        xor(a, b) = _mm256_xor_ps(a, b);
        abs(v) = _mm256_andnot_ps(_mm256_set1_ps(-0.0), v);
        max(a, b) = _mm256_max_ps(a, b);
        min(a, b) = _mm256_min_ps(a, b);
        equal_bits(a, b) = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b)) as u32;
        spread_pairs(v) = [_mm256_moveldup_ps(v), _mm256_movehdup_ps(v)];
        swap_pairs(v) = _mm256_permute_ps::<0b10_11_00_01>(v);
        interleave(a, b) = [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)];
        interleave_64(a, b) = [_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0xee>(a, b)];
        sum_pairs(v) = {
            let four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps::<1>(v));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            [_mm_cvtss_f32(two), _mm_cvtss_f32(_mm_movehdup_ps(two))]
        };
    }
}

impl Simd<f64> for Avx2 {
    type Vector = __m256d;
    type Mask = Words;
    const LANES: usize = 4;

    operations! { f64;
        splat(x) = _mm256_set1_pd(x);
        splat_pair(even, odd) = _mm256_setr_pd(even, odd, even, odd);
        first(count) = Words::first(2 * count);
        load(from) = _mm256_loadu_pd(from);
        store(to, v) = _mm256_storeu_pd(to, v);
        load_masked(from, mask) = _mm256_maskload_pd(from, mask.bits);
        store_masked(to, v, mask) = mask.store(to.cast(), _mm256_castpd_ps(v));
        load_blocks(from) = _mm256_loadu2_m128d(from[1], from[0]);
        add(a, b) = _mm256_add_pd(a, b);
        mul(a, b) = _mm256_mul_pd(a, b);
        mul_add(a, b, c) = _mm256_fmadd_pd(a, b, c);
        xor(a, b) = _mm256_xor_pd(a, b);
        abs(v) = _mm256_andnot_pd(_mm256_set1_pd(-0.0), v);
        max(a, b) = _mm256_max_pd(a, b);
        min(a, b) = _mm256_min_pd(a, b);
        equal_bits(a, b) = _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_EQ_OQ>(a, b)) as u32;
        spread_pairs(v) = [_mm256_movedup_pd(v), _mm256_unpackhi_pd(v, v)];
        swap_pairs(v) = _mm256_permute_pd::<0b0101>(v);
        interleave(a, b) = [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)];
        interleave_64(a, b) = [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)];
        sum_pairs(v) = {
            let two = _mm_add_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd::<1>(v));
            [_mm_cvtsd_f64(two), _mm_cvtsd_f64(_mm_unpackhi_pd(two, two))]
        };
    }
}
