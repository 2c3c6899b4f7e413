//! Solves a positive definite system through a blocked Cholesky factorisation, on the best GPU or
//! on one named as `vulkan:0` is.

use ferroblas_device::{Device, Diag, MatMut, MatRef, Queue, Side, Uplo, VecMut, VecRef, host};
use std::error::Error;

const BLOCK: usize = 128;

/// Overwrites the lower triangle of a small A on the host with L, where `A = L Lᵀ`.
fn factor_corner(mut a: host::MatMut<f64>) -> Result<(), Box<dyn Error>> {
    for (row, col) in (0..a.rows()).flat_map(|row| (0..=row).map(move |col| (row, col))) {
        let rest = a[(row, col)] - (0..col).map(|p| a[(row, p)] * a[(col, p)]).sum::<f64>();
        if row == col && (rest <= 0.0 || rest.is_nan()) {
            return Err("the matrix is not positive definite".into());
        }
        a[(row, col)] = if row == col { rest.sqrt() } else { rest / a[(col, col)] };
    }
    Ok(())
}

/// The same for a large A on the device. Only the blocks on the diagonal visit the host.
fn cholesky(queue: &Queue, mut a: MatMut<f64>) -> Result<(), Box<dyn Error>> {
    let mut space = vec![0.0; BLOCK * BLOCK];
    while a.rows() > 0 {
        let width = BLOCK.min(a.rows());
        let [[mut corner, _], [mut panel, mut rest]] = a.split_at(width, width)?;
        let mut copy = host::MatMut::row_major(&mut space, width, width)?;
        queue.read_matrix(corner.as_ref(), copy.as_mut())?;
        factor_corner(copy.as_mut())?;
        queue.write_matrix(copy.as_ref(), corner.as_mut())?;

        let upper = corner.as_ref().t();
        queue.trsm(Side::Right, Uplo::Upper, Diag::NonUnit, 1.0, upper, panel.as_mut())?;
        queue.syrk(Uplo::Lower, -1.0, panel.as_ref(), 1.0, rest.as_mut())?;
        a = rest;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let named = std::env::args().nth(1).map(|name| name.parse()).transpose()?;
    let queue = named.map_or_else(Device::best, Device::open)?.queue()?;
    let n = 1000;
    let a: Vec<_> =
        (0..n * n).map(|at| 0.9f64.powf(usize::abs_diff(at % n, at / n) as f64)).collect();
    let known: Vec<_> = (0..n).map(|i| (i as f64).sin()).collect();
    let (mut a, known, mut x) = (queue.upload(&a)?, queue.upload(&known)?, queue.zeros(n)?);
    queue.gemv(1.0, MatRef::col_major(&a, n, n)?, VecRef::new(&known), 0.0, VecMut::new(&mut x))?;

    cholesky(&queue, MatMut::col_major(&mut a, n, n)?)?;
    let (l, mut x) = (MatRef::col_major(&a, n, n)?, VecMut::new(&mut x));
    queue.trsv(Uplo::Lower, Diag::NonUnit, l, x.as_mut())?;
    queue.trsv(Uplo::Upper, Diag::NonUnit, l.t(), x.as_mut())?;

    queue.axpy(-1.0, VecRef::new(&known), x.as_mut())?;
    let error = queue.nrm2(x.as_ref())?;
    println!("{n} unknowns, with an error of {error:.1e}");
    assert!(error < 1e-10);
    Ok(())
}
