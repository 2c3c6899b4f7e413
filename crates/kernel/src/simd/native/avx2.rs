//! AVX2 with FMA: sixteen registers of 256 bits.

use super::macros::{cast, on_bits, table, token};
use super::{Floats, MAX_BLOCKS, Native, portable::scatter};
use core::{arch::x86_64::*, mem::transmute};

token!(
    /// Proof of AVX2, FMA and F16C, whose vectors have 256 bits.
    Avx2, registers: 16, fuses: true, features: "avx2,fma,f16c";

    const HAS_MASKED_LOADS: bool = true;

    #[inline(always)]
    fn widen_f16(self, halves: [u16; 8]) -> [f32; 8] {
        // SAFETY: the token proves F16C, and vectors are arrays of their lanes.
        unsafe { transmute(_mm256_cvtph_ps(transmute::<[u16; 8], __m128i>(halves))) }
    }

    #[inline(always)]
    fn widen_bf16(self, halves: [u16; 8]) -> [f32; 8] {
        // SAFETY: the token proves AVX2, and vectors are arrays of their lanes.
        unsafe {
            let words = _mm256_cvtepu16_epi32(transmute::<[u16; 8], __m128i>(halves));
            transmute(_mm256_slli_epi32::<16>(words))
        }
    }

    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        const EVEN: i32 = _MM_FROUND_TO_NEAREST_INT;
        // SAFETY: the token proves F16C, and vectors are arrays of their lanes.
        unsafe { transmute(_mm256_cvtps_ph::<EVEN>(transmute::<[f32; 8], __m256>(numbers))) }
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

/// Loads 4, 8, 16 or 32 bytes, and zeroes the rest of the vector.
///
/// # Safety
/// AVX2 is available, and the bytes are readable.
#[inline(always)]
pub(super) unsafe fn load_bytes(from: *const f32, bytes: usize) -> __m256 {
    // SAFETY: each arm reads just its own number of bytes.
    unsafe {
        _mm256_zextps128_ps256(match bytes {
            4 => _mm_load_ss(from),
            8 => _mm_castpd_ps(_mm_set_sd(from.cast::<f64>().read_unaligned())),
            16 => _mm_loadu_ps(from),
            _ => return _mm256_loadu_ps(from),
        })
    }
}

/// Stores that many.
///
/// # Safety
/// AVX2 is available, and the bytes are writable.
#[inline(always)]
pub(super) unsafe fn store_bytes(to: *mut f32, v: __m256, bytes: usize) {
    // SAFETY: the words are those bytes.
    unsafe { Words::first(bytes / 4).store(to, v) }
}

/// AVX2 has no multiplication of 64-bit lanes, but the compiler knows a short sequence for it.
#[inline(always)]
fn multiply_64(a: __m256i, b: __m256i) -> __m256i {
    // SAFETY: a vector has the size of an array of its lanes, and any bits are valid in both.
    unsafe {
        let [a, b] = transmute::<[__m256i; 2], [[u64; 4]; 2]>([a, b]);
        transmute::<[u64; 4], __m256i>(core::array::from_fn(|lane| a[lane].wrapping_mul(b[lane])))
    }
}

/// # Safety
/// AVX2 is available.
#[inline(always)]
unsafe fn shift_right_signed_64(v: __m256i, counts: __m256i) -> __m256i {
    // SAFETY: these intrinsics touch no memory, and need only AVX2, which is available.
    unsafe {
        let signs = _mm256_cmpgt_epi64(_mm256_setzero_si256(), v);
        _mm256_xor_si256(_mm256_srlv_epi64(_mm256_xor_si256(v, signs), counts), signs)
    }
}

/// Compares unsigned lanes as signed ones, with their top bits flipped.
macro_rules! less_unsigned {
    ($simd:expr, $a:ident, $b:ident) => {{
        let top = Native::<I>::splat($simd, I::MIN);
        Native::<I>::less($simd, _mm256_xor_si256($a, top), _mm256_xor_si256($b, top))
    }};
}

/// A token for cells that call other operations. That is sound, because a cell is the body of a
/// method whose `self` is a token too.
const AVX2: Avx2 = Avx2(());

table! { Native for Avx2, bytes: 32, {
    types {
        Register = __m256, __m256d, __m256i, __m256i;
        Mask = Register;
        Prefix = Words;
    }
    operations {
        fn splat(x: T) -> Register =
            _mm256_set1_ps(x), _mm256_set1_pd(x),
            _mm256_set1_epi32(x as I), _mm256_set1_epi64x(x as I);
        fn first(count: usize) -> Prefix = Words::first(count), Words::first(2 * count);
        unsafe fn load(from: *const T) -> Register =
            _mm256_loadu_ps(from), _mm256_loadu_pd(from),
            _mm256_loadu_si256(from.cast()), _mm256_loadu_si256(from.cast());
        unsafe fn store(to: *mut T, v: Register) =
            _mm256_storeu_ps(to, v), _mm256_storeu_pd(to, v),
            _mm256_storeu_si256(to.cast(), v), _mm256_storeu_si256(to.cast(), v);
        unsafe fn load_prefix(from: *const T, prefix: Prefix) -> Register =
            AVX2.load_masked(from, cast!(prefix.bits));
        unsafe fn store_prefix(to: *mut T, v: Register, prefix: Prefix) =
            prefix.store(to.cast(), cast!(v));
        unsafe fn load_masked(from: *const T, mask: Mask) -> Register =
            cast!(_mm256_maskload_ps(from.cast(), cast!(mask))),
            cast!(_mm256_maskload_pd(from.cast(), cast!(mask)));
        unsafe fn store_masked(to: *mut T, v: Register, mask: Mask) =
            _mm256_maskstore_ps(to.cast(), cast!(mask), cast!(v));
        unsafe fn gather(from: *const T, indices: Register, mask: Mask) -> Register =
            cast!(_mm256_mask_i32gather_ps::<4>(
                cast!([0; 8]), from.cast(), cast!(indices), cast!(mask)
            )),
            cast!(_mm256_mask_i64gather_pd::<8>(
                cast!([0; 8]), from.cast(), cast!(indices), cast!(mask)
            ));
        unsafe fn scatter(to: *mut T, indices: Register, v: Register, mask: Mask) =
            scatter::<T, U, N>(to, cast!(indices), cast!(v), Native::<T>::bits(AVX2, mask));

        fn add(a: Register, b: Register) -> Register =>
            _mm256_add_ps, _mm256_add_pd, _mm256_add_epi32, _mm256_add_epi64;
        fn sub(a: Register, b: Register) -> Register =>
            _mm256_sub_ps, _mm256_sub_pd, _mm256_sub_epi32, _mm256_sub_epi64;
        fn mul(a: Register, b: Register) -> Register =>
            _mm256_mul_ps, _mm256_mul_pd, _mm256_mullo_epi32, multiply_64;
        fn min(a: Register, b: Register) -> Register =
            _mm256_min_ps(a, b), _mm256_min_pd(a, b),
            _mm256_min_epi32(a, b), _mm256_min_epu32(a, b),
            _mm256_blendv_epi8(b, a, _mm256_cmpgt_epi64(b, a)),
            _mm256_blendv_epi8(b, a, less_unsigned!(AVX2, a, b));
        fn max(a: Register, b: Register) -> Register =
            _mm256_max_ps(a, b), _mm256_max_pd(a, b),
            _mm256_max_epi32(a, b), _mm256_max_epu32(a, b),
            _mm256_blendv_epi8(b, a, _mm256_cmpgt_epi64(a, b)),
            _mm256_blendv_epi8(b, a, less_unsigned!(AVX2, b, a));

        fn and(a: Register, b: Register) -> Register =>
            _mm256_and_ps, _mm256_and_pd, _mm256_and_si256, _mm256_and_si256;
        fn or(a: Register, b: Register) -> Register =>
            _mm256_or_ps, _mm256_or_pd, _mm256_or_si256, _mm256_or_si256;
        fn xor(a: Register, b: Register) -> Register =>
            _mm256_xor_ps, _mm256_xor_pd, _mm256_xor_si256, _mm256_xor_si256;
        fn shift_left(v: Register, counts: Register) -> Register =
            on_bits!(_mm256_sllv_epi32(v, counts)),
            on_bits!(_mm256_sllv_epi64(v, counts));
        fn shift_right(v: Register, counts: Register) -> Register =
            on_bits!(_mm256_srlv_epi32(v, counts)),
            on_bits!(_mm256_srlv_epi64(v, counts));
        fn shift_right_signed(v: Register, counts: Register) -> Register =
            on_bits!(_mm256_srav_epi32(v, counts)),
            on_bits!(shift_right_signed_64(v, counts));

        fn equal(a: Register, b: Register) -> Mask =>
            _mm256_cmp_ps::<_CMP_EQ_OQ>, _mm256_cmp_pd::<_CMP_EQ_OQ>,
            _mm256_cmpeq_epi32, _mm256_cmpeq_epi64;
        fn less(a: Register, b: Register) -> Mask =
            _mm256_cmp_ps::<_CMP_LT_OQ>(a, b), _mm256_cmp_pd::<_CMP_LT_OQ>(a, b),
            _mm256_cmpgt_epi32(b, a), less_unsigned!(AVX2, a, b),
            _mm256_cmpgt_epi64(b, a), less_unsigned!(AVX2, a, b);
        fn select(mask: Mask, a: Register, b: Register) -> Register =
            cast!(_mm256_blendv_ps(cast!(b), cast!(a), cast!(mask))),
            cast!(_mm256_blendv_pd(cast!(b), cast!(a), cast!(mask)));
        fn mask_and(mask: Mask, other: Mask) -> Mask = on_bits!(_mm256_and_si256(mask, other));
        fn mask_or(mask: Mask, other: Mask) -> Mask = on_bits!(_mm256_or_si256(mask, other));
        fn mask_xor(mask: Mask, other: Mask) -> Mask = on_bits!(_mm256_xor_si256(mask, other));
        fn mask_not(mask: Mask) -> Mask = cast!(_mm256_xor_si256(cast!(mask), cast!([-1; 8])));
        fn bits(mask: Mask) -> u32 =
            _mm256_movemask_ps(cast!(mask)) as u32, _mm256_movemask_pd(cast!(mask)) as u32;
    }
}}

// Directions of rounding. Like Rust's own, these raise no inexact flag.
pub(super) const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
pub(super) const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
pub(super) const UP: i32 = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
pub(super) const INWARD: i32 = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;

table! { Floats for Avx2, bytes: 32, {
    types {
        Compact = Avx2;
    }
    operations {
        unsafe fn load_low(from: *const T, count: usize) -> Register =
            cast!(load_bytes(from.cast(), count * size_of::<T>()));
        fn mul_add(a: Register, b: Register, c: Register) -> Register =>
            _mm256_fmadd_ps, _mm256_fmadd_pd;
        fn sub_product(a: Register, b: Register, c: Register) -> Register =>
            _mm256_fnmadd_ps, _mm256_fnmadd_pd;
        fn div(a: Register, b: Register) -> Register => _mm256_div_ps, _mm256_div_pd;
        fn sqrt(v: Register) -> Register => _mm256_sqrt_ps, _mm256_sqrt_pd;
        fn abs(v: Register) -> Register =
            _mm256_andnot_ps(_mm256_set1_ps(-0.0), v),
            _mm256_andnot_pd(_mm256_set1_pd(-0.0), v);
        fn floor(v: Register) -> Register => _mm256_round_ps::<DOWN>, _mm256_round_pd::<DOWN>;
        fn ceil(v: Register) -> Register => _mm256_round_ps::<UP>, _mm256_round_pd::<UP>;
        fn trunc(v: Register) -> Register => _mm256_round_ps::<INWARD>, _mm256_round_pd::<INWARD>;
        fn round_ties_even(v: Register) -> Register =>
            _mm256_round_ps::<NEAREST>, _mm256_round_pd::<NEAREST>;

        fn splat_pair(even: T, odd: T) -> Register =
            _mm256_setr_ps(even, odd, even, odd, even, odd, even, odd),
            _mm256_setr_pd(even, odd, even, odd);
        unsafe fn load_blocks(blocks: [*const T; MAX_BLOCKS]) -> Register =
            _mm256_loadu2_m128(blocks[1], blocks[0]),
            _mm256_loadu2_m128d(blocks[1], blocks[0]);
        fn swap_pairs(v: Register) -> Register =>
            _mm256_permute_ps::<0b10_11_00_01>, _mm256_permute_pd::<0b0101>;
        fn spread_pairs(v: Register) -> [Register; 2] =
            [_mm256_moveldup_ps(v), _mm256_movehdup_ps(v)],
            [_mm256_movedup_pd(v), _mm256_unpackhi_pd(v, v)];
        fn interleave(a: Register, b: Register) -> [Register; 2] =
            [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)],
            [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)];
        fn interleave_64(a: Register, b: Register) -> [Register; 2] =
            [_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0xee>(a, b)],
            [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)];
        fn sum_pairs(v: Register) -> [T; 2] = {
            let four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps::<1>(v));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            [_mm_cvtss_f32(two), _mm_cvtss_f32(_mm_movehdup_ps(two))]
        }, {
            let two = _mm_add_pd(_mm256_castpd256_pd128(v), _mm256_extractf128_pd::<1>(v));
            [_mm_cvtsd_f64(two), _mm_cvtsd_f64(_mm_unpackhi_pd(two, two))]
        };
    }
}}
