//! Level 3.

use crate::{mirror, spoil_diagonal};
use ferroblas_host::{self as host, Diag, Uplo};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part};
use ferroblas_tests::{Draw, Tested, for_types, quietly};

for_types!(150, gemm);
for_types!(60, gemmtr, symm, rank_k, triangular, geam, dgmm);
for_types!(8, gemm_with_long_sides);

fn gemm_of<T: Tested>(draw: &mut Draw, [m, n, k]: [usize; 3]) -> Verdict {
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let (a, b, c) = (draw.general(m, k), draw.general(k, n), draw.general::<T>(m, n));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(alpha, &b, Part::ALL));
    let mut sc = draw.scaled(beta, &c, Part::ALL);
    quietly(|| host::gemm(alpha, sa.view(), sb.view(), beta, sc.view_mut()))?;
    Product::new(alpha, &a, &b).plus(beta, &c).check(&sc.read()?)
}

fn gemm<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [(); 3].map(|()| draw.size(200));
    gemm_of::<T>(draw, sizes)
}

/// Reaches the plans that stream an operand, and the second block in each direction.
fn gemm_with_long_sides<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[3000, 12, 400], [12, 3000, 400], [20, 20, 9000], [1500, 40, 900]]);
    let sizes = longest.map(|most| draw.size(most)).map(|size| size.max(1));
    let far = draw.pick(&[false, true]) && !draw.has_tiny_blocks();
    gemm_of::<T>(
        draw,
        [0, 1, 2].map(|at| if far { longest[at] - sizes[at] / 2 } else { sizes[at] }),
    )
}

fn gemmtr<T: Tested>(draw: &mut Draw) -> Verdict {
    let (uplo, n, k) = (draw.pick(Uplo::ALL), draw.size(200), draw.size(700));
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let (a, b, c) = (draw.general(n, k), draw.general(k, n), draw.general::<T>(n, n));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(alpha, &b, Part::ALL));
    let mut sc = draw.scaled(beta, &c, Part::triangle(uplo));
    quietly(|| host::gemmtr(uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut()))?;
    Product::new(alpha, &a, &b).plus(beta, &c).in_triangle(uplo).check(&sc.read()?)
}

fn symm<T: Tested>(draw: &mut Draw) -> Verdict {
    let (hermitian, uplo, (side, order, m, n)) =
        (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.sides(450));
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let a =
        if hermitian { draw.generator.hermitian(order) } else { draw.generator.symmetric(order) };
    let (b, c) = (draw.general(m, n), draw.general::<T>(m, n));
    let sa = draw.factor(alpha, &spoil_diagonal(hermitian, &a), Part::triangle(uplo));
    let (sb, mut sc) = (draw.factor(alpha, &b, Part::ALL), draw.scaled(beta, &c, Part::ALL));
    let routine = if hermitian { host::hemm } else { host::symm };
    quietly(|| routine(side, uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut()))?;
    Product::sided(side, alpha, &a, &b).plus(beta, &c).check(&sc.read()?)
}

fn rank_k<T: Tested>(draw: &mut Draw) -> Verdict {
    let (hermitian, two) = (draw.pick(&[false, true]), draw.pick(&[false, true]));
    let (uplo, n, k) = (draw.pick(Uplo::ALL), draw.size(200), draw.size(200));
    let real_if = |real: bool, x: T| if real { T::from_real(x.re()) } else { x };
    let (alpha, beta) =
        (real_if(hermitian && !two, draw.scalar()), real_if(hermitian, draw.scalar()));
    let c = if hermitian { draw.generator.hermitian::<T>(n) } else { draw.general(n, n) };
    let (a, b) = (draw.general(n, k), draw.general(n, k));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(alpha, &b, Part::ALL));
    let idle = (alpha == T::ZERO || k == 0) && beta == T::ONE;
    let mut sc = draw.scaled(beta, &spoil_diagonal(hermitian && !idle, &c), Part::triangle(uplo));
    quietly(|| match (hermitian, two) {
        (false, false) => host::syrk(uplo, alpha, sa.view(), beta, sc.view_mut()),
        (false, true) => host::syr2k(uplo, alpha, sa.view(), sb.view(), beta, sc.view_mut()),
        (true, false) => host::herk(uplo, alpha.re(), sa.view(), beta.re(), sc.view_mut()),
        (true, true) => host::her2k(uplo, alpha, sa.view(), sb.view(), beta.re(), sc.view_mut()),
    })?;
    let got = sc.read()?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match two {
        true => Product::rank_2k(hermitian, alpha, &a, &b),
        false => Product::new(alpha, &a, &a.op(mirror(hermitian))),
    };
    product.plus(beta, &c).in_triangle(uplo).check(&got)
}

fn triangular<T: Tested>(draw: &mut Draw) -> Verdict {
    let (solves, uplo, diag) =
        (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.pick(Diag::ALL));
    let ((side, order, m, n), alpha) = (draw.sides(300), draw.scalar::<T>());
    let (a, b) = (draw.generator.triangular(order, uplo, diag), draw.general::<T>(m, n));
    let sa = draw.factor(alpha, &a, Part::triangle(uplo).with_diag(diag));
    let mut sb = draw.scaled(alpha, &b, Part::ALL);
    let routine = if solves { host::trsm } else { host::trmm };
    quietly(|| routine(side, uplo, diag, alpha, sa.view(), sb.view_mut()))?;
    match solves {
        true => check::solved(side, &a, alpha, &b, &sb.read()?),
        false => Product::sided(side, alpha, &a, &b).check(&sb.read()?),
    }
}

fn geam<T: Tested>(draw: &mut Draw) -> Verdict {
    let (m, n, alpha, beta) =
        (draw.size(1200), draw.size(100), draw.scalar::<T>(), draw.scalar::<T>());
    let (a, b) = (draw.general::<T>(m, n), draw.general::<T>(m, n));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(beta, &b, Part::ALL));
    let mut sc = draw.scaled(T::ZERO, &a, Part::ALL);
    quietly(|| host::geam(alpha, sa.view(), beta, sb.view(), sc.view_mut()))?;
    Product::sum(alpha, &a, beta, &b).check(&Matrix::column(sc.read()?.entries()))
}

fn dgmm<T: Tested>(draw: &mut Draw) -> Verdict {
    let (side, order, m, n) = draw.sides(1200);
    let (a, x) = (draw.general::<T>(m, n), draw.general::<T>(order, 1));
    let (sa, sx) = (draw.input(&a, Part::ALL), draw.input(&x, Part::ALL));
    let mut sc = draw.scaled(T::ZERO, &a, Part::ALL);
    quietly(|| host::dgmm(side, sa.view(), sx.vector(), sc.view_mut()))?;
    check::scaled(side, &a, &x, &sc.read()?)
}
