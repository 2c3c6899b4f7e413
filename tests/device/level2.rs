//! Level 2.

use crate::for_types;
use crate::harness::{OnDevice, Outcome, place};
use ferroblas_device::{Diag, Queue, Side, Uplo};
use ferroblas_testkit::Part;
use ferroblas_testkit::check::{self, Product};
use ferroblas_tests::{Draw, Tested, mirror, properties, spoil_diagonal};

for_types!(40, gemv, symv, triangular, ger, update);

fn gemv<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [m, n] = draw.pick(&[[700, 700], [20_000, 9], [9, 20_000]]).map(|most| draw.size(most));
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let (a, x, y) = (draw.general(m, n), draw.general(n, 1), draw.general::<T>(m, 1));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sx = place(queue, draw.factor(alpha, &x, Part::ALL))?;
    let mut sy = place(queue, draw.scaled(beta, &y, Part::ALL))?;
    queue.gemv(alpha, sa.view(), sx.vector(), beta, sy.vector_mut())?;
    Ok(Product::new(alpha, &a, &x).plus(beta, &y).check(&sy.read(queue)?)?)
}

fn symv<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (hermitian, uplo, n) = (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.size(600));
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let a = if hermitian { draw.generator.hermitian(n) } else { draw.generator.symmetric(n) };
    let (x, y) = (draw.general(n, 1), draw.general::<T>(n, 1));
    let sa =
        place(queue, draw.factor(alpha, &spoil_diagonal(hermitian, &a), Part::triangle(uplo)))?;
    let sx = place(queue, draw.factor(alpha, &x, Part::ALL))?;
    let mut sy = place(queue, draw.scaled(beta, &y, Part::ALL))?;
    let routine = if hermitian { Queue::hemv } else { Queue::symv };
    routine(queue, uplo, alpha, sa.view(), sx.vector(), beta, sy.vector_mut())?;
    Ok(Product::new(alpha, &a, &x).plus(beta, &y).check(&sy.read(queue)?)?)
}

fn triangular<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (solves, uplo, diag) =
        (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.pick(Diag::ALL));
    let n = draw.size(600);
    let (a, (x, sx)) = (draw.generator.triangular::<T>(n, uplo, diag), draw.vector::<T>(n));
    let (sa, mut sx) =
        (place(queue, draw.input(&a, Part::triangle(uplo).with_diag(diag)))?, place(queue, sx)?);
    let routine = if solves { Queue::trsv } else { Queue::trmv };
    routine(queue, uplo, diag, sa.view(), sx.vector_mut())?;
    Ok(match solves {
        true => check::solved(Side::Left, &a, T::ONE, &x, &sx.read(queue)?),
        false => Product::new(T::ONE, &a, &x).check(&sx.read(queue)?),
    }?)
}

fn ger<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = [3000, 60].map(|most| draw.size(most));
    Ok(properties::ger::<T>(draw, &OnDevice(queue), sizes)?)
}

fn update<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (hermitian, two) = (draw.pick(&[false, true]), draw.pick(&[false, true]));
    let (uplo, n, alpha) = (draw.pick(Uplo::ALL), draw.size(300), draw.scalar::<T>());
    let alpha = if hermitian && !two { T::from_real(alpha.re()) } else { alpha };
    let a = if hermitian { draw.generator.hermitian::<T>(n) } else { draw.general(n, n) };
    let (x, y) = (draw.general::<T>(n, 1), draw.general::<T>(n, 1));
    let sx = place(queue, draw.factor(alpha, &x, Part::ALL))?;
    let sy = place(queue, draw.factor(alpha, &y, Part::ALL))?;
    let stored = spoil_diagonal(hermitian && alpha != T::ZERO, &a);
    let mut sa = place(queue, draw.output(&stored, Part::triangle(uplo)))?;
    match (hermitian, two) {
        (false, false) => queue.syr(uplo, alpha, sx.vector(), sa.view_mut()),
        (false, true) => queue.syr2(uplo, alpha, sx.vector(), sy.vector(), sa.view_mut()),
        (true, false) => queue.her(uplo, alpha.re(), sx.vector(), sa.view_mut()),
        (true, true) => queue.her2(uplo, alpha, sx.vector(), sy.vector(), sa.view_mut()),
    }?;
    let got = sa.read(queue)?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match two {
        true => Product::rank_2k(hermitian, alpha, &x, &y),
        false => Product::new(alpha, &x, &x.op(mirror(hermitian))),
    };
    Ok(product.plus(T::ONE, &a).in_triangle(uplo).check(&got)?)
}
