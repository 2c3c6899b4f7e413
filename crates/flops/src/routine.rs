//! The routines, by name.

use Routine::*;
use ferroblas_types::ElementType;

crate::named::named! {
    /// A routine, whatever its element type, under the name of its function in the Rust API.
    Routine, "routine", "a BLAS name without its type letter";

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
    #[inline]
    pub fn level(self) -> u8 {
        // The variants are listed level by level, and these two begin theirs.
        1 + u8::from(self >= Gbmv) + u8::from(self >= Dgmm)
    }

    /// The routine that this one is for `element`. On real numbers, hemv is symv, dotu is dot,
    /// and so on.
    #[inline]
    #[must_use]
    pub fn for_type(self, element: ElementType) -> Self {
        match self {
            _ if element.is_complex() => self,
            Dotu => Dot,
            ScalReal => Scal,
            Geru => Ger,
            Hbmv => Sbmv,
            Hemv => Symv,
            Her => Syr,
            Her2 => Syr2,
            Hpmv => Spmv,
            Hpr => Spr,
            Hpr2 => Spr2,
            Hemm => Symm,
            Her2k => Syr2k,
            Herk => Syrk,
            _ => self,
        }
    }
}
