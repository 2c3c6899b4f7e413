//! Turns entries of any type into `f32`, in loops that the compiler vectorises.

use crate::convert::{Conversion, Convert, convert};
use crate::product::Tiling;
use crate::simd::native::{Floats, Token};
use crate::strided::{Strided, StridedVec};
use ferroblas_types::internal::{KnownType, Minifloat, Quantized};
use ferroblas_types::{E8M0, ElementType};

/// Elements to widen. It is valid when they are readable, and their numbers are writable at `to`.
pub struct WidenRun {
    pub element: ElementType,
    /// Its stride is in bytes.
    pub from: StridedVec<u8>,
    /// The elements, of which a pair of fp4 gives two numbers.
    pub len: usize,
    pub to: *mut f32,
}

/// A micro-panel of words to widen into one of `f32`. It is valid when both are there whole.
pub struct WidenPanel {
    pub element: ElementType,
    /// Whether the words hold `i8`, although the entries were `u8`. See
    /// [`FLIP_SIGNS`](super::words::FLIP_SIGNS).
    pub is_flipped: bool,
    pub words: *const u32,
    /// The numbers in each line.
    pub depth: usize,
    pub to: *mut f32,
}

/// Contiguous columns of `bf16` to widen into a micro-panel of `f32`. It is valid when each column
/// has all the rows of a micro-panel, and that is writable at `to`.
pub struct WidenColumns {
    /// Its strides are in bytes.
    pub from: Strided<u8>,
    pub depth: usize,
    pub to: *mut f32,
}

/// Evaluates `$body` with `$value` as a function from an element's bits, in the low ones of a word,
/// to its value, and with `$stored` as an integer of the element's size.
macro_rules! with_decoder {
    ($element:expr, |$stored:ident, $value:ident| $body:expr) => {{
        macro_rules! arm {
            ($integer:ty, $decode:expr) => {{
                #[allow(dead_code, reason = "words need no such type")]
                type $stored = $integer;
                let $value = $decode;
                $body
            }};
        }
        match KnownType::of($element) {
            KnownType::F32 => arm!(u32, f32::from_bits),
            KnownType::Bf16 => arm!(u16, |bits: u32| f32::from_bits(bits << 16)),
            KnownType::F16 => arm!(u16, |bits| Minifloat::F16.decode(bits)),
            KnownType::Quantized(Quantized::I8) => arm!(u8, |bits: u32| f32::from(bits as i8)),
            KnownType::Quantized(Quantized::U8) => arm!(u8, |bits: u32| f32::from(bits as u8)),
            KnownType::Quantized(Quantized::I32) => arm!(u32, |bits: u32| bits as i32 as f32),
            KnownType::Quantized(Quantized::Float(format)) => {
                arm!(u8, move |bits| format.decode(bits))
            }
            KnownType::Quantized(Quantized::E8M0) => {
                arm!(u8, |bits: u32| E8M0::from_bits(bits as u8).to_f32())
            }
            KnownType::F64 | KnownType::C32 | KnownType::C64 => {
                unreachable!("matmul does not take it")
            }
        }
    }};
}
pub(super) use with_decoder;

/// # Safety
/// `S` is available, and the job is valid.
#[inline(always)]
pub unsafe fn widen_run<S: Token>(&WidenRun { element, from, len, to }: &WidenRun) {
    let size = element.size() as isize;
    // SAFETY: each arm reads the `len` elements in their own size, and writes their numbers.
    unsafe {
        match KnownType::of(element) {
            KnownType::F16 => convert::<S>(&Convert {
                conversion: Conversion::WidenF16,
                rows: len,
                cols: 1,
                from: Strided { ptr: from.ptr.cast(), rs: from.stride / size, cs: 0 },
                to: Strided::columns(to.cast(), 0),
            }),
            KnownType::Quantized(Quantized::Float(format)) if element.numbers() == 2 => {
                for at in 0..len {
                    let pair = u32::from(*from.at(at));
                    *to.add(2 * at) = format.decode(pair);
                    *to.add(2 * at + 1) = format.decode(pair >> format.bits);
                }
            }
            _ => with_decoder!(element, |Stored, value| if from.stride == size {
                for at in 0..len {
                    *to.add(at) = value(u32::from(*from.ptr.cast::<Stored>().add(at)));
                }
            } else {
                for at in 0..len {
                    *to.add(at) = value(u32::from(*from.at(at).cast::<Stored>()));
                }
            }),
        }
    }
}

/// # Safety
/// The job is valid.
#[inline(always)]
pub unsafe fn widen_panel<S: Floats<f32>>(job: &WidenPanel) {
    let &WidenPanel { element, words, depth, to, .. } = job;
    let mr = Tiling::<f32, S>::MR;
    let bits = 8 * element.size() / element.numbers();
    let flip = if job.is_flipped { 0x80 } else { 0 };
    with_decoder!(element, |Stored, value| for at in 0..depth {
        let shift = at * bits % 32;
        let mut column = [0; 64];
        // SAFETY: both micro-panels have `mr` lanes for this depth, and `mr` is at most 64.
        unsafe {
            words.add(at * bits / 32 * mr).copy_to_nonoverlapping(column.as_mut_ptr(), mr);
            for lane in 0..mr {
                *to.add(at * mr + lane) = value(column[lane] >> shift ^ flip);
            }
        }
    });
}

/// # Safety
/// The job is valid.
#[inline(always)]
pub unsafe fn widen_bf16_columns<S: Floats<f32>>(&WidenColumns { from, depth, to }: &WidenColumns) {
    let mr = Tiling::<f32, S>::MR;
    for at in 0..depth {
        let mut column = [0u16; 64];
        // SAFETY: the column has `mr` entries, which is at most 64, and so has the micro-panel.
        unsafe {
            from.at(0, at).cast::<u16>().copy_to_nonoverlapping(column.as_mut_ptr(), mr);
            for lane in 0..mr {
                *to.add(at * mr + lane) = f32::from_bits(u32::from(column[lane]) << 16);
            }
        }
    }
}
