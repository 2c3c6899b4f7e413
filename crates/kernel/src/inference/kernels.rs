//! The table of matmul's kernels, for each instruction set.

use super::dequantize::{Dequantize, dequantize_line, dequantize_panel};
use super::dot_tile::{ByteDots, byte_dots};
use super::finish::{Finish, fetch_row_terms, finish};
use super::step::{self, WordStep};
use super::tile::{WordBlock, word_block};
use super::widen::{
    WidenColumns, WidenPanel, WidenRun, widen_bf16_columns, widen_panel, widen_run,
};
use super::widening_tile::{WideningBlock, widening_block};
use super::words::{Gather, gather, interleave};
use crate::simd::native::{EmulatedBf16, Floats, MulAdd, Token};
use crate::simd::{self, Simd};
use crate::{Isa, cpu, product::GemmKernel};
use ferroblas_types::ElementType;

/// The tiles on bytes.
#[derive(Clone, Copy)]
pub(super) struct IntegerTiles {
    /// See [`WordStep::PARTS`].
    pub parts: usize,
    has_signed_b: bool,
    pub block: unsafe fn(&mut WordBlock),
    pub dots: unsafe fn(&ByteDots),
}

impl IntegerTiles {
    const fn new<S: Floats<f32>, Step: WordStep<S>>() -> Self {
        Self {
            parts: Step::PARTS,
            has_signed_b: Step::HAS_SIGNED_B,
            block: word_block::<S, Step>,
            dots: byte_dots::<S, Step>,
        }
    }

    /// Whether the tiles take a B of this type as signed bytes. One that is split into parts is
    /// widened on the way, so it can keep its type.
    pub fn has_signed_b(&self, element: ElementType) -> bool {
        if self.parts == 1 { self.has_signed_b } else { element == ElementType::I8 }
    }
}

/// matmul's kernels for one instruction set. One exists only if this processor can run them.
#[derive(Clone, Copy)]
pub struct MatmulKernels {
    isa: Isa,
    pub(super) integers: IntegerTiles,
    /// The tiles on pairs of `bf16`, where those are faster than `f32`.
    pub(super) bf16_block: Option<unsafe fn(&mut WordBlock)>,
    pub(super) f32_block: unsafe fn(&mut WordBlock),
    pub(super) widening_block: unsafe fn(&WideningBlock),
    pub(super) gather: unsafe fn(&Gather),
    pub(super) interleave: unsafe fn(&Gather),
    pub(super) widen_run: unsafe fn(&WidenRun),
    pub(super) widen_panel: unsafe fn(&WidenPanel),
    pub(super) widen_bf16_columns: unsafe fn(&WidenColumns),
    pub(super) dequantize_line: unsafe fn(&Dequantize),
    pub(super) dequantize_panel: unsafe fn(&Dequantize),
    pub(super) fetch_row_terms: unsafe fn(&Finish),
    pub(super) finish: unsafe fn(&Finish),
}

/// A table entry that runs `$call` with the features of the token `S`.
macro_rules! vectorized {
    (|$job:ident| $call:expr) => {
        // SAFETY: an entry is an `unsafe fn`, whose caller has a table, which proves `S`, and
        // passes a valid job.
        |$job| unsafe {
            Token::vectorize(
                S::assume(),
                #[inline(always)]
                move || $call,
            )
        }
    };
}

impl MatmulKernels {
    const fn plain<S: Simd + Floats<f32>, Step: WordStep<S>>() -> Self {
        Self {
            isa: S::ISA,
            integers: IntegerTiles::new::<S, Step>(),
            bf16_block: None,
            f32_block: word_block::<S, MulAdd>,
            widening_block: vectorized!(|job| widening_block(S::assume(), job)),
            gather: vectorized!(|job| gather(job)),
            interleave: vectorized!(|job| interleave::<S>(job)),
            widen_bf16_columns: vectorized!(|job| widen_bf16_columns::<S>(job)),
            widen_run: vectorized!(|job| widen_run::<S>(job)),
            widen_panel: vectorized!(|job| widen_panel::<S>(job)),
            dequantize_line: vectorized!(|job| dequantize_line::<S>(job)),
            dequantize_panel: vectorized!(|job| dequantize_panel::<S>(job)),
            fetch_row_terms: vectorized!(|job| fetch_row_terms::<S>(job)),
            finish: vectorized!(|job| finish(S::assume(), job)),
        }
    }

    /// The kernels for `isa`. Tests also ask for those that use none of its extensions.
    ///
    /// # Panics
    /// If `isa` is not available.
    pub fn new(isa: Isa, uses_extensions: bool) -> Self {
        if !isa.is_available() {
            crate::isa::unavailable(isa);
        }
        let features = if uses_extensions { cpu::features() } else { cpu::Features::default() };
        let mut kernels;
        match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => {
                use simd::{Avx512, native::Avx512Bf16};
                kernels = Self::plain::<Avx512, step::Avx512Pairs>();
                if features.avx512_vnni {
                    kernels.integers = IntegerTiles::new::<Avx512, step::Avx512Vnni>();
                }
                kernels.bf16_block = features.fast_bf16.then_some(word_block::<Avx512, Avx512Bf16>);
            }
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => {
                kernels = Self::plain::<simd::Avx2, step::Avx2Pairs>();
                if features.byte_dots {
                    kernels.integers = IntegerTiles::new::<simd::Avx2, step::AvxVnni>();
                }
            }
            // It emulates the pairs, so that every machine can test their packing.
            Isa::Scalar => {
                kernels = Self::plain::<simd::Scalar, step::ScalarBytes>();
                kernels.bf16_block =
                    uses_extensions.then_some(word_block::<simd::Scalar, EmulatedBf16>);
            }
            _ => {
                kernels = Self::plain::<simd::Baseline, step::BaselinePairs>();
                if features.byte_dots {
                    #[cfg(target_arch = "aarch64")]
                    {
                        kernels.integers = IntegerTiles::new::<simd::Baseline, step::ArmDot>();
                    }
                }
            }
        }
        kernels
    }

    /// gemm's descriptor, whose packer and dot-product tiles matmul uses too.
    pub(super) fn gemm(&self) -> &'static GemmKernel<f32> {
        GemmKernel::of(self.isa)
    }
}
