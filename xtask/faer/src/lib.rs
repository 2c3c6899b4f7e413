//! faer behind the Fortran symbols of gemm and of four solvers, so that it can be raced like any
//! BLAS.

mod solvers;

use faer::linalg::matmul::matmul_with_conj;
use faer::{Accum, Conj, MatMut, MatRef, Par, Scale, c32, c64};
use std::sync::LazyLock;

static PARALLELISM: LazyLock<Par> = LazyLock::new(|| match Par::rayon(0) {
    all if all.degree() > 1 => all,
    _ => Par::Seq,
});

/// `op(A)`, which is `rows` by `cols`.
///
/// # Safety
/// The array is as BLAS requires.
unsafe fn operand<'a, T>(
    op: u8,
    ptr: *const T,
    rows: i32,
    cols: i32,
    ld: i32,
) -> (MatRef<'a, T>, Conj) {
    let (down, across) = if op == b'N' { (1, ld as isize) } else { (ld as isize, 1) };
    // SAFETY: the caller's promise.
    let view = unsafe { MatRef::from_raw_parts(ptr, rows as usize, cols as usize, down, across) };
    (view, if op == b'C' { Conj::Yes } else { Conj::No })
}

macro_rules! gemm {
    ($($name:ident: $ty:ty),+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            transa: &u8, transb: &u8, &m: &i32, &n: &i32, &k: &i32, &alpha: &$ty,
            a: *const $ty, lda: &i32, b: *const $ty, ldb: &i32, &beta: &$ty, c: *mut $ty, ldc: &i32,
        ) {
            // SAFETY: the caller passes arrays as BLAS requires.
            let ((a, conj_a), (b, conj_b), mut c) = unsafe {(
                operand(*transa, a, m, k, *lda),
                operand(*transb, b, k, n, *ldb),
                MatMut::from_raw_parts_mut(c, m as usize, n as usize, 1, *ldc as isize),
            )};
            // faer has no beta: it replaces C or adds to it.
            let replaces = beta == <$ty>::from(0.0);
            if !replaces && beta != <$ty>::from(1.0) {
                c *= Scale(beta);
            }
            let accumulation = if replaces { Accum::Replace } else { Accum::Add };
            matmul_with_conj(c, accumulation, a, conj_a, b, conj_b, alpha, *PARALLELISM);
        }
    )+};
}
gemm!(sgemm_: f32, dgemm_: f64, cgemm_: c32, zgemm_: c64);
