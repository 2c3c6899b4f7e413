//! The operations on floating-point lanes that round at most once.

use super::native::{Floats, Token};
use super::{Float, Mask, Simd, Vector};

macro_rules! from_table {
    ($($(#[$doc:meta])+ $name:ident;)+) => {$(
        $(#[$doc])+
        #[inline(always)]
        pub fn $name(self) -> Self {
            self.with(T::float_table(self.simd).$name(self.register))
        }
    )+};
}

impl<T: Float, S: Simd> Vector<T, S> {
    from_table! {
        /// The square roots.
        sqrt;
        /// Rounds down.
        floor;
        /// Rounds up.
        ceil;
        /// Rounds towards zero.
        trunc;
        /// Rounds to the nearest integer, and a half to the even one. It is the faster kind.
        round_ties_even;
    }

    /// Rounds to the nearest integer, and a half away from zero, as [`f32::round`] does.
    #[inline(always)]
    pub fn round(self) -> Self {
        let under_half = self.simd.splat(T::of_f32(0.5) - T::epsilon() / T::of_u32(4));
        (self + under_half.copysign(self)).trunc()
    }

    /// `self * factor + term`, in the fastest way: rounded once with AVX2, AVX-512 and NEON, and
    /// twice elsewhere, unless the whole program is built for a processor that fuses.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        self.with(T::float_table(self.simd).mul_add(self.register, factor.register, term.register))
    }

    /// `self * factor + term`, rounded once everywhere. Where no instruction does that, it goes
    /// lane by lane through `libm`.
    #[inline(always)]
    pub fn fma(self, factor: Self, term: Self) -> Self {
        match S::Token::FUSES {
            true => self.mul_add(factor, term),
            false => self.simd.from_fn(|at| T::libm_fma(self[at], factor[at], term[at])),
        }
    }

    /// The magnitudes of these lanes with the signs of those of `sign`.
    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        Self::from_bits(self.abs().to_bits() | sign.to_bits() & self.sign_bit())
    }

    /// The lanes that are NaN.
    #[inline(always)]
    pub fn is_nan(self) -> Mask<T, S> {
        self.simd_ne(self)
    }

    /// The lanes that are neither infinite nor NaN.
    #[inline(always)]
    pub fn is_finite(self) -> Mask<T, S> {
        self.abs().simd_lt(self.simd.splat(T::infinity()))
    }
}
