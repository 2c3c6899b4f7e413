//! The batches of Level 2.

use super::{Each, Outputs, PackedOutputs, VecOutputs, define::batched};
use ferroblas_types::{
    BandRef, Diag, Element, MatRef, Mixed, PackedRef, Result, Scalar, Shape, Uplo, VecRef,
};

fn shape<T: Element>(a: PackedRef<T>) -> Shape {
    Shape::new(a.order(), a.order())
}

/// The entries of a band's column, at most.
fn diagonals<T: Element>(a: BandRef<T>) -> usize {
    a.below().saturating_add(a.above()).saturating_add(1).min(a.shape().rows)
}

batched! {
    gemv['a, T: Scalar](
        alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>, x: impl Each<VecRef<'a, T>>,
        beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Gemv(alpha, a, x, beta, y) check gemv(a.shape(), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    gemv_mixed['a, I: Mixed<O>, O: Element](
        alpha: impl Each<I::Sum>, a: impl Each<MatRef<'a, I>>, x: impl Each<VecRef<'a, I>>,
        beta: impl Each<I::Sum>, y: impl VecOutputs<O>
    ) for y as Gemv(alpha, a, x, beta, y) check gemv(a.shape(), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    gbmv['a, T: Scalar](
        alpha: impl Each<T>, a: impl Each<BandRef<'a, T>>, x: impl Each<VecRef<'a, T>>,
        beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Gbmv(alpha, a, x, beta, y) check gemv(a.shape(), x.len(), y.len())
    work [x.len(), diagonals(a)], is_empty y.is_empty();

    symv['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>,
        x: impl Each<VecRef<'a, T>>, beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Symv(uplo, alpha, a, x, beta, y) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    sbmv['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<BandRef<'a, T>>,
        x: impl Each<VecRef<'a, T>>, beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Sbmv(uplo, alpha, a, x, beta, y) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), diagonals(a)], is_empty y.is_empty();

    spmv['a, T: Scalar](
        alpha: impl Each<T>, a: impl Each<PackedRef<'a, T>>, x: impl Each<VecRef<'a, T>>,
        beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Spmv(alpha, a, x, beta, y) check with_square(shape(a), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    hemv['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<MatRef<'a, T>>,
        x: impl Each<VecRef<'a, T>>, beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Hemv(uplo, alpha, a, x, beta, y) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    hbmv['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, a: impl Each<BandRef<'a, T>>,
        x: impl Each<VecRef<'a, T>>, beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Hbmv(uplo, alpha, a, x, beta, y) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), diagonals(a)], is_empty y.is_empty();

    hpmv['a, T: Scalar](
        alpha: impl Each<T>, a: impl Each<PackedRef<'a, T>>, x: impl Each<VecRef<'a, T>>,
        beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Hpmv(alpha, a, x, beta, y) check with_square(shape(a), x.len(), y.len())
    work [x.len(), y.len()], is_empty y.is_empty();

    trmv['a, T: Scalar](
        uplo: impl Each<Uplo>, diag: impl Each<Diag>, a: impl Each<MatRef<'a, T>>,
        x: impl VecOutputs<T>
    ) for x as Trmv(uplo, diag, a, x) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    tbmv['a, T: Scalar](
        uplo: impl Each<Uplo>, diag: impl Each<Diag>, a: impl Each<BandRef<'a, T>>,
        x: impl VecOutputs<T>
    ) for x as Tbmv(uplo, diag, a, x) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), diagonals(a)], is_empty x.is_empty();

    tpmv['a, T: Scalar](
        diag: impl Each<Diag>, a: impl Each<PackedRef<'a, T>>, x: impl VecOutputs<T>
    ) for x as Tpmv(diag, a, x) check with_square(shape(a), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    trsv['a, T: Scalar](
        uplo: impl Each<Uplo>, diag: impl Each<Diag>, a: impl Each<MatRef<'a, T>>,
        x: impl VecOutputs<T>
    ) for x as Trsv(uplo, diag, a, x) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    tbsv['a, T: Scalar](
        uplo: impl Each<Uplo>, diag: impl Each<Diag>, a: impl Each<BandRef<'a, T>>,
        x: impl VecOutputs<T>
    ) for x as Tbsv(uplo, diag, a, x) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), diagonals(a)], is_empty x.is_empty();

    tpsv['a, T: Scalar](
        diag: impl Each<Diag>, a: impl Each<PackedRef<'a, T>>, x: impl VecOutputs<T>
    ) for x as Tpsv(diag, a, x) check with_square(shape(a), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    ger['a, T: Scalar](
        alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>,
        a: impl Outputs<T>
    ) for a as Ger(alpha, x, y, a) check ger(a.shape(), x.len(), y.len()) work [x.len(), y.len()],
    is_empty a.shape().is_empty();

    geru['a, T: Scalar](
        alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>,
        a: impl Outputs<T>
    ) for a as Geru(alpha, x, y, a) check ger(a.shape(), x.len(), y.len()) work [x.len(), y.len()],
    is_empty a.shape().is_empty();

    syr['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, a: impl Outputs<T>
    ) for a as Syr(uplo, alpha, x, a) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    spr['a, T: Scalar](alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, a: impl PackedOutputs<T>)
    for a as Spr(alpha, x, a) check with_square(shape(a.as_ref()), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    her['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T::Real>, x: impl Each<VecRef<'a, T>>,
        a: impl Outputs<T>
    ) for a as Her(uplo, alpha, x, a) check with_square(a.shape(), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    hpr['a, T: Scalar](
        alpha: impl Each<T::Real>, x: impl Each<VecRef<'a, T>>, a: impl PackedOutputs<T>
    ) for a as Hpr(alpha, x, a) check with_square(shape(a.as_ref()), x.len(), x.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    syr2['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>,
        y: impl Each<VecRef<'a, T>>, a: impl Outputs<T>
    ) for a as Syr2(uplo, alpha, x, y, a) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    spr2['a, T: Scalar](
        alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>,
        a: impl PackedOutputs<T>
    ) for a as Spr2(alpha, x, y, a) check with_square(shape(a.as_ref()), x.len(), y.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    her2['a, T: Scalar](
        uplo: impl Each<Uplo>, alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>,
        y: impl Each<VecRef<'a, T>>, a: impl Outputs<T>
    ) for a as Her2(uplo, alpha, x, y, a) check with_square(a.shape(), x.len(), y.len())
    work [x.len(), x.len()], is_empty x.is_empty();

    hpr2['a, T: Scalar](
        alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>,
        a: impl PackedOutputs<T>
    ) for a as Hpr2(alpha, x, y, a) check with_square(shape(a.as_ref()), x.len(), y.len())
    work [x.len(), x.len()], is_empty x.is_empty();
}
