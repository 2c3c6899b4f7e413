//! Level 3.

use crate::for_types;
use crate::harness::{Outcome, place};
use ferroblas_device::{Diag, Mixed, Queue, Uplo};
use ferroblas_testkit::check::{self, Product};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, Tested, mirror, spoil_diagonal};

for_types!(40, gemm, symm, rank_k, triangular, geam);
for_types!(6, gemm_in_large_tiles, gemm_with_a_split_depth);
for_types!(20, narrow_result: f16, bf16);
for_types!(20, wide_result: f16, bf16);

fn gemm_of<T: Tested>(draw: &mut Draw, queue: &Queue, [m, n, k]: [usize; 3]) -> Outcome {
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let triangle = draw.pick(&[None, Some(Uplo::Lower), None, Some(Uplo::Upper)]);
    let m = if triangle.is_some() { n } else { m };
    let (a, b, c) = (draw.general(m, k), draw.general(k, n), draw.general::<T>(m, n));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sb = place(queue, draw.factor(alpha, &b, Part::ALL))?;
    let mut sc = place(queue, draw.scaled(beta, &c, triangle.map_or(Part::ALL, Part::triangle)))?;
    match triangle {
        Some(uplo) => queue.gemmtr(uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut()),
        None => queue.gemm(alpha, sa.view(), sb.view(), beta, sc.view_mut()),
    }?;
    let want =
        triangle.into_iter().fold(Product::new(alpha, &a, &b).plus(beta, &c), Product::in_triangle);
    Ok(want.check(&sc.read(queue)?)?)
}

fn gemm<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = draw.pick(&[[200; 3], [200; 3], [40, 40, 5000]]).map(|most| draw.size(most));
    gemm_of::<T>(draw, queue, sizes)
}

/// Sizes with enough tiles for the large ones to be chosen. Even ones let them be fetched in pairs.
fn large(draw: &mut Draw) -> [usize; 3] {
    let step = draw.pick(&[2, 1]);
    [(1290, 110), (1420, 110), (1, 130)]
        .map(|(least, more)| (least + draw.size(more)).next_multiple_of(step))
}

/// Sizes with a small result and a long depth.
fn deep(draw: &mut Draw) -> [usize; 3] {
    [2 + draw.size(70), 2 + draw.size(70), 1024 + draw.size(4000)]
}

fn gemm_with_a_split_depth<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = deep(draw);
    gemm_of::<T>(draw, queue, sizes)
}

fn gemm_in_large_tiles<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = large(draw);
    gemm_of::<T>(draw, queue, sizes)
}

fn mixed<I, O>(draw: &mut Draw, queue: &Queue) -> Outcome
where
    I: Value<Wide = f64> + Mixed<O, Sum = f32>,
    O: Value<Wide = f64>,
{
    let [m, n, k] = match draw.pick(&["any", "deep", "aligned", "large", "aligned"]) {
        // Tensor maps need strides of whole 16 bytes. These sizes have more tiles than a device
        // has multiprocessors, or few.
        "aligned" => draw
            .pick(&[[48, 48, 8], [200, 300, 330], [2600, 2100, 40]])
            .map(|least| (least + draw.size(130)).next_multiple_of(8)),
        "large" => large(draw),
        "deep" => deep(draw),
        _ => [(); 3].map(|()| draw.size(200)),
    };
    let (alpha, beta) = (draw.scalar::<f32>(), draw.scalar::<f32>());
    let (a, b, c) = (draw.general::<I>(m, k), draw.general(k, n), draw.general::<O>(m, n));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sb = place(queue, draw.factor(alpha, &b, Part::ALL))?;
    let mut sc = place(queue, draw.scaled(beta, &c, Part::ALL))?;
    queue.gemm_mixed(alpha, sa.view(), sb.view(), beta, sc.view_mut())?;
    Ok(Product::new(alpha, &a, &b).plus(beta, &c).check(&sc.read(queue)?)?)
}

fn narrow_result<I: Value<Wide = f64> + Mixed<I, Sum = f32>>(
    draw: &mut Draw,
    queue: &Queue,
) -> Outcome {
    mixed::<I, I>(draw, queue)
}

fn wide_result<I: Value<Wide = f64> + Mixed<f32, Sum = f32>>(
    draw: &mut Draw,
    queue: &Queue,
) -> Outcome {
    mixed::<I, f32>(draw, queue)
}

fn symm<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (hermitian, uplo) = (draw.pick(&[false, true]), draw.pick(Uplo::ALL));
    let ((side, order, m, n), alpha, beta) =
        (draw.sides(450), draw.scalar::<T>(), draw.scalar::<T>());
    let a =
        if hermitian { draw.generator.hermitian(order) } else { draw.generator.symmetric(order) };
    let (b, c) = (draw.general(m, n), draw.general::<T>(m, n));
    let sa =
        place(queue, draw.factor(alpha, &spoil_diagonal(hermitian, &a), Part::triangle(uplo)))?;
    let sb = place(queue, draw.factor(alpha, &b, Part::ALL))?;
    let mut sc = place(queue, draw.scaled(beta, &c, Part::ALL))?;
    let routine = if hermitian { Queue::hemm } else { Queue::symm };
    routine(queue, side, uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut())?;
    Ok(Product::sided(side, alpha, &a, &b).plus(beta, &c).check(&sc.read(queue)?)?)
}

fn rank_k<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (hermitian, two) = (draw.pick(&[false, true]), draw.pick(&[false, true]));
    let (uplo, n) = (draw.pick(Uplo::ALL), draw.size(200));
    let k = draw.pick(&[0, 0, 1100]) + draw.size(900);
    let real_if = |real: bool, x: T| if real { T::from_real(x.re()) } else { x };
    let (alpha, beta) =
        (real_if(hermitian && !two, draw.scalar()), real_if(hermitian, draw.scalar()));
    let c = if hermitian { draw.generator.hermitian::<T>(n) } else { draw.general(n, n) };
    let (a, b) = (draw.general(n, k), draw.general(n, k));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sb = place(queue, draw.factor(alpha, &b, Part::ALL))?;
    let is_idle = (alpha == T::ZERO || k == 0) && beta == T::ONE;
    let stored = spoil_diagonal(hermitian && !is_idle, &c);
    let mut sc = place(queue, draw.scaled(beta, &stored, Part::triangle(uplo)))?;
    match (hermitian, two) {
        (false, false) => queue.syrk(uplo, alpha, sa.view(), beta, sc.view_mut()),
        (false, true) => queue.syr2k(uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut()),
        (true, false) => queue.herk(uplo, alpha.re(), sa.view(), beta.re(), sc.view_mut()),
        (true, true) => queue.her2k(uplo, alpha, sa.view(), sb.view(), beta.re(), sc.view_mut()),
    }?;
    let got = sc.read(queue)?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match two {
        true => Product::rank_2k(hermitian, alpha, &a, &b),
        false => Product::new(alpha, &a, &a.op(mirror(hermitian))),
    };
    Ok(product.plus(beta, &c).in_triangle(uplo).check(&got)?)
}

fn triangular<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (solves, uplo, diag) =
        (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.pick(Diag::ALL));
    let ((side, order, m, n), alpha) = (draw.sides(450), draw.scalar::<T>());
    let (a, b) = (draw.generator.triangular(order, uplo, diag), draw.general::<T>(m, n));
    let sa = place(queue, draw.factor(alpha, &a, Part::triangle(uplo).with_diag(diag)))?;
    let mut sb = place(queue, draw.scaled(alpha, &b, Part::ALL))?;
    let routine = if solves { Queue::trsm } else { Queue::trmm };
    routine(queue, side, uplo, diag, alpha, sa.view(), sb.view_mut())?;
    Ok(match solves {
        true => check::solved(side, &a, alpha, &b, &sb.read(queue)?),
        false => Product::sided(side, alpha, &a, &b).check(&sb.read(queue)?),
    }?)
}

fn geam<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (m, n, alpha, beta) =
        (draw.size(2500), draw.size(100), draw.scalar::<T>(), draw.scalar::<T>());
    let (a, b) = (draw.general::<T>(m, n), draw.general::<T>(m, n));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sb = place(queue, draw.factor(beta, &b, Part::ALL))?;
    let mut sc = place(queue, draw.scaled(T::ZERO, &a, Part::ALL))?;
    queue.geam(alpha, sa.view(), beta, sb.view(), sc.view_mut())?;
    Ok(Product::sum(alpha, &a, beta, &b).check(&Matrix::column(sc.read(queue)?.entries()))?)
}
