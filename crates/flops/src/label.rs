//! A call in words: its BLAS name, and the arguments that its routine has.

use crate::{Batching, Call, Rotation, Routine, Routine::*, Scaling};
use core::fmt::{self, Display};
use ferroblas_types::ElementType;

impl Routine {
    /// The name that BLAS gives the routine for `element`, such as `dgemm`, `izamax` or `zdotc`.
    pub fn name(self, element: ElementType) -> impl Display {
        let (routine, letter) = (self.for_type(element), element.prefix());
        let (real, conjugates) = match element {
            ElementType::C32 => ("s", "c"),
            ElementType::C64 => ("d", "c"),
            _ => ("", ""),
        };
        let parts = match (routine, routine.as_str()) {
            (Asum | Nrm2, name) => [real, letter, name],
            (Iamax | Iamin, name) => ["i", letter, &name[1..]],
            (Dot | Ger, name) => [letter, name, conjugates],
            (Dsdot | Sdsdot, name) => [name, "", ""],
            (Rot, name) => [letter, real, name],
            (ScalReal, _) => [letter, real, "scal"],
            (_, name) => [letter, name, ""],
        };
        fmt::from_fn(move |f| parts.iter().try_for_each(|part| f.write_str(part)))
    }

    /// Whether the routine has a beta.
    pub fn has_beta(self) -> bool {
        matches!(self, Axpby | Gbmv | Gemv | Hbmv | Hemv | Hpmv | Sbmv | Spmv | Symv)
            || (self.level() == 3 && !matches!(self, Dgmm | Trmm | Trsm))
    }

    /// The routine's character arguments and its sizes, in BLAS's order, a letter each.
    fn parameters(self) -> (&'static str, &'static str) {
        match self {
            Rotg | Rotmg => ("", ""),
            _ if self.level() == 1 => ("", "n"),
            Gemv => ("a", "mn"),
            Gbmv => ("a", "mnlu"),
            Ger | Geru => ("", "mn"),
            Sbmv | Hbmv => ("u", "nk"),
            Tbmv | Tbsv => ("uad", "nk"),
            Trmv | Tpmv | Trsv | Tpsv => ("uad", "n"),
            Gemm => ("ab", "mnk"),
            Gemmtr => ("uab", "nk"),
            Symm | Hemm => ("su", "mn"),
            Syrk | Herk | Syr2k | Her2k => ("ua", "nk"),
            Trmm | Trsm => ("suad", "mn"),
            Geam => ("ab", "mn"),
            Dgmm => ("s", "mn"),
            _ => ("u", "n"),
        }
    }
}

impl Call {
    /// The character arguments that the routine has, in BLAS's order, under hipBLAS's names.
    pub fn options(&self) -> impl Iterator<Item = (&'static str, char)> {
        self.routine.parameters().0.chars().map(|parameter| match parameter {
            's' => ("side", self.side.to_char()),
            'u' => ("uplo", self.uplo.to_char()),
            'a' => ("transposeA", self.op_a.to_char()),
            'b' => ("transposeB", self.op_b.to_char()),
            _ => ("diag", self.diag.to_char()),
        })
    }

    /// The sizes that the routine has, in BLAS's order, with their names.
    pub fn sizes(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.routine.parameters().1.chars().map(|parameter| match parameter {
            'm' => ("m", self.m),
            'n' => ("n", self.n),
            'k' => ("k", self.k),
            'l' => ("kl", self.kl),
            _ => ("ku", self.ku),
        })
    }
}

/// The name, the options and the sizes, then whatever is not at its default:
/// `dgemm NT 64x64x32 lda=100 alpha=* beta=0`.
impl Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.routine.name(self.element))?;
        for (index, (_, letter)) in self.options().enumerate() {
            write!(f, "{}{letter}", if index == 0 { " " } else { "" })?;
        }
        for (index, (_, size)) in self.sizes().enumerate() {
            write!(f, "{}{size}", if index == 0 { " " } else { "x" })?;
        }
        let mut note = |shown: bool, name: &str, value: &dyn Display| match shown {
            true => write!(f, " {name}{value}"),
            false => Ok(()),
        };
        for (name, leading) in [("lda=", self.lda), ("ldb=", self.ldb), ("ldc=", self.ldc)] {
            note(leading != 0, name, &leading)?;
        }
        for (name, increment) in [("incx=", self.incx), ("incy=", self.incy)] {
            note(increment != 1, name, &increment)?;
        }
        for (name, scalar) in [("alpha=", self.alpha), ("beta=", self.beta)] {
            note(scalar != Scaling::One, name, if scalar == Scaling::Zero { &0 } else { &"*" })?;
        }
        note(self.rotation != Rotation::Full, "", &self.rotation)?;
        note(self.scattered, "", &"scattered")?;
        note(self.output != self.element, "to ", &self.output)?;
        let batch = if self.batching == Batching::List { "list=" } else { "batch=" };
        note(self.batching != Batching::Single || self.batch != 1, batch, &self.batch)
    }
}
