//! The element types, and what generic code may ask of them.

use crate::{Error, Result};
use core::{fmt, ops::Neg, str::FromStr};
use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{Float, NumAssign};

/// A complex number of two `f32`.
#[allow(non_camel_case_types)]
pub type c32 = Complex<f32>;

/// A complex number of two `f64`.
#[allow(non_camel_case_types)]
pub type c64 = Complex<f64>;

/// An [`Element`] type as a value.
///
/// Parses, in any letter case, from its name (`f32`, `c64`), its BLAS letter (`s`, `z`, and `h`
/// for `f16`) or hipBLAS's name (`f32_r`, `f64_c`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ElementType {
    /// IEEE half precision.
    F16,
    /// bfloat16: the upper half of an `f32`.
    Bf16,
    /// Single precision.
    F32,
    /// Double precision.
    F64,
    /// Single-precision complex.
    C32,
    /// Double-precision complex.
    C64,
}

impl ElementType {
    /// Every element type.
    pub const ALL: &[Self] = &[Self::F16, Self::Bf16, Self::F32, Self::F64, Self::C32, Self::C64];

    /// The Rust type's name, BLAS's prefix and hipBLAS's name.
    const fn names(self) -> [&'static str; 3] {
        match self {
            Self::F16 => ["f16", "h", "f16_r"],
            Self::Bf16 => ["bf16", "bf16", "bf16_r"],
            Self::F32 => ["f32", "s", "f32_r"],
            Self::F64 => ["f64", "d", "f64_r"],
            Self::C32 => ["c32", "c", "f32_c"],
            Self::C64 => ["c64", "z", "f64_c"],
        }
    }

    /// The name that [`Display`](fmt::Display) prints, which is the Rust type's.
    pub const fn as_str(self) -> &'static str {
        self.names()[0]
    }

    /// What BLAS puts before a routine's name for this type, as the `d` of `dgemm`.
    pub const fn prefix(self) -> &'static str {
        self.names()[1]
    }

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether elements have an imaginary part.
    pub const fn is_complex(self) -> bool {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 | Self::F64 => false,
            Self::C32 | Self::C64 => true,
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |ty: &Self| ty.names().iter().any(|name| name.eq_ignore_ascii_case(text));
        Self::ALL.iter().copied().find(named).ok_or(Error::Parse {
            what: "element type",
            expected: "s, d, c, z, h, f32_r, f64_r, f32_c, f64_c, f16_r or bf16_r",
        })
    }
}

/// The name that hipBLAS's benchmark gives a type, such as `f64_c`.
pub const fn hipblas_name(element: ElementType) -> &'static str {
    element.names()[2]
}

/// [`ElementType`] without `#[non_exhaustive]`. Sibling crates match on this with no wildcard, so
/// that the compiler finds every place that a new type needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownType {
    /// [`ElementType::F16`].
    F16,
    /// [`ElementType::Bf16`].
    Bf16,
    /// [`ElementType::F32`].
    F32,
    /// [`ElementType::F64`].
    F64,
    /// [`ElementType::C32`].
    C32,
    /// [`ElementType::C64`].
    C64,
}

impl KnownType {
    /// The twin of `element`.
    #[inline(always)]
    pub const fn of(element: ElementType) -> Self {
        match element {
            ElementType::F16 => Self::F16,
            ElementType::Bf16 => Self::Bf16,
            ElementType::F32 => Self::F32,
            ElementType::F64 => Self::F64,
            ElementType::C32 => Self::C32,
            ElementType::C64 => Self::C64,
        }
    }

    /// Whether it is only stored, and widened before any arithmetic. Otherwise it is a [`Scalar`].
    #[inline(always)]
    pub const fn is_narrow(self) -> bool {
        match self {
            Self::F16 | Self::Bf16 => true,
            Self::F32 | Self::F64 | Self::C32 | Self::C64 => false,
        }
    }

    /// The type in which products of this type are summed, which is also that of alpha and beta.
    #[inline(always)]
    pub const fn sum_type(self) -> ElementType {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 => ElementType::F32,
            Self::F64 => ElementType::F64,
            Self::C32 => ElementType::C32,
            Self::C64 => ElementType::C64,
        }
    }

    /// The real type of the parts of a sum.
    #[inline(always)]
    pub const fn real_part(self) -> ElementType {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 | Self::C32 => ElementType::F32,
            Self::F64 | Self::C64 => ElementType::F64,
        }
    }
}

mod sealed {
    pub trait Sealed {}
    pub trait Pair<Output> {}
    pub trait Conversion<Target> {}
}

/// What a matrix can hold: a [`Scalar`], [`struct@f16`] or [`bf16`]. Sealed.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + fmt::Display + Send + Sync + 'static
{
    /// This type as a value.
    const TYPE: ElementType;

    /// The complex conjugate, which for a real number is the number.
    #[inline(always)]
    #[must_use]
    fn conj(self) -> Self {
        self
    }
}

/// The four types that BLAS computes in: `f32`, `f64`, [`c32`] and [`c64`]. Sealed.
pub trait Scalar: Element + NumAssign + Neg<Output = Self> {
    /// The type of the real and imaginary parts.
    type Real: Real;

    /// Whether there is an imaginary part.
    const IS_COMPLEX: bool = Self::TYPE.is_complex();
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    /// The number `re + im i`. A real type drops `im`.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;

    /// The real part.
    fn re(self) -> Self::Real;

    /// The imaginary part, which for a real type is zero.
    fn im(self) -> Self::Real;

    /// The number `re + 0 i`.
    #[inline(always)]
    fn from_real(re: Self::Real) -> Self {
        Self::from_parts(re, <Self::Real as Scalar>::ZERO)
    }
}

/// `f32` and `f64`. Sealed.
pub trait Real: Scalar<Real = Self> + Float {
    /// The nearest number of this type.
    fn from_f64(value: f64) -> Self;

    /// The same number as an `f64`.
    fn into_f64(self) -> f64;
}

macro_rules! element {
    ($($element:ty: $variant:ident),+) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const TYPE: ElementType = ElementType::$variant;
        }
    )+};
}
element!(f16: F16, bf16: Bf16, f32: F32, f64: F64);

macro_rules! scalar {
    ($real:ty, $complex_variant:ident) => {
        impl Real for $real {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn into_f64(self) -> f64 {
                self.into()
            }
        }

        impl Scalar for $real {
            type Real = Self;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn from_parts(re: Self, _: Self) -> Self {
                re
            }
            #[inline(always)]
            fn re(self) -> Self {
                self
            }
            #[inline(always)]
            fn im(self) -> Self {
                0.0
            }
        }

        impl sealed::Sealed for Complex<$real> {}

        impl Element for Complex<$real> {
            const TYPE: ElementType = ElementType::$complex_variant;

            #[inline(always)]
            fn conj(self) -> Self {
                Self::new(self.re, -self.im)
            }
        }

        impl Scalar for Complex<$real> {
            type Real = $real;
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);

            #[inline(always)]
            fn from_parts(re: $real, im: $real) -> Self {
                Self::new(re, im)
            }
            #[inline(always)]
            fn re(self) -> $real {
                self.re
            }
            #[inline(always)]
            fn im(self) -> $real {
                self.im
            }
        }
    };
}
scalar!(f32, C32);
scalar!(f64, C64);

/// A narrow type whose products are summed in a wider one, and stored as `Output`. Sealed.
///
/// `f16` and `bf16` sum in `f32`, and give either their own type or `f32`.
pub trait Mixed<Output: Element>: Element + sealed::Pair<Output> {
    /// The type of the sums, and of the scalars alpha and beta.
    type Sum: Element;
}

macro_rules! mixed {
    ($($input:ty => $output:ty),+) => {$(
        impl sealed::Pair<$output> for $input {}

        impl Mixed<$output> for $input {
            type Sum = f32;
        }
    )+};
}
mixed!(f16 => f16, f16 => f32, bf16 => bf16, bf16 => f32);

/// A type whose numbers can be converted to `Target`. That is any real type to any other type, and
/// a complex one to either complex type. Sealed.
pub trait ConvertsTo<Target: Element>: Element + sealed::Conversion<Target> {}
impl<S: Element + sealed::Conversion<T>, T: Element> ConvertsTo<T> for S {}

impl<T: Element> sealed::Conversion<T> for f16 {}
impl<T: Element> sealed::Conversion<T> for bf16 {}
impl<T: Element> sealed::Conversion<T> for f32 {}
impl<T: Element> sealed::Conversion<T> for f64 {}
impl<R: Real, S: Real> sealed::Conversion<Complex<R>> for Complex<S> {}

/// A scalar, or the sum of a [`Mixed`] type, in the type that holds any exactly.
#[inline(always)]
pub fn widened<T: Element>(value: T) -> c64 {
    #[inline(always)]
    fn from<S: Scalar>(value: &dyn core::any::Any) -> Option<c64> {
        value.downcast_ref::<S>().map(|it| c64::new(it.re().into_f64(), it.im().into_f64()))
    }
    let wide = match T::TYPE {
        ElementType::F16 | ElementType::Bf16 => None,
        ElementType::F32 => from::<f32>(&value),
        ElementType::F64 => from::<f64>(&value),
        ElementType::C32 => from::<c32>(&value),
        ElementType::C64 => from::<c64>(&value),
    };
    wide.expect("a 16-bit number is never a scalar")
}
