//! Solves a positive definite system through a blocked Cholesky factorisation.

use ferroblas_host::{self as blas, Diag, MatMut, MatRef, Side, Uplo, VecMut, VecRef};
use std::error::Error;

const BLOCK: usize = 128;

/// Overwrites the lower triangle of A with L, where `A = L Lᵀ`, `block` columns at a time.
fn cholesky(mut a: MatMut<f64>, block: usize) -> Result<(), Box<dyn Error>> {
    while a.rows() > 0 {
        let width = block.min(a.rows());
        let [[mut corner, _], [mut panel, mut rest]] = a.split_at(width, width)?;
        if width > 1 {
            cholesky(corner.as_mut(), block.div_ceil(8))?;
        } else if corner[(0, 0)] > 0.0 {
            corner[(0, 0)] = corner[(0, 0)].sqrt();
        } else {
            return Err("the matrix is not positive definite".into());
        }
        let upper = corner.as_ref().t();
        blas::trsm(Side::Right, Uplo::Upper, Diag::NonUnit, 1.0, upper, panel.as_mut())?;
        blas::syrk(Uplo::Lower, -1.0, panel.as_ref(), 1.0, rest.as_mut())?;
        a = rest;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let n = 1000;
    let mut a: Vec<_> =
        (0..n * n).map(|at| 0.9f64.powf(usize::abs_diff(at % n, at / n) as f64)).collect();
    let (known, mut x): (Vec<_>, _) = ((0..n).map(|i| (i as f64).sin()).collect(), vec![0.0; n]);
    blas::gemv(1.0, MatRef::col_major(&a, n, n)?, VecRef::new(&known), 0.0, VecMut::new(&mut x))?;

    cholesky(MatMut::col_major(&mut a, n, n)?, BLOCK)?;
    let (l, mut x) = (MatRef::col_major(&a, n, n)?, VecMut::new(&mut x));
    blas::trsv(Uplo::Lower, Diag::NonUnit, l, x.as_mut())?;
    blas::trsv(Uplo::Upper, Diag::NonUnit, l.t(), x.as_mut())?;

    blas::axpy(-1.0, VecRef::new(&known), x.as_mut())?;
    let error = blas::nrm2(x.as_ref())?;
    println!("{n} unknowns, with an error of {error:.1e}");
    assert!(error < 1e-10);
    Ok(())
}
