//! Conversions between lane types. They are written lane by lane, in forms that the compiler turns
//! into vector instructions.

use super::{Lane, Simd, Vector};
use core::mem::transmute_copy;

impl<T: Lane, S: Simd> Vector<T, S> {
    /// The lanes' bits.
    #[inline(always)]
    pub fn to_bits(self) -> Vector<T::Bits, S> {
        // SAFETY: all registers of a token have one size, and any bits are a number.
        Vector { register: unsafe { transmute_copy(&self.register) }, simd: self.simd }
    }

    /// The lanes that have these bits.
    #[inline(always)]
    pub fn from_bits(bits: Vector<T::Bits, S>) -> Self {
        // SAFETY: all registers of a token have one size, and any bits are a number.
        Self { register: unsafe { transmute_copy(&bits.register) }, simd: bits.simd }
    }

    /// Each lane `as U`, for a `U` of the same width. So a float becomes an integer by rounding
    /// towards zero, saturates, and gives zero for NaN.
    #[inline(always)]
    pub fn cast<U: Lane<Bits = T::Bits>>(self) -> Vector<U, S> {
        self.simd.from_fn(|lane| self[lane].convert())
    }
}

impl<T: Lane<Bits = u32>, S: Simd> Vector<T, S> {
    /// Each lane `as U`, for a `U` of 64 bits: the first half of the lanes, and the second.
    #[inline(always)]
    pub fn widen<U: Lane<Bits = u64>>(self) -> [Vector<U, S>; 2] {
        let simd = self.simd;
        let half = Self::LANES / 2;
        [simd.from_fn(|at| self[at].convert()), simd.from_fn(|at| self[half + at].convert())]
    }
}

impl<T: Lane<Bits = u64>, S: Simd> Vector<T, S> {
    /// Each lane of this vector and then of `second` `as U`, for a `U` of 32 bits.
    #[inline(always)]
    pub fn narrow<U: Lane<Bits = u32>>(self, second: Self) -> Vector<U, S> {
        let mut both = self.simd.splat(U::default());
        for lane in 0..Self::LANES {
            (both[lane], both[Self::LANES + lane]) = (self[lane].convert(), second[lane].convert());
        }
        both
    }
}
