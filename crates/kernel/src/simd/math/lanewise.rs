//! The functions that go lane by lane through `libm`.

use crate::simd::{Float, Simd, Vector};
use libm::Libm;

/// Defines `libm`'s functions for generic code, and a method of vectors for each that has one.
macro_rules! lanewise {
    (
        [$($inner:ident($($x:ident),+) = $source:ident;)+]
        $($(#[$doc:meta])+ $name:ident($($other:ident)?) = $scalar:ident, $libm:ident;)+
    ) => {
        pub trait Lanewise: Sized {
            $(fn $inner($($x: Self),+) -> Self;)+
            $(fn $scalar(x: Self $(, $other: Self)?) -> Self;)+
        }

        lanewise!(@impl f32 f64: {
            $($inner($($x),+) = $source;)+ $($scalar(x $(, $other)?) = $libm;)+
        });

        /// These go lane by lane through the `libm` crate, so they are no faster than scalar code.
        impl<T: Float, S: Simd> Vector<T, S> {$(
            $(#[$doc])+
            #[inline(always)]
            pub fn $name(self $(, $other: Self)?) -> Self {
                self.out_of_line([self $(, $other)?], |[x $(, $other)?]| T::$scalar(x $(, $other)?))
            }
        )+}
    };
    (@impl $($float:ty)+: $functions:tt) => { $(lanewise!(@one $float, $functions);)+ };
    (@one $float:ty, { $($name:ident($($x:ident),+) = $libm:ident;)+ }) => {
        impl Lanewise for $float {$(
            #[inline]
            fn $name($($x: Self),+) -> Self {
                Libm::<Self>::$libm($($x),+)
            }
        )+}
    };
}

lanewise! {
    [libm_sin(x) = sin; libm_cos(x) = cos; libm_fma(a, b, c) = fma;]
    /// The cube root.
    cbrt() = libm_cbrt, cbrt;
    /// The tangent.
    tan() = libm_tan, tan;
    /// The inverse sine.
    asin() = libm_asin, asin;
    /// The inverse cosine.
    acos() = libm_acos, acos;
    /// The inverse tangent.
    atan() = libm_atan, atan;
    /// The hyperbolic sine.
    sinh() = libm_sinh, sinh;
    /// The hyperbolic cosine.
    cosh() = libm_cosh, cosh;
    /// The inverse hyperbolic sine.
    asinh() = libm_asinh, asinh;
    /// The inverse hyperbolic cosine.
    acosh() = libm_acosh, acosh;
    /// The inverse hyperbolic tangent.
    atanh() = libm_atanh, atanh;
    /// `1 - erf(self)`, without cancellation.
    erfc() = libm_erfc, erfc;
    /// The gamma function, which C calls `tgamma`.
    gamma() = libm_gamma, tgamma;
    /// The natural logarithm of the gamma function's magnitude, which C calls `lgamma`.
    ln_gamma() = libm_ln_gamma, lgamma;
    /// `self` to the power `exponent`.
    powf(exponent) = libm_pow, pow;
    /// `sqrt(self² + other²)`, with no overflow on the way.
    hypot(other) = libm_hypot, hypot;
    /// The angle of the point `(other, self)`.
    atan2(other) = libm_atan2, atan2;
}

impl<T: Float, S: Simd> Vector<T, S> {
    /// Applies a function outside the token's code: `libm` has SSE instructions in assembly, which
    /// are several times slower among AVX ones.
    #[inline(always)]
    fn out_of_line<const N: usize>(
        mut self,
        arguments: [Self; N],
        f: impl Fn([T; N]) -> T,
    ) -> Self {
        #[inline(never)]
        fn apply<T: Float, S: Simd, const N: usize>(
            results: &mut [T],
            arguments: &[Vector<T, S>; N],
            f: impl Fn([T; N]) -> T,
        ) {
            for (lane, result) in results.iter_mut().enumerate() {
                *result = f(arguments.each_ref().map(|argument| argument[lane]));
            }
        }
        apply(self.as_mut_slice(), &arguments, f);
        self
    }

    /// `sqrt(self² + second² + third²)`, by [`hypot`](Self::hypot) twice.
    #[inline(always)]
    pub fn hypot3(self, second: Self, third: Self) -> Self {
        self.hypot(second).hypot(third)
    }
}
