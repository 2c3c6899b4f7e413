//! Level 3, as single calls and as batches.

use super::batch::{Batches, Outputs};
use super::problem::Problem;
use crate::memory::{Batch, MatMut, MatRef};
use crate::plan::Level3Routine::*;
use crate::queue::Queue;
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Each, Element, Mixed, Result, Scalar, Side, Uplo};

/// Defines each routine on a queue, and its batch.
macro_rules! level3_routines {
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
                let problem = Problem::new($routine, $output, Batch::SINGLE)
                    $(.$parameter($parameter, Batch::SINGLE))+;
                problem.check(stringify!($name))?;
                problem.enqueue(self, stringify!($name), None)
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
                let name = concat!("batch::", stringify!($name));
                let count = $output.count();
                $(check::count(name, stringify!($parameter), $parameter.count(), count)?;)+
                let is_list = $output.varies() $(|| $parameter.varies())+;
                let strided_count = if is_list { 1 } else { count };
                let batch = |stride| Batch::Strided { count: strided_count, stride };
                let problem = |index| {
                    Problem::new($routine, $output.at(index), batch($output.spacing()))
                        $(.$parameter($parameter.at(index), batch($parameter.spacing())))+
                };
                self.enqueue(name, count, is_list, &problem)
            }
        )+}
    };
}

level3_routines! {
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

    /// As [`trmm`](Self::trmm), with the result in C. B stays as it is, and need not be copied, so
    /// this is quicker.
    fn trmm_into[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>; c: T)
    as TrmmInto;

    /// Solves `A X = alpha B` or `X A = alpha B` for the triangle `uplo` of A, on `side`,
    /// overwriting B with X. A zero on the diagonal is no error: it gives infinity or NaN.
    fn trsm[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>; b: T) as Trsm;

    /// Computes `C = alpha A + beta B`. A matrix whose scalar is zero is not read.
    fn geam[T: Scalar](alpha: T, a: MatRef<'a, T>, beta: T, b: MatRef<'a, T>; c: T) as Geam;
}
