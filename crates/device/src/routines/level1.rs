//! The routines of Level 1 that write vectors, and conversions.

use super::{batch::Batches, problem::Passed};
use crate::plan::{Rotation, Scalars};
use crate::queue::Queue;
use ferroblas_types::internal::check;
use ferroblas_types::{ConvertsTo, Element, Mixed, Real, Result, Scalar};

routines! {
    views: '_;

    /// Computes `y = alpha x + y`. If `alpha` is zero, `x` is not read.
    fn axpy[T: Scalar](alpha: Number<T>, x: VecRef<T>, y: VecMut<T>) as Axpy
    if same_length(x.rows(), y.rows()) = |planner| planner.axpy(alpha, x, y);

    /// As [`axpy`](Self::axpy) on `f16` or `bf16`, which computes in `f32`.
    fn axpy_mixed[I: Mixed<O>, O: Element](alpha: Number<I::Sum>, x: VecRef<I>, y: VecMut<O>) as Axpy
    if same_length(x.rows(), y.rows()) = |planner| planner.axpy(alpha, x, y);

    /// Computes `y = alpha x + beta y`. A vector whose scalar is zero is not read.
    fn axpby[T: Scalar](alpha: Number<T>, x: VecRef<T>, beta: Number<T>, y: VecMut<T>) as Axpby
    if same_length(x.rows(), y.rows()) = |planner| planner.geam(Scalars { alpha, beta }, [x, y, y]);

    /// Copies `x` to `y`, either of which may be in [`Pinned`](crate::Pinned) memory.
    fn copy[T: Element](x: VecRef<T>, y: VecMut<T>) as Copy
    if same_length(x.rows(), y.rows()) = |planner| planner.copy(x, y);

    /// Converts `x` to the type of `y`, as [`convert_matrix`](Self::convert_matrix) does a matrix.
    fn convert[S: ConvertsTo<T>, T: Element](x: VecRef<S>, y: VecMut<T>)
    if same_length(x.rows(), y.rows()) = |planner| planner.convert(x, y);

    /// Converts A to the type of B. Each part of an entry is rounded once, to nearest with ties to
    /// even. One that is too large becomes infinite, and NaN stays NaN.
    fn convert_matrix[S: ConvertsTo<T>, T: Element](a: MatRef<S>, b: MatMut<T>)
    if same(("a", a.shape()), ("b", b.shape())) = |planner| planner.convert(a, b);

    /// Computes `x = alpha x`. Unlike other routines, it multiplies by a zero, so NaN stays NaN.
    fn scal[T: Scalar](alpha: Number<T>, x: VecMut<T>) as Scal = |planner| planner.scal(alpha, x);

    /// As [`scal`](Self::scal), by a real number, which multiplies each part by itself.
    fn scal_real[T: Scalar](alpha: Number<T::Real>, x: VecMut<T>) as ScalReal
    = |planner| planner.scal(alpha, x.real_parts());

    /// Exchanges `x` and `y`.
    fn swap[T: Scalar](x: VecMut<T>, y: VecMut<T>) as Swap
    if same_length(x.rows(), y.rows()) = |planner| planner.rotate(Rotation::Swap, x, y);

    /// Applies a plane rotation: `(x, y) = (c x + s y, c y - conj(s) x)`.
    fn rot[T: Scalar](x: VecMut<T>, y: VecMut<T>, c: Number<T::Real>, s: Number<T>) as Rot
    if same_length(x.rows(), y.rows())
    = |planner| planner.rotate(Rotation::Plane { cosine: c, sine: s }, x, y);

    /// Applies the modified rotation in `param`, which is BLAS's `[flag, h11, h21, h12, h22]`.
    fn rotm[R: Real](x: VecMut<R>, y: VecMut<R>, param: VecRef<R>) as Rotm
    if same_length(x.rows(), y.rows()) && has_length(("param", param.rows()), 5)
    = |planner| planner.rotate(Rotation::Modified(param), x, y);

    /// Makes the rotation `(c, s)` that turns `(a, b)` into `(r, 0)`. Each argument has one entry.
    /// As in BLAS, `a` becomes `r`, and a real `b` the number from which the rotation can be
    /// rebuilt.
    fn rotg[T: Scalar](a: VecMut<T>, b: VecMut<T>, c: VecMut<T::Real>, s: VecMut<T>) as Rotg
    if has_length(("a", a.rows()), 1) && has_length(("b", b.rows()), 1)
        && has_length(("c", c.rows()), 1) && has_length(("s", s.rows()), 1)
    = |planner| planner.rotg([a, b, c, s]);

    /// Makes the five numbers of `param` for [`rotm`](Self::rotm) that eliminate `y` from
    /// `(sqrt(d1) x, sqrt(d2) y)`. The others have one entry each, and become those of the result.
    fn rotmg[R: Real]
    (d1: VecMut<R>, d2: VecMut<R>, x: VecMut<R>, y: VecRef<R>, param: VecMut<R>) as Rotmg
    if has_length(("d1", d1.rows()), 1) && has_length(("d2", d2.rows()), 1)
        && has_length(("x", x.rows()), 1) && has_length(("y", y.rows()), 1)
        && has_length(("param", param.rows()), 5)
    = |planner| planner.rotmg([d1, d2, x, y, param]);
}
