//! The operators of vectors.

use super::{Integer, Lane, Simd, Vector, native::Native};
use core::ops::*;

/// An operator with a vector on its left, with its form that assigns.
macro_rules! operator {
    (
        $bound:ident, $trait:ident $method:ident, $assign:ident $assigns:ident, $right:ty,
        |$a:ident, $b:ident| $body:expr
    ) => {
        impl<T: $bound, S: Simd> $trait<$right> for Vector<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $right) -> Self {
                let $a = self;
                $body
            }
        }

        impl<T: $bound, S: Simd> $assign<$right> for Vector<T, S> {
            #[inline(always)]
            fn $assigns(&mut self, other: $right) {
                *self = $trait::$method(*self, other);
            }
        }
    };
}

/// The same, and with a scalar on either side.
macro_rules! operators {
    ($bound:ident $lanes:tt: $(
        $trait:ident $method:ident, $assign:ident $assigns:ident, |$a:ident, $b:ident| $body:expr;
    )+) => {$(
        operator!($bound, $trait $method, $assign $assigns, Self, |$a, $b| $body);
        operator!($bound, $trait $method, $assign $assigns, T, |a, b| a.$method(a.simd.splat(b)));
        operators!(@left $trait $method $lanes);
    )+};
    (@left $trait:ident $method:ident [$($lane:ty),+]) => {$(
        impl<S: Simd> $trait<Vector<$lane, S>> for $lane {
            type Output = Vector<$lane, S>;

            #[inline(always)]
            fn $method(self, other: Self::Output) -> Self::Output {
                other.simd.splat(self).$method(other)
            }
        }
    )+};
}

operators! { Lane [f32, f64, i32, u32, i64, u64]:
    Add add, AddAssign add_assign, |a, b| a.with(a.table().add(a.register, b.register));
    Sub sub, SubAssign sub_assign, |a, b| a.with(a.table().sub(a.register, b.register));
    Mul mul, MulAssign mul_assign, |a, b| a.with(a.table().mul(a.register, b.register));
    Div div, DivAssign div_assign, |a, b| a.with(T::divide(a.simd, a.register, b.register));
}

operators! { Integer [i32, u32, i64, u64]:
    Rem rem, RemAssign rem_assign, |a, b| a.simd.from_fn(|lane| a[lane].remainder(b[lane]));
    BitAnd bitand, BitAndAssign bitand_assign, |a, b| a.with(a.table().and(a.register, b.register));
    BitOr bitor, BitOrAssign bitor_assign, |a, b| a.with(a.table().or(a.register, b.register));
    BitXor bitxor, BitXorAssign bitxor_assign, |a, b| a.with(a.table().xor(a.register, b.register));
}

#[inline(always)]
fn modulo_width<T: Integer, S: Simd>(counts: Vector<T, S>) -> Vector<T, S> {
    counts & T::of_u32(8 * size_of::<T>() as u32 - 1)
}

operator!(Integer, Shl shl, ShlAssign shl_assign, Self, |v, counts| {
    v.with(v.table().shift_left(v.register, modulo_width(counts).register))
});
operator!(Integer, Shr shr, ShrAssign shr_assign, Self, |v, counts| {
    let counts = modulo_width(counts).register;
    v.with(match T::IS_SIGNED {
        true => v.table().shift_right_signed(v.register, counts),
        false => v.table().shift_right(v.register, counts),
    })
});
operator!(Integer, Shl shl, ShlAssign shl_assign, u32, |v, n| v << v.simd.splat(T::of_u32(n)));
operator!(Integer, Shr shr, ShrAssign shr_assign, u32, |v, n| v >> v.simd.splat(T::of_u32(n)));

impl<T: Lane, S: Simd> Neg for Vector<T, S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        match T::IS_FLOAT {
            true => Self::from_bits(self.to_bits() ^ self.sign_bit()),
            false => self.simd.splat(T::default()) - self,
        }
    }
}

impl<T: Integer, S: Simd> Not for Vector<T, S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ T::of_i32(-1)
    }
}
