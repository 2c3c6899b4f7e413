//! Level 3.

use crate::{Draw, Executor, Tested, mirror, spoil_diagonal};
use ferroblas_host::{Diag, Uplo};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part};

/// gemm, or with a `triangle` gemmtr, whose m must equal its n.
pub fn gemm<T: Tested>(
    draw: &mut Draw,
    on: &impl Executor,
    [m, n, k]: [usize; 3],
    triangle: Option<Uplo>,
) -> Verdict {
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let [a, b, c] = [(m, k), (k, n), (m, n)].map(|(rows, cols)| draw.general::<T>(rows, cols));
    let placed_a = on.place(draw.factor(alpha, &a, Part::ALL))?;
    let placed_b = on.place(draw.factor(alpha, &b, Part::ALL))?;
    let mut placed_c =
        on.place(draw.scaled(beta, &c, triangle.map_or(Part::ALL, Part::triangle)))?;
    match triangle {
        Some(uplo) => on.gemmtr(uplo, alpha, &placed_a, &placed_b, beta, &mut placed_c),
        None => on.gemm(alpha, &placed_a, &placed_b, beta, &mut placed_c),
    }?;
    let whole = Product::new(alpha, &a, &b).plus(beta, &c);
    triangle.into_iter().fold(whole, Product::in_triangle).check(&on.read(&mut placed_c)?)
}

/// symm and hemm.
pub fn symm<T: Tested>(draw: &mut Draw, on: &impl Executor, max_order: usize) -> Verdict {
    let hermitian = draw.pick(&[false, true]);
    let uplo = draw.pick(Uplo::ALL);
    let (side, order, m, n) = draw.sides(max_order);
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let a =
        if hermitian { draw.generator.hermitian(order) } else { draw.generator.symmetric(order) };
    let [b, c] = [(); 2].map(|()| draw.general::<T>(m, n));
    let placed_a =
        on.place(draw.factor(alpha, &spoil_diagonal(hermitian, &a), Part::triangle(uplo)))?;
    let placed_b = on.place(draw.factor(alpha, &b, Part::ALL))?;
    let mut placed_c = on.place(draw.scaled(beta, &c, Part::ALL))?;
    let routine = if hermitian { Executor::hemm } else { Executor::symm };
    routine(on, side, uplo, alpha, &placed_a, &placed_b, beta, &mut placed_c)?;
    Product::sided(side, alpha, &a, &b).plus(beta, &c).check(&on.read(&mut placed_c)?)
}

/// syrk, herk, syr2k and her2k.
pub fn rank_k<T: Tested>(draw: &mut Draw, on: &impl Executor, [n, k]: [usize; 2]) -> Verdict {
    let [hermitian, is_rank_2k] = [(); 2].map(|()| draw.pick(&[false, true]));
    let uplo = draw.pick(Uplo::ALL);
    let real_if = |is_real: bool, x: T| if is_real { T::from_real(x.re()) } else { x };
    let alpha = real_if(hermitian && !is_rank_2k, draw.scalar());
    let beta = real_if(hermitian, draw.scalar());
    let c = if hermitian { draw.generator.hermitian::<T>(n) } else { draw.general(n, n) };
    let [a, b] = [(); 2].map(|()| draw.general::<T>(n, k));
    let placed_a = on.place(draw.factor(alpha, &a, Part::ALL))?;
    let placed_b = on.place(draw.factor(alpha, &b, Part::ALL))?;
    // A call with nothing to do leaves even the imaginary parts of the diagonal alone.
    let is_idle = (alpha == T::ZERO || k == 0) && beta == T::ONE;
    let stored = spoil_diagonal(hermitian && !is_idle, &c);
    let mut placed_c = on.place(draw.scaled(beta, &stored, Part::triangle(uplo)))?;
    match (hermitian, is_rank_2k) {
        (false, false) => on.syrk(uplo, alpha, &placed_a, beta, &mut placed_c),
        (false, true) => on.syr2k(uplo, alpha, &placed_a, &placed_b, beta, &mut placed_c),
        (true, false) => on.herk::<T>(uplo, alpha.re(), &placed_a, beta.re(), &mut placed_c),
        (true, true) => on.her2k(uplo, alpha, &placed_a, &placed_b, beta.re(), &mut placed_c),
    }?;
    let got = on.read(&mut placed_c)?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match is_rank_2k {
        true => Product::rank_2k(hermitian, alpha, &a, &b),
        false => Product::new(alpha, &a, &a.op(mirror(hermitian))),
    };
    product.plus(beta, &c).in_triangle(uplo).check(&got)
}

/// trmm and trsm.
pub fn triangular<T: Tested>(draw: &mut Draw, on: &impl Executor, max_order: usize) -> Verdict {
    let solves = draw.pick(&[false, true]);
    let uplo = draw.pick(Uplo::ALL);
    let diag = draw.pick(Diag::ALL);
    let (side, order, m, n) = draw.sides(max_order);
    let alpha = draw.scalar::<T>();
    let a = draw.generator.triangular(order, uplo, diag);
    let b = draw.general::<T>(m, n);
    let placed_a = on.place(draw.factor(alpha, &a, Part::triangle(uplo).with_diag(diag)))?;
    let mut placed_b = on.place(draw.scaled(alpha, &b, Part::ALL))?;
    let routine = if solves { Executor::trsm } else { Executor::trmm };
    routine(on, side, uplo, diag, alpha, &placed_a, &mut placed_b)?;
    let got = on.read(&mut placed_b)?;
    match solves {
        true => check::solved(side, &a, alpha, &b, &got),
        false => Product::sided(side, alpha, &a, &b).check(&got),
    }
}

/// geam.
pub fn geam<T: Tested>(draw: &mut Draw, on: &impl Executor, [m, n]: [usize; 2]) -> Verdict {
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let [a, b] = [(); 2].map(|()| draw.general::<T>(m, n));
    let placed_a = on.place(draw.factor(alpha, &a, Part::ALL))?;
    let placed_b = on.place(draw.factor(beta, &b, Part::ALL))?;
    let mut placed_c = on.place(draw.scaled(T::ZERO, &a, Part::ALL))?;
    on.geam(alpha, &placed_a, beta, &placed_b, &mut placed_c)?;
    Product::sum(alpha, &a, beta, &b).check(&Matrix::column(on.read(&mut placed_c)?.entries()))
}

/// dgmm.
pub fn dgmm<T: Tested>(draw: &mut Draw, on: &impl Executor, max_order: usize) -> Verdict {
    let (side, order, m, n) = draw.sides(max_order);
    let [a, x] = [(m, n), (order, 1)].map(|(rows, cols)| draw.general::<T>(rows, cols));
    let placed_a = on.place(draw.input(&a, Part::ALL))?;
    let placed_x = on.place(draw.input(&x, Part::ALL))?;
    let mut placed_c = on.place(draw.scaled(T::ZERO, &a, Part::ALL))?;
    on.dgmm(side, &placed_a, &placed_x, &mut placed_c)?;
    check::scaled(side, &a, &x, &on.read(&mut placed_c)?)
}
