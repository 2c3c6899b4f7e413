//! Solves a positive definite system by conjugate gradients.

use ferroblas_host::{self as blas, MatRef, Result, Uplo, VecMut, VecRef};

/// Adds the solution of `A x = b` to `x`, leaves the residual in `b`, and returns the steps taken.
fn solve(a: MatRef<f64>, mut b: VecMut<f64>, mut x: VecMut<f64>) -> Result<usize> {
    let mut space = vec![0.0; 2 * b.len()];
    let (mut p, mut ap) = VecMut::new(&mut space).split_at(b.len())?;
    blas::copy(b.as_ref(), p.as_mut())?;
    let (mut squares, mut steps) = (blas::dot(b.as_ref(), b.as_ref())?, 0);
    let enough = 1e-28 * squares;
    while squares > enough && steps < b.len() {
        blas::symv(Uplo::Lower, 1.0, a, p.as_ref(), 0.0, ap.as_mut())?;
        let length = squares / blas::dot(p.as_ref(), ap.as_ref())?;
        blas::axpy(length, p.as_ref(), x.as_mut())?;
        blas::axpy(-length, ap.as_ref(), b.as_mut())?;
        let next = blas::dot(b.as_ref(), b.as_ref())?;
        blas::axpby(1.0, b.as_ref(), next / squares, p.as_mut())?;
        (squares, steps) = (next, steps + 1);
    }
    Ok(steps)
}

fn main() -> Result {
    let n = 1000;
    let a: Vec<_> =
        (0..n * n).map(|at| 0.5f64.powf(usize::abs_diff(at % n, at / n) as f64)).collect();
    let known: Vec<_> = (0..n).map(|i| (i as f64).sin()).collect();
    let (a, known) = (MatRef::col_major(&a, n, n)?, VecRef::new(&known));
    let (mut b, mut x) = (vec![0.0; n], vec![0.0; n]);
    blas::gemv(1.0, a, known, 0.0, VecMut::new(&mut b))?;

    let steps = solve(a, VecMut::new(&mut b), VecMut::new(&mut x))?;
    blas::axpy(-1.0, known, VecMut::new(&mut x))?;
    let error = blas::nrm2(VecRef::new(&x))?;
    println!("{n} unknowns in {steps} steps, with an error of {error:.1e}");
    assert!(error < 1e-10);
    Ok(())
}
