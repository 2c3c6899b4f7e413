//! Macros that make an instruction set a table, with a row for each operation.

/// Defines a token whose kernels are compiled with `$feature`s.
macro_rules! token {
    (
        $(#[$doc:meta])* $name:ident, registers: $registers:expr, fuses: $fuses:expr
        $(, features: $features:literal)? $(; $($more:tt)+)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(());

        impl $crate::simd::native::Token for $name {
            const REGISTERS: usize = $registers;
            const FUSES: bool = $fuses;

            #[inline(always)]
            unsafe fn assume() -> Self {
                Self(())
            }

            #[inline(always)]
            fn vectorize_with<A, B, C, D, E, R>(
                self, a: A, b: B, c: C, d: D, e: E, kernel: impl FnOnce(A, B, C, D, E) -> R,
            ) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $features)])?
                unsafe fn enter<A, B, C, D, E, R>(
                    a: A, b: B, c: C, d: D, e: E, kernel: impl FnOnce(A, B, C, D, E) -> R,
                ) -> R {
                    kernel(a, b, c, d, e)
                }
                // SAFETY: the token proves the features.
                unsafe { enter(a, b, c, d, e, kernel) }
            }

            $($($more)+)?
        }
    };
}
pub(super) use token;

/// Implements a trait for a token and several lane types, from rows of cells.
///
/// | Cells in a row | Are for |
/// |---|---|
/// | 1 | Every type |
/// | 2 | Lanes of 32 bits, and of 64 |
/// | 4 | `f32`, `f64`, integers of 32 bits, and of 64 |
/// | 6 | `f32`, `f64`, `i32`, `u32`, `i64` and `u64` |
/// A row of `operations` is the method's signature without `self`, and then its cells. After `=`, a
/// cell is the method's body. After `=>`, it is a function that is called with the arguments as
/// they are. No type is changed unless a cell says so with `cast!` or `on_bits!`.
///
/// ```text
/// fn add(a: Register, b: Register) -> Register => _mm256_add_ps, _mm256_add_pd;
/// fn first(count: usize) -> Prefix = Words::first(count), Words::first(2 * count);
/// ```
///
/// Rows may use the token's intrinsics, the lane type `T`, the unsigned and signed integers `U` and
/// `I` of its width, and the number of lanes `N`.
macro_rules! table {
    (Native for $token:ty, bytes: $bytes:literal, $rows:tt) => {
        table!(
            @types Native, $token, $bytes, $rows, [const LANES: usize = N;], f32 f64 i32 u32 i64 u64
        );
    };
    (Floats for $token:ty, bytes: $bytes:literal, $rows:tt) => {
        table!(@types Floats, $token, $bytes, $rows, [], f32 f64);
    };
    (@types $trait:ident, $token:ty, $bytes:literal, $rows:tt, $more:tt, $($lane:tt)+) => {
        $(table!(@impl $trait, $token, $bytes, $lane, $more, $rows);)+
    };
    (
        @impl $trait:ident, $token:ty, $bytes:literal, $lane:tt, [$($more:tt)*], {
            $(types { $($type:ident = $($choice:ty),+;)+ })?
            operations {$(
                $($head:ident)+ ($($parameters:tt)+) $(-> $output:tt)?
                $(=> $($function:expr),+;)? $(= $($body:expr),+;)?
            )+}
        }
    ) => {
        #[allow(dead_code, unused_unsafe, unnecessary_transmutes, reason = "other cells need them")]
        #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
        #[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
        const _: () = {
            type T = $lane;
            type U = table!(@pick $lane, u32, u64);
            type I = table!(@pick $lane, i32, i64);
            type Register = <$token as Native<T>>::Register;
            type Mask = <$token as Native<T>>::Mask;
            type Prefix = <$token as Native<T>>::Prefix;
            const N: usize = $bytes / size_of::<T>();

            impl $trait<T> for $token {
                $($(type $type = table!(@pick $lane, $($choice),+);)+)?
                $($more)*
                $(table!(
                    @row [$($head)+] ($($parameters)+) [$($output)?]
                    $(=> table!(@pick $lane, $($function),+))? $(= table!(@pick $lane, $($body),+))?
                );)+
            }
        };
    };

    (@pick $lane:tt, $all:tt) => { $all };
    (@pick $lane:tt, $a:tt, $b:tt) => { table!(@pick $lane, $a, $b, $a, $b) };
    (@pick $lane:tt, $a:tt, $b:tt, $c:tt, $d:tt) => { table!(@pick $lane, $a, $b, $c, $c, $d, $d) };
    (@pick f32, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $a };
    (@pick f64, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $b };
    (@pick i32, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $c };
    (@pick u32, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $d };
    (@pick i64, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $e };
    (@pick u64, $a:tt, $b:tt, $c:tt, $d:tt, $e:tt, $f:tt) => { $f };

    (@row $head:tt ($($argument:ident: $type:ty),+) $output:tt => $function:expr) => {
        table!(@row $head ($($argument: $type),+) $output = $function($($argument),+));
    };
    (@row [$($head:ident)+] ($($parameters:tt)+) [$($output:ty)?] = $body:expr) => {
        #[inline(always)]
        $($head)+(self, $($parameters)+) $(-> $output)? {
            // SAFETY: `self` proves the instruction set, and any bits are a valid register. A row
            // that takes an address is an `unsafe fn`, whose caller passes accessible lanes.
            unsafe { $body }
        }
    };
}
pub(super) use table;

/// `transmute`, for cells that join intrinsics of several types.
macro_rules! cast {
    ($value:expr) => {
        core::mem::transmute($value)
    };
}
pub(super) use cast;

/// Calls an integer intrinsic on the bits of registers of any lane type.
#[cfg(target_arch = "x86_64")]
macro_rules! on_bits {
    ($function:ident($($argument:ident),+)) => {
        cast!($function($(cast!($argument)),+))
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use on_bits;
