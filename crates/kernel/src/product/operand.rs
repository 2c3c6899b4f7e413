//! A factor of a product. Whatever is special about it ends when it is packed: tiles only ever see
//! plain numbers.

use super::{Packing, Panels};
use crate::convert::{Conversion, Convert};
use crate::simd::native::opaque;
use crate::strided::{Strided, pieces};
use crate::table::{Kernels, StackBuffer};
use core::ops::Range;
use ferroblas_types::{Element, MatRef, Scalar, Uplo};

/// What an operand's storage means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Every entry is stored.
    General,
    /// One triangle is stored, and the other is its mirror image.
    Symmetric(Uplo),
    /// One triangle is stored, and the other is its conjugate; the diagonal is real.
    Hermitian(Uplo),
    /// The entries are of 16 bits, and this conversion makes `f32` of them.
    Narrow(Conversion),
    /// The entries are `bf16`, this many in each line. Two make one entry of the product's depth.
    Bf16Pairs(usize),
    /// It is packed already, in slabs of this depth. A column of its storage has room for one depth
    /// of all the micro-panels.
    Slabs(usize),
}

/// A factor as lines that run along the depth: A itself, or the transpose of B.
#[derive(Clone, Copy)]
pub struct Operand<T> {
    /// For a 16-bit form, the address and strides are really those of 16-bit elements.
    pub(super) lines: Strided<T>,
    pub(super) conjugate: bool,
    form: Form,
}

impl<T: Scalar> Operand<T> {
    /// The rows of `lines`, read as `form`. `E` must be `T`, or else a 16-bit type for such a form,
    /// and then `T` must be `f32`.
    #[inline(always)]
    pub fn new<E: Element>(lines: MatRef<E>, form: Form) -> Self {
        Self { lines: Strided::from(lines).cast(), conjugate: lines.is_conjugated(), form }
    }

    /// The operand that has been packed at `at`, with `lines` lines in whole micro-panels.
    #[inline(always)]
    pub(crate) fn slabs(at: *const T, lines: usize, kc: usize, conjugate: bool) -> Self {
        Self { lines: Strided::columns(at.cast_mut(), lines), conjugate, form: Form::Slabs(kc) }
    }

    /// The depth of its slabs, if it is packed already.
    #[inline(always)]
    pub(super) fn slab_depth(&self) -> Option<usize> {
        if let Form::Slabs(kc) = self.form { Some(kc) } else { None }
    }

    /// A block that the plan does not pack, for tiles `width` wide.
    #[inline(always)]
    pub(super) fn at_rest(&self, width: usize, line: usize, depth: &Range<usize>) -> Panels<T> {
        if self.slab_depth().is_none() {
            return self.in_place(line, depth.start);
        }
        let first = self.lines.at(line * depth.len(), depth.start);
        Panels::packed(first, width, depth.len(), self.conjugate)
    }

    /// Whether tiles can read it where it is.
    #[inline(always)]
    pub(super) fn is_general(&self) -> bool {
        matches!(self.form, Form::General)
    }

    #[inline(always)]
    pub(super) fn in_place(&self, line: usize, depth: usize) -> Panels<T> {
        Panels::in_place(self.lines.skip(line, depth), self.conjugate)
    }

    /// Packs a block into micro-panels at `to`, as A or else as B.
    ///
    /// # Safety
    /// The instruction set of `kernels` is available, what is stored of the block and of its mirror
    /// image is readable, and there is room for whole micro-panels.
    #[inline(always)]
    pub(crate) unsafe fn pack(
        &self,
        kernels: &Kernels<T>,
        is_a: bool,
        to: *mut T,
        lines: Range<usize>,
        depth: Range<usize>,
    ) -> Panels<T> {
        let (packer, width) =
            if is_a { (kernels.pack_a, kernels.mr) } else { (kernels.pack_b, kernels.nr) };
        let panels = Panels::packed(to, width, depth.len(), self.conjugate);
        let block = Destination { packer, width, to, lines, depth };
        // SAFETY: the caller's promise.
        unsafe {
            match self.form {
                Form::General => block.fill(&block.lines, &block.depth, self.lines, false),
                Form::Symmetric(uplo) => block.mirror(self.lines, uplo, false),
                Form::Hermitian(uplo) => block.mirror(self.lines, uplo, true),
                Form::Narrow(_) | Form::Bf16Pairs(_) => {
                    block.widen(kernels, self.lines.cast(), self.form)
                }
                Form::Slabs(_) => unreachable!("no plan packs it again"),
            }
        }
        panels
    }
}

/// A block being packed. Its methods are safe under the terms of [`Operand::pack`].
struct Destination<T> {
    packer: unsafe fn(&Packing<T>),
    width: usize,
    to: *mut T,
    lines: Range<usize>,
    depth: Range<usize>,
}

impl<T: Scalar> Destination<T> {
    /// Where an entry of a line that starts a micro-panel goes.
    #[inline(always)]
    fn at(&self, line: usize, depth: usize) -> *mut T {
        let panel = (line - self.lines.start) * self.depth.len();
        self.to.wrapping_add(panel + (depth - self.depth.start) * self.width)
    }

    /// Packs a piece that starts a micro-panel, from the same place in `from`.
    #[inline(always)]
    unsafe fn fill(
        &self,
        lines: &Range<usize>,
        depth: &Range<usize>,
        from: Strided<T>,
        conjugate: bool,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.fill_from(lines, depth, from.skip(lines.start, depth.start), conjugate) }
    }

    #[inline(always)]
    unsafe fn fill_from(
        &self,
        lines: &Range<usize>,
        depth: &Range<usize>,
        from: Strided<T>,
        conjugate: bool,
    ) {
        if depth.is_empty() {
            return;
        }
        let (to, panel_depth) = (self.at(lines.start, depth.start), self.depth.len());
        let (rows, depth) = (lines.len(), depth.len());
        // SAFETY: the caller's promise.
        unsafe { (self.packer)(&Packing { to, panel_depth, from, rows, depth, conjugate }) }
    }

    /// Packs a block of a matrix of which the triangle `uplo` is stored.
    #[inline(never)]
    unsafe fn mirror(&self, stored: Strided<T>, uplo: Uplo, hermitian: bool) {
        let (direct, mirrored) = ((stored, false), (stored.t(), hermitian));
        let (below, above) =
            if uplo == Uplo::Lower { (direct, mirrored) } else { (mirrored, direct) };
        // Packs what lies to the sides of the square on the diagonal, and returns the square's
        // columns.
        let sides = |lines: &Range<usize>, depth: &Range<usize>| {
            let [start, end] = [lines.start, lines.end].map(|at| at.clamp(depth.start, depth.end));
            // SAFETY: each side is read from the stored triangle.
            unsafe {
                self.fill(lines, &(depth.start..start), below.0, below.1);
                self.fill(lines, &(end..depth.end), above.0, above.1);
            }
            start..end
        };
        let crossing = sides(&self.lines, &self.depth);
        if crossing.is_empty() {
            return;
        }
        for panel in pieces(self.lines.clone(), self.width) {
            for col in sides(&panel, &crossing) {
                let to = self.at(panel.start, col).wrapping_sub(panel.start);
                let copy = |rows: Range<usize>, (from, conjugate): (Strided<T>, bool)| {
                    for row in rows {
                        // Keeps the compiler from making vector code of a loop of a few rounds.
                        let row = opaque(row as isize) as usize;
                        // SAFETY: a stored entry, and its place in the micro-panel.
                        unsafe {
                            let entry = *from.at(row, col);
                            *to.wrapping_add(row) = if conjugate { entry.conj() } else { entry };
                        }
                    }
                };
                copy(panel.start..col, above);
                copy(col..panel.end, below);
                if hermitian {
                    // SAFETY: as above.
                    unsafe { *to.wrapping_add(col) = T::from_real((*stored.at(col, col)).re()) };
                }
            }
        }
    }

    /// Packs 16-bit entries, a piece at a time through a buffer that stays in L1.
    #[inline(never)]
    unsafe fn widen(&self, kernels: &Kernels<T>, from: Strided<u16>, form: Form) {
        let mut space = StackBuffer::UNINIT;
        let (buffer, room) = (space.ptr::<T>(), StackBuffer::rows::<T>() * StackBuffer::COLS);
        // The piece is long in the direction in which the source is contiguous.
        let by_lines = from.cs == 1;
        let (height, len) = match by_lines {
            true => (self.width, room / self.width),
            false => (room / 16 / self.width * self.width, 16),
        };
        let buffer = if by_lines {
            Strided::columns(buffer, len).t()
        } else {
            Strided::columns(buffer, height)
        };
        for depth in pieces(self.depth.clone(), len) {
            for lines in pieces(self.lines.clone(), height) {
                let (conversion, first, cols) = match form {
                    Form::Narrow(conversion) => (conversion, depth.start, depth.len()),
                    Form::Bf16Pairs(k) => (
                        Conversion::Bf16ToPairs,
                        2 * depth.start,
                        k.min(2 * depth.end) - 2 * depth.start,
                    ),
                    _ => unreachable!("not a 16-bit form"),
                };
                let (from, to) = (from.skip(lines.start, first).cast(), buffer.cast());
                // SAFETY: a piece of the block, which fits the buffer.
                unsafe {
                    (kernels.convert)(&Convert { conversion, rows: lines.len(), cols, from, to });
                    self.fill_from(&lines, &depth, buffer, false);
                }
            }
        }
    }
}
