//! What a token does: it enters its instruction set, and makes vectors and masks.

use super::lane::Number;
use super::native::{self, Floats, Native, Token};
use super::{Lane, Mask, Vector};
use crate::Isa;
use core::fmt::{self, Debug};

/// Seals [`Simd`]. The tables are behind a type so that their names stay out of users' way.
pub trait Tables: Sized {
    type Token: Floats<f32> + Floats<f64> + Native<i32> + Native<u32> + Native<i64> + Native<u64>;

    fn token(self) -> Self::Token;

    /// # Safety
    /// The instruction set is available.
    unsafe fn unchecked() -> Self;
}

/// Zero-sized proof that the processor has an instruction set. Sealed.
///
/// Loads need no alignment beyond their elements', and touch no element but those that they name.
#[expect(clippy::wrong_self_convention, reason = "a token makes vectors, not itself")]
pub trait Simd: Tables + Copy + Debug + Send + Sync + 'static {
    /// The instruction set.
    const ISA: Isa;

    /// The token, if this machine has its instruction set.
    #[inline]
    fn detect() -> Option<Self> {
        // SAFETY: the closure runs only if the instruction set is available.
        Self::ISA.is_available().then(|| unsafe { Self::unchecked() })
    }

    /// Calls `kernel`, which should be `#[inline(always)]`, in a function of its own that is
    /// compiled for the instruction set. [`dispatch!`](super::dispatch) does that for you; use this
    /// to keep a large part of a kernel out of line.
    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        self.token().vectorize(kernel)
    }

    /// The number of lanes in a vector of `T`: from 2 to 16.
    #[inline(always)]
    fn lanes<T: Lane>(self) -> usize {
        Vector::<T, Self>::LANES
    }

    /// `x` in every lane.
    #[inline(always)]
    fn splat<T: Lane>(self, x: T) -> Vector<T, Self> {
        Vector { register: T::table(self).splat(x), simd: self }
    }

    /// `value(lane)` in each lane.
    #[inline(always)]
    fn from_fn<T: Lane>(self, mut value: impl FnMut(usize) -> T) -> Vector<T, Self> {
        let mut v = self.splat(T::default());
        for lane in 0..self.lanes::<T>() {
            v[lane] = value(lane);
        }
        v
    }

    /// The mask of the first `count` lanes, or of all if there are no more.
    #[inline(always)]
    fn first<T: Lane>(self, count: usize) -> Mask<T, Self> {
        let count = self.splat(T::Bits::of_u32(count.min(self.lanes::<T>()) as u32));
        self.from_fn(|lane| T::Bits::of_u32(lane as u32)).simd_lt(count).cast()
    }

    /// The mask of the lanes whose bit is set, from the lowest. Further bits are ignored.
    #[inline(always)]
    fn mask_from_bits<T: Lane>(self, bits: u32) -> Mask<T, Self> {
        let own = self.from_fn(|lane| T::Bits::of_u32(1 << lane));
        (own & T::Bits::of_u32(bits)).simd_eq(own).cast()
    }

    /// The first elements of `from`.
    ///
    /// # Panics
    /// If it is shorter than a vector.
    #[inline(always)]
    #[track_caller]
    fn load<T: Lane>(self, from: &[T]) -> Vector<T, Self> {
        let from = &from[..self.lanes::<T>()];
        // SAFETY: the slice has a vector's elements.
        Vector { register: unsafe { T::table(self).load(from.as_ptr()) }, simd: self }
    }

    /// As much of `from` as fits, and zeros after it.
    #[inline(always)]
    fn load_partial<T: Lane>(self, from: &[T]) -> Vector<T, Self> {
        if from.len() >= self.lanes::<T>() {
            return self.load(from);
        }
        let table = T::table(self);
        // SAFETY: the lanes are the slice's elements.
        let register = unsafe { table.load_prefix(from.as_ptr(), table.first(from.len())) };
        Vector { register, simd: self }
    }

    /// `from[lane]` in the chosen lanes, and zero in the others.
    ///
    /// # Panics
    /// If a chosen lane is past the end of `from`.
    #[inline(always)]
    #[track_caller]
    fn load_masked<T: Lane>(self, from: &[T], mask: Mask<T, Self>) -> Vector<T, Self> {
        mask.check_within(from.len());
        // SAFETY: `check_within` has found every chosen lane within `from`.
        let register = unsafe { T::table(self).load_masked(from.as_ptr(), mask.choice) };
        Vector { register, simd: self }
    }

    /// `from[indices[lane]]` in each lane.
    ///
    /// # Panics
    /// If an index is past the end of `from`.
    #[inline(always)]
    #[track_caller]
    fn gather<T: Lane>(self, from: &[T], indices: Vector<T::Bits, Self>) -> Vector<T, Self> {
        self.gather_masked(from, indices, self.first(usize::MAX))
    }

    /// The same in the chosen lanes, and zero in the others, whose indices may be anything.
    ///
    /// # Panics
    /// If a chosen index is past the end of `from`.
    #[inline(always)]
    #[track_caller]
    fn gather_masked<T: Lane>(
        self,
        from: &[T],
        indices: Vector<T::Bits, Self>,
        mask: Mask<T, Self>,
    ) -> Vector<T, Self> {
        if !mask.can_index(indices, from.len()) {
            let mut v = self.splat(T::default());
            for (lane, index) in mask.chosen(indices) {
                v[lane] = from[index];
            }
            return v;
        }
        let indices = Vector::<T, Self>::from_bits(indices).register;
        // SAFETY: `can_index` has found every chosen index within `from`, and not negative.
        let register = unsafe { T::table(self).gather(from.as_ptr(), indices, mask.choice) };
        Vector { register, simd: self }
    }

    /// Replaces each vector of `data` by `f` of it, which should be `#[inline(always)]`. A last,
    /// partial vector is filled up with copies of its first element.
    #[inline(always)]
    fn map<T: Lane>(self, data: &mut [T], mut f: impl FnMut(Vector<T, Self>) -> Vector<T, Self>) {
        let mut parts = data.chunks_exact_mut(self.lanes::<T>());
        for part in &mut parts {
            f(self.load(part)).store(part);
        }
        let rest = parts.into_remainder();
        if let Some(&filler) = rest.first() {
            let filled = self.first(rest.len()).select(self.load_partial(rest), self.splat(filler));
            f(filled).store_partial(rest);
        }
    }
}

macro_rules! tokens {
    ($($token:ident: $isa:ident),+) => {$(
        impl Tables for native::$token {
            type Token = Self;

            #[inline(always)]
            fn token(self) -> Self {
                self
            }

            #[inline(always)]
            unsafe fn unchecked() -> Self {
                // SAFETY: `unchecked` requires the instruction set to be available, as `assume`
                // does.
                unsafe { Self::assume() }
            }
        }

        impl Simd for native::$token {
            const ISA: Isa = Isa::$isa;
        }

        impl Debug for native::$token {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($isa))
            }
        }
    )+};
}
tokens!(Baseline: Baseline, ScalarToken: Scalar);
#[cfg(target_arch = "x86_64")]
tokens!(Avx2: Avx2, Avx512: Avx512);

/// Evaluates an expression with a [`Simd`] token: that of the best instruction set, or of the
/// [`Isa`] that is given first.
///
/// The expression is compiled once for each instruction set of the target, as the body of a
/// closure, and must have the same type in all.
///
/// ```
/// use ferroblas_kernel::{Isa, simd::Simd, simd::dispatch};
///
/// let mut x = [1.0f32, 4.0, 9.0];
/// dispatch!(|simd| simd.map(&mut x, #[inline(always)] |v| v.sqrt()));
/// assert_eq!(x, [1.0, 2.0, 3.0]);
/// assert_eq!(dispatch!(Isa::Baseline, |simd| simd.lanes::<f64>()), 2);
/// ```
///
/// # Panics
/// If the given instruction set is not [available](Isa::is_available).
#[macro_export]
#[doc(hidden)]
macro_rules! __dispatch {
    (|$simd:ident| $body:expr) => {
        $crate::__dispatch!($crate::Isa::best(), |$simd| $body)
    };
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512 => $crate::__dispatch!(@on Avx512, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2 => $crate::__dispatch!(@on Avx2, $simd, $body),
            $crate::Isa::Baseline => $crate::__dispatch!(@on Baseline, $simd, $body),
            $crate::Isa::Scalar => $crate::__dispatch!(@on Scalar, $simd, $body),
            other => $crate::internal::unavailable(other),
        }
    };
    (@on $token:ident, $simd:ident, $body:expr) => {
        match <$crate::simd::$token as $crate::simd::Simd>::detect() {
            ::core::option::Option::Some($simd) => $crate::simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            ::core::option::Option::None => $crate::internal::unavailable($crate::Isa::$token),
        }
    };
}
