//! Chooses the kernels that a matmul runs on.

use super::factor::{CHUNK, as_words};
use super::{Lines, Problem};
use crate::catalog::{Family, Profile, Type};
use crate::plan::{planner::kernel_type, tma};
use ferroblas_types::ElementType::{self, *};

/// A kernel for narrow weights passes over them once for each tile across D. With more passes than
/// these, by the type of the vectors, it is quicker to widen the weights once into the workspace.
const MAX_PASSES_IN_F32: usize = 1;
const MAX_PASSES_IN_16_BITS: usize = 5;
/// The side of the blocks whose scales Hopper's fp8 kernel applies.
pub const SCALE_BLOCK: usize = 128;

/// What the product's kernel multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    /// There is no product to add.
    Nothing,
    /// Words of four `i8`.
    Integers,
    /// Words of four e4m3 or e5m2.
    Fp8,
    /// The same, with scales for blocks.
    ScaledFp8,
    /// A as it is stored, by a few columns of this type.
    NarrowWeights(ElementType),
    /// Both factors in this type.
    Floats(ElementType),
}

#[derive(Clone, Copy)]
pub struct Method {
    pub arithmetic: Arithmetic,
    /// Whether the product's kernel runs the epilogue too.
    pub is_fused: bool,
}

fn is_ocp_fp8(factor: &Lines) -> bool {
    matches!(factor.entries.element, F8E4M3 | F8E5M2)
}

/// Whether it is e4m3 with a scale of `f32` for each block of one of these numbers of lines.
fn has_native_blocks(factor: &Lines, lines: &[usize]) -> bool {
    factor.entries.element == F8E4M3
        && factor.scales.is_some_and(|scales| {
            scales.values.element == F32
                && scales.size.cols == SCALE_BLOCK
                && lines.contains(&scales.size.rows)
        })
}

/// Whether the kernel for narrow weights should take `a` as it is, by `vectors` columns of `wide`.
fn should_stream(profile: &Profile, a: &Lines, vectors: usize, wide: ElementType) -> bool {
    if a.entries.element.size() > 1 {
        return false;
    }
    let Some(kernel) = profile.kernel(Family::NarrowWeights, kernel_type(wide)) else {
        return false;
    };
    let max_passes = if wide == F32 { MAX_PASSES_IN_F32 } else { MAX_PASSES_IN_16_BITS };
    let mut blocks = [a.inner_scales(), a.zero_points].into_iter().flatten();
    let suits_tensor_cores = a.zero_points.is_none_or(|it| it.values.cols() == 1)
        && a.inner_scales()
            .is_none_or(|it| it.size.cols.is_power_of_two() || it.values.cols() == 1);
    vectors <= max_passes * kernel.tile().n
        && as_words(a.entries).is_some()
        && a.shape().cols.is_multiple_of(CHUNK)
        && blocks.all(|it| it.size.cols.is_multiple_of(CHUNK) || it.values.cols() == 1)
        && (wide == F32 || suits_tensor_cores)
}

/// The narrowest type that holds both factors' entries, with their inner scales, exactly.
fn common_type(problem: &Problem) -> ElementType {
    // A device without the 16-bit types still takes integers, so those are widened to f32.
    let is_plain_integer =
        |factor: &Lines| factor.entries.element.is_integer() && factor.inner_scales().is_none();
    if is_plain_integer(&problem.a) && is_plain_integer(&problem.b) {
        return F32;
    }
    let fits = |wide: ElementType| {
        [&problem.a, &problem.b].into_iter().all(|factor| match factor.inner_scales() {
            _ if factor.entries.element.size() > 1 && factor.entries.element != wide => false,
            // Powers of two need the exponents of bf16.
            Some(scales) => scales.values.element == E8M0 && wide == Bf16,
            None => true,
        })
    };
    [Bf16, F16].into_iter().find(|&wide| fits(wide)).unwrap_or(F32)
}

impl Method {
    /// The method, and the problem or its transpose, whichever that is for.
    pub fn choose(profile: &Profile, problem: Problem) -> (Problem, Self) {
        let is_hopper = profile.kernel(Family::HopperMatmul, Type::F8).is_some();
        // Kernels store columns quickest.
        let problem = if problem.d.is_row_major() { problem.transposed() } else { problem };
        // The problem or its transpose, whichever has an A and a B of which this holds.
        let either = |holds: &dyn Fn(&Lines, &Lines) -> bool| match holds(&problem.a, &problem.b) {
            true => Some(problem),
            false => holds(&problem.b, &problem.a).then(|| problem.transposed()),
        };
        let streamed = |wide| {
            let oriented = either(&|a, b| should_stream(profile, a, b.entries.rows(), wide))?;
            Some((oriented, Arithmetic::NarrowWeights(wide)))
        };
        let has_block_scales = |a: &Lines, b: &Lines| {
            has_native_blocks(a, &[SCALE_BLOCK]) && has_native_blocks(b, &[1, SCALE_BLOCK])
        };
        let is_plain_fp8 = [&problem.a, &problem.b]
            .into_iter()
            .all(|it| is_ocp_fp8(it) && it.inner_scales().is_none());

        let (problem, arithmetic) = if !problem.has_sums() {
            (problem, Arithmetic::Nothing)
        } else if problem.has_integer_sums() {
            (problem, Arithmetic::Integers)
        } else if is_hopper && is_plain_fp8 {
            (problem, Arithmetic::Fp8)
        } else if is_hopper && let Some(oriented) = either(&has_block_scales) {
            (oriented, Arithmetic::ScaledFp8)
        } else {
            let wide = common_type(&problem);
            streamed(wide).or_else(|| streamed(F32)).unwrap_or((problem, Arithmetic::Floats(wide)))
        };
        let is_fused = match arithmetic {
            Arithmetic::Nothing | Arithmetic::NarrowWeights(_) | Arithmetic::Floats(F32) => false,
            Arithmetic::Integers => {
                is_hopper && ![&problem.a, &problem.b].into_iter().any(needs_zero_point_correction)
            }
            Arithmetic::Fp8 | Arithmetic::ScaledFp8 | Arithmetic::Floats(_) => is_hopper,
        };
        (problem, Self { arithmetic, is_fused })
    }

    /// The type of the copy that A (`index` 0) or B needs, if it needs one.
    pub fn copy_type(self, factor: &Lines, index: usize) -> Option<ElementType> {
        let entries = factor.entries;
        let is_ready = |wide| entries.element == wide && factor.inner_scales().is_none();
        match self.arithmetic {
            Arithmetic::Nothing => None,
            Arithmetic::NarrowWeights(wide) => {
                let is_loadable = tma::layout(entries).is_some() && tma::has_row_lines(entries);
                (index == 1 && !(is_ready(wide) && is_loadable)).then_some(wide)
            }
            Arithmetic::Integers if entries.element == U8 => Some(I8),
            Arithmetic::Integers | Arithmetic::Fp8 | Arithmetic::ScaledFp8 => {
                as_words(entries).is_none().then_some(entries.element)
            }
            Arithmetic::Floats(wide) => {
                let is_loadable = !self.is_fused || tma::layout(entries).is_some();
                (!is_ready(wide) || !is_loadable).then_some(wide)
            }
        }
    }

    /// The numbers from one line of a copy to the next. Long lines start on cache lines.
    pub fn pitch(k: usize) -> usize {
        k.next_multiple_of(if k > 512 { 128 } else { CHUNK })
    }

    /// The workspace that each line of a factor takes.
    pub fn copied_line_bytes(self, factor: &Lines, index: usize) -> usize {
        self.copy_type(factor, index)
            .map_or(0, |copy| Self::pitch(factor.shape().cols) * copy.size())
    }
}

/// Whether an integer factor's words of `i8` have a zero point, as those of `u8` always do.
pub fn needs_zero_point_correction(factor: &Lines) -> bool {
    factor.zero_points.is_some() || factor.entries.element == U8
}
