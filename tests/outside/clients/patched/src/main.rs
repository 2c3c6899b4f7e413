//! Checks the products of the crate that its argument names. The entries are small integers, so the
//! sums are exact.

use ferroblas_host::{axpy, c32, c64, f16, gemv};

fn entry(row: usize, col: usize) -> f64 {
    ((3 * row + 5 * col) % 7) as f64 - 3.0
}

/// An entry of the product of two matrices of `entry`s, of depth 9.
fn product(row: usize, col: usize) -> f64 {
    (0..9).map(|k| entry(row, k) * entry(k, col)).sum()
}

fn with_nalgebra() {
    use nalgebra::DMatrix;
    let c = DMatrix::from_fn(8, 9, entry) * DMatrix::from_fn(9, 10, entry);
    assert_eq!(c, DMatrix::from_fn(8, 10, product));
}

fn with_ndarray() {
    use ndarray::Array2;
    let of = |rows, cols, f: fn(usize, usize) -> f64| {
        Array2::from_shape_fn((rows, cols), |(i, j)| f(i, j))
    };
    let [a, b, c] = [of(8, 9, entry), of(9, 10, entry), of(8, 10, product)];
    let narrow = |a: &Array2<f64>| a.mapv(|it| it as f32);
    assert_eq!(narrow(&b).t().dot(&narrow(&a).t()), narrow(&c).t());
    let imaginary = |a: &Array2<f64>| a.mapv(|it| c64::new(0.0, it));
    assert_eq!(imaginary(&a).dot(&imaginary(&b)), c.mapv(|it| c64::from(-it)));
}

/// `alpha dst + beta lhs rhs` for a row and a column, with `flags` for reading `dst` and for
/// conjugating `dst`, `lhs` and `rhs`.
fn one_entry<T: 'static>(
    alpha: T,
    mut dst: T,
    beta: T,
    lhs: [T; 2],
    rhs: [T; 2],
    flags: [bool; 4],
) -> T {
    let [reads, conj_dst, conj_lhs, conj_rhs] = flags;
    let threads = gemm::Parallelism::Rayon(0);
    // SAFETY: the arrays are 1 by 1, 1 by 2 and 2 by 1, with these strides.
    unsafe {
        gemm::gemm(
            1,
            1,
            2,
            &mut dst,
            9,
            9,
            reads,
            lhs.as_ptr(),
            1,
            9,
            rhs.as_ptr(),
            9,
            1,
            alpha,
            beta,
            conj_dst,
            conj_lhs,
            conj_rhs,
            threads,
        );
    }
    dst
}

fn with_gemm() {
    let [alpha, dst, beta, x, y] = [1.0, 2.0, 3.0, 4.0, 5.0].map(|im| c32::new(1.0, im));
    let got = one_entry(alpha, dst, beta, [x, y], [y, y], [true, true, true, false]);
    assert_eq!(got, alpha * dst.conj() + beta * (x + y).conj() * y);
    let got = one_entry(alpha, dst, beta, [x, y], [y, y], [true, false, false, true]);
    assert_eq!(got, alpha * dst + beta * (x + y) * y.conj());
    let [two, three] = [2.0, 3.0].map(f16::from_f32);
    assert_eq!(one_entry(two, f16::NAN, two, [two; 2], [three; 2], [false; 4]).to_f32(), 24.0);
}

fn with_faers_views() {
    use faer::Mat;
    let a = Mat::from_fn(8, 9, entry);
    let b = Mat::from_fn(9, 10, entry);
    let mut c = Mat::<f64>::zeros(10, 8);
    gemv(1.0, (&a).into(), b.col(2).into(), 0.0, c.row_mut(2).into()).unwrap();
    axpy(1.0, b.row(0).into(), c.col_mut(0).into()).unwrap();
    assert_eq!((c[(2, 5)], c[(4, 0)]), (product(5, 2), entry(0, 4)));
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("nalgebra") => with_nalgebra(),
        Some("ndarray") => with_ndarray(),
        Some("gemm") => with_gemm(),
        Some("faer") => with_faers_views(),
        other => panic!("there is no check of {other:?}"),
    }
}
