//! The Level 3 routines.

use crate::argument::Leading;
use crate::operand::{fitted, input, output};
use ferroblas_host::{self as host, Layout, Op, c32, c64};

crate::routine::routines! {
    ["sgemm" f32, "dgemm" f64, "cgemm" c32, "zgemm" c64]
    fn(layout; transa: Op, transb: Op, m: usize, n: usize, k: usize, alpha: T,
       a: *const T, lda: Leading, b: *const T, ldb: Leading, beta: T, c: *mut T, ldc: Leading) {
        let a = input(layout, transa, (m, k), a, lda)?;
        let b = input(layout, transb, (k, n), b, ldb)?;
        fitted(host::gemm(alpha, a, b, beta, output(layout, (m, n), c, ldc)?))
    }
}
