//! The SIMD layer: one token per instruction set, and the operations that kernels are written in.
//!
//! A kernel is an `#[inline(always)]` function generic over the token, entered through
//! [`Token::vectorize`]. Everything between that entry and an operation must inline, closures
//! included: code left out of line lacks the token's features, and every intrinsic in it becomes a
//! call. So kernels use plain `for` loops, not iterator adaptors.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod elements;
mod portable;

#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512, avx512::Avx512Bf16};
pub use {
    elements::Lanes,
    portable::{Baseline, Plain, PlainBf16},
};

use ferroblas_types::Real;

/// The most 128-bit blocks in a vector.
pub const MAX_BLOCKS: usize = 4;

/// Zero-sized proof that the processor has an instruction set.
pub trait Token: Copy + Send + Sync + 'static {
    /// The number of vector registers.
    const REGISTERS: usize;

    /// Makes the token without asking the processor.
    ///
    /// # Safety
    /// The instruction set is available.
    unsafe fn assume() -> Self;

    /// Calls `kernel`, which should be `#[inline(always)]`, in a function of its own that is
    /// compiled for the instruction set.
    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        self.vectorize_with(
            (),
            (),
            (),
            (),
            (),
            #[inline(always)]
            |(), (), (), (), ()| kernel(),
        )
    }

    /// The same, with arguments that travel in registers. What a closure captures goes through
    /// memory, which a call of a few nanoseconds notices.
    fn vectorize_with<A, B, C, D, E, R>(
        self,
        a: A,
        b: B,
        c: C,
        d: D,
        e: E,
        kernel: impl FnOnce(A, B, C, D, E) -> R,
    ) -> R;

    /// Widens the bits of eight `f16`.
    #[inline(always)]
    fn widen_f16(self, halves: [u16; 8]) -> [f32; 8] {
        portable::widen_f16(halves)
    }

    /// Rounds eight numbers to the nearest `f16`, and gives their bits.
    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        numbers.map(|x| ferroblas_types::f16::from_f32(x).to_bits())
    }
}

/// Operations on vectors of `R`. A vector is one to four blocks of 128 bits.
///
/// Loads and stores need only `R`'s alignment, and are safe when the lanes that they name are
/// readable or writable. They touch no other memory.
pub trait Simd<R: Real>: Token {
    /// `LANES` numbers.
    type Vector: Copy;
    /// A choice of the first few lanes.
    type Mask: Copy;
    /// The number of lanes.
    const LANES: usize;

    /// `x` in every lane.
    fn splat(self, x: R) -> Self::Vector;
    /// `even` and `odd` in alternate lanes.
    fn splat_pair(self, even: R, odd: R) -> Self::Vector;
    /// The first `count` lanes, for `count <= LANES`.
    fn first(self, count: usize) -> Self::Mask;

    unsafe fn load(self, from: *const R) -> Self::Vector;
    unsafe fn store(self, to: *mut R, v: Self::Vector);
    /// Loads the chosen lanes, and zeroes the rest.
    unsafe fn load_masked(self, from: *const R, mask: Self::Mask) -> Self::Vector;
    unsafe fn store_masked(self, to: *mut R, v: Self::Vector, mask: Self::Mask);
    /// Loads each block from an address of its own. Spare addresses are ignored.
    unsafe fn load_blocks(self, from: [*const R; MAX_BLOCKS]) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c`, rounded once where the instruction set can.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, v: Self::Vector) -> Self::Vector;
    /// `if a > b { a } else { b }`, so `b` if either is NaN.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `if a < b { a } else { b }`, so `b` if either is NaN.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// A bit for each lane, set where `a == b`.
    fn equal_bits(self, a: Self::Vector, b: Self::Vector) -> u32;

    /// Exchanges each even lane with the odd one after it.
    fn swap_pairs(self, v: Self::Vector) -> Self::Vector;
    /// The even lanes, each twice, and the odd lanes, each twice.
    fn spread_pairs(self, v: Self::Vector) -> [Self::Vector; 2];
    /// Within each block, alternates the lanes of `a` and `b`: the low halves, then the high.
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The same for 64-bit pieces, whatever the size of a lane.
    fn interleave_64(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The sum of the even lanes, and that of the odd.
    fn sum_pairs(self, v: Self::Vector) -> [R; 2];

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        self.splat(R::ZERO)
    }
}

/// What a tile does with a vector of A and an entry of B.
pub trait Accumulate<R: Real, S: Simd<R>> {
    /// [`Token::vectorize`], with any further features that `accumulate` needs.
    ///
    /// # Safety
    /// Those are available.
    #[inline(always)]
    unsafe fn vectorize(simd: S, kernel: impl FnOnce()) {
        simd.vectorize(kernel);
    }

    /// # Safety
    /// As for `vectorize`.
    unsafe fn accumulate(simd: S, a: S::Vector, b: S::Vector, sum: S::Vector) -> S::Vector;
}

/// One multiply-add in each lane.
pub struct Products;

impl<R: Real, S: Simd<R>> Accumulate<R, S> for Products {
    #[inline(always)]
    unsafe fn accumulate(simd: S, a: S::Vector, b: S::Vector, sum: S::Vector) -> S::Vector {
        simd.mul_add(a, b, sum)
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes nothing that a program can see.
    unsafe {
        core::arch::asm!(
            "prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)
        );
    }
    let _ = address;
}

/// Hides where an offset came from. Otherwise the compiler sees that a tile's offsets are multiples
/// of one stride, and spends instructions in the inner loop on deriving each from the last.
#[inline(always)]
#[allow(unused_mut)]
pub fn opaque(mut offset: isize) -> isize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!(
            "/* {} */", inout(reg) offset, options(pure, nomem, nostack, preserves_flags)
        );
    }
    offset
}

/// Defines a token whose kernels are compiled with `$feature`s.
macro_rules! token {
    (
        $(#[$doc:meta])* $name:ident, registers: $registers:expr
        $(, features: $features:literal)? $(; $($more:tt)+)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $crate::simd::Token for $name {
            const REGISTERS: usize = $registers;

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
use token;

/// Implements the operations of [`Simd`] as expressions, which may use the token's intrinsics.
/// The signatures stand here once, so that an instruction set is a table of one line an operation.
macro_rules! operations {
    ($real:ty; $($name:ident($($argument:ident),*) = $body:expr;)+) => {
        $($crate::simd::operations!(@$name $real, $name($($argument),*) = $body);)+
    };
    (@splat $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [$r] Self::Vector, $($rest)+);
    };
    (@splat_pair $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [$r, $r] Self::Vector, $($rest)+);
    };
    (@first $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [usize] Self::Mask, $($rest)+);
    };
    (@load $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [unsafe] [*const $r] Self::Vector, $($rest)+);
    };
    (@store $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [unsafe] [*mut $r, Self::Vector] (), $($rest)+);
    };
    (@load_masked $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [unsafe] [*const $r, Self::Mask] Self::Vector, $($rest)+);
    };
    (@store_masked $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [unsafe] [*mut $r, Self::Vector, Self::Mask] (), $($rest)+);
    };
    (@load_blocks $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [unsafe] [[*const $r; 4]] Self::Vector, $($rest)+);
    };
    (@interleave $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [Self::Vector, Self::Vector] [Self::Vector; 2], $($rest)+);
    };
    (@interleave_64 $($rest:tt)+) => {
        $crate::simd::operations!(@interleave $($rest)+);
    };
    (@spread_pairs $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [Self::Vector] [Self::Vector; 2], $($rest)+);
    };
    (@equal_bits $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [Self::Vector, Self::Vector] u32, $($rest)+);
    };
    (@sum_pairs $r:ty, $($rest:tt)+) => {
        $crate::simd::operations!(@@ [] [Self::Vector] [$r; 2], $($rest)+);
    };
    (
        @@ [$($unsafe:tt)?] [$($type:ty),*] $output:ty, $name:ident($($argument:ident),*) =
        $body:expr
    ) => {
        #[inline(always)]
        #[allow(unused_unsafe)]
        $($unsafe)? fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: the token proves the instruction set, and the caller answers for addresses.
            unsafe { $body }
        }
    };
    // All the rest take vectors and give one.
    (@$lanewise:ident $r:ty, $name:ident($($argument:ident),*) = $body:expr) => {
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($argument: Self::Vector),*) -> Self::Vector {
            // SAFETY: the token proves the instruction set.
            unsafe { $body }
        }
    };
}
use operations;
