//! Batches, strided and as lists.

use crate::for_types;
use crate::harness::{Outcome, device};
use ferroblas_device::{
    BatchMut, BatchRef, Diag, Layout, MatMut, MatRef, Op, Queue, Side, Uplo, f16, host,
};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Generator, Matrix, Pattern, Value};
use ferroblas_tests::{Draw, Tested};

for_types!(40, any_routine);

const ROUTINES: &[&str] = &[
    "gemm", "trsm", "gemm", "trsm", "gemmtr", "symm", "hemm", "syrk", "herk", "syr2k", "her2k",
    "trmm", "geam",
];

/// Matrices one after another, with a NaN between each two.
fn joined<T: Value>(matrices: &[Matrix<T>]) -> Vec<T> {
    matrices.iter().flat_map(|matrix| matrix.entries().iter().copied().chain([T::nan()])).collect()
}

fn any_routine<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let (routine, is_list) = (draw.pick(ROUTINES), draw.pick(&[false, true]));
    let (uplo, diag, side) = (draw.pick(Uplo::ALL), draw.pick(Diag::ALL), draw.pick(Side::ALL));
    let (count, most) = draw.pick(&[(0, 5), (1, 70), (5, 140), (150, 12), (40, 34)]);
    let ([m, n, k], beta) = ([(); 3].map(|()| draw.size(most)), T::of(-0.5, 0.0));
    // A list has runs of three equal problems.
    let grown = |size: usize, index: usize| size + if is_list { index / 3 % 2 } else { 0 };
    let alphas: Vec<T> = (0..count).map(|index| T::of(1.5 + grown(0, index) as f64, 0.0)).collect();
    let draw_problem = |index| {
        let (m, n) = (grown(m, index), grown(n, index));
        let (order, generator) = (if side == Side::Left { m } else { n }, &mut draw.generator);
        let (m, a, [rows, cols]) = match routine {
            "gemm" => (m, generator.general(m, k), [k, n]),
            "gemmtr" => (n, generator.general(n, k), [k, n]),
            "symm" => (m, generator.symmetric(order), [m, n]),
            "hemm" => (m, generator.hermitian(order), [m, n]),
            "trmm" | "trsm" => (m, generator.triangular(order, uplo, diag), [0, 0]),
            "geam" => (m, generator.general(m, n), [m, n]),
            _ => (n, generator.general(n, k), [n, k]),
        };
        let c = if routine.starts_with("her") {
            generator.hermitian(n)
        } else {
            generator.general::<T>(m, n)
        };
        [a, generator.general(rows, cols), c]
    };
    let problems: Vec<[Matrix<T>; 3]> = (0..count).map(draw_problem).collect();
    let [a, b, c] =
        [0, 1, 2].map(|at| problems.iter().map(|it| it[at].clone()).collect::<Vec<_>>());
    let (da, db, mut dc) =
        (queue.upload(&joined(&a))?, queue.upload(&joined(&b))?, queue.upload(&joined(&c))?);

    macro_rules! call {
        ($alpha:expr, $real_alpha:expr, $a:expr, $b:expr, $c:expr) => {
            match routine {
                "gemm" => queue.batch().gemm($alpha, $a, $b, beta, $c),
                "gemmtr" => queue.batch().gemmtr(uplo, $alpha, $a, $b, beta, $c),
                "symm" => queue.batch().symm(side, uplo, $alpha, $a, $b, beta, $c),
                "hemm" => queue.batch().hemm(side, uplo, $alpha, $a, $b, beta, $c),
                "syrk" => queue.batch().syrk(uplo, $alpha, $a, beta, $c),
                "herk" => queue.batch().herk(uplo, $real_alpha, $a, beta.re(), $c),
                "syr2k" => queue.batch().syr2k(uplo, $alpha, $a, $b, beta, $c),
                "her2k" => queue.batch().her2k(uplo, $alpha, $a, $b, beta.re(), $c),
                "trmm" => queue.batch().trmm(side, uplo, diag, $alpha, $a, $c),
                "trsm" => queue.batch().trsm(side, uplo, diag, $alpha, $a, $c),
                _ => queue.batch().geam($alpha, $a, beta, $b, $c),
            }?
        };
    }
    if is_list {
        let list = |buffer, matrices: &[Matrix<T>]| {
            let starts = matrices
                .iter()
                .scan(0, |at, it| Some(std::mem::replace(at, *at + it.entries().len() + 1)));
            let slice = |start| ferroblas_device::Buffer::slice(buffer, start..).unwrap();
            let view = |(start, it): (usize, &Matrix<T>)| {
                MatRef::col_major(slice(start), it.rows(), it.cols()).unwrap()
            };
            starts.zip(matrices).map(view).collect::<Vec<_>>()
        };
        let (mut rest, mut outputs) = (dc.slice_mut(..)?, Vec::new());
        for matrix in &c {
            let own;
            (own, rest) = rest.split_at(matrix.entries().len() + 1)?;
            outputs.push(MatMut::col_major(own, matrix.rows(), matrix.cols())?);
        }
        let (a, b, reals) =
            (list(&da, &a), list(&db, &b), alphas.iter().map(|it| it.re()).collect::<Vec<_>>());
        call!(&alphas[..], &reals[..], &a[..], &b[..], &mut outputs[..]);
    } else {
        let shape = |all: &[Matrix<T>]| all.first().map_or((0, 0), |it| (it.rows(), it.cols()));
        let strided = |buffer, (rows, cols)| {
            BatchRef::new(buffer, Layout::ColMajor, rows, cols, rows, rows * cols + 1, count)
        };
        let ((rows, cols), alpha) = (shape(&c), T::of(1.5, 0.0));
        let c = BatchMut::new(&mut dc, Layout::ColMajor, rows, cols, rows, rows * cols + 1, count)?;
        call!(alpha, alpha.re(), strided(&da, shape(&a))?, strided(&db, shape(&b))?, c);
    }

    let mut results = draw.record(queue.download(&dc)?).into_iter();
    for ([a, b, c], alpha) in problems.iter().zip(alphas) {
        let got = Matrix::from_fn(c.rows(), c.cols(), |_, _| results.next().unwrap());
        assert!(results.next().unwrap().magnitude().is_nan(), "a gap was written");
        let in_triangle = |product: Product<_>| product.plus(beta, c).in_triangle(uplo).check(&got);
        let verdict: Verdict = match routine {
            "gemm" => Product::new(alpha, a, b).plus(beta, c).check(&got),
            "gemmtr" => in_triangle(Product::new(alpha, a, b)),
            "symm" | "hemm" => Product::sided(side, alpha, a, b).plus(beta, c).check(&got),
            "syrk" => in_triangle(Product::new(alpha, a, &a.t())),
            "herk" => in_triangle(Product::new(alpha, a, &a.op(Op::ConjTrans))),
            "syr2k" | "her2k" => in_triangle(Product::rank_2k(routine == "her2k", alpha, a, b)),
            "trmm" => Product::sided(side, alpha, a, c).check(&got),
            "trsm" => check::solved(side, a, alpha, c, &got),
            _ => Product::sum(alpha, a, beta, b).check(&Matrix::column(got.entries())),
        };
        verdict?;
    }
    Ok(())
}

/// More blocks than one launch may have on some devices, and a factor that all problems share.
#[test]
#[ignore = "needs a device"]
fn a_long_batch_of_16_bit_products_shares_a_factor() -> Outcome {
    let queue = &device().queue()?;
    let count = 66_000;
    let a = queue.upload(
        &(0..count).map(|index| f16::from_f32((index % 1000) as f32)).collect::<Vec<_>>(),
    )?;
    let (b, mut c) = (queue.upload(&[f16::from_f32(3.0)])?, queue.zeros::<f32>(count)?);
    let (a, b) = (BatchRef::col_major(&a, 1, 1, count)?, MatRef::col_major(&b, 1, 1)?);
    queue.batch().gemm_mixed(2.0, a, b, 0.0, BatchMut::col_major(&mut c, 1, 1, count)?)?;
    assert!(queue.download(&c)?.into_iter().eq((0..count).map(|index| (index % 1000 * 6) as f32)));
    Ok(())
}

/// Sizes that end within a tile, under strides that tensor maps allow, in all four orders.
#[test]
#[ignore = "needs a device"]
fn a_batch_of_aligned_16_bit_products_has_ragged_edges() -> Outcome {
    let (queue, mut generator) = (&device().queue()?, Generator::new(1, Pattern::Uniform));
    let ([m, n, k], side, count) = ([261, 131, 77], 264, 3);
    let [a, b] = [(); 2].map(|()| generator.general::<f16>(side * side, count));
    let (da, db) = (queue.upload(a.entries())?, queue.upload(b.entries())?);
    for (first, second) in
        Layout::ALL.iter().flat_map(|a| Layout::ALL.iter().map(move |b| (*a, *b)))
    {
        let spacing = if first == second { side * side } else { 0 };
        let mut c = queue.zeros::<f16>(side * n * count)?;
        let of_a = BatchRef::new(&da, first, m, k, side, side * side, count)?;
        let of_b = BatchRef::new(&db, second, k, n, side, spacing, count)?;
        let of_c = BatchMut::new(&mut c, Layout::ColMajor, m, n, side, side * n, count)?;
        queue.batch().gemm_mixed(0.5, of_a, of_b, 0.0, of_c)?;
        for (index, got) in queue.download(&c)?.chunks(side * n).enumerate() {
            let matrix = |data: &[f16], layout, rows, cols| {
                let view = host::MatRef::with_layout(data, layout, rows, cols, side).unwrap();
                Matrix::from_fn(rows, cols, |row, col| view.get(row, col).unwrap())
            };
            let a = matrix(&a.entries()[index * side * side..], first, m, k);
            let b = matrix(&b.entries()[index * spacing..], second, k, n);
            Product::new(0.5, &a, &b).check(&matrix(got, Layout::ColMajor, m, n))?;
            assert!(got.chunks(side).all(|col| col[m..] == [f16::ZERO; 3]));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_batch_is_checked_whole_before_anything_is_written() -> Outcome {
    let queue = &device().queue()?;
    let (a, mut c) = (queue.upload(&[1f32; 4])?, queue.upload(&[5f32; 4])?);
    let factors = [MatRef::col_major(&a, 1, 1)?, MatRef::col_major(&a, 1, 2)?];
    let mut refusal = |count| {
        let c = BatchMut::col_major(&mut c, 1, 1, count).unwrap();
        queue.batch().gemm(1.0, &factors[..], factors[0], 0.0, c).unwrap_err().to_string()
    };
    assert_eq!(refusal(2), "batch::gemm: problem 1: a is 1x2 but b is 1x1");
    assert_eq!(refusal(3), "batch::gemm: there are 3 problems but a has 2 values");
    assert_eq!(queue.download(&c)?, [5.0; 4]);
    Ok(())
}
