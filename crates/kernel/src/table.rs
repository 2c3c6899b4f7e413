//! The kernels of one scalar type on one instruction set, as a table of functions.
//!
//! The tables are statics, so every kernel is compiled once, here, at this crate's optimisation
//! level. Code that is generic over the scalar calls through them.

use crate::product::{self, Block, Packer};
use crate::simd::{self, Simd};
use crate::{Isa, strided::Strided};
use ferroblas_types::{ElementType, Scalar, c32, c64};

/// The kernels for `T` on one instruction set, and the sizes that they work in.
pub struct Kernels<T> {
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
    /// Packs A into micro-panels of `mr` rows.
    pub pack_a: Packer<T>,
    /// Packs the transpose of B into micro-panels of `nr` rows.
    pub pack_b: Packer<T>,
    /// Runs this many rounds of independent multiply-adds, and returns the flops done.
    pub peak: unsafe fn(usize) -> usize,
}

/// Makes a table entry of a kernel that takes the token first.
macro_rules! entry {
    ($kernel:expr, $($argument:ident $(: $type:ty)?),+) => {
        |$($argument $(: $type)?),+| {
            // SAFETY: whoever calls an entry promises the table's instruction set, and the rest of
            // what the kernel needs.
            unsafe {
                let simd = S::assume();
                simd.vectorize(#[inline(always)] move || $kernel(simd::Lanes::new(simd), $($argument),+))
            }
        }
    };
}

impl<T: Scalar> Kernels<T> {
    const fn new<S: Simd<T::Real>>() -> Self {
        Self {
            lanes: simd::Lanes::<T, S>::LEN,
            mr: product::Tiling::<T, S>::MR,
            nr: product::Tiling::<T, S>::NR,
            block: product::block::<T, S>,
            dot_block: product::dot_block::<T, S>,
            pack_a: entry!(product::pack::<T, S, true>, to, from: Strided<T>, rows, depth),
            pack_b: entry!(product::pack::<T, S, false>, to, from: Strided<T>, rows, depth),
            peak: entry!(product::peak::<T, S>, rounds),
        }
    }

    /// The table for `isa`. Calling an entry is sound only if `isa` is available.
    #[inline(always)]
    pub fn of(isa: Isa) -> &'static Self {
        let table: *const () = match T::TYPE {
            ElementType::F32 => (&raw const F32[isa as usize]).cast(),
            ElementType::F64 => (&raw const F64[isa as usize]).cast(),
            ElementType::C32 => (&raw const C32[isa as usize]).cast(),
            ElementType::C64 => (&raw const C64[isa as usize]).cast(),
            _ => unreachable!("`Scalar` is sealed"),
        };
        // SAFETY: `Scalar` is sealed, so `T::TYPE` identifies `T`, and this is a table for `T`.
        unsafe { &*table.cast() }
    }
}

#[cfg(target_arch = "x86_64")]
use simd::{Avx2, Avx512};
#[cfg(not(target_arch = "x86_64"))]
use simd::{Baseline as Avx2, Baseline as Avx512};

macro_rules! tables {
    ($($name:ident: $scalar:ty),+) => {$(
        /// In the order of `Isa`'s variants.
        static $name: [Kernels<$scalar>; 4] = [
            Kernels::new::<Avx512>(),
            Kernels::new::<Avx2>(),
            Kernels::new::<simd::Baseline>(),
            Kernels::new::<simd::Plain>(),
        ];
    )+};
}
tables!(F32: f32, F64: f64, C32: c32, C64: c64);
