//! The instruction sets that kernels are compiled for.

use core::{fmt, str::FromStr};
use ferroblas_types::{Error, Result, internal::parse_error};

/// An instruction set. Parses from its name in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// x86-64 with AVX-512 F, DQ, BW and VL.
    Avx512,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// The 128-bit vectors that the build's target always has: SSE2, NEON or wasm SIMD.
    Baseline,
    /// Plain Rust arithmetic.
    Scalar,
}

impl Isa {
    /// Every instruction set, fastest first.
    pub const ALL: &[Self] = &[Self::Avx512, Self::Avx2, Self::Baseline, Self::Scalar];

    /// Whether this processor and operating system can run it.
    #[inline]
    pub fn is_available(self) -> bool {
        match self {
            Self::Avx512 => crate::cpu::features().avx512,
            Self::Avx2 => crate::cpu::features().avx2,
            Self::Baseline | Self::Scalar => true,
        }
    }

    /// The instruction sets that this machine can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|isa| isa.is_available())
    }

    /// The fastest instruction set that this machine can run.
    #[inline]
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Scalar)
    }

    /// The name that [`Display`](fmt::Display) prints.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Baseline => "baseline",
            Self::Scalar => "scalar",
        }
    }
}

/// What `dispatch!` does with an instruction set that the machine lacks.
#[cold]
#[track_caller]
pub fn unavailable(isa: Isa) -> ! {
    panic!("this processor lacks {isa}")
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Isa {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::ALL.iter().copied().find(|isa| isa.as_str().eq_ignore_ascii_case(text));
        named.ok_or(parse_error("instruction set", "avx512, avx2, baseline or scalar"))
    }
}
