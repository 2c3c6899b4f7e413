//! The descriptors for `f16` and `bf16` factors, whose products are summed in `f32`.
//!
//! Both kinds pack in two stages. A piece of the operand is converted to 32-bit words in a buffer
//! that stays in L1, and the `f32` packer then moves those words to their micro-panels.
//!
//! They reach the `f32` kernels through [`GemmKernel::of`], at run time. Naming those functions
//! here would compile every `f32` tile a second time, in the crate that holds these descriptors.

use super::block::{Block, block};
use super::descriptor::{GemmKernel, PackedLayout, Packer};
use super::epilogue::Epilogue;
use super::pack::Packing;
use super::tile::Tiling;
use crate::convert::{Conversion, Convert, convert};
use crate::simd::Simd;
use crate::simd::native::{Accumulate, Floats, Lanes};
use crate::stack_buffer::StackBuffer;
use crate::strided::{Strided, pieces};
use ferroblas_types::{Element, bf16, f16};

/// The steps in a piece of an operand whose lines are not contiguous.
const SHALLOW_PIECE: usize = 16;

/// A way to make 32-bit words of 16-bit entries.
trait Words {
    type Entry: Element;
    const CONVERSION: Conversion;
    /// The entries in a word.
    const KR: usize;
}

struct WidenedF16;
struct WidenedBf16;
struct Bf16Pairs;

impl Words for WidenedF16 {
    type Entry = f16;
    const CONVERSION: Conversion = Conversion::WidenF16;
    const KR: usize = 1;
}

impl Words for WidenedBf16 {
    type Entry = bf16;
    const CONVERSION: Conversion = Conversion::WidenBf16;
    const KR: usize = 1;
}

impl Words for Bf16Pairs {
    type Entry = bf16;
    const CONVERSION: Conversion = Conversion::Bf16ToPairs;
    const KR: usize = 2;
}

impl GemmKernel<f32, f16> {
    /// Widens each entry as it is packed, and runs the `f32` tiles.
    pub const fn widening<S: Simd + Floats<f32>>() -> Self {
        descriptor::<S, WidenedF16>(f32_block::<S>)
    }
}

impl GemmKernel<f32, bf16> {
    /// Widens each entry as it is packed, and runs the `f32` tiles.
    pub const fn widening<S: Simd + Floats<f32>>() -> Self {
        descriptor::<S, WidenedBf16>(f32_block::<S>)
    }

    /// Packs two entries in each word, for tiles whose step `Step` adds both products to a sum.
    /// Besides `S`, the features that `Step` needs must be available when it is called.
    pub const fn in_pairs<S: Simd + Floats<f32>, Step: Accumulate<f32, S>>() -> Self {
        descriptor::<S, Bf16Pairs>(block::<f32, S, Step>)
    }
}

const fn descriptor<S: Simd + Floats<f32>, W: Words>(
    block: unsafe fn(&Block<f32>),
) -> GemmKernel<f32, W::Entry> {
    GemmKernel {
        lanes: Lanes::<f32, S>::LEN,
        a: Packer {
            layout: PackedLayout { width: Tiling::<f32, S>::MR, kr: W::KR },
            general: pack::<S, W, true>,
            symmetric: None,
        },
        b: Packer {
            layout: PackedLayout { width: Tiling::<f32, S>::NR, kr: W::KR },
            general: pack::<S, W, false>,
            symmetric: None,
        },
        block,
        epilogue: f32_epilogue::<S>,
        dots: None,
        series: None,
    }
    .checked()
}

/// # Safety
/// `S` is available, and `block` is valid for broadcast tiles.
unsafe fn f32_block<S: Simd>(block: &Block<f32>) {
    // SAFETY: the descriptor is that of `S`, which is available, and `block` is valid.
    unsafe { (GemmKernel::<f32>::of(S::ISA).block)(block) }
}

/// # Safety
/// `S` is available, and the entries that `job` names are accessible.
unsafe fn f32_epilogue<S: Simd>(job: &Epilogue<f32>) {
    // SAFETY: the descriptor is that of `S`, which is available, and `job` is passed on unchanged.
    unsafe { (GemmKernel::<f32>::of(S::ISA).epilogue)(job) }
}

/// # Safety
/// `S` is available, and `job` is valid as [`Packing`] describes.
unsafe fn pack<S: Simd + Floats<f32>, W: Words, const IS_A: bool>(job: &Packing<W::Entry, f32>) {
    let f32_kernel = GemmKernel::<f32>::of(S::ISA);
    let packer = if IS_A { &f32_kernel.a } else { &f32_kernel.b };
    // SAFETY: `packer` and `convert::<S>` need only `S`. The `f32` packer has the width of this
    // one, since both take it from `Tiling<f32, S>`.
    unsafe { convert_and_pack::<W>(job, convert::<S>, packer) }
}

/// # Safety
/// `job` is valid for the width of `packer`. The instruction sets of `convert` and `packer` are
/// available.
#[inline(never)]
unsafe fn convert_and_pack<W: Words>(
    job: &Packing<W::Entry, f32>,
    convert: unsafe fn(&Convert),
    packer: &Packer<f32, f32>,
) {
    const WORDS: usize = StackBuffer::rows::<f32>() * StackBuffer::COLS;
    let mut space = StackBuffer::UNINIT;
    let width = packer.layout.width;
    // A piece is long in the direction in which the source is contiguous, and so is the buffer.
    let (piece_lines, piece_steps, buffer) = if job.from.cs == 1 {
        let steps = WORDS / width;
        (width, steps, Strided::columns(space.ptr::<f32>(), steps).t())
    } else {
        let lines = WORDS / SHALLOW_PIECE / width * width;
        (lines, SHALLOW_PIECE, Strided::columns(space.ptr::<f32>(), lines))
    };
    for steps in pieces(0..job.depth.div_ceil(W::KR), piece_steps) {
        let depth = W::KR * steps.start..job.depth.min(W::KR * steps.end);
        for lines in pieces(0..job.rows, piece_lines) {
            let to_buffer = Convert {
                conversion: W::CONVERSION,
                rows: lines.len(),
                cols: depth.len(),
                from: job.from.skip(lines.start, depth.start).cast(),
                to: buffer.cast(),
            };
            let to_panels = Packing {
                to: job.to.wrapping_add(lines.start * job.panel_depth + steps.start * width),
                panel_depth: job.panel_depth,
                from: buffer,
                rows: lines.len(),
                depth: steps.len(),
                conjugate: false,
            };
            // SAFETY: the piece lies within `job`, and its words fit the buffer, which `convert`
            // fills before the packer reads it. `lines` starts a micro-panel, because
            // `piece_lines` is a multiple of `width`.
            unsafe {
                convert(&to_buffer);
                (packer.general)(&to_panels);
            }
        }
    }
}
