//! The types that a lane can hold, and what the layer needs to know of each.

use super::native::{Floats, Native};
use super::{Simd, math::Constants};
use core::fmt::Debug;
use ferroblas_types::Real;

/// `f32`, `f64`, `i32`, `u32`, `i64` or `u64`. Sealed.
pub trait Lane: Number + Default + PartialOrd + Debug + Send + Sync + 'static {
    /// The unsigned integer of this width, which holds a lane's bits, or an index.
    type Bits: Integer<Bits = Self::Bits>;
}

/// The integer lanes. Sealed.
pub trait Integer: Lane + Ord + Whole {}

/// The floating-point lanes. Sealed.
pub trait Float: Lane + Real + Fractional + Constants {}

pub type Register<T, S> = <<T as Number>::Table<S> as Native<T>>::Register;
pub type Choice<T, S> = <<T as Number>::Table<S> as Native<T>>::Mask;

/// Seals [`Lane`].
pub trait Number: Copy {
    /// The token, seen as the table for this type alone. With that, generic code needs no bound
    /// that joins the two.
    type Table<S: Simd>: Native<Self>;
    const IS_FLOAT: bool;
    const IS_SIGNED: bool;
    /// What is below and above every number.
    const EXTREMES: [Self; 2];

    fn table<S: Simd>(simd: S) -> Self::Table<S>;

    /// `self as U`, through the one of the functions below that is for this type.
    fn convert<U: Number>(self) -> U;
    fn of_f32(x: f32) -> Self;
    fn of_f64(x: f64) -> Self;
    fn of_i32(x: i32) -> Self;
    fn of_u32(x: u32) -> Self;
    fn of_i64(x: i64) -> Self;
    fn of_u64(x: u64) -> Self;

    /// The quotients of two vectors.
    fn divide<S: Simd>(simd: S, a: Register<Self, S>, b: Register<Self, S>) -> Register<Self, S>;
}

/// Seals [`Integer`].
pub trait Whole {
    fn remainder(self, divisor: Self) -> Self;
}

/// Seals [`Float`].
pub trait Fractional: Number + Real {
    type FloatTable<S: Simd>: Floats<Self, Register = Register<Self, S>>;

    fn float_table<S: Simd>(simd: S) -> Self::FloatTable<S>;
}

macro_rules! lane {
    ($lane:ty, $bits:ty, $own:ident, $($rest:item)+) => {
        impl Lane for $lane {
            type Bits = $bits;
        }

        #[allow(clippy::unnecessary_cast, reason = "one of the types is its own")]
        impl Number for $lane {
            type Table<S: Simd> = S::Token;

            #[inline(always)]
            fn table<S: Simd>(simd: S) -> S::Token {
                simd.token()
            }

            #[inline(always)]
            fn convert<U: Number>(self) -> U {
                U::$own(self)
            }

            lane!(@as of_i32: i32, of_u32: u32, of_i64: i64, of_u64: u64);
            $($rest)+
        }
    };
    (@as $($name:ident: $from:ty),+) => {$(
        #[inline(always)]
        fn $name(x: $from) -> Self {
            x as Self
        }
    )+};
    // The same as `as`, in a form that x86 has vector instructions for.
    (@saturating $($name:ident: $from:ty),+) => {$(
        #[inline(always)]
        fn $name(x: $from) -> Self {
            let least = Self::MIN as $from;
            let beyond = (Self::MAX / 2 + 1) as $from * 2.0;
            let inside = if x < beyond { x } else { 0.0 };
            let inside = if inside > least { inside } else { least };
            // SAFETY: it is not NaN, and lies within the type.
            let whole = unsafe { inside.to_int_unchecked::<Self>() };
            whole | if x >= beyond { Self::MAX } else { 0 }
        }
    )+};
}

macro_rules! floats {
    ($($lane:ty: $bits:ty, $own:ident;)+) => {$(
        lane! { $lane, $bits, $own,
            const IS_FLOAT: bool = true;
            const IS_SIGNED: bool = true;
            const EXTREMES: [Self; 2] = [Self::NEG_INFINITY, Self::INFINITY];

            lane!(@as of_f32: f32, of_f64: f64);

            #[inline(always)]
            fn divide<S: Simd>(
                simd: S, a: Register<Self, S>, b: Register<Self, S>,
            ) -> Register<Self, S> {
                Floats::<Self>::div(simd.token(), a, b)
            }
        }

        impl Float for $lane {}

        impl Fractional for $lane {
            type FloatTable<S: Simd> = S::Token;

            #[inline(always)]
            fn float_table<S: Simd>(simd: S) -> S::Token {
                simd.token()
            }
        }
    )+};
}
floats!(f32: u32, of_f32; f64: u64, of_f64;);

macro_rules! integers {
    ($($lane:ty: $bits:ty, $own:ident;)+) => {$(
        lane! { $lane, $bits, $own,
            const IS_FLOAT: bool = false;
            const IS_SIGNED: bool = Self::MIN != 0;
            const EXTREMES: [Self; 2] = [Self::MIN, Self::MAX];

            lane!(@saturating of_f32: f32, of_f64: f64);

            #[inline(always)]
            fn divide<S: Simd>(
                simd: S, a: Register<Self, S>, b: Register<Self, S>,
            ) -> Register<Self, S> {
                let [a, b] = [a, b].map(|register| super::Vector::<Self, S> { register, simd });
                simd.from_fn(|lane| a[lane].wrapping_div(b[lane])).register
            }
        }

        impl Integer for $lane {}

        impl Whole for $lane {
            #[inline(always)]
            fn remainder(self, divisor: Self) -> Self {
                self.wrapping_rem(divisor)
            }
        }
    )+};
}
integers!(i32: u32, of_i32; u32: u32, of_u32; i64: u64, of_i64; u64: u64, of_u64;);
