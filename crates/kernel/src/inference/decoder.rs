//! How the tiles for narrow weights turn codes into a register of `f32`.

use crate::simd::native::Floats;
use ferroblas_types::internal::Minifloat;

/// The most lanes of a vector.
const MAX_LANES: usize = 16;
/// The lanes that a token widens from `f16` at once.
pub const F16_LANES: usize = 8;

/// A code is in the low bits of a word, whose other bits are ignored.
pub trait Decoder: Copy {
    /// The value of one code.
    fn number(self, code: u32) -> f32;

    /// The vector with the value of `code(lane)` in each lane.
    fn vector<S: Floats<f32>>(self, s: S, code: impl Fn(usize) -> u32) -> S::Register;
}

#[inline(always)]
fn register_of<S: Floats<f32>>(s: S, numbers: &[f32; MAX_LANES]) -> S::Register {
    // SAFETY: the array is as long as any vector.
    unsafe { s.load(numbers.as_ptr()) }
}

/// A function of one code, which the compiler computes for all lanes side by side.
#[derive(Clone, Copy)]
pub struct ByLane<F>(pub F);

impl<F: Fn(u32) -> f32 + Copy> Decoder for ByLane<F> {
    #[inline(always)]
    fn number(self, code: u32) -> f32 {
        self.0(code)
    }

    #[inline(always)]
    fn vector<S: Floats<f32>>(self, s: S, code: impl Fn(usize) -> u32) -> S::Register {
        let mut numbers = [0.0; MAX_LANES];
        for lane in 0..S::LANES {
            numbers[lane] = self.0(code(lane));
        }
        register_of(s, &numbers)
    }
}

/// For tokens of at least [`F16_LANES`] lanes, which widen `f16` in one instruction. That also
/// takes care of subnormal numbers.
#[derive(Clone, Copy)]
pub struct ThroughF16<F> {
    /// The bits of the `f16` that is a code's value over `scale`.
    pub half: F,
    pub scale: f32,
}

impl<F: Fn(u32) -> u16 + Copy> Decoder for ThroughF16<F> {
    #[inline(always)]
    fn number(self, code: u32) -> f32 {
        Minifloat::F16.decode((self.half)(code).into()) * self.scale
    }

    #[inline(always)]
    fn vector<S: Floats<f32>>(self, s: S, code: impl Fn(usize) -> u32) -> S::Register {
        let mut numbers = [0.0; MAX_LANES];
        for first in (0..S::LANES).step_by(F16_LANES) {
            let mut halves = [0; F16_LANES];
            for lane in 0..F16_LANES {
                halves[lane] = (self.half)(code(first + lane));
            }
            numbers[first..first + F16_LANES].copy_from_slice(&s.widen_f16(halves));
        }
        let unscaled = register_of(s, &numbers);
        if self.scale == 1.0 { unscaled } else { s.mul(unscaled, s.splat(self.scale)) }
    }
}

/// The ratio of an e4m3 to the `f16` with the same fields, whose bias is 8 more.
pub const E4M3_SCALE: f32 = 256.0;

/// The `f16` that is an e4m3 over [`E4M3_SCALE`].
#[inline(always)]
pub fn half_of_e4m3(code: u32) -> u16 {
    const SIGN: u16 = 0x8000;
    const MAGNITUDE: u16 = 0x3f80;
    const TOP_OF_EXPONENT: u16 = 0x4000;
    let shifted = (i16::from(code as i8) << 7) as u16;
    // Only NaN has all bits of the magnitude set, so only it carries into the fifth of the exponent.
    let carry = ((shifted & MAGNITUDE) + 0x80) & TOP_OF_EXPONENT;
    shifted & (SIGN | MAGNITUDE) | carry
}

/// An e5m2 is the high byte of an `f16`.
#[inline(always)]
pub fn half_of_e5m2(code: u32) -> u16 {
    (code as u16) << 8
}
