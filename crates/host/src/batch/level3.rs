//! The batches of Level 3.

use super::{Each, Outputs, define::batched};
use crate::level3::product::gemm_series;
use ferroblas_types::{Diag, Element, MatRef, Mixed, Result, Scalar, Side, Uplo, VecRef};

batched! {
    gemm['a, T: Scalar, Out: Outputs<T>](
        alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>, b: impl Each<MatRef<'a, T>>,
        beta: impl Each<T>, c: Out
    ) for c as Gemm(alpha, a, b, beta, c) check gemm(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols()], is_empty c.shape().is_empty(), series gemm_series;

    gemm_mixed['a, I: Mixed<O>, O: Element, Out: Outputs<O>](
        alpha: impl Each<I::Sum>, a: impl Each<MatRef<'a, I>>, b: impl Each<MatRef<'a, I>>,
        beta: impl Each<I::Sum>, c: Out
    ) for c as Gemm(alpha, a, b, beta, c) check gemm(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols()], is_empty c.shape().is_empty();

    gemmtr['a, T: Scalar, Out: Outputs<T>](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>,
        b: impl Each<MatRef<'a, T>>, beta: impl Each<T>, c: Out
    ) for c as Gemmtr(uplo, alpha, a, b, beta, c) check gemmtr(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols() / 2], is_empty c.shape().is_empty();

    symm['a, T: Scalar, Out: Outputs<T>](
        side: impl Each<Side>, uplo: impl Each<Uplo>, alpha: impl Each<T>,
        a: impl Each<MatRef<'a, T>>, b: impl Each<MatRef<'a, T>>, beta: impl Each<T>, c: Out
    ) for c as Symm(side, uplo, alpha, a, b, beta, c)
    check symm(side, a.shape(), b.shape(), c.shape()) work [c.rows(), c.cols(), a.cols()],
    is_empty c.shape().is_empty();

    hemm['a, T: Scalar, Out: Outputs<T>](
        side: impl Each<Side>, uplo: impl Each<Uplo>, alpha: impl Each<T>,
        a: impl Each<MatRef<'a, T>>, b: impl Each<MatRef<'a, T>>, beta: impl Each<T>, c: Out
    ) for c as Hemm(side, uplo, alpha, a, b, beta, c)
    check symm(side, a.shape(), b.shape(), c.shape()) work [c.rows(), c.cols(), a.cols()],
    is_empty c.shape().is_empty();

    syrk['a, T: Scalar, Out: Outputs<T>](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>, beta: impl Each<T>,
        c: Out
    ) for c as Syrk(uplo, alpha, a, beta, c) check rank_k(a.shape(), a.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols() / 2], is_empty c.shape().is_empty();

    herk['a, T: Scalar, Out: Outputs<T>](
        uplo: impl Each<Uplo>, alpha: impl Each<T::Real>, a: impl Each<MatRef<'a, T>>,
        beta: impl Each<T::Real>, c: Out
    ) for c as Herk(uplo, alpha, a, beta, c) check rank_k(a.shape(), a.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols() / 2], is_empty c.shape().is_empty();

    syr2k['a, T: Scalar, Out: Outputs<T>](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>,
        b: impl Each<MatRef<'a, T>>, beta: impl Each<T>, c: Out
    ) for c as Syr2k(uplo, alpha, a, b, beta, c) check rank_k(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols()], is_empty c.shape().is_empty();

    her2k['a, T: Scalar, Out: Outputs<T>](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>,
        b: impl Each<MatRef<'a, T>>, beta: impl Each<T::Real>, c: Out
    ) for c as Her2k(uplo, alpha, a, b, beta, c) check rank_k(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), a.cols()], is_empty c.shape().is_empty();

    trmm['a, T: Scalar, Out: Outputs<T>](
        side: impl Each<Side>, uplo: impl Each<Uplo>, diag: impl Each<Diag>, alpha: impl Each<T>,
        a: impl Each<MatRef<'a, T>>, b: Out
    ) for b as Trmm(side, uplo, diag, alpha, a, b) check sided(side, a.shape(), b.shape())
    work [b.rows(), b.cols(), a.cols() / 2], is_empty b.shape().is_empty();

    trsm['a, T: Scalar, Out: Outputs<T>](
        side: impl Each<Side>, uplo: impl Each<Uplo>, diag: impl Each<Diag>, alpha: impl Each<T>,
        a: impl Each<MatRef<'a, T>>, b: Out
    ) for b as Trsm(side, uplo, diag, alpha, a, b) check sided(side, a.shape(), b.shape())
    work [b.rows(), b.cols(), a.cols() / 2], is_empty b.shape().is_empty();

    geam['a, T: Scalar, Out: Outputs<T>](
        alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>, beta: impl Each<T>,
        b: impl Each<MatRef<'a, T>>, c: Out
    ) for c as Geam(alpha, a, beta, b, c) check geam(a.shape(), b.shape(), c.shape())
    work [c.rows(), c.cols(), 4], is_empty c.shape().is_empty();

    dgmm['a, T: Scalar, Out: Outputs<T>](
        side: impl Each<Side>, a: impl Each<MatRef<'a, T>>, x: impl Each<VecRef<'a, T>>, c: Out
    ) for c as Dgmm(side, a, x, c) check dgmm(side, a.shape(), x.len(), c.shape())
    work [c.rows(), c.cols(), 4], is_empty c.shape().is_empty();
}
