//! Level 2: products of a matrix and a vector, triangular solves, and rank updates.

use super::{batch::Batches, problem::Passed};
use crate::catalog::params::Flags;
use crate::plan::{Scalars, Triangular, triangle};
use crate::queue::Queue;
use ferroblas_types::internal::check;
use ferroblas_types::{Element, Mixed, Result, Scalar, c64};

routines! {
    views: '_;

    /// Computes `y = alpha A x + beta y`. Pass `a.t()` or `a.adjoint()` for the other forms.
    fn gemv[T: Scalar]
    (alpha: Number<T>, a: MatRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>) as Gemv
    if gemv(a.shape(), x.rows(), y.rows())
    = |planner| planner.gemv(a, Flags::NONE, x, y, Scalars { alpha, beta });

    /// As [`gemv`](Self::gemv) on `f16` or `bf16`, which sums in `f32` and rounds once.
    fn gemv_mixed[I: Mixed<O>, O: Element]
    (alpha: Number<I::Sum>, a: MatRef<I>, x: VecRef<I>, beta: Number<I::Sum>, y: VecMut<O>) as Gemv
    if gemv(a.shape(), x.rows(), y.rows())
    = |planner| planner.narrow_gemv([a, x, y], Scalars { alpha, beta });

    /// As [`gemv`](Self::gemv), for a band matrix.
    fn gbmv[T: Scalar]
    (alpha: Number<T>, a: BandRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>) as Gbmv
    if gemv(a.shape(), x.rows(), y.rows())
    = |planner| planner.gemv(a, Flags::NONE, x, y, Scalars { alpha, beta });

    /// Computes `y = alpha A x + beta y` for a symmetric A, reading only its triangle `uplo`.
    fn symv[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>)
    as Symv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(uplo, false, [a, x, y], Scalars { alpha, beta });

    /// As [`symv`](Self::symv), for the half `uplo` of a band matrix.
    fn sbmv[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: BandRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>)
    as Sbmv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(uplo, false, [a, x, y], Scalars { alpha, beta });

    /// As [`symv`](Self::symv), for a packed triangle.
    fn spmv[T: Scalar]
    (alpha: Number<T>, a: PackedRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>) as Spmv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(a.packed_uplo(), false, [a, x, y], Scalars { alpha, beta });

    /// As [`symv`](Self::symv), for a Hermitian A, whose diagonal is taken to be real.
    fn hemv[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: MatRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>)
    as Hemv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(uplo, true, [a, x, y], Scalars { alpha, beta });

    /// As [`hemv`](Self::hemv), for the half `uplo` of a band matrix.
    fn hbmv[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, a: BandRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>)
    as Hbmv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(uplo, true, [a, x, y], Scalars { alpha, beta });

    /// As [`hemv`](Self::hemv), for a packed triangle.
    fn hpmv[T: Scalar]
    (alpha: Number<T>, a: PackedRef<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>) as Hpmv
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.symv(a.packed_uplo(), true, [a, x, y], Scalars { alpha, beta });

    /// Computes `x = A x` for the triangle `uplo` of A.
    fn trmv[T: Scalar](uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trmv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trmv(Triangular { uplo, diag, a, b: x });

    /// As [`trmv`](Self::trmv), for the half `uplo` of a band matrix.
    fn tbmv[T: Scalar](uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>) as Tbmv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trmv(Triangular { uplo, diag, a, b: x });

    /// As [`trmv`](Self::trmv), for a packed triangle.
    fn tpmv[T: Scalar](diag: Diag, a: PackedRef<T>, x: VecMut<T>) as Tpmv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trmv(Triangular { uplo: a.packed_uplo(), diag, a, b: x });

    /// Solves `A x = b` for the triangle `uplo` of A, where `x` holds `b` at first. A zero on the
    /// diagonal is no error: it gives infinity or NaN.
    fn trsv[T: Scalar](uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trsv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trsm(c64::ONE, Triangular { uplo, diag, a, b: x });

    /// As [`trsv`](Self::trsv), for the half `uplo` of a band matrix.
    fn tbsv[T: Scalar](uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>) as Tbsv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trsm(c64::ONE, Triangular { uplo, diag, a, b: x });

    /// As [`trsv`](Self::trsv), for a packed triangle.
    fn tpsv[T: Scalar](diag: Diag, a: PackedRef<T>, x: VecMut<T>) as Tpsv
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.trsm(c64::ONE, Triangular { uplo: a.packed_uplo(), diag, a, b: x });

    /// Computes `A = alpha x yᴴ + A`.
    fn ger[T: Scalar](alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Ger
    if ger(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_1_update(alpha, [x, y.conj_if(true), a], Flags::NONE);

    /// Computes `A = alpha x yᵀ + A`.
    fn geru[T: Scalar](alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Geru
    if ger(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_1_update(alpha, [x, y, a], Flags::NONE);

    /// Computes `A = alpha x xᵀ + A` in the triangle `uplo`.
    fn syr[T: Scalar](uplo: Uplo, alpha: Number<T>, x: VecRef<T>, a: MatMut<T>) as Syr
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.rank_1_update(alpha, [x, x, a], triangle(uplo));

    /// As [`syr`](Self::syr), for a packed triangle.
    fn spr[T: Scalar](alpha: Number<T>, x: VecRef<T>, a: PackedMut<T>) as Spr
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.rank_1_update(alpha, [x, x, a], triangle(a.packed_uplo()));

    /// Computes `A = alpha x xᴴ + A` in the triangle `uplo`, and leaves its diagonal real.
    fn her[T: Scalar](uplo: Uplo, alpha: Number<T::Real>, x: VecRef<T>, a: MatMut<T>) as Her
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.rank_1_update(alpha, [x, x, a], triangle(uplo) | Flags::HERMITIAN);

    /// As [`her`](Self::her), for a packed triangle.
    fn hpr[T: Scalar](alpha: Number<T::Real>, x: VecRef<T>, a: PackedMut<T>) as Hpr
    if with_square(a.shape(), x.rows(), x.rows())
    = |planner| planner.rank_1_update(alpha, [x, x, a], triangle(a.packed_uplo()) | Flags::HERMITIAN);

    /// Computes `A = alpha x yᵀ + alpha y xᵀ + A` in the triangle `uplo`.
    fn syr2[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Syr2
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_2_update(alpha, [x, y, a], triangle(uplo));

    /// As [`syr2`](Self::syr2), for a packed triangle.
    fn spr2[T: Scalar](alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>) as Spr2
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_2_update(alpha, [x, y, a], triangle(a.packed_uplo()));

    /// Computes `A = alpha x yᴴ + conj(alpha) y xᴴ + A` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2[T: Scalar]
    (uplo: Uplo, alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Her2
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_2_update(alpha, [x, y, a], triangle(uplo) | Flags::HERMITIAN);

    /// As [`her2`](Self::her2), for a packed triangle.
    fn hpr2[T: Scalar](alpha: Number<T>, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>) as Hpr2
    if with_square(a.shape(), x.rows(), y.rows())
    = |planner| planner.rank_2_update(alpha, [x, y, a], triangle(a.packed_uplo()) | Flags::HERMITIAN);
}
