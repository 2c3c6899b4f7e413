//! The batches of Level 1.

use super::{Each, VecOutputs, define::batched};
use crate::{Givens, ModifiedGivens};
use ferroblas_counters::Rotation;
use ferroblas_types::{Element, Mixed, Real, Result, Scalar, VecRef};

batched! {
    asum['a, T: Scalar](x: impl Each<VecRef<'a, T>>, results: &mut [T::Real])
    for results slots [results] as Asum(x) work [x.len()],
    run crate::asum(x).map(|result| *results = result);

    nrm2['a, T: Scalar](x: impl Each<VecRef<'a, T>>, results: &mut [T::Real])
    for results slots [results] as Nrm2(x) work [x.len()],
    run crate::nrm2(x).map(|result| *results = result);

    iamax['a, T: Scalar](x: impl Each<VecRef<'a, T>>, results: &mut [Option<usize>])
    for results slots [results] as Iamax(x) work [x.len()],
    run crate::iamax(x).map(|result| *results = result);

    iamin['a, T: Scalar](x: impl Each<VecRef<'a, T>>, results: &mut [Option<usize>])
    for results slots [results] as Iamin(x) work [x.len()],
    run crate::iamin(x).map(|result| *results = result);

    dot['a, T: Scalar](x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>, results: &mut [T])
    for results slots [results] as Dot(x, y) check same_length(x.len(), y.len()) work [x.len()],
    run crate::dot(x, y).map(|result| *results = result);

    dotu['a, T: Scalar](x: impl Each<VecRef<'a, T>>, y: impl Each<VecRef<'a, T>>, results: &mut [T])
    for results slots [results] as Dotu(x, y) check same_length(x.len(), y.len()) work [x.len()],
    run crate::dotu(x, y).map(|result| *results = result);

    dot_mixed['a, I: Mixed<O>, O: Element](
        x: impl Each<VecRef<'a, I>>, y: impl Each<VecRef<'a, I>>, results: &mut [O]
    ) for results slots [results] as Dot(x, y) check same_length(x.len(), y.len()) work [x.len()],
    run crate::dot_mixed(x, y).map(|result| *results = result);

    dsdot['a](x: impl Each<VecRef<'a, f32>>, y: impl Each<VecRef<'a, f32>>, results: &mut [f64])
    for results slots [results] as Dsdot(x, y) check same_length(x.len(), y.len()) work [x.len()],
    run crate::dsdot(x, y).map(|result| *results = result);

    sdsdot['a](
        start: impl Each<f32>, x: impl Each<VecRef<'a, f32>>, y: impl Each<VecRef<'a, f32>>,
        results: &mut [f32]
    ) for results slots [results] as Sdsdot(x, y) check same_length(x.len(), y.len())
    work [x.len()], run crate::sdsdot(start, x, y).map(|result| *results = result);

    axpy['a, T: Scalar](alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, y: impl VecOutputs<T>)
    for y as Axpy(alpha, x, y) check same_length(x.len(), y.len()) work [x.len()],
    is_empty y.is_empty();

    axpy_mixed['a, I: Mixed<O>, O: Element](
        alpha: impl Each<I::Sum>, x: impl Each<VecRef<'a, I>>, y: impl VecOutputs<O>
    ) for y as Axpy(alpha, x, y) check same_length(x.len(), y.len()) work [x.len()],
    is_empty y.is_empty();

    axpby['a, T: Scalar](
        alpha: impl Each<T>, x: impl Each<VecRef<'a, T>>, beta: impl Each<T>, y: impl VecOutputs<T>
    ) for y as Axpby(alpha, x, beta, y) check same_length(x.len(), y.len()) work [x.len()],
    is_empty y.is_empty();

    copy['a, T: Scalar](x: impl Each<VecRef<'a, T>>, y: impl VecOutputs<T>)
    for y as Copy(x, y) check same_length(x.len(), y.len()) work [x.len()], is_empty y.is_empty();

    scal[T: Scalar](alpha: impl Each<T>, x: impl VecOutputs<T>)
    for x as Scal(alpha, x) work [x.len()], is_empty x.is_empty();

    scal_real[T: Scalar](alpha: impl Each<T::Real>, x: impl VecOutputs<T>)
    for x as ScalReal(alpha, x) work [x.len()], is_empty x.is_empty();

    swap[T: Scalar](x: impl VecOutputs<T>, y: impl VecOutputs<T>)
    for x as Swap(x, y) check same_length(x.len(), y.len()) work [x.len()], is_empty x.is_empty();

    rot[T: Scalar](
        x: impl VecOutputs<T>, y: impl VecOutputs<T>, c: impl Each<T::Real>, s: impl Each<T>
    ) for x as Rot(x, y, rotation = Rotation::of_sine(s)) check same_length(x.len(), y.len())
    work [x.len(), 4], is_empty x.is_empty();

    rotm[R: Real](x: impl VecOutputs<R>, y: impl VecOutputs<R>, h: impl Each<ModifiedGivens<R>>)
    for x as Rotm(x, y, rotation = h.form()) check same_length(x.len(), y.len()) work [x.len(), 4],
    is_empty x.is_empty(), run crate::rotm(x, y, &h);

    rotg[T: Scalar](a: impl Each<T>, b: impl Each<T>, results: &mut [Givens<T>])
    for results slots [results] as Rotg(element = T::TYPE) work [1],
    run { *results = crate::rotg(a, b); Ok(()) };

    rotmg[R: Real](
        d1: &mut [R], d2: &mut [R], x: &mut [R], y: impl Each<R>, results: &mut [ModifiedGivens<R>]
    ) for results slots [d1, d2, x, results] as Rotmg(element = R::TYPE) work [1],
    run { *results = crate::rotmg(d1, d2, x, y); Ok(()) };
}
