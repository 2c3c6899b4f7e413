//! Level 1.

use crate::for_types;
use crate::harness::{Outcome, place};
use ferroblas_device::{Queue, Real, VecMut};
use ferroblas_testkit::check::{self, Product, exact};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, Tested};

for_types!(25, reductions, elementwise, rotg);
for_types!(25, modified_rotation: f32, f64);

fn reductions<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let n = draw.size(60_000);
    let (x, y) = (draw.general::<T>(n, 1), draw.general::<T>(n, 1));
    let (sx, sy) =
        (place(queue, draw.input(&x, Part::ALL))?, place(queue, draw.input(&y, Part::ALL))?);
    check::asum(&x, draw.record(queue.asum(sx.vector())?).widen())?;
    check::nrm2(&x, draw.record(queue.nrm2(sx.vector())?).widen())?;
    check::extreme(&x, true, queue.iamax(sx.vector())?)?;
    let mut results = queue.zeros::<T>(2)?;
    queue.dotu_into(sx.vector(), sy.vector(), results.slice_mut(1..)?)?;
    let results = [queue.dot(sx.vector(), sy.vector())?, queue.download(&results)?[1]];
    Ok(Product::new(T::ONE, &x.conj().beside(&x).t(), &y)
        .check(&Matrix::column(&draw.record(results)))?)
}

fn elementwise<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (n, alpha) = (draw.size(9000), draw.scalar::<T>());
    let ((x, sx), (y, sy)) = (draw.vector::<T>(n), draw.vector::<T>(n));
    let (mut sx, mut sy) = (place(queue, sx)?, place(queue, sy)?);
    queue.swap(sx.vector_mut(), sy.vector_mut())?;
    exact(&sy.read(queue)?.beside(&sx.read(queue)?), &x.beside(&y))?;

    let (c, s) = (T::Real::from_f64(0.6), T::of(0.48, 0.64));
    queue.rot(sy.vector_mut(), sx.vector_mut(), c, s)?;
    let (matrix, x_turned) = ([T::from_real(c), s, -s.conj(), T::from_real(c)], sy.read(queue)?);
    check::rotated(matrix, [&x, &y], [&x_turned, &sx.read(queue)?])?;

    let (source, term) = (draw.input(&y, Part::ALL), draw.factor(alpha, &x, Part::ALL));
    queue.copy(place(queue, source)?.vector(), sy.vector_mut())?;
    exact(&sy.read(queue)?, &y)?;
    queue.axpy(alpha, place(queue, term)?.vector(), sy.vector_mut())?;
    let sum = sy.read(queue)?;
    Product::sum(alpha, &x, T::ONE, &y).check(&sum)?;
    queue.scal(alpha, sy.vector_mut())?;
    Product::sum(alpha, &sum, T::ZERO, &sum).check(&sy.read(queue)?)?;

    let beta = draw.scalar::<T>();
    let term = place(queue, draw.factor(alpha, &x, Part::ALL))?;
    let mut sy = place(queue, draw.scaled(beta, &y, Part::ALL))?;
    queue.axpby(alpha, term.vector(), beta, sy.vector_mut())?;
    Ok(Product::sum(alpha, &x, beta, &y).check(&sy.read(queue)?)?)
}

/// Numbers of very different sizes, and zeros.
fn spread<T: Tested>(draw: &mut Draw) -> T {
    draw.general::<T>(1, 1)[(0, 0)] * T::of(draw.pick(&[1.0, 0.0, 1e-9, 1e9, 1e-25, 1e25]), 0.0)
}

fn assert_near<T: Tested>(got: &[T], want: &[T]) -> Outcome {
    let near = |(&got, &want): (&T, &T)| {
        (got - want).magnitude() <= 16.0 * T::EPSILON * want.magnitude() + T::SMALLEST
    };
    if got.iter().zip(want).all(near) {
        Ok(())
    } else {
        Err(format!("{got:?} is not {want:?}").into())
    }
}

/// Against the host's, which Netlib's testers check.
fn rotg<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (a, b) = (spread::<T>(draw), spread::<T>(draw));
    let (mut numbers, mut c) = (queue.upload(&[a, b, T::nan()])?, queue.zeros(1)?);
    let (first, rest) = VecMut::new(&mut numbers).split_at(1)?;
    let (second, s) = rest.split_at(1)?;
    queue.rotg(first, second, VecMut::new(&mut c), s)?;
    let (got, want) = (queue.download(&numbers)?, ferroblas_host::rotg(a, b));
    let z = match want.c {
        _ if T::IS_COMPLEX => b,
        _ if b == T::ZERO || a.magnitude() > b.magnitude() => want.s,
        _ if a == T::ZERO => T::ONE,
        // It is the reciprocal of a cosine that may have underflowed.
        cosine if cosine.widen() < T::SMALLEST => got[1],
        cosine => T::ONE / T::from_real(cosine),
    };
    let c = T::from_real(queue.download(&c)?[0]);
    assert_near(&[got[0], got[1], got[2], c], &[want.r, z, want.s, T::from_real(want.c)])
}

fn modified_rotation<R: Tested + Real>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let weight = |draw: &mut Draw| R::of(draw.pick(&[1.5, 0.25, 3e9, 2e-17, 0.0, -1.0]), 0.0);
    let (mut d1, mut d2) = (weight(draw), weight(draw));
    let (mut x, y) =
        (R::of(draw.pick(&[0.7, -30.0]), 0.0), R::of(draw.pick(&[2.0, 0.0, -0.01]), 0.0));
    let (mut numbers, mut param) =
        (queue.upload(&[d1, d2, x, y])?, queue.upload(&[<R as Value>::nan(); 5])?);
    let (weights, point) = VecMut::new(&mut numbers).split_at(2)?;
    let ((first, second), (third, fourth)) = (weights.split_at(1)?, point.split_at(1)?);
    queue.rotmg(first, second, third, fourth.as_ref(), VecMut::new(&mut param))?;
    let want = ferroblas_host::rotmg(&mut d1, &mut d2, &mut x, y).entries();
    assert_near(&queue.download(&numbers)?, &[d1, d2, x, y])?;

    // The entries that the flag leaves out are still NaN, so rotm must not read them.
    let (mut top, mut bottom) =
        (queue.upload(&[R::ONE, R::ZERO])?, queue.upload(&[R::ZERO, R::ONE])?);
    queue.rotm(
        VecMut::new(&mut top),
        VecMut::new(&mut bottom),
        VecMut::new(&mut param).as_ref(),
    )?;
    assert_near(&[queue.download(&top)?, queue.download(&bottom)?].concat(), &want)
}
