//! The kernels of one scalar type on one instruction set, as a table of functions.
//!
//! The tables are statics, so every kernel is compiled once, here, at this crate's optimisation
//! level. Code that is generic over the scalar calls through them.

use crate::convert::{self, Convert};
use crate::product::{self, Block, Packing, Series};
use crate::simd::native::{self, Floats};
use crate::triangle::{self, Leaf};
use crate::vector::{self, Axpby, Gemv, RankUpdate, Trsv};
use crate::{Isa, strided::StridedVec};
use core::mem::MaybeUninit;
use ferroblas_types::{ElementType, Scalar, c32, c64};

/// The kernels for `T` on one instruction set, and the sizes that they work in.
#[expect(clippy::type_complexity, reason = "an entry is best read as its signature")]
pub struct Kernels<T: Scalar> {
    /// The scalars in a vector.
    pub lanes: usize,
    /// The rows of a full tile, and of a packed micro-panel of A.
    pub mr: usize,
    /// The columns of a full tile, and of a packed micro-panel of B.
    pub nr: usize,
    /// Multiplies a [`Block`] with broadcast tiles.
    pub block: unsafe fn(&Block<T>),
    /// Multiplies a [`Block`] with dot-product tiles.
    pub dot_block: unsafe fn(&Block<T>),
    pub(crate) series: unsafe fn(&Series<T>),
    /// Packs A into micro-panels of `mr` rows.
    pub pack_a: unsafe fn(&Packing<T>),
    /// Packs the transpose of B into micro-panels of `nr` rows.
    pub pack_b: unsafe fn(&Packing<T>),
    /// Runs this many rounds of independent multiply-adds, and returns the flops done.
    pub peak: unsafe fn(usize) -> usize,
    pub(crate) trsm_leaf: unsafe fn(&Leaf<T>),
    pub(crate) trmm_leaf: unsafe fn(&Leaf<T>),
    /// Converts a matrix between element types. The same for every `T`.
    pub convert: unsafe fn(&Convert),
    /// `Y = alpha X + beta Y`.
    pub axpby: unsafe fn(&Axpby<T>),

    // Each of these takes the length, then the vectors.
    /// `y += alpha x`, with `x` conjugated if the flag says so.
    pub axpy: unsafe fn(usize, StridedVec<T>, StridedVec<T>, T, bool),
    /// `x *= alpha`.
    pub scale: unsafe fn(usize, StridedVec<T>, T),
    /// `x *= alpha`, for a real `alpha`.
    pub scale_real: unsafe fn(usize, StridedVec<T>, T::Real),
    /// `y[i] *= x[i]`, with `x` conjugated if the flag says so.
    pub multiply: unsafe fn(usize, StridedVec<T>, StridedVec<T>, bool),
    /// Exchanges `x` and `y`.
    pub swap: unsafe fn(usize, StridedVec<T>, StridedVec<T>),
    /// Multiplies each `(x[i], y[i])` by a 2 by 2 matrix, given row by row.
    pub rotate: unsafe fn(usize, StridedVec<T>, StridedVec<T>, &[T; 4]),
    /// The sum of `x[i] y[i]`, with `x` conjugated if the flag says so.
    pub dot: unsafe fn(usize, StridedVec<T>, StridedVec<T>, bool) -> T,
    /// The sum of `|re| + |im|`.
    pub asum: unsafe fn(usize, StridedVec<T>) -> T::Real,
    /// The sum over all parts of `min(|part| * scale, limit)²`, given `[scale, limit]`.
    pub sum_squares: unsafe fn(usize, StridedVec<T>, [T::Real; 2]) -> T::Real,
    /// The first index of the largest `sign * (|re| + |im|)` that is not NaN, and that value; or
    /// 0 and minus infinity. With an `Option`, the compiler compares the unwritten number of a
    /// `None`, which may raise the invalid flag.
    pub argmax: unsafe fn(usize, StridedVec<T>, T::Real) -> (usize, T::Real),

    /// `y += alpha A x`.
    pub gemv_n: unsafe fn(&Gemv<T>),
    /// `y += alpha Aᵀ x`.
    pub gemv_t: unsafe fn(&Gemv<T>),
    /// `y += alpha A x` for a symmetric A, or for a Hermitian one if the flag says so.
    pub symv: unsafe fn(&Gemv<T>, bool),
    /// Solves a triangular system.
    pub trsv: unsafe fn(&Trsv<T>),
    /// Adds one or two outer products.
    pub rank_update: unsafe fn(&RankUpdate<T>),
}

/// Uninitialised stack space for 64 columns of the tallest tile, which has 256 bytes in each.
#[repr(align(64))]
pub struct StackBuffer(MaybeUninit<[u8; StackBuffer::COLUMN_BYTES * StackBuffer::COLS]>);

impl StackBuffer {
    /// The columns that it holds.
    pub const COLS: usize = 64;
    pub(crate) const COLUMN_BYTES: usize = 256;

    /// The space. Bind it with a `let` of its own: every move, as out of a function or a tuple, can
    /// take another 16 KiB of stack, even in an optimised build.
    pub const UNINIT: Self = Self(MaybeUninit::uninit());

    /// The elements in each column.
    pub const fn rows<T>() -> usize {
        Self::COLUMN_BYTES / size_of::<T>()
    }

    /// Its address.
    #[inline(always)]
    pub fn ptr<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}

/// Makes a table entry of a kernel that takes the token first.
macro_rules! entry {
    (
        $kernel:expr, $a:ident $(: $type:ty)?
        $(, $b:ident $(, $c:ident $(, $d:ident $(, $e:ident)?)?)?)?
    ) => {
        |$a $(: $type)? $(, $b $(, $c $(, $d $(, $e)?)?)?)?| {
            // SAFETY: whoever calls an entry promises the table's instruction set, and the rest of
            // what the kernel needs.
            #[allow(unused_parens)]
            unsafe {
                // An argument that is not there is `()`.
                S::assume().vectorize_with(
                    $a, ($($b)?), ($($($c)?)?), ($($($($d)?)?)?), ($($($($($e)?)?)?)?),
                    #[inline(always)]
                    |$a, ($($b)?), ($($($c)?)?), ($($($($d)?)?)?), ($($($($($e)?)?)?)?)| {
                        $kernel(
                            native::Lanes::new(S::assume()), $a $(, $b $(, $c $(, $d $(, $e)?)?)?)?
                        )
                    },
                )
            }
        }
    };
}

impl<T: Scalar> Kernels<T> {
    pub(crate) const fn new<S: Floats<T::Real>>() -> Self {
        const {
            let (mr, nr) = (product::Tiling::<T, S>::MR, product::Tiling::<T, S>::NR);
            let nr = if nr > product::dot_cols::<T>() { nr } else { product::dot_cols::<T>() };
            assert!(mr.is_power_of_two(), "the driver rounds rows to tiles with a mask");
            assert!(mr <= StackBuffer::rows::<T>(), "a micro-panel of A must fit a `StackBuffer`");
            assert!(nr <= product::MAX_NR, "the driver's buffers have `MAX_NR` columns");
        }
        Self {
            lanes: native::Lanes::<T, S>::LEN,
            mr: product::Tiling::<T, S>::MR,
            nr: product::Tiling::<T, S>::NR,
            block: product::block::<T, S, native::MulAdd>,
            dot_block: product::dot_block::<T, S>,
            series: product::series::<T, S>,
            pack_a: entry!(product::pack::<T, S, true>, packing: &Packing<T>),
            pack_b: entry!(product::pack::<T, S, false>, packing: &Packing<T>),
            peak: entry!(product::peak::<T, S>, rounds),
            trsm_leaf: entry!(triangle::leaf::<T, S, true>, leaf: &Leaf<T>),
            trmm_leaf: entry!(triangle::leaf::<T, S, false>, leaf: &Leaf<T>),
            convert: convert::convert::<S>,
            axpby: entry!(vector::axpby::<T, S>, job: &Axpby<T>),
            axpy: entry!(vector::axpy::<T, S>, n, x, y, alpha, conjugate),
            scale: entry!(vector::scale::<T, S>, n, x, alpha),
            scale_real: entry!(vector::scale_real::<T, S>, n, x, alpha),
            multiply: entry!(vector::multiply::<T, S>, n, x, y, conjugate),
            swap: entry!(vector::swap::<T, S>, n, x, y),
            rotate: entry!(vector::rotate::<T, S>, n, x, y, matrix),
            dot: entry!(vector::dot::<T, S>, n, x, y, conjugate),
            asum: entry!(vector::asum::<T, S>, n, x),
            sum_squares: entry!(vector::sum_squares::<T, S>, n, x, bounds),
            argmax: entry!(vector::argmax::<T, S>, n, x, sign),
            gemv_n: entry!(vector::gemv::<T, S, true, false>, job: &Gemv<T>),
            gemv_t: entry!(vector::gemv::<T, S, false, true>, job: &Gemv<T>),
            symv: entry!(vector::symv::<T, S>, job: &Gemv<T>, hermitian),
            trsv: entry!(vector::trsv::<T, S>, job: &Trsv<T>),
            rank_update: entry!(vector::rank_update::<T, S>, job: &RankUpdate<T>),
        }
    }

    /// `x *= beta` as products mean it: a zero overwrites, and a one does nothing.
    ///
    /// # Safety
    /// The instruction set is available. The `n` entries are this call's alone, and initialised
    /// unless `beta` is zero.
    #[inline(always)]
    pub unsafe fn apply_beta(&self, n: usize, x: StridedVec<T>, beta: T) {
        // SAFETY: the caller's promise; zero bits are a zero.
        unsafe {
            match beta == T::ZERO {
                true if x.stride == 1 && n > 0 => x.ptr.write_bytes(0, n),
                true => (0..n).for_each(|index| x.at(index).write(T::ZERO)),
                false if beta != T::ONE => (self.scale)(n, x, beta),
                false => {}
            }
        }
    }

    /// The table for `isa`. Calling an entry is sound only if `isa` is available.
    #[inline(always)]
    pub fn of(isa: Isa) -> &'static Self {
        Self::at(isa as u8)
    }

    /// The same by the index in [`Isa::ALL`].
    #[inline(always)]
    pub fn at(index: u8) -> &'static Self {
        let table: *const () = match T::TYPE {
            ElementType::F32 => (&raw const F32[usize::from(index)]).cast(),
            ElementType::F64 => (&raw const F64[usize::from(index)]).cast(),
            ElementType::C32 => (&raw const C32[usize::from(index)]).cast(),
            ElementType::C64 => (&raw const C64[usize::from(index)]).cast(),
            _ => unreachable!("`Scalar` is sealed"),
        };
        // SAFETY: `Scalar` is sealed, so `T::TYPE` identifies `T`, and this is a table for `T`.
        unsafe { &*table.cast() }
    }
}

impl Kernels<f32> {
    /// The table whose tiles take two `bf16` in each lane, where `isa` has a gain from that. The
    /// scalar instruction set has one too, so that every machine can test the path.
    pub fn for_bf16_pairs(isa: Isa) -> Option<&'static Self> {
        const fn pairs<S: Floats<f32>, A: native::Accumulate<f32, S>>() -> Kernels<f32> {
            Kernels { block: product::block::<f32, S, A>, ..Kernels::new::<S>() }
        }
        static PLAIN: Kernels<f32> = pairs::<native::ScalarToken, native::EmulatedBf16>();
        #[cfg(target_arch = "x86_64")]
        if isa == Isa::Avx512 && crate::cpu::features().fast_bf16 {
            static AVX512: Kernels<f32> = pairs::<Avx512, native::Avx512Bf16>();
            return Some(&AVX512);
        }
        (isa == Isa::Scalar).then_some(&PLAIN)
    }
}

#[cfg(target_arch = "x86_64")]
use native::{Avx2, Avx512};
#[cfg(not(target_arch = "x86_64"))]
use native::{Baseline as Avx2, Baseline as Avx512};

macro_rules! tables {
    ($($name:ident: $scalar:ty),+) => {$(
        /// In the order of `Isa`'s variants.
        static $name: [Kernels<$scalar>; 4] = [
            Kernels::new::<Avx512>(),
            Kernels::new::<Avx2>(),
            Kernels::new::<native::Baseline>(),
            Kernels::new::<native::ScalarToken>(),
        ];
    )+};
}
tables!(F32: f32, F64: f64, C32: c32, C64: c64);
