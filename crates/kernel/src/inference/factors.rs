//! Brings blocks of A and lines of B into the forms that the tiles read.

use super::dequantize::{Dequantize, has_inner_terms};
use super::plan::{ALIGN, Arithmetic, MatmulPlan};
use super::step::part_of_b;
use super::widen::{WidenColumns, WidenPanel, WidenRun};
use super::words::{FLIP_SIGNS, pack_words};
use super::{HostArray, Lines};
use crate::product::Packing;
use crate::strided::{Strided, StridedVec, pieces};
use core::{mem::MaybeUninit, ops::Range, slice};
use ferroblas_types::ElementType;

/// The lines of a B that is not contiguous along k are gathered this many at a time.
const GATHERED_LINES: usize = 16;

/// Micro-panels of A.
#[derive(Clone, Copy)]
pub struct PanelsOfA {
    pub words: *const u32,
    /// The steps from one to the next.
    pub panel_steps: usize,
}

/// What a factor's words are XORed with, to make `offset` the difference from its entries.
pub fn flip_for(offset: i32) -> u32 {
    if offset == 0 { 0 } else { FLIP_SIGNS }
}

impl HostArray<'_> {
    /// Of packed weights, the micro-panels from `line` and `step` on.
    pub(super) fn packed_from(&self, line: usize, step: usize) -> Option<PanelsOfA> {
        let offset = line * self.steps() + step * self.packing?.width;
        let words = self.bytes.ptr.cast::<u32>().wrapping_add(offset);
        Some(PanelsOfA { words, panel_steps: self.steps() })
    }

    /// Of packed weights of integers, the sums of the lines, which follow the micro-panels.
    pub(super) fn packed_sums(&self) -> Option<*const u32> {
        let padded_lines = self.shape.rows.next_multiple_of(self.packing?.width);
        Some(self.packed_from(padded_lines, 0)?.words)
    }

    /// The words that hold the numbers `depth` of a line.
    fn steps_of(&self, depth: &Range<usize>) -> Range<usize> {
        let per_word = 4 / self.element.size() * self.element.numbers();
        depth.start / per_word..depth.end.div_ceil(per_word)
    }
}

impl MatmulPlan<'_> {
    /// A block of A, which is packed into `own` unless it has been already.
    ///
    /// # Safety
    /// The block is one of the plan's, and `own` is the calling thread's scratch.
    pub(super) unsafe fn block_of_a(
        &self,
        rows: &Range<usize>,
        depth: &Range<usize>,
        own: *mut u32,
    ) -> PanelsOfA {
        let factor = &self.problem.a;
        let a = &factor.entries;
        let steps = a.steps_of(depth);
        let words_of = |rows: Range<usize>, flip: u32, to: *mut u32| {
            a.packed_from(rows.start, steps.start).unwrap_or_else(|| {
                // SAFETY: A has the block, and each caller below passes room for its micro-panels.
                unsafe { pack_words(&self.kernels, a, rows, steps.clone(), flip, to) };
                PanelsOfA { words: to, panel_steps: steps.len() }
            })
        };
        match self.arithmetic {
            Arithmetic::Integers(offsets) => {
                return words_of(rows.clone(), flip_for(offsets.a), own);
            }
            Arithmetic::Bf16Pairs => return words_of(rows.clone(), 0, own),
            Arithmetic::F32 if a.element == ElementType::F32 && !has_inner_terms(factor) => {
                return words_of(rows.clone(), 0, own);
            }
            Arithmetic::F32 => {}
        }
        let mr = self.kernels.gemm().mr();
        // Contiguous columns of bf16 are widened directly, without being paired into words.
        let has_bf16_columns = a.element == ElementType::Bf16
            && !a.is_packed()
            && a.bytes.rs == a.size()
            && !has_inner_terms(factor);
        for lines in pieces(rows.clone(), mr) {
            let to = own.wrapping_add((lines.start - rows.start) * depth.len()).cast();
            if has_bf16_columns && lines.len() == mr {
                let from = a.bytes.skip(lines.start, depth.start);
                let job = WidenColumns { from, depth: depth.len(), to };
                // SAFETY: A has these `mr` rows, and the scratch has `mc` by `kc` words.
                unsafe { (self.kernels.widen_bf16_columns)(&job) };
                continue;
            }
            let narrow =
                words_of(lines.clone(), 0, own.wrapping_add(self.thread_layout.narrow_panel));
            let is_flipped = a.is_packed() && a.element == ElementType::U8;
            let job = WidenPanel {
                element: a.element,
                is_flipped,
                words: narrow.words,
                depth: depth.len(),
                to,
            };
            // SAFETY: the narrow micro-panel is whole, and the scratch has `mc` by `kc` words.
            unsafe {
                (self.kernels.widen_panel)(&job);
                if has_inner_terms(factor) {
                    let job = Dequantize { factor, lines, depth: depth.clone(), numbers: to };
                    (self.kernels.dequantize_panel)(&job);
                }
            }
        }
        PanelsOfA { words: own, panel_steps: depth.len() }
    }

    /// Widens the numbers `depth` of one line, whose elements for them are at `from`.
    ///
    /// # Safety
    /// The factor is the problem's, and has these numbers. `to` has room for them.
    pub(super) unsafe fn widen_line(
        &self,
        factor: &Lines,
        line: usize,
        depth: Range<usize>,
        from: *mut u8,
        to: *mut f32,
    ) {
        let element = factor.entries.element;
        let from = StridedVec { ptr: from, stride: factor.entries.size() };
        // SAFETY: the elements are contiguous at `from`, and their numbers fit `to`.
        unsafe {
            (self.kernels.widen_run)(&WidenRun {
                element,
                from,
                len: depth.len() / element.numbers(),
                to,
            });
            if has_inner_terms(factor) {
                let job = Dequantize { factor, lines: line..line + 1, depth, numbers: to };
                (self.kernels.dequantize_line)(&job);
            }
        }
    }

    /// Gathers some steps of some lines of B into contiguous rows of words.
    ///
    /// # Safety
    /// B has them, and `to` has room for them.
    #[inline(never)]
    unsafe fn gather_lines(
        &self,
        lines: &Range<usize>,
        steps: Range<usize>,
        flip: u32,
        to: Strided<u32>,
    ) {
        let b = &self.problem.b.entries;
        if b.has_contiguous_rows() {
            // SAFETY: B has the piece, and `to` has room for it.
            return unsafe { (self.kernels.gather)(&b.gather(lines, &steps, flip, to)) };
        }
        // Words are gathered across the lines, where B is contiguous. gemm's packer then transposes
        // them, into a "micro-panel" that has a step for each line.
        let packer = &self.kernels.gemm().a;
        let width = packer.layout.width;
        let mut across = MaybeUninit::<[u32; 64 * GATHERED_LINES]>::uninit();
        let mut along = MaybeUninit::<[u32; 64 * GATHERED_LINES]>::uninit();
        let across = Strided::columns(across.as_mut_ptr().cast::<u32>(), GATHERED_LINES);
        let along = Strided::columns(along.as_mut_ptr().cast::<u32>(), width).t();
        for own_steps in pieces(steps.clone(), width) {
            let transpose = Packing {
                to: along.ptr.cast(),
                panel_depth: lines.len(),
                from: across.t().cast(),
                rows: own_steps.len(),
                depth: lines.len(),
                conjugate: false,
            };
            // SAFETY: each buffer holds `GATHERED_LINES` lines of up to 64 steps, and is written
            // before it is read.
            unsafe {
                (self.kernels.gather)(&b.gather(lines, &own_steps, flip, across));
                (packer.general)(&transpose);
                for line in 0..lines.len() {
                    let target = to.at(line, own_steps.start - steps.start);
                    along.at(line, 0).copy_to_nonoverlapping(target, own_steps.len());
                }
            }
        }
    }

    /// Packs lines of B into the rows of `to`, unless B is read in place, and puts the sums of
    /// their integers into `column_sums`, if those are needed.
    ///
    /// # Safety
    /// B has the lines. `to` and `column_sums` have room for them, which no other thread uses.
    pub(super) unsafe fn pack_b(
        &self,
        all_lines: Range<usize>,
        to: Strided<u32>,
        column_sums: *mut i32,
    ) {
        let factor = &self.problem.b;
        let b = &factor.entries;
        let all_steps = 0..b.steps();
        for lines in pieces(all_lines.clone(), GATHERED_LINES) {
            let first = lines.start - all_lines.start;
            let to = to.skip(first, 0);
            // SAFETY: the lines are B's, and their rows of `to` have `line_stride` words.
            unsafe {
                match self.arithmetic {
                    Arithmetic::Integers(offsets) => {
                        if !self.reads_b_in_place {
                            self.gather_lines(&lines, all_steps.clone(), flip_for(offsets.b), to);
                        }
                        for line in 0..lines.len() {
                            let sum = offsets.needs_column_sums(&self.problem);
                            let sum = sum.then_some(column_sums.add(first + line));
                            self.complete_integer_line(to.at(line, 0), sum);
                        }
                    }
                    _ if self.reads_b_in_place => {}
                    Arithmetic::Bf16Pairs => self.gather_lines(&lines, all_steps.clone(), 0, to),
                    Arithmetic::F32 => self.widen_lines_of_b(&lines, to.cast()),
                }
            }
        }
    }

    /// Sums a gathered line of B if there is a place for the `sum`. For tiles that take whole
    /// vectors or two parts of it, it is then padded with zeros and split. Those tiles never read B
    /// in place, so only the scratch is written.
    ///
    /// # Safety
    /// The line's words are at `words`, with room for all its parts. `sum` is writable.
    unsafe fn complete_integer_line(&self, words: *mut u32, sum: Option<*mut i32>) {
        let steps = self.problem.b.entries.steps();
        let tiles = &self.kernels.integers;
        let is_signed = tiles.has_signed_b(self.problem.b.entries.element);
        // SAFETY: the line has `steps` words, and each of its parts `part_stride`.
        unsafe {
            if let Some(sum) = sum {
                // Signed bytes are summed as unsigned ones that are 128 more.
                let flip = if is_signed { FLIP_SIGNS } else { 0 };
                let total = slice::from_raw_parts(words, steps).iter().fold(0u32, |total, word| {
                    let pairs = part_of_b(word ^ flip, 0, false) + part_of_b(word ^ flip, 1, false);
                    total.wrapping_add((pairs & 0xffff) + (pairs >> 16))
                });
                let excess = (steps as u32).wrapping_mul(4 * (flip & 0xff));
                sum.write(total.wrapping_sub(excess) as i32);
            }
            if !self.streams_a && tiles.parts == 1 {
                return;
            }
            let padded = steps.next_multiple_of(ALIGN);
            words.add(steps).write_bytes(0, padded - steps);
            for step in 0..if tiles.parts == 2 { padded } else { 0 } {
                let word = *words.add(step);
                *words.add(step) = part_of_b(word, 0, is_signed);
                *words.add(self.part_stride + step) = part_of_b(word, 1, is_signed);
            }
        }
    }

    /// # Safety
    /// B has the lines, of which there are at most [`GATHERED_LINES`]. `to` has room for them.
    #[inline(never)]
    unsafe fn widen_lines_of_b(&self, lines: &Range<usize>, to: Strided<f32>) {
        const STEPS: usize = 64;
        let factor = &self.problem.b;
        let b = &factor.entries;
        let k = factor.shape().cols;
        let mut space = MaybeUninit::<[u32; STEPS * GATHERED_LINES]>::uninit();
        let gathered = Strided::columns(space.as_mut_ptr().cast::<u32>(), STEPS).t();
        let piece = if b.has_contiguous_rows() { k } else { STEPS * 4 / b.element.size() };
        for depth in pieces(0..k, piece) {
            // SAFETY: the piece is B's. Unless it is read in place, its words fit the buffer.
            unsafe {
                let elements = if b.has_contiguous_rows() {
                    b.bytes.skip(lines.start, 0)
                } else {
                    self.gather_lines(lines, b.steps_of(&depth), 0, gathered);
                    Strided::columns(gathered.ptr.cast(), 4 * STEPS).t()
                };
                for (index, line) in lines.clone().enumerate() {
                    let to = to.at(index, depth.start);
                    self.widen_line(factor, line, depth.clone(), elements.at(index, 0), to);
                }
            }
        }
    }
}
