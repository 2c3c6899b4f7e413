//! Products through the kernel and host crates, in a module that has no operating system.

use ferroblas_host::{MatMut, MatRef, Result, c32, c64, with_threads};
use ferroblas_kernel::{Blas, Isa};
use ferroblas_testkit::{Generator, Matrix, Pattern, Tested, check::Product};

/// Counts the right results of one product, made in three ways.
fn right_of<T: Tested>([m, n, k]: [usize; 3]) -> Result<usize> {
    let (mut generator, blas) = (Generator::new(1, Pattern::Uniform), Blas::new());
    let (a, b, alpha) =
        (generator.general::<T>(m, k), generator.general::<T>(k, n), T::of(0.7, -1.3));
    let (va, vb) = (MatRef::col_major(a.entries(), m, k)?, MatRef::col_major(b.entries(), k, n)?);
    let (mut right, mut scratch) = (0, vec![T::nan(); blas.scratch_len::<T>(m, n, k)]);
    for threads in [None, Some(1), Some(4)] {
        let mut entries = vec![T::nan(); m * n];
        let c = MatMut::col_major(&mut entries, m, n)?;
        match threads {
            None => blas.gemm(alpha, va, vb, T::ZERO, c, &mut scratch)?,
            // None can be started here, which must do no harm.
            Some(count) => with_threads(count, || ferroblas_host::gemm(alpha, va, vb, T::ZERO, c))?,
        }
        let got = Matrix::from_fn(m, n, |row, col| entries[col * m + row]);
        right += usize::from(Product::new(alpha, &a, &b).check(&got).is_ok());
    }
    Ok(right)
}

/// The number of right products, of 24. It is zero without SIMD.
// SAFETY: the module has no other symbol of this name.
#[unsafe(no_mangle)]
pub extern "C" fn right_products() -> usize {
    if !cfg!(target_feature = "simd128") || ferroblas_host::isa() != Isa::Baseline {
        return 0;
    }
    let types = [right_of::<f32>, right_of::<f64>, right_of::<c32>, right_of::<c64>];
    types.iter().flat_map(|of| [of([13, 7, 9]), of([203, 171, 450])]).flatten().sum()
}
