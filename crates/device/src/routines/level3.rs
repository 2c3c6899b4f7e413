//! Level 3. A routine's arguments become a `Problem`, which serves for one call and for a batch.

use super::batch::{Batches, Outputs};
use crate::args::{flipped, triangle, when};
use crate::catalog::flag;
use crate::launch::Launcher;
use crate::operand::{Operand, Spacing};
use crate::{MatMut, MatRef, Queue, queue::Named};
use ferroblas_counters::{Call, Routine, Routine::*, internal::Arguments};
use ferroblas_types::internal::{check, widened};
use ferroblas_types::{Diag, Each, Element, Mixed, Result, Scalar, Side, Uplo, c64};

/// The arguments of any Level 3 routine. A routine that has no B or no C has its output there.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    routine: Routine,
    side: Side,
    uplo: Uplo,
    diag: Diag,
    alpha: c64,
    beta: c64,
    /// A, B and C.
    pub operands: [Operand<'a>; 3],
}

impl<'a> Problem<'a> {
    fn new(routine: Routine, output: impl Into<Operand<'a>>) -> Self {
        let (side, uplo, diag) = (Side::Left, Uplo::Upper, Diag::NonUnit);
        Self {
            routine,
            side,
            uplo,
            diag,
            alpha: c64::ONE,
            beta: c64::ONE,
            operands: [output.into(); 3],
        }
    }

    // Each parameter is set by the method of its name, with the spacing of its strided batch.
    fn side(self, side: Side, _: Spacing) -> Self {
        Self { side, ..self }
    }
    fn uplo(self, uplo: Uplo, _: Spacing) -> Self {
        Self { uplo, ..self }
    }
    fn diag(self, diag: Diag, _: Spacing) -> Self {
        Self { diag, ..self }
    }
    fn alpha(self, alpha: impl Element, _: Spacing) -> Self {
        Self { alpha: widened(alpha), ..self }
    }
    fn beta(self, beta: impl Element, _: Spacing) -> Self {
        Self { beta: widened(beta), ..self }
    }
    fn a(mut self, a: impl Into<Operand<'a>>, spacing: Spacing) -> Self {
        self.operands[0] = Operand { spacing, ..a.into() };
        self
    }
    fn b(mut self, b: impl Into<Operand<'a>>, spacing: Spacing) -> Self {
        self.operands[1] = Operand { spacing, ..b.into() };
        self
    }

    fn has_three(&self) -> bool {
        !matches!(self.routine, Syrk | Herk | Trmm | Trsm)
    }

    pub fn check(&self, routine: &'static str) -> Result {
        let [a, b, c] = self.operands.map(|operand| operand.shape());
        match self.routine {
            Gemm => check::gemm(routine, a, b, c),
            Gemmtr => check::gemmtr(routine, a, b, c),
            Symm | Hemm => check::symm(routine, self.side, a, b, c),
            Syrk | Herk => check::rank_k(routine, a, a, c),
            Syr2k | Her2k => check::rank_k(routine, a, b, c),
            Trmm | Trsm => check::sided(routine, self.side, a, c),
            _ => check::geam(routine, a, b, c),
        }
    }

    pub fn named(&self) -> impl Iterator<Item = Named<'a>> + use<'a> {
        let ([a, b, c], in_place) = (self.operands, matches!(self.routine, Trmm | Trsm));
        let output = (if in_place { "b" } else { "c" }, c, true);
        [("a", a, false), output].into_iter().chain(self.has_three().then_some(("b", b, false)))
    }

    /// What it counts as, in a strided batch of `count` if that is given.
    pub fn call(&self, count: Option<usize>) -> Call {
        let mut arguments = Arguments::new(self.routine);
        arguments
            .side(&self.side)
            .uplo(&self.uplo)
            .diag(&self.diag)
            .alpha(&self.alpha)
            .beta(&self.beta);
        for (name, operand, _) in self.named() {
            match name {
                "a" => arguments.a(&operand),
                "b" => arguments.b(&operand),
                _ => arguments.c(&operand),
            };
            if let (Some(count), Spacing::Strided(_, stride)) = (count, operand.spacing) {
                arguments.strided(count).spacing(name, stride);
            }
        }
        *arguments.call()
    }

    /// Whether two problems of a list differ in their addresses alone.
    pub fn is_like(&self, other: &Self) -> bool {
        let form = |it: &Self| {
            let layouts = it.operands.map(|it| {
                (it.shape(), it.geometry.row_stride, it.geometry.col_stride, it.conjugated)
            });
            (it.side, it.uplo, it.diag, it.alpha, it.beta, layouts)
        };
        form(self) == form(other)
    }

    pub fn run(&self, on: &mut Launcher) -> Result {
        let &Self { routine, side, uplo, diag, alpha, beta, operands: [a, b, c] } = self;
        let mirrors = matches!(routine, Hemm | Herk | Her2k);
        let flags = triangle(uplo) | when(mirrors, flag::HERMITIAN);
        on.is_gemm = routine == Gemm;
        match (routine, side) {
            _ if c.shape().is_empty() => Ok(()),
            (Gemm, _) => on.product(0, alpha, [a, b, c], beta),
            (Gemmtr, _) => on.product(flags, alpha, [a, b, c], beta),
            (Syrk | Herk, _) => on.product(flags, alpha, [a, a.t().conj_if(mirrors), c], beta),
            (Syr2k | Her2k, _) => {
                on.product(flags, alpha, [a, b.t().conj_if(mirrors), c], beta)?;
                let alpha = if mirrors { alpha.conj() } else { alpha };
                on.product(flags, alpha, [b, a.t().conj_if(mirrors), c], c64::ONE)
            }
            // Transposing turns a right side into a left one.
            (Symm | Hemm, Side::Left) => {
                on.structured(flag::SYMMETRIC | flags, alpha, [a, b, c], beta)
            }
            (Symm | Hemm, Side::Right) => {
                on.structured(flag::SYMMETRIC | flipped(flags), alpha, [a.t(), b.t(), c.t()], beta)
            }
            (Trmm | Trsm, Side::Left) => on.triangular(routine == Trsm, (uplo, diag), alpha, a, c),
            (Trmm | Trsm, Side::Right) => {
                on.triangular(routine == Trsm, (uplo.flip(), diag), alpha, a.t(), c.t())
            }
            _ => on.combine(0, [alpha, beta], [a, b, c]),
        }
    }
}

impl Queue {
    /// Runs one problem, or a strided batch of `count`.
    pub(super) fn solve(
        &self,
        routine: &'static str,
        problem: &Problem,
        count: Option<usize>,
    ) -> Result {
        let (operands, calls): (Vec<_>, _) =
            (problem.named().collect(), || vec![problem.call(count)]);
        self.run(routine, &operands, calls, |launcher| {
            launcher.problems = count.unwrap_or(1);
            match problem.routine {
                Trmm | Trsm => launcher.rehearsed(|on| problem.run(on)),
                _ => problem.run(launcher),
            }
        })
    }
}

/// Defines each routine on a queue, and its batch.
macro_rules! routines {
    ($(
        $(#[$doc:meta])+ fn $name:ident[$($generics:tt)+]
        ($($parameter:ident: $type:ty),+; $output:ident: $element:ty) as $routine:ident;
    )+) => {
        impl Queue {$(
            $(#[$doc])+
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) or
            /// [`Error::NotSquare`](crate::Error::NotSquare) if the shapes do not fit.
            pub fn $name<'a, $($generics)+>(
                &self, $($parameter: $type,)+ $output: MatMut<'a, $element>
            ) -> Result {
                let alone = Spacing::Strided(1, 0);
                let problem = Problem::new($routine, $output)$(.$parameter($parameter, alone))+;
                problem.check(stringify!($name))?;
                self.solve(stringify!($name), &problem, None)
            }
        )+}

        impl Batches<'_> {$(
            #[doc = concat!("A batch of [`Queue::", stringify!($name), "`].")]
            ///
            /// # Errors
            /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise
            /// as for a single call.
            pub fn $name<'a, $($generics)+>(
                self, $($parameter: impl Each<$type>,)+ $output: impl Outputs<$element>
            ) -> Result {
                let (routine, count) = (concat!("batch::", stringify!($name)), $output.count());
                $(check::count(routine, stringify!($parameter), $parameter.count(), count)?;)+
                let differ = $output.varies() $(|| $parameter.varies())+;
                let spaced = |stride| Spacing::Strided(if differ { 1 } else { count }, stride);
                let problem = |index| {
                    let spacing = spaced($output.spacing());
                    Problem::new($routine, Operand { spacing, ..$output.at(index).into() })
                        $(.$parameter($parameter.at(index), spaced($parameter.spacing())))+
                };
                self.solve(routine, count, differ, &problem)
            }
        )+}
    };
}

routines! {
    /// Computes `C = alpha A B + beta C`, in full precision unless [TF32](Self::allow_tf32) is
    /// allowed.
    ///
    /// Pass `a.t()`, `a.conj()` or `a.adjoint()` to transpose or conjugate a factor. If `beta` is
    /// zero `c` is not read, and if `alpha` is zero `a` and `b` are not; the same holds for every
    /// routine.
    fn gemm[T: Scalar](alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T) as Gemm;

    /// As [`gemm`](Self::gemm) on `f16` or `bf16`, which sums in `f32` and rounds once.
    fn gemm_mixed[I: Mixed<O>, O: Element]
    (alpha: I::Sum, a: MatRef<'a, I>, b: MatRef<'a, I>, beta: I::Sum; c: O) as Gemm;

    /// As [`gemm`](Self::gemm), for only the triangle `uplo` of a square C.
    fn gemmtr[T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T) as Gemmtr;

    /// Computes `C = alpha A B + beta C` or `C = alpha B A + beta C` for a symmetric A on `side`,
    /// reading only its triangle `uplo`.
    fn symm[T: Scalar]
    (side: Side, uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T) as Symm;

    /// As [`symm`](Self::symm), for a Hermitian A, whose diagonal is taken to be real.
    fn hemm[T: Scalar]
    (side: Side, uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T) as Hemm;

    /// Computes `C = alpha A Aᵀ + beta C` in the triangle `uplo`. Pass `a.t()` for `Aᵀ A`.
    fn syrk[T: Scalar](uplo: Uplo, alpha: T, a: MatRef<'a, T>, beta: T; c: T) as Syrk;

    /// Computes `C = alpha A Aᴴ + beta C` in the triangle `uplo`, and leaves its diagonal real.
    fn herk[T: Scalar](uplo: Uplo, alpha: T::Real, a: MatRef<'a, T>, beta: T::Real; c: T) as Herk;

    /// Computes `C = alpha A Bᵀ + alpha B Aᵀ + beta C` in the triangle `uplo`.
    fn syr2k[T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T) as Syr2k;

    /// Computes `C = alpha A Bᴴ + conj(alpha) B Aᴴ + beta C` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2k[T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T::Real; c: T) as Her2k;

    /// Computes `B = alpha A B` or `B = alpha B A` for the triangle `uplo` of A, on `side`.
    fn trmm[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>; b: T) as Trmm;

    /// Solves `A X = alpha B` or `X A = alpha B` for the triangle `uplo` of A, on `side`,
    /// overwriting B with X. A zero on the diagonal is no error: it gives infinity or NaN.
    fn trsm[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>; b: T) as Trsm;

    /// Computes `C = alpha A + beta B`. A matrix whose scalar is zero is not read.
    fn geam[T: Scalar](alpha: T, a: MatRef<'a, T>, beta: T, b: MatRef<'a, T>; c: T) as Geam;
}
