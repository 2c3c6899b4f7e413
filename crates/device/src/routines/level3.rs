//! Level 3.

use super::{batch::Batches, problem::Passed};
use crate::plan::{Scalars, Triangular};
use crate::queue::Queue;
use ferroblas_types::internal::check;
use ferroblas_types::{Element, Mixed, Result, Scalar};

routines! {
    views: 'a;

    /// Computes `C = alpha A B + beta C`, in full precision unless [TF32](Self::allow_tf32) is
    /// allowed.
    ///
    /// Pass `a.t()`, `a.conj()` or `a.adjoint()` to transpose or conjugate a factor. If `beta` is
    /// zero `c` is not read, and if `alpha` is zero `a` and `b` are not; the same holds for every
    /// routine.
    fn gemm<'a>[T: Scalar]
    (alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T>, c: MatMut<T>) as Gemm
    if gemm(a.shape(), b.shape(), c.shape())
    = |planner| planner.gemm([a, b, c], Scalars { alpha, beta });

    /// As [`gemm`](Self::gemm) on `f16` or `bf16`, which sums in `f32` and rounds once.
    fn gemm_mixed<'a>[I: Mixed<O>, O: Element]
    (alpha: Number<I::Sum>, a: MatRef<I>, b: MatRef<I>, beta: Number<I::Sum>, c: MatMut<O>) as Gemm
    if gemm(a.shape(), b.shape(), c.shape())
    = |planner| planner.gemm([a, b, c], Scalars { alpha, beta });

    /// As [`gemm`](Self::gemm), for only the triangle `uplo` of a square C.
    fn gemmtr<'a>[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T>, c: MatMut<T>)
    as Gemmtr
    if gemmtr(a.shape(), b.shape(), c.shape())
    = |planner| planner.gemmtr(uplo, [a, b, c], Scalars { alpha, beta });

    /// Computes `C = alpha A B + beta C` or `C = alpha B A + beta C` for a symmetric A on `side`,
    /// reading only its triangle `uplo`.
    fn symm<'a>[T: Scalar]
    (side: Side, uplo: Uplo, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T>, c: MatMut<T>)
    as Symm
    if symm(side, a.shape(), b.shape(), c.shape())
    = |planner| planner.symm(side, uplo, false, [a, b, c], Scalars { alpha, beta });

    /// As [`symm`](Self::symm), for a Hermitian A, whose diagonal is taken to be real.
    fn hemm<'a>[T: Scalar]
    (side: Side, uplo: Uplo, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T>, c: MatMut<T>)
    as Hemm
    if symm(side, a.shape(), b.shape(), c.shape())
    = |planner| planner.symm(side, uplo, true, [a, b, c], Scalars { alpha, beta });

    /// Computes `C = alpha A Aᵀ + beta C` in the triangle `uplo`. Pass `a.t()` for `Aᵀ A`.
    fn syrk<'a>[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, beta: Number<T>, c: MatMut<T>) as Syrk
    if rank_k(a.shape(), a.shape(), c.shape())
    = |planner| planner.syrk(uplo, false, [a, c], Scalars { alpha, beta });

    /// Computes `C = alpha A Aᴴ + beta C` in the triangle `uplo`, and leaves its diagonal real.
    fn herk<'a>[T: Scalar]
    (uplo: Uplo, alpha: Number<T::Real>, a: MatRef<T>, beta: Number<T::Real>, c: MatMut<T>) as Herk
    if rank_k(a.shape(), a.shape(), c.shape())
    = |planner| planner.syrk(uplo, true, [a, c], Scalars { alpha, beta });

    /// Computes `C = alpha A Bᵀ + alpha B Aᵀ + beta C` in the triangle `uplo`.
    fn syr2k<'a>[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T>, c: MatMut<T>)
    as Syr2k
    if rank_k(a.shape(), b.shape(), c.shape())
    = |planner| planner.syr2k(uplo, false, [a, b, c], Scalars { alpha, beta });

    /// Computes `C = alpha A Bᴴ + conj(alpha) B Aᴴ + beta C` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2k<'a>[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, beta: Number<T::Real>, c: MatMut<T>)
    as Her2k
    if rank_k(a.shape(), b.shape(), c.shape())
    = |planner| planner.syr2k(uplo, true, [a, b, c], Scalars { alpha, beta });

    /// Computes `B = alpha A B` or `B = alpha B A` for the triangle `uplo` of A, on `side`.
    fn trmm<'a>[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: Number<T>, a: MatRef<T>, b: MatMut<T>) as Trmm
    if sided(side, a.shape(), b.shape())
    = |planner| planner.trmm(alpha, Triangular { uplo, diag, a, b }.on(side));

    /// As [`trmm`](Self::trmm), with the result in C. B stays as it is, and need not be copied, so
    /// this is quicker.
    fn trmm_into<'a>[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: Number<T>, a: MatRef<T>, b: MatRef<T>, c: MatMut<T>)
    as Trmm
    if symm(side, a.shape(), b.shape(), c.shape())
    = |planner| planner.trmm_into(side, alpha, Triangular { uplo, diag, a, b }, c);

    /// Solves `A X = alpha B` or `X A = alpha B` for the triangle `uplo` of A, on `side`,
    /// overwriting B with X. A zero on the diagonal is no error: it gives infinity or NaN.
    fn trsm<'a>[T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: Number<T>, a: MatRef<T>, b: MatMut<T>) as Trsm
    if sided(side, a.shape(), b.shape())
    = |planner| planner.trsm(alpha, Triangular { uplo, diag, a, b }.on(side));

    /// Computes `C = alpha A + beta B`. A matrix whose scalar is zero is not read.
    fn geam<'a>[T: Scalar]
    (alpha: Number<T>, a: MatRef<T>, beta: Number<T>, b: MatRef<T>, c: MatMut<T>) as Geam
    if geam(a.shape(), b.shape(), c.shape())
    = |planner| planner.geam(Scalars { alpha, beta }, [a, b, c]);

    /// Computes `C = diag(x) A` or `C = A diag(x)`, with the diagonal matrix on `side`.
    fn dgmm<'a>[T: Scalar](side: Side, a: MatRef<T>, x: VecRef<T>, c: MatMut<T>) as Dgmm
    if dgmm(side, a.shape(), x.rows(), c.shape())
    = |planner| planner.dgmm(side, [a, x, c]);
}
