//! The Level 3 routines.

use crate::argument::{Leading, OpExcept, Transform};
use crate::operand::{infallible, input, output, uplo_after};
use ferroblas_host::{self as host, Diag, Op, Scalar, Side, Uplo, c32, c64};

/// The index in `Op::ALL` of the operation that herk and her2k refuse.
const NOT_HERMITIAN: usize = Op::Trans as usize;

/// The index in `Op::ALL` of the operation that syrk and syr2k refuse. For a real type they refuse
/// none, so the index is past the end.
const fn not_symmetric<T: Scalar>() -> usize {
    if T::IS_COMPLEX { Op::ConjTrans as usize } else { Op::ALL.len() }
}

/// The shape of the square matrix that multiplies an `m` by `n` matrix from `side`.
#[inline(always)]
pub fn square(side: Side, m: usize, n: usize) -> (usize, usize) {
    if side == Side::Left { (m, m) } else { (n, n) }
}

crate::routine::routines! {
    [fortran cblas] ["sgemm" f32, "dgemm" f64, "cgemm" c32, "zgemm" c64]
    fn(layout; transa: Transform, transb: Transform, m: usize, n: usize, k: usize, alpha: T, a: *const T,
       lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, transa, (m, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        infallible(host::gemm(alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }

    [fortran cblas] ["sgemmtr" f32, "dgemmtr" f64, "cgemmtr" c32, "zgemmtr" c64,
                     "sgemmt" f32, "dgemmt" f64, "cgemmt" c32, "zgemmt" c64]
    fn(layout; uplo: Uplo, transa: Transform, transb: Transform, n: usize, k: usize, alpha: T, a: *const T,
       lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, transa, (n, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        infallible(host::gemmtr(uplo, alpha, a, b, beta, output(layout, (n, n), c, ldc)?))
    }

    [fortran cblas] ["ssymm" f32, "dsymm" f64, "csymm" c32, "zsymm" c64]
    fn(layout; side: Side, uplo: Uplo, m: usize, n: usize, alpha: T, a: *const T, lda: Leading,
       b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, Op::NoTrans, square(side, m, n), a, lda)?;
        let b = input(layout, Op::NoTrans, (m, n), b, ldb)?;
        infallible(host::symm(side, uplo, alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }

    [fortran cblas] ["chemm" c32, "zhemm" c64]
    fn(layout; side: Side, uplo: Uplo, m: usize, n: usize, alpha: T, a: *const T, lda: Leading,
       b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, Op::NoTrans, square(side, m, n), a, lda)?;
        let b = input(layout, Op::NoTrans, (m, n), b, ldb)?;
        infallible(host::hemm(side, uplo, alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }

    [fortran cblas] ["ssyrk" f32, "dsyrk" f64, "csyrk" c32, "zsyrk" c64]
    fn(layout; uplo: Uplo, trans: OpExcept<{ not_symmetric::<T>() }>, n: usize, k: usize,
       alpha: T, a: *const T, lda: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, trans.0, (n, k), a, lda)?;
        infallible(host::syrk(uplo, alpha, a, beta, output(layout, (n, n), c, ldc)?))
    }

    [fortran cblas] ["cherk" c32, "zherk" c64]
    fn(layout; uplo: Uplo, trans: OpExcept<NOT_HERMITIAN>, n: usize, k: usize, alpha: Real,
       a: *const T, lda: Leading, beta: Real, c: *mut T, ldc: Leading) {
        let a = input(layout, trans.0, (n, k), a, lda)?;
        infallible(host::herk(uplo, alpha, a, beta, output(layout, (n, n), c, ldc)?))
    }

    [fortran cblas] ["ssyr2k" f32, "dsyr2k" f64, "csyr2k" c32, "zsyr2k" c64]
    fn(layout; uplo: Uplo, trans: OpExcept<{ not_symmetric::<T>() }>, n: usize, k: usize,
       alpha: T, a: *const T, lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T,
       ldc: Leading) {
        let a = input(layout, trans.0, (n, k), a, lda)?;
        let b = input(layout, trans.0, (n, k), b, ldb)?;
        infallible(host::syr2k(uplo, alpha, a, b, beta, output(layout, (n, n), c, ldc)?))
    }

    [fortran cblas] ["cher2k" c32, "zher2k" c64]
    fn(layout; uplo: Uplo, trans: OpExcept<NOT_HERMITIAN>, n: usize, k: usize, alpha: T,
       a: *const T, lda: Leading, b: *const T, ldb: Leading, beta: Real, c: *mut T, ldc: Leading)
       {
        let a = input(layout, trans.0, (n, k), a, lda)?;
        let b = input(layout, trans.0, (n, k), b, ldb)?;
        infallible(host::her2k(uplo, alpha, a, b, beta, output(layout, (n, n), c, ldc)?))
    }

    [fortran cblas] ["strmm" f32, "dtrmm" f64, "ctrmm" c32, "ztrmm" c64]
    fn(layout; side: Side, uplo: Uplo, trans: Transform, diag: Diag, m: usize, n: usize, alpha: T,
       a: *const T, lda: Leading, b: *mut T, ldb: Leading) {
        let a = input(layout, trans, square(side, m, n), a, lda)?;
        let b = output(layout, (m, n), b, ldb)?;
        infallible(host::trmm(side, uplo_after(trans, uplo), diag, alpha, a, b))
    }

    [fortran cblas] ["strsm" f32, "dtrsm" f64, "ctrsm" c32, "ztrsm" c64]
    fn(layout; side: Side, uplo: Uplo, trans: Transform, diag: Diag, m: usize, n: usize, alpha: T,
       a: *const T, lda: Leading, b: *mut T, ldb: Leading) {
        let a = input(layout, trans, square(side, m, n), a, lda)?;
        let b = output(layout, (m, n), b, ldb)?;
        infallible(host::trsm(side, uplo_after(trans, uplo), diag, alpha, a, b))
    }
}
