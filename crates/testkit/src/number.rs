//! The numbers that the reference computes with, and the elements that routines are tested on.

use ferroblas_types::{Element, Scalar, bf16, c32, c64, f16};
use num_traits::Float;
use std::convert::identity;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The arithmetic that the reference needs. It is not sealed, so that the reference can run on
/// exact numbers, or on numbers that count their operations.
pub trait Number:
    Copy
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The additive identity.
    const NOUGHT: Self;
    /// The multiplicative identity.
    const UNIT: Self;

    /// The complex conjugate.
    #[must_use]
    fn conjugate(self) -> Self;
}

impl<T: Scalar> Number for T {
    const NOUGHT: Self = T::ZERO;
    const UNIT: Self = T::ONE;

    fn conjugate(self) -> Self {
        self.conj()
    }
}

/// The further operations that the reference needs for norms, rotations and scaling by a real
/// number. It is not sealed either.
pub trait Normed: Number {
    /// The type of a norm.
    type Norm: Number + PartialOrd;

    /// `|re| + |im|`.
    fn sum_of_parts(self) -> Self::Norm;
    /// `re² + im²`.
    fn squared_modulus(self) -> Self::Norm;
    /// The product with a real number.
    #[must_use]
    fn times(self, factor: Self::Norm) -> Self;
    /// The quotient by a real number.
    #[must_use]
    fn over(self, divisor: Self::Norm) -> Self;
    /// The square root of a real number.
    fn root(square: Self::Norm) -> Self::Norm;
}

impl<T: Scalar> Normed for T {
    type Norm = T::Real;

    fn sum_of_parts(self) -> T::Real {
        self.re().abs() + self.im().abs()
    }
    fn squared_modulus(self) -> T::Real {
        self.re() * self.re() + self.im() * self.im()
    }
    fn times(self, factor: T::Real) -> Self {
        T::from_parts(self.re() * factor, self.im() * factor)
    }
    fn over(self, divisor: T::Real) -> Self {
        T::from_parts(self.re() / divisor, self.im() / divisor)
    }
    fn root(square: T::Real) -> T::Real {
        square.sqrt()
    }
}

/// A scalar type that routines take and the test kit checks. Sealed.
pub trait Tested: Scalar<Real: Value<Wide = f64>> + Value {}
impl<T: Scalar<Real: Value<Wide = f64>> + Value> Tested for T {}

/// An element type, with its precision and its conversions to double precision. Sealed.
pub trait Value: Element {
    /// `f64` or `c64`: the type in which results are checked.
    type Wide: Value<Wide = Self::Wide> + Scalar<Real = f64>;
    /// The machine epsilon: the distance from one to the next larger number.
    const EPSILON: f64;
    /// The smallest positive normal number.
    const SMALLEST: f64;

    /// The same number in double precision.
    fn widen(self) -> Self::Wide;

    /// The nearest number of this type.
    fn narrow(wide: Self::Wide) -> Self;

    /// The nearest number to `re + im i`. A real type drops `im`.
    fn of(re: f64, im: f64) -> Self {
        Self::narrow(Self::Wide::from_parts(re, im))
    }

    /// A signalling NaN in every part, so that computing with it raises the invalid flag even if
    /// the result is dropped.
    fn nan() -> Self;

    /// `|re| + |im|`.
    fn magnitude(self) -> f64 {
        self.widen().re().abs() + self.widen().im().abs()
    }
}

macro_rules! values {
    ($($ty:ty, $part:ty => $wide:ty, $widen:expr, $narrow:expr, $in_every_part:expr;)+) => {$(
        impl Value for $ty {
            type Wide = $wide;
            const EPSILON: f64 = 1.0 / (1u64 << (<$part>::MANTISSA_DIGITS - 1)) as f64;
            const SMALLEST: f64 = f64::from_bits(((1022 + <$part>::MIN_EXP) as u64) << 52);

            #[inline]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }

            fn nan() -> Self {
                // The mantissa's top bit marks a quiet NaN, so set the bit below it.
                let payload = 1 << (<$part>::MANTISSA_DIGITS - 3);
                $in_every_part(<$part>::from_bits(<$part>::INFINITY.to_bits() | payload))
            }
        }
    )+};
}

values! {
    f16, f16 => f64, f16::to_f64, f16::from_f64, identity;
    bf16, bf16 => f64, bf16::to_f64, bf16::from_f64, identity;
    f32, f32 => f64, f64::from, |x| x as f32, identity;
    f64, f64 => f64, f64::from, f64::from, identity;
    c32, f32 => c64, |z: c32| c64::new(z.re.into(), z.im.into()),
        |z: c64| c32::new(z.re as f32, z.im as f32), |x| c32::new(x, x);
    c64, f64 => c64, c64::from, c64::from, |x| c64::new(x, x);
}
