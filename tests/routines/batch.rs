//! Batches give exactly what single calls give, which the other properties check.

use ferroblas_host::{
    self as host, BatchMut, BatchRef, Diag, Layout, MatMut, MatRef, Side, Uplo, batch, f16,
};
use ferroblas_testkit::check::{Verdict, exact};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, Operand, Tested, for_types, quietly};

for_types!(40, lists, strided, series);

/// Expands to a match on a routine's name, with the arguments taken from these variables, as a
/// single call from `host` or as a batch from `batch`.
macro_rules! any_routine {
    (
        $module:ident, $routine:expr, $side:expr, $uplo:expr, $alpha:expr, $real:expr, $a:expr,
        $b:expr, $x:expr, $c:expr
    ) => {
        match $routine {
            "gemm" => $module::gemm($alpha, $a, $b, $alpha, $c),
            "gemmtr" => $module::gemmtr($uplo, $alpha, $a, $b, $alpha, $c),
            "symm" => $module::symm($side, $uplo, $alpha, $a, $b, $alpha, $c),
            "hemm" => $module::hemm($side, $uplo, $alpha, $a, $b, $alpha, $c),
            "syrk" => $module::syrk($uplo, $alpha, $a, $alpha, $c),
            "herk" => $module::herk($uplo, $real, $a, $real, $c),
            "syr2k" => $module::syr2k($uplo, $alpha, $a, $b, $alpha, $c),
            "her2k" => $module::her2k($uplo, $alpha, $a, $b, $real, $c),
            "trmm" => $module::trmm($side, $uplo, Diag::NonUnit, $alpha, $a, $c),
            "trsm" => $module::trsm($side, $uplo, Diag::NonUnit, $alpha, $a, $c),
            "geam" => $module::geam($alpha, $a, $alpha, $b, $c),
            _ => $module::dgmm($side, $a, $x, $c),
        }
    };
}

const ROUTINES: [&str; 12] = [
    "gemm", "gemmtr", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm", "geam",
    "dgmm",
];

/// A square matrix that is well conditioned in either triangle.
fn dominant<T: Tested>(draw: &mut Draw, n: usize) -> Matrix<T> {
    let lower = draw.generator.triangular::<T>(n, Uplo::Lower, Diag::NonUnit);
    Matrix::from_fn(n, n, |row, col| lower[(row.max(col), row.min(col))])
}

fn lists<T: Tested>(draw: &mut Draw) -> Verdict {
    let (routine, count, side) = (draw.pick(&ROUTINES), draw.size(12), draw.pick(Side::ALL));
    let (mut uplos, mut alphas, mut inputs, mut together, mut apart) =
        (vec![], vec![], vec![], vec![], vec![]);
    for _ in 0..count {
        let n = draw.size(40);
        let (a, b, c) = (dominant::<T>(draw, n), draw.general::<T>(n, n), draw.general::<T>(n, n));
        let x = draw.general::<T>(n, 1);
        uplos.push(draw.pick(Uplo::ALL));
        alphas.push(draw.scalar::<T>());
        inputs.push([&a, &b, &x].map(|matrix| draw.input(matrix, Part::ALL)));
        together.push(draw.output(&c, Part::ALL));
        apart.push(together[together.len() - 1].data().to_vec());
    }
    let reals: Vec<_> = alphas.iter().map(|alpha| alpha.re()).collect();
    let [a, b] = [0, 1].map(|at| inputs.iter().map(|each| each[at].view()).collect::<Vec<_>>());
    let x: Vec<_> = inputs.iter().map(|each| each[2].vector()).collect();
    let mut c: Vec<_> = together.iter_mut().map(Operand::view_mut).collect();
    quietly(|| {
        any_routine!(
            batch,
            routine,
            side,
            &uplos[..],
            &alphas[..],
            &reals[..],
            &a[..],
            &b[..],
            &x[..],
            &mut c[..]
        )
    })?;
    for (i, (got, want)) in together.iter_mut().zip(&mut apart).enumerate() {
        let like = got.view();
        let c =
            MatMut::strided(want, like.rows(), like.cols(), like.row_stride(), like.col_stride())
                .unwrap();
        quietly(|| {
            any_routine!(host, routine, side, uplos[i], alphas[i], reals[i], a[i], b[i], x[i], c)
        })?;
        exact(&Matrix::column(got.data()), &Matrix::column(want))?;
        got.read()?;
    }
    Ok(())
}

fn strided<T: Tested>(draw: &mut Draw) -> Verdict {
    let (routine, count, n) = (draw.pick(&ROUTINES), draw.size(70), draw.size(20));
    let (side, uplo, layout, alpha) =
        (draw.pick(Side::ALL), draw.pick(Uplo::ALL), draw.pick(Layout::ALL), draw.scalar::<T>());
    // One after another with gaps, or side by side.
    let (leading, stride) = draw.pick(&[(n + 1, n * (n + 1) + 5), (n * count.max(1) + 2, n)]);
    let len = leading * n + stride * count;
    let (shared, x, b) =
        (dominant::<T>(draw, n), draw.general::<T>(n, 1), draw.general::<T>(len, 1));
    let (a, x) =
        (MatRef::col_major(shared.entries(), n, n).unwrap(), host::VecRef::new(x.entries()));
    let b = BatchRef::new(b.entries(), layout, n, n, leading, stride, count).unwrap().adjoint();
    let mut got = draw.general::<T>(len, 1).entries().to_vec();
    let mut want = got.clone();
    let c = BatchMut::new(&mut got, layout, n, n, leading, stride, count).unwrap();
    quietly(|| any_routine!(batch, routine, side, uplo, alpha, alpha.re(), a, b, x, c))?;
    for i in 0..count {
        let c = MatMut::with_layout(&mut want[i * stride..], layout, n, n, leading).unwrap();
        let b = b.get(i).unwrap();
        quietly(|| any_routine!(host, routine, side, uplo, alpha, alpha.re(), a, b, x, c))?;
    }
    exact(&Matrix::column(&got), &Matrix::column(&want))
}

/// Strided products of any shape, with each operand in either layout, and perhaps shared.
fn series<T: Tested>(draw: &mut Draw) -> Verdict {
    let (count, [m, n, k]) = (draw.size(40), [(); 3].map(|()| draw.size(70)));
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let mut storage = |rows: usize, cols: usize, may_share: bool| {
        let layout = draw.pick(Layout::ALL);
        let (long, short) = if layout == Layout::ColMajor { (rows, cols) } else { (cols, rows) };
        let leading = long.max(1) + draw.pick(&[0, 0, 3]);
        let stride =
            draw.pick(&[leading * short, leading * short + 5, 0][..2 + may_share as usize]);
        let entries = draw.general::<T>(leading * short + stride * count, 1).entries().to_vec();
        (entries, layout, leading, stride)
    };
    let (a, b, (mut got, layout, leading, stride)) =
        (storage(m, k, true), storage(k, n, true), storage(m, n, false));
    let a = BatchRef::new(&a.0, a.1, m, k, a.2, a.3, count).unwrap();
    let b = BatchRef::new(&b.0, b.1, k, n, b.2, b.3, count).unwrap();
    let mut want = got.clone();
    let c = BatchMut::new(&mut got, layout, m, n, leading, stride, count).unwrap();
    quietly(|| batch::gemm(alpha, a, b, beta, c))?;
    for i in 0..count {
        let c = MatMut::with_layout(&mut want[i * stride..], layout, m, n, leading).unwrap();
        quietly(|| host::gemm(alpha, a.get(i).unwrap(), b.get(i).unwrap(), beta, c))?;
    }
    exact(&Matrix::column(&got), &Matrix::column(&want))
}

#[test]
fn a_mixed_batch_multiplies_each_pair() {
    let a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|x| f16::of(x, 0.0));
    let (a, mut c) = (BatchRef::row_major(&a, 1, 2, 3).unwrap(), [1.0f32; 3]);
    batch::gemm_mixed(2.0f32, a, a.t(), 1.0f32, BatchMut::row_major(&mut c, 1, 1, 3).unwrap())
        .unwrap();
    assert_eq!(c, [11.0, 51.0, 123.0]);
}
