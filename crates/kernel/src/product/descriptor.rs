//! The kernel descriptor: all that the planner and the driver know of a product's types.
//!
//! A product on new types, or with a new instruction, is one more [`GemmKernel`]. `half.rs` has two
//! examples.

use super::block::{Block, block};
use super::dot_tile::{dot_block, dot_cols};
use super::epilogue::{Epilogue, epilogue};
use super::pack::{Packing, pack};
use super::pack_symmetric::{SymmetricPacking, pack_symmetric};
use super::series::{Series, series};
use super::tile::Tiling;
use crate::simd::native::{Floats, Lanes, MulAdd};
use crate::stack_buffer::StackBuffer;
use crate::table::entry;
use ferroblas_types::{Element, Scalar};
use num_traits::{One, Zero};

/// The most columns that a tile may have. It sizes the driver's buffers on the stack.
pub(super) const MAX_NR: usize = 6;

/// A type in which products are summed. It is also the type of alpha, beta and C.
pub trait SumType: Element + Zero + One {}

impl<T: Element + Zero + One> SumType for T {}

/// Whether tiles that sum in `T` can read a matrix of `E` without its being packed.
#[inline(always)]
pub(super) const fn is_same_type<E: Element, T: Element>() -> bool {
    const { E::TYPE as u8 == T::TYPE as u8 }
}

/// The order of a packed operand.
///
/// It is a row of micro-panels, each of which has `width` lines. The unit of storage is a *word*,
/// which has the size of a sum and holds `kr` entries that follow each other along the depth. One
/// *step* of a tile consumes one word of each line. Within a micro-panel, the word of line `i` for
/// step `p` is at `p * width + i`:
///
/// ```text
///              step 0   1   2      step 0   1   2
///     line 0      [ 0   4   8      line 4 [12  16  20
///     line 1        1   5   9      line 5  13  17  21         width = 4,
///     line 2        2   6  10               .   .   .         6 lines, 3 steps
///     line 3        3   7  11 ]             .   .   . ]
///                micro-panel 0            micro-panel 1
/// ```
///
/// Tiles never read the gaps of the last micro-panel, so they are not filled.
#[derive(Clone, Copy, Debug)]
pub struct PackedLayout {
    /// The lines in a micro-panel: `mr` for A, and `nr` for B.
    pub width: usize,
    /// The entries in a word, such as 2 for pairs of `bf16`. It is the same for A and B, and is 1
    /// for an operand that has the type of the sums.
    pub kr: usize,
}

/// Packs one operand, from entries of type `E` to words of the size of `T`.
#[expect(clippy::type_complexity, reason = "an entry is best read as its signature")]
pub struct Packer<E, T> {
    /// The order in which it writes.
    pub layout: PackedLayout,
    /// Packs a block of a matrix whose entries are all stored.
    pub general: unsafe fn(&Packing<E, T>),
    /// Packs a block of a symmetric or Hermitian matrix, for the types that have symm.
    pub(crate) symmetric: Option<unsafe fn(&Self, &SymmetricPacking<E, T>)>,
}

impl<E: Element, T: Element> Packer<E, T> {
    /// `layout.kr`, as a constant where the types decide it.
    #[inline(always)]
    pub(super) fn kr(&self) -> usize {
        if is_same_type::<E, T>() { 1 } else { self.layout.kr }
    }
}

/// Tiles that form each entry of C as a dot product, from unpacked operands.
#[derive(Clone, Copy)]
pub struct DotTiles<T> {
    /// The columns of a full tile.
    pub nr: usize,
    /// Multiplies a block whose operands are both contiguous along the depth.
    pub block: unsafe fn(&Block<T>),
}

/// The kernels of a product that sums in `T`, with factors of `A` and of `B`, on one instruction
/// set. Calling any of its functions is sound only if that instruction set is available.
pub struct GemmKernel<T, A = T, B = A> {
    /// The sums in a vector.
    pub lanes: usize,
    /// Packs the rows of A.
    pub a: Packer<A, T>,
    /// Packs the columns of B.
    pub b: Packer<B, T>,
    /// Multiplies a block with broadcast tiles, and updates C in place.
    pub block: unsafe fn(&Block<T>),
    /// Adds buffered tiles to a C that `block` cannot update in place.
    pub(crate) epilogue: unsafe fn(&Epilogue<T>),
    /// The alternative to `block` for `Aᵀ B` with a narrow C.
    pub dots: Option<DotTiles<T>>,
    /// A faster way through a strided batch of small products than one call of `block` for each.
    pub(crate) series: Option<unsafe fn(&Series<T>)>,
}

impl<T, A, B> GemmKernel<T, A, B> {
    /// The rows of a full tile.
    #[inline(always)]
    pub const fn mr(&self) -> usize {
        self.a.layout.width
    }

    /// The columns of a full tile.
    #[inline(always)]
    pub const fn nr(&self) -> usize {
        self.b.layout.width
    }

    /// Returns `self` if it is within the driver's limits. Every constructor ends with this, so a
    /// descriptor that is not fails to compile.
    pub(super) const fn checked(self) -> Self
    where
        T: Element,
        A: Element,
        B: Element,
    {
        let kr = self.a.layout.kr;
        assert!(self.mr().is_power_of_two(), "the driver rounds rows to tiles with a mask");
        assert!(self.mr() <= StackBuffer::rows::<T>(), "a micro-panel of A must fit the stack");
        assert!(self.nr() <= MAX_NR, "the driver's buffers have `MAX_NR` columns");
        if let Some(dots) = &self.dots {
            assert!(dots.nr <= MAX_NR, "the driver's buffers have `MAX_NR` columns");
        }
        assert!(kr == self.b.layout.kr, "a step takes the same depth from A and from B");
        assert!(
            kr == 1 || !(is_same_type::<A, T>() || is_same_type::<B, T>()),
            "an operand that tiles read in place has one entry in a word"
        );
        self
    }
}

impl<T: Scalar> GemmKernel<T> {
    /// The product whose factors and sums all have the type `T`.
    pub(crate) const fn new<S: Floats<T::Real>>() -> Self {
        Self {
            lanes: Lanes::<T, S>::LEN,
            a: Packer {
                layout: PackedLayout { width: Tiling::<T, S>::MR, kr: 1 },
                general: entry!(pack::<T, S, true>, job: &Packing<T>),
                symmetric: Some(pack_symmetric::<T>),
            },
            b: Packer {
                layout: PackedLayout { width: Tiling::<T, S>::NR, kr: 1 },
                general: entry!(pack::<T, S, false>, job: &Packing<T>),
                symmetric: Some(pack_symmetric::<T>),
            },
            block: block::<T, S, MulAdd>,
            epilogue: entry!(epilogue::<T, S>, job: &Epilogue<T>),
            dots: Some(DotTiles { nr: dot_cols::<T>(), block: dot_block::<T, S> }),
            series: Some(series::<T, S>),
        }
        .checked()
    }
}
