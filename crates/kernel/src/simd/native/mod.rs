//! The bottom of the SIMD layer: a token for each instruction set, and a table of its operations
//! on bare registers. The BLAS kernels call these, and [`Vector`](super::Vector) makes them safe.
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
mod macros;
mod portable;

#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512, avx512::Avx512Bf16};
pub use {
    elements::{Factor, Lanes},
    portable::{Baseline, EmulatedBf16, ScalarToken},
};

use ferroblas_types::Real;

/// The most 128-bit blocks in a vector.
pub const MAX_BLOCKS: usize = 4;

/// Zero-sized proof that the processor has an instruction set.
pub trait Token: Copy + Send + Sync + 'static {
    /// The number of vector registers.
    const REGISTERS: usize;
    /// Whether [`Floats::mul_add`] rounds once.
    const FUSES: bool;
    /// Whether masks have registers of their own, which makes [`Floats::mask_of`] and masked
    /// operations cheap.
    const MASKS: bool = false;
    /// Whether [`Native::load_masked`] is one instruction.
    const HAS_MASKED_LOADS: bool = false;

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

    /// Widens the bits of eight `bf16`.
    #[inline(always)]
    fn widen_bf16(self, halves: [u16; 8]) -> [f32; 8] {
        let mut wide = [0.0; 8];
        for lane in 0..8 {
            wide[lane] = f32::from_bits(u32::from(halves[lane]) << 16);
        }
        wide
    }

    /// Rounds eight numbers to the nearest `f16`, and gives their bits.
    #[inline(always)]
    fn narrow_f16(self, numbers: [f32; 8]) -> [u16; 8] {
        numbers.map(|x| ferroblas_types::f16::from_f32(x).to_bits())
    }
}

/// Operations on lanes of any type. A register is one to four blocks of 128 bits. Integers wrap.
///
/// Loads and stores need only `T`'s alignment, and are safe when the lanes that they name are
/// readable or writable. They touch no other memory, and loads zero the other lanes.
pub trait Native<T: Copy>: Token {
    /// `LANES` numbers, laid out as an array.
    type Register: Copy + Send + Sync;
    /// A choice of lanes, with the same layout for all types of one width.
    type Mask: Copy + Send + Sync;
    /// A choice of the first few lanes.
    type Prefix: Copy;
    /// The number of lanes.
    const LANES: usize;

    /// `x` in every lane.
    fn splat(self, x: T) -> Self::Register;
    /// The first `count` lanes, for `count <= LANES`.
    fn first(self, count: usize) -> Self::Prefix;

    unsafe fn load(self, from: *const T) -> Self::Register;
    unsafe fn store(self, to: *mut T, v: Self::Register);
    unsafe fn load_prefix(self, from: *const T, prefix: Self::Prefix) -> Self::Register;
    unsafe fn store_prefix(self, to: *mut T, v: Self::Register, prefix: Self::Prefix);
    unsafe fn load_masked(self, from: *const T, mask: Self::Mask) -> Self::Register;
    unsafe fn store_masked(self, to: *mut T, v: Self::Register, mask: Self::Mask);
    /// The bits of `indices` are integers, of which the chosen ones are not negative.
    unsafe fn gather(
        self,
        from: *const T,
        indices: Self::Register,
        mask: Self::Mask,
    ) -> Self::Register;
    /// The same. Of lanes with one index, the last stays.
    unsafe fn scatter(
        self,
        to: *mut T,
        indices: Self::Register,
        v: Self::Register,
        mask: Self::Mask,
    );

    fn add(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// `if a < b { a } else { b }`, so `b` if either is NaN.
    fn min(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// `if a > b { a } else { b }`, so `b` if either is NaN.
    fn max(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn and(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn or(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn xor(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The bits of `counts` are integers under the lanes' width. Zeros come in.
    fn shift_left(self, v: Self::Register, counts: Self::Register) -> Self::Register;
    fn shift_right(self, v: Self::Register, counts: Self::Register) -> Self::Register;
    /// The same, but copies of the top bit come in.
    fn shift_right_signed(self, v: Self::Register, counts: Self::Register) -> Self::Register;

    fn equal(self, a: Self::Register, b: Self::Register) -> Self::Mask;
    fn less(self, a: Self::Register, b: Self::Register) -> Self::Mask;
    /// `a` in the chosen lanes, and `b` in the others.
    fn select(self, mask: Self::Mask, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mask_and(self, mask: Self::Mask, other: Self::Mask) -> Self::Mask;
    fn mask_or(self, mask: Self::Mask, other: Self::Mask) -> Self::Mask;
    fn mask_xor(self, mask: Self::Mask, other: Self::Mask) -> Self::Mask;
    fn mask_not(self, mask: Self::Mask) -> Self::Mask;
    /// A bit for each lane.
    fn bits(self, mask: Self::Mask) -> u32;
}

/// The further operations on floating-point lanes.
pub trait Floats<R: Real>: Native<R> {
    /// A token of at most 256 bits that is available whenever this one is, for kernels that could
    /// not fill wider vectors.
    type Compact: Floats<R>;

    /// `a * b + c`, rounded once where the instruction set can.
    fn mul_add(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register;
    /// `c - a * b`, rounded in the same way.
    fn sub_product(self, a: Self::Register, b: Self::Register, c: Self::Register)
    -> Self::Register;
    /// `a / b`.
    fn div(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The square roots.
    fn sqrt(self, v: Self::Register) -> Self::Register;
    /// The magnitudes.
    fn abs(self, v: Self::Register) -> Self::Register;
    /// Rounds down.
    fn floor(self, v: Self::Register) -> Self::Register;
    /// Rounds up.
    fn ceil(self, v: Self::Register) -> Self::Register;
    /// Rounds towards zero.
    fn trunc(self, v: Self::Register) -> Self::Register;
    /// Rounds to the nearest integer.
    fn round_ties_even(self, v: Self::Register) -> Self::Register;

    /// `even` and `odd` in alternate lanes.
    fn splat_pair(self, even: R, odd: R) -> Self::Register;
    /// Loads each block from an address of its own. Spare addresses are ignored.
    ///
    /// # Safety
    /// A block is readable at each address that is used.
    unsafe fn load_blocks(self, blocks: [*const R; MAX_BLOCKS]) -> Self::Register;
    /// Exchanges each even lane with the odd one after it.
    fn swap_pairs(self, v: Self::Register) -> Self::Register;
    /// The even lanes, each twice, and the odd lanes, each twice.
    fn spread_pairs(self, v: Self::Register) -> [Self::Register; 2];
    /// Within each block, alternates the lanes of `a` and `b`: the low halves, then the high.
    fn interleave(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// The same for 64-bit pieces, whatever the size of a lane.
    fn interleave_64(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// The sum of the even lanes, and that of the odd.
    fn sum_pairs(self, v: Self::Register) -> [R; 2];

    /// Zero in every lane.
    #[inline(always)]
    fn zero(self) -> Self::Register {
        self.splat(R::ZERO)
    }

    /// Loads `count` lanes, a power of two that is known when compiling, and zeroes the others.
    /// Unlike a masked load, it does not wait for a store to the memory behind them.
    ///
    /// # Safety
    /// Those lanes are readable.
    #[inline(always)]
    unsafe fn load_low(self, from: *const R, count: usize) -> Self::Register {
        // SAFETY: the lanes of the prefix are those that the caller vouches for.
        unsafe { self.load_prefix(from, self.first(count)) }
    }

    /// Stores such lanes.
    ///
    /// # Safety
    /// Those lanes are writable.
    #[inline(always)]
    unsafe fn store_low(self, to: *mut R, v: Self::Register, count: usize) {
        // SAFETY: the lanes of the prefix are those that the caller vouches for.
        unsafe { self.store_prefix(to, v, self.first(count)) }
    }

    /// The lanes whose bits are set.
    #[inline(always)]
    fn mask_of(self, bits: u32) -> Self::Mask {
        let ones: [R; 16] = core::array::from_fn(|at| [R::ZERO, R::ONE][bits as usize >> at & 1]);
        // SAFETY: `ones` has 16 elements, and no vector has more lanes.
        self.less(self.zero(), unsafe { self.load(ones.as_ptr()) })
    }

    /// A bit for each lane, set where `a == b`.
    #[inline(always)]
    fn equal_bits(self, a: Self::Register, b: Self::Register) -> u32 {
        self.bits(self.equal(a, b))
    }
}

/// A tile's step: what it adds to a sum, given a vector of A and a broadcast word of B.
pub trait Accumulate<R: Real, S: Floats<R>> {
    /// Whether the operands are always packed, so that tiles for others need not be compiled.
    const ALWAYS_PACKED: bool = false;

    /// [`Token::vectorize`], with any further features that `accumulate` needs.
    ///
    /// # Safety
    /// Those features are available.
    #[inline(always)]
    unsafe fn vectorize(simd: S, kernel: impl FnOnce()) {
        simd.vectorize(kernel);
    }

    /// # Safety
    /// This is called within [`vectorize`](Self::vectorize).
    unsafe fn accumulate(simd: S, a: S::Register, b: S::Register, sum: S::Register) -> S::Register;
}

/// One multiply-add in each lane.
pub struct MulAdd;

impl<R: Real, S: Floats<R>> Accumulate<R, S> for MulAdd {
    #[inline(always)]
    unsafe fn accumulate(simd: S, a: S::Register, b: S::Register, sum: S::Register) -> S::Register {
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
    // SAFETY: the assembly is only a comment, so it touches nothing.
    unsafe {
        core::arch::asm!(
            "/* {} */", inout(reg) offset, options(pure, nomem, nostack, preserves_flags)
        );
    }
    offset
}

/// The same for an address.
#[inline(always)]
#[allow(unused_mut, clippy::pointers_in_nomem_asm_block)]
pub fn opaque_address<T>(mut address: *mut T) -> *mut T {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction, so the pointer comes back as it was.
    unsafe {
        core::arch::asm!(
            "/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags)
        );
    }
    address
}
