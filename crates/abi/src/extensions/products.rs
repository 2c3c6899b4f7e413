//! gemm3m, and the products of 16-bit numbers.

use crate::argument::{Count, Increment, Leading, Transform};
use crate::operand::{infallible, input, output, vector, vector_mut};
use ferroblas_host::{self as host, Op, bf16, c32, c64, f16};

crate::routine::routines! {
    // This is gemm. Three real products in place of four would lose accuracy in the imaginary part.
    [fortran cblas] ["cgemm3m" c32, "zgemm3m" c64]
    fn(layout; transa: Transform, transb: Transform, m: usize, n: usize, k: usize, alpha: T,
       a: *const T, lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, transa, (m, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        infallible(host::gemm(alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }

    // OpenBLAS's names, then MKL's.
    [fortran cblas] ["sbgemm" bf16, "shgemm" f16, "gemm_bf16bf16f32" bf16, "gemm_f16f16f32" f16]
    fn(layout; transa: Op, transb: Op, m: usize, n: usize, k: usize, alpha: f32, a: *const T,
       lda: Leading, b: *const T, ldb: Leading, beta: f32, c: *mut f32, ldc: Leading) {
        let a = input(layout, transa, (m, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        infallible(host::gemm_mixed(alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }

    [fortran cblas] ["hgemm" f16]
    fn(layout; transa: Op, transb: Op, m: usize, n: usize, k: usize, alpha: T, a: *const T,
       lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, transa, (m, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        let c = output(layout, (m, n), c, ldc)?;
        infallible(host::gemm_mixed(alpha.to_f32(), a, b, beta.to_f32(), c))
    }

    [fortran cblas] ["sbgemv" bf16]
    fn(layout; trans: Op, m: usize, n: usize, alpha: f32, a: *const T, lda: Leading, x: *const T,
       incx: Increment, beta: f32, y: *mut f32, incy: Increment) {
        let a = input(layout, Op::NoTrans, (m, n), a, lda)?.op(trans);
        let x = vector(a.cols(), x, incx.get()?);
        let y = vector_mut(a.rows(), y, incy.get()?);
        if m == 0 || n == 0 { Ok(()) } else { infallible(host::gemv_mixed(alpha, a, x, beta, y)) }
    }

    [fortran cblas] ["sbdot" bf16]
    fn(n: Count, x: *const T, incx: isize, y: *const T, incy: isize) -> f32 {
        infallible(host::dot_mixed(vector(n.0, x, incx), vector(n.0, y, incy)))
    }
}
