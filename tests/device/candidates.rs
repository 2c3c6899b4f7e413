//! Every plan that the planner might choose for a product gives the right result.
//!
//! The entries are small integers, so every order of summation is exact. The planner's own choice
//! is checked against the reference, and each other candidate must give the same bits.

use crate::harness::{Outcome, device};
use crate::kernels::{Dense, Form, Gemm, forms};
use ferroblas_device::Layout::{ColMajor, RowMajor};
use ferroblas_device::internal::tuning;
use ferroblas_device::{Diag, MatMut, Mixed, Queue, Side, Uplo, bf16, c32, c64, f16};
use ferroblas_testkit::{Generator, Matrix, Part, Pattern, Value, check::Product};
use ferroblas_tests::Tested;

/// Integers from -2 to 2.
fn integers<T: Value>(seed: usize, rows: usize, cols: usize) -> Matrix<T> {
    let mut generator = Generator::new(seed as u64, Pattern::Uniform);
    let [re, im] = [(); 2].map(|()| generator.general::<f64>(rows, cols));
    Matrix::from_fn(rows, cols, |i, j| {
        T::of((5.0 * re[(i, j)]).round(), (5.0 * im[(i, j)]).round())
    })
}

/// Makes `call` on each of its candidates, and returns the one result that they all give.
fn on_each_candidate<T: Value>(
    queue: &Queue,
    old: &Matrix<T>,
    is_aligned: bool,
    call: impl Fn(MatMut<T>) -> ferroblas_device::Result,
) -> Outcome<Matrix<T>> {
    let mut c = Dense::new(queue, old, ColMajor, is_aligned)?;
    call(c.view_mut())?;
    let shape = tuning::latest_product(queue).ok_or("the product is not a tiled one")?;
    let expected = queue.download(&c.buffer)?;
    // Between the columns, both have NaN.
    let is_same = |(x, y): (&T, &T)| x == y || x.magnitude().is_nan() && y.magnitude().is_nan();
    let mut wrong = Vec::new();
    let mut other = Dense::new(queue, old, ColMajor, is_aligned)?;
    for candidate in tuning::candidates(&tuning::profile(device()), &shape) {
        tuning::impose(queue, &shape, candidate);
        queue.write(other.stored.data(), &mut other.buffer)?;
        call(other.view_mut())?;
        let result = queue.download(&other.buffer).map_err(|why| format!("{candidate}: {why}"))?;
        if !result.iter().zip(&expected).all(is_same) {
            wrong.push(candidate.to_string());
        }
    }
    match wrong.is_empty() {
        true => c.read(queue),
        false => Err(format!("{shape:?}: these differ from the choice: {wrong:?}").into()),
    }
}

fn product<I: Value, S: Value<Wide = I::Wide>, O: Value<Wide = I::Wide>>(
    queue: &Queue,
    gemm: Gemm<I, S, O>,
    [m, n, k]: [usize; 3],
    (of_a, of_b, is_aligned): Form,
) -> Outcome {
    let [a, b] = [integers::<I>(1, m, k), integers(2, k, n)];
    let c = integers::<O>(3, m, n);
    let alpha = S::of(2.0, -1.0);
    let beta = if of_a == of_b { S::of(-1.0, 2.0) } else { S::default() };
    let old = if of_a == of_b { c.clone() } else { c.map(|_| O::nan()) };
    let on_device =
        [Dense::new(queue, &a, of_a, is_aligned)?, Dense::new(queue, &b, of_b, is_aligned)?];
    // Each factor is conjugated in some form, and both are in one.
    let conjugates = [of_a, of_b].map(|layout| layout == RowMajor);
    let [a_view, b_view] = [0, 1].map(|at| match conjugates[at] {
        true => on_device[at].view().conj(),
        false => on_device[at].view(),
    });
    let result = on_each_candidate(queue, &old, is_aligned, |c| {
        gemm(queue, alpha, a_view, b_view, beta, c)
    })?;
    let a = if conjugates[0] { a.conj() } else { a };
    let b = if conjugates[1] { b.conj() } else { b };
    Ok(Product::new(alpha, &a, &b).plus(beta, &c).check(&result)?)
}

/// Sizes that end within a tile, each with a form: deep enough for every split, and then with more
/// tiles than a device has multiprocessors, so that whole tiles come before split ones.
fn products() -> Vec<([usize; 3], Form)> {
    if device().info().is_cpu {
        let some_forms = [(ColMajor, RowMajor, false), (RowMajor, ColMajor, true)];
        return [[70, 37, 520], [392, 360, 136]].into_iter().zip(some_forms).collect();
    }
    let mut all: Vec<_> = forms().map(|form| ([264, 200, 1051], form)).collect();
    all.extend(
        [(RowMajor, ColMajor, true), (ColMajor, RowMajor, true)].map(|it| ([2600, 1864, 264], it)),
    );
    all
}

/// hemm, trmm in and out of place, and herk, each with both triangles.
fn structured<T: Tested>(queue: &Queue) -> Outcome {
    let sizes: &[_] = match device().info().is_cpu {
        true => &[[150, 37], [60, 20]],
        false => &[[330, 70], [61, 200], [1400, 520], [2600, 72]],
    };
    let alpha = T::of(2.0, -1.0);
    let variants = [(Uplo::Lower, Side::Left, ColMajor), (Uplo::Upper, Side::Right, ColMajor)];
    let flipped = variants.map(|(uplo, side, _)| (uplo.flip(), side, RowMajor));
    for (index, &[order, other]) in sizes.iter().enumerate() {
        let is_aligned = index % 2 == 0;
        for (uplo, side, layout) in if is_aligned { variants } else { flipped } {
            let part = Part::triangle(uplo);
            let (m, n) = if side == Side::Left { (order, other) } else { (other, order) };
            let [any, b] = [integers::<T>(1, order, order), integers(2, m, n)];
            let a_on_device = Dense::within(queue, &any, layout, is_aligned, part)?;
            let b_on_device = Dense::new(queue, &b, ColMajor, is_aligned)?;
            let [a_view, b_view] = [&a_on_device, &b_on_device].map(Dense::view);
            let check = |a: &Matrix<T>, result: Matrix<T>| match side {
                Side::Left => Product::new(alpha, a, &b).check(&result),
                Side::Right => Product::new(alpha, &b, a).check(&result),
            };
            let nan = b.map(|_| T::nan());

            let mirrored = any.t().conj();
            let hermitian = Matrix::from_fn(order, order, |i, j| match i == j {
                true => T::from_real(any[(i, j)].re()),
                false if (i > j) == (uplo == Uplo::Lower) => any[(i, j)],
                false => mirrored[(i, j)],
            });
            let hemm = |c: MatMut<T>| queue.hemm(side, uplo, alpha, a_view, b_view, T::ZERO, c);
            check(&hermitian, on_each_candidate(queue, &nan, is_aligned, hemm)?)?;

            let diag = Diag::NonUnit;
            let in_place = |b: MatMut<T>| queue.trmm(side, uplo, diag, alpha, a_view, b);
            check(&any.within(part), on_each_candidate(queue, &b, is_aligned, in_place)?)?;
            let apart = |c: MatMut<T>| queue.trmm_into(side, uplo, diag, alpha, a_view, b_view, c);
            check(&any.within(part), on_each_candidate(queue, &nan, is_aligned, apart)?)?;

            let (factor, view) =
                if side == Side::Left { (b.clone(), b_view) } else { (b.t(), b_view.t()) };
            let one = T::ONE.re();
            let herk = |c: MatMut<T>| queue.herk(uplo, one, view, one, c);
            let result = on_each_candidate(queue, &hermitian, is_aligned, herk)?;
            // The other triangle must be as it was, so only this one is replaced by its mirror.
            let is_stored = |i: usize, j: usize| (i >= j) == (uplo == Uplo::Lower) || i == j;
            assert!(
                result
                    .indices()
                    .all(|(i, j)| is_stored(i, j) || result[(i, j)] == hermitian[(i, j)])
            );
            let adjoint = result.t().conj();
            let whole = Matrix::from_fn(order, order, |i, j| {
                if is_stored(i, j) { result[(i, j)] } else { adjoint[(i, j)] }
            });
            Product::new(T::ONE, &factor, &factor.t().conj())
                .plus(T::ONE, &hermitian)
                .check(&whole)?;
        }
    }
    Ok(())
}

fn standard<T: Tested>(queue: &Queue) -> Outcome {
    for (sizes, form) in products() {
        product::<T, T, T>(queue, |on, s, a, b, t, c| on.gemm(s, a, b, t, c), sizes, form)?;
    }
    Ok(())
}

fn narrow<I>(queue: &Queue) -> Outcome
where
    I: Value<Wide = f64> + Mixed<I, Sum = f32> + Mixed<f32, Sum = f32>,
{
    // Decoding, and a C with fewer rows than the smallest tile.
    let skinny = [[200, 3, 2312], [136, 13, 600], [16, 72, 600]];
    let skinny = skinny.map(|sizes| (sizes, (RowMajor, ColMajor, true)));
    for (sizes, form) in products().into_iter().chain(skinny) {
        product::<I, f32, I>(queue, |on, s, a, b, t, c| on.gemm_mixed(s, a, b, t, c), sizes, form)?;
        if sizes[0] < 300 {
            product::<I, f32, f32>(
                queue,
                |on, s, a, b, t, c| on.gemm_mixed(s, a, b, t, c),
                sizes,
                form,
            )?;
        }
    }
    Ok(())
}

fn tf32(queue: &Queue) -> Outcome {
    queue.allow_tf32(true);
    standard::<f32>(queue)
}

/// Each runs on a queue of its own, side by side with the others.
pub const CHECKS: [fn(&Queue) -> Outcome; 11] = [
    standard::<f32>,
    standard::<f64>,
    standard::<c32>,
    standard::<c64>,
    structured::<f32>,
    structured::<f64>,
    structured::<c32>,
    structured::<c64>,
    narrow::<f16>,
    narrow::<bf16>,
    tf32,
];
