//! The routines, by name.

use core::{fmt, str::FromStr};
use ferroblas_types::{Error, internal::parse_error};

macro_rules! routines {
    ($($variant:ident $name:literal)+) => {
        /// A routine, whatever its element type. Parses from its name in any letter case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Routine {
            $(#[doc = concat!("`", $name, "`.")] $variant,)+
        }

        impl Routine {
            /// Every routine, level by level.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name of its function in the Rust API.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

routines! {
    Asum "asum" Axpby "axpby" Axpy "axpy" Copy "copy" Dot "dot" Dotu "dotu" Dsdot "dsdot"
    Iamax "iamax" Iamin "iamin" Nrm2 "nrm2" Rot "rot" Rotg "rotg" Rotm "rotm" Rotmg "rotmg"
    Scal "scal" ScalReal "scal_real" Sdsdot "sdsdot" Swap "swap"

    Gbmv "gbmv" Gemv "gemv" Ger "ger" Geru "geru" Hbmv "hbmv" Hemv "hemv" Her "her" Her2 "her2"
    Hpmv "hpmv" Hpr "hpr" Hpr2 "hpr2" Sbmv "sbmv" Spmv "spmv" Spr "spr" Spr2 "spr2" Symv "symv"
    Syr "syr" Syr2 "syr2" Tbmv "tbmv" Tbsv "tbsv" Tpmv "tpmv" Tpsv "tpsv" Trmv "trmv" Trsv "trsv"

    Dgmm "dgmm" Geam "geam" Gemm "gemm" Gemmtr "gemmtr" Hemm "hemm" Her2k "her2k" Herk "herk"
    Symm "symm" Syr2k "syr2k" Syrk "syrk" Trmm "trmm" Trsm "trsm"
}

impl Routine {
    /// 1 for routines on vectors, 2 for those on a matrix and vectors, and 3 for those on matrices.
    pub fn level(self) -> u8 {
        1 + u8::from(self >= Self::Gbmv) + u8::from(self >= Self::Dgmm)
    }
}

impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Routine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = Self::ALL.iter().find(|routine| routine.as_str().eq_ignore_ascii_case(text));
        named.copied().ok_or(parse_error("routine", "a BLAS name without its type letter"))
    }
}
