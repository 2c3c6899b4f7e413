//! A factor of a product. Its symmetry and its element type matter only until it is packed.

use super::descriptor::is_same_type;
use super::pack_symmetric::SymmetricPacking;
use super::{Packer, Packing, Panels};
use crate::strided::Strided;
use core::ops::Range;
use ferroblas_types::{Element, MatRef, Uplo};

/// What an operand's storage holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Every entry.
    General,
    /// One triangle. The other is its mirror image.
    Symmetric(Uplo),
    /// One triangle. The other is its conjugate, and the diagonal is real.
    Hermitian(Uplo),
    /// The output of a packer: for each `kc` steps of the depth, the micro-panels of all lines.
    Prepacked {
        /// The depth of the micro-panels, but for the last ones, which may be shallower.
        kc: usize,
    },
}

/// A factor whose entries have the type `E`, as a matrix with a row for each line: A itself, or
/// the transpose of B.
#[derive(Clone, Copy)]
pub struct Operand<E> {
    /// In a prepacked operand, this is the address of the packed words, and `cs` is the number of
    /// words that one step takes in all the micro-panels.
    pub(super) lines: Strided<E>,
    pub(super) conjugate: bool,
    form: Form,
}

impl<E: Element> Operand<E> {
    /// The rows of `lines`, whose storage has the given form.
    #[inline(always)]
    pub fn new(lines: MatRef<E>, form: Form) -> Self {
        Self { lines: lines.into(), conjugate: lines.is_conjugated(), form }
    }

    /// The operand that has been packed at `words`. `padded_lines` is its number of lines, rounded
    /// up to whole micro-panels.
    #[inline(always)]
    pub fn prepacked<T>(words: *const T, padded_lines: usize, kc: usize, conjugate: bool) -> Self {
        let lines = Strided::columns(words.cast_mut().cast(), padded_lines);
        Self { lines, conjugate, form: Form::Prepacked { kc } }
    }

    /// The `kc` that it was packed with, if it is prepacked.
    #[inline(always)]
    pub(super) fn prepacked_kc(&self) -> Option<usize> {
        if let Form::Prepacked { kc } = self.form { Some(kc) } else { None }
    }

    /// Whether every entry is stored, and none is packed.
    #[inline(always)]
    pub(super) fn is_general(&self) -> bool {
        matches!(self.form, Form::General)
    }

    /// A general operand without the first `depth` entries of each line.
    #[inline(always)]
    pub(super) fn skip_depth(self, depth: usize) -> Self {
        Self { lines: self.lines.skip(0, depth), ..self }
    }

    /// Whether tiles that sum in `T` can read it as an ordinary strided matrix.
    #[inline(always)]
    pub(super) fn is_readable_as<T: Element>(&self) -> bool {
        is_same_type::<E, T>() && self.is_general()
    }

    /// The block that starts at `line` and `step`, for an operand that is
    /// [readable](Self::is_readable_as) as `T`.
    #[inline(always)]
    pub(super) fn in_place<T>(&self, line: usize, step: usize) -> Panels<T> {
        Panels::in_place(self.lines.skip(line, step).cast(), self.conjugate)
    }

    /// A block that needs no packing now, because the operand is prepacked or is read in place.
    /// `width` is that of its micro-panels.
    #[inline(always)]
    pub(super) fn as_stored<T>(
        &self,
        width: usize,
        line: usize,
        steps: &Range<usize>,
    ) -> Panels<T> {
        if self.prepacked_kc().is_none() {
            return self.in_place(line, steps.start);
        }
        let first = self.lines.cast::<T>().at(line * steps.len(), steps.start);
        Panels::packed(first, width, steps.len(), self.conjugate)
    }

    /// Packs a block into micro-panels at `to`. The operand has `k` entries in each line, so the
    /// last of its steps may have fewer than a word holds.
    ///
    /// # Safety
    /// The instruction set of `packer` is available. The stored entries of the block and of its
    /// mirror image are readable. `steps` is not empty, and `to` has room for whole micro-panels.
    #[inline(always)]
    pub unsafe fn pack<T: Element>(
        &self,
        packer: &Packer<E, T>,
        to: *mut T,
        lines: Range<usize>,
        steps: Range<usize>,
        k: usize,
    ) -> Panels<T> {
        let panels = Panels::packed(to, packer.layout.width, steps.len(), self.conjugate);
        let panel_depth = steps.len();
        let depth = match packer.kr() {
            1 => steps,
            kr => kr * steps.start..k.min(kr * steps.end),
        };
        match self.form {
            Form::General => {
                let job = Packing {
                    to,
                    panel_depth,
                    from: self.lines.skip(lines.start, depth.start),
                    rows: lines.len(),
                    depth: depth.len(),
                    conjugate: false,
                };
                // SAFETY: every entry of a general block is stored, so all are readable, and `to`
                // has room for its micro-panels.
                unsafe { (packer.general)(&job) }
            }
            Form::Symmetric(uplo) | Form::Hermitian(uplo) => {
                let hermitian = matches!(self.form, Form::Hermitian(_));
                let job =
                    SymmetricPacking { to, stored: self.lines, uplo, hermitian, lines, depth };
                let pack = packer.symmetric.expect("only the four scalar types have symm");
                // SAFETY: `uplo` is the stored triangle, which is readable in the block and in its
                // mirror image, and `to` has room for the micro-panels.
                unsafe { pack(packer, &job) }
            }
            Form::Prepacked { .. } => unreachable!("no plan packs an operand twice"),
        }
        panels
    }
}
