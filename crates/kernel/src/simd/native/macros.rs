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
///
/// After `name(..) =` a cell is an expression. After `name(..):` it is a function that takes the
/// arguments in order, as any types of their sizes. Cells may use the token's intrinsics, the lane
/// type `T`, its unsigned and signed twins `U` and `I`, and the number of lanes `N`.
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
            $(type { $($type:ident = $($choice:ty),+;)+ })?
            fn { $($name:ident $arguments:tt $form:tt $($cell:expr),+;)+ }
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
                $(table!(@row $name $arguments $arguments $form table!(@pick $lane, $($cell),+));)+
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

    // An operation is unsafe if it takes an address.
    (@row $name:ident ($(from)? $(to)? $(blocks)? $(, $_:ident)*) $($rest:tt)+) => {
        table!(@fn [unsafe] $name $($rest)+);
    };
    (@row $name:ident $_:tt $($rest:tt)+) => { table!(@fn [] $name $($rest)+); };
    (@fn $unsafe:tt $name:ident ($($argument:ident),+) : $function:expr) => {
        table!(@fn $unsafe $name ($($argument),+) =
            core::mem::transmute($function($(core::mem::transmute($argument)),+)));
    };
    (@fn [$($unsafe:tt)?] $name:ident ($($argument:ident),+) = $body:expr) => {
        #[inline(always)]
        $($unsafe)? fn $name(self, $($argument: table!(@type $argument)),+)
            -> table!(@output $name) {
            // SAFETY: the token proves the instruction set, any bits are a number, and the caller
            // answers for addresses.
            unsafe { $body }
        }
    };

    // The signatures stand here, by the names of arguments and operations, and not in each table.
    (@type $(x)? $(even)? $(odd)?) => { T };
    (@type $(mask)? $(other)?) => { Mask };
    (@type prefix) => { Prefix };
    (@type count) => { usize };
    (@type bits) => { u32 };
    (@type from) => { *const T };
    (@type to) => { *mut T };
    (@type blocks) => { [*const T; super::MAX_BLOCKS] };
    (@type $_:ident) => { Register };
    (@output $(store)? $(store_prefix)? $(store_masked)? $(scatter)?) => { () };
    (@output $(equal)? $(less)? $(mask_and)? $(mask_or)? $(mask_xor)? $(mask_not)?) => { Mask };
    (@output $(spread_pairs)? $(interleave)? $(interleave_64)?) => { [Register; 2] };
    (@output mask_of) => { Mask };
    (@output first) => { Prefix };
    (@output bits) => { u32 };
    (@output sum_pairs) => { [T; 2] };
    (@output $_:ident) => { Register };
}
pub(super) use table;

/// `transmute`, for cells that join intrinsics of several types.
macro_rules! cast {
    ($value:expr) => {
        core::mem::transmute($value)
    };
}
pub(super) use cast;
