//! Level 1.

use crate::for_types;
use crate::harness::{OnDevice, Outcome, place};
use ferroblas_device::{Mixed, Queue, Real, VecMut};
use ferroblas_testkit::{Matrix, Part, Value, check::Product};
use ferroblas_tests::{Draw, Tested, properties};

for_types!(25, reductions, dots, sums, scalings, pairs, rotg);
for_types!(25, modified_rotation: f32, f64);
for_types!(25, mixed: f16, bf16);

on_device!(dots: 60_000, sums: 9000, scalings: 9000, pairs: 9000);

fn reductions<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let n = draw.size(60_000);
    // These scales make the squares vanish or overflow. Vulkan may flush subnormal entries.
    let exponent = draw.pick(&[0.0, 0.0, -0.6, 0.8]);
    Ok(properties::reductions::<T>(draw, &OnDevice(queue), n, exponent)?)
}

/// axpy, dot and gemv on a 16-bit type, with results in that type and in f32.
fn mixed<I>(draw: &mut Draw, queue: &Queue) -> Outcome
where
    I: Value<Wide = f64> + Mixed<I, Sum = f32> + Mixed<f32, Sum = f32>,
{
    mixed_to::<I, I>(draw, queue).and_then(|()| mixed_to::<I, f32>(draw, queue))
}

fn mixed_to<I, O>(draw: &mut Draw, queue: &Queue) -> Outcome
where
    I: Value<Wide = f64> + Mixed<O, Sum = f32>,
    O: Value<Wide = f64>,
{
    let [m, n] = draw.pick(&[[700, 700], [40_000, 9], [9, 9000]]).map(|most| draw.size(most));
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<f32>());
    let [a, x, term] = [(m, n), (n, 1), (m, 1)].map(|(rows, cols)| draw.general::<I>(rows, cols));
    let y = draw.general::<O>(m, 1);
    let placed_a = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let placed_x = place(queue, draw.factor(alpha, &x, Part::ALL))?;
    let mut placed_y = place(queue, draw.scaled(beta, &y, Part::ALL))?;
    queue.gemv_mixed(alpha, placed_a.view(), placed_x.vector(), beta, placed_y.vector_mut())?;
    let product = placed_y.read(queue)?;
    Product::new(alpha, &a, &x).plus(beta, &y).check(&product)?;

    let placed_term = place(queue, draw.input(&term, Part::ALL))?;
    queue.axpy_mixed(alpha, placed_term.vector(), placed_y.vector_mut())?;
    Product::sum(alpha, &term, 1.0, &product).check(&placed_y.read(queue)?)?;
    let square = draw.record(queue.dot_mixed::<I, O>(placed_term.vector(), placed_term.vector())?);
    Ok(Product::new(1.0, &term.t(), &term).check(&Matrix::column(&[square]))?)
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
