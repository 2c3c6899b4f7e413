//! A choice of lanes.

use super::lane::{Choice, Number};
use super::{Lane, Simd, Vector, native::Native};
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};
use core::{fmt, mem::transmute_copy};

/// A choice among the lanes of a [`Vector<T, S>`], as comparisons give. It has `&`, `|`, `^` and
/// `!`.
#[derive(Clone, Copy)]
#[must_use]
pub struct Mask<T: Lane, S: Simd> {
    pub(super) choice: Choice<T, S>,
    pub(super) simd: S,
}

impl<T: Lane, S: Simd> Mask<T, S> {
    const LANES: usize = Vector::<T, S>::LANES;

    /// `chosen` in the chosen lanes, and `others` in the rest.
    #[inline(always)]
    pub fn select(self, chosen: Vector<T, S>, others: Vector<T, S>) -> Vector<T, S> {
        chosen.with(chosen.table().select(self.choice, chosen.register, others.register))
    }

    /// A bit for each lane, from the lowest.
    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        T::table(self.simd).bits(self.choice)
    }

    /// Whether every lane is chosen.
    #[inline(always)]
    pub fn all(self) -> bool {
        self.to_bits() == (1 << Self::LANES) - 1
    }

    /// Whether a lane is chosen.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.to_bits() != 0
    }

    /// Whether no lane is chosen.
    #[inline(always)]
    pub fn none(self) -> bool {
        !self.any()
    }

    /// The same choice among lanes of another type of this width.
    #[inline(always)]
    pub fn cast<U: Lane<Bits = T::Bits>>(self) -> Mask<U, S> {
        // SAFETY: the masks of all types of one width have the same layout.
        Mask { choice: unsafe { transmute_copy(&self.choice) }, simd: self.simd }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn check_within(self, len: usize) {
        let is_within = len >= Self::LANES || self.to_bits() >> len == 0;
        assert!(is_within, "a chosen lane is past a slice of {len}");
    }

    /// Whether the chosen indices are under `len`, and fit the signed ones that instructions take.
    #[inline(always)]
    pub(super) fn can_index(self, indices: Vector<T::Bits, S>, len: usize) -> bool {
        let limit = T::Bits::of_u64((len as u64).min(1 << (8 * size_of::<T>() - 1)));
        (self & indices.simd_ge(self.simd.splat(limit)).cast()).none()
    }

    /// The chosen lanes and their indices, of which `usize::MAX` stands for any larger.
    #[inline(always)]
    pub(super) fn chosen(
        self,
        indices: Vector<T::Bits, S>,
    ) -> impl Iterator<Item = (usize, usize)> {
        let bits = self.to_bits();
        let index = move |lane| indices[lane].convert::<u64>().try_into().unwrap_or(usize::MAX);
        (0..Self::LANES).filter(move |lane| bits >> lane & 1 == 1).map(move |at| (at, index(at)))
    }
}

macro_rules! logic {
    ($($trait:ident $method:ident, $assign:ident $assigns:ident: $operation:ident;)+) => {$(
        impl<T: Lane, S: Simd> $trait for Mask<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { choice: T::table(self.simd).$operation(self.choice, other.choice), ..self }
            }
        }

        impl<T: Lane, S: Simd> $assign for Mask<T, S> {
            #[inline(always)]
            fn $assigns(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )+};
}
logic! {
    BitAnd bitand, BitAndAssign bitand_assign: mask_and;
    BitOr bitor, BitOrAssign bitor_assign: mask_or;
    BitXor bitxor, BitXorAssign bitxor_assign: mask_xor;
}

impl<T: Lane, S: Simd> Not for Mask<T, S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self { choice: T::table(self.simd).mask_not(self.choice), ..self }
    }
}

impl<T: Lane, S: Simd> PartialEq for Mask<T, S> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.to_bits() == other.to_bits()
    }
}

impl<T: Lane, S: Simd> Eq for Mask<T, S> {}

impl<T: Lane, S: Simd> fmt::Debug for Mask<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..Self::LANES).map(|at| self.to_bits() >> at & 1 == 1)).finish()
    }
}
