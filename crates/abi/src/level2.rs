//! The Level 2 routines. A real symmetric matrix is Hermitian, so symv shares its description with
//! hemv, syr with her, and so on. As in the reference, gemv and gbmv leave `y` unchanged if the
//! matrix is empty.

use crate::argument::{Increment, Leading, Transform};
use crate::operand::{View, band, infallible, input, output, uplo_after, vector, vector_mut};
use ferroblas_host::{self as host, Diag, Op, PackedMut, PackedRef, Uplo, c32, c64};

crate::routine::routines! {
    [fortran cblas] ["sgemv" f32, "dgemv" f64, "cgemv" c32, "zgemv" c64]
    fn(layout; trans: Transform, m: usize, n: usize, alpha: T, a: *const T, lda: Leading, x: *const T,
       incx: Increment, beta: T, y: *mut T, incy: Increment) {
        let a = input(layout, Op::NoTrans, (m, n), a, lda)?.transformed(trans);
        let x = vector(a.shape().cols, x, incx.get()?);
        let y = vector_mut(a.shape().rows, y, incy.get()?);
        if m == 0 || n == 0 { Ok(()) } else { infallible(host::gemv(alpha, a, x, beta, y)) }
    }

    [fortran cblas] ["sgbmv" f32, "dgbmv" f64, "cgbmv" c32, "zgbmv" c64]
    fn(layout; trans: Transform, m: usize, n: usize, kl: usize, ku: usize, alpha: T, a: *const T,
       lda: Leading, x: *const T, incx: Increment, beta: T, y: *mut T, incy: Increment) {
        let a = band(layout, (m, n), (kl, ku), a, lda)?.transformed(trans);
        let x = vector(a.shape().cols, x, incx.get()?);
        let y = vector_mut(a.shape().rows, y, incy.get()?);
        if m == 0 || n == 0 { Ok(()) } else { infallible(host::gbmv(alpha, a, x, beta, y)) }
    }

    [fortran cblas] ["ssymv" f32, "dsymv" f64, "chemv" c32, "zhemv" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: T, a: *const T, lda: Leading, x: *const T,
       incx: Increment, beta: T, y: *mut T, incy: Increment) {
        let a = input(layout, Op::NoTrans, (n, n), a, lda)?;
        let x = vector(n, x, incx.get()?);
        let y = vector_mut(n, y, incy.get()?);
        infallible(host::hemv(uplo, alpha, a, x, beta, y))
    }

    [fortran cblas] ["ssbmv" f32, "dsbmv" f64, "chbmv" c32, "zhbmv" c64]
    fn(layout; uplo: Uplo, n: usize, k: usize, alpha: T, a: *const T, lda: Leading, x: *const T,
       incx: Increment, beta: T, y: *mut T, incy: Increment) {
        let a = band(layout, (n, n), uplo.band(k), a, lda)?;
        let x = vector(n, x, incx.get()?);
        let y = vector_mut(n, y, incy.get()?);
        infallible(host::hbmv(uplo, alpha, a, x, beta, y))
    }

    [fortran cblas] ["sspmv" f32, "dspmv" f64, "chpmv" c32, "zhpmv" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: T, ap: *const T, x: *const T, incx: Increment,
       beta: T, y: *mut T, incy: Increment) {
        let a = PackedRef::from_raw_parts(ap, layout, uplo, n);
        let x = vector(n, x, incx.get()?);
        let y = vector_mut(n, y, incy.get()?);
        infallible(host::hpmv(alpha, a, x, beta, y))
    }

    [fortran cblas] ["strmv" f32, "dtrmv" f64, "ctrmv" c32, "ztrmv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, a: *const T, lda: Leading, x: *mut T,
       incx: Increment) {
        let a = input(layout, Op::NoTrans, (n, n), a, lda)?;
        let x = vector_mut(n, x, incx.get()?);
        infallible(host::trmv(uplo_after(trans, uplo), diag, a.transformed(trans), x))
    }

    [fortran cblas] ["stbmv" f32, "dtbmv" f64, "ctbmv" c32, "ztbmv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, k: usize, a: *const T, lda: Leading,
       x: *mut T, incx: Increment) {
        let a = band(layout, (n, n), uplo.band(k), a, lda)?;
        let x = vector_mut(n, x, incx.get()?);
        infallible(host::tbmv(uplo_after(trans, uplo), diag, a.transformed(trans), x))
    }

    [fortran cblas] ["stpmv" f32, "dtpmv" f64, "ctpmv" c32, "ztpmv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, ap: *const T, x: *mut T,
       incx: Increment) {
        let a = PackedRef::from_raw_parts(ap, layout, uplo, n);
        infallible(host::tpmv(diag, a.transformed(trans), vector_mut(n, x, incx.get()?)))
    }

    [fortran cblas] ["strsv" f32, "dtrsv" f64, "ctrsv" c32, "ztrsv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, a: *const T, lda: Leading, x: *mut T,
       incx: Increment) {
        let a = input(layout, Op::NoTrans, (n, n), a, lda)?;
        let x = vector_mut(n, x, incx.get()?);
        infallible(host::trsv(uplo_after(trans, uplo), diag, a.transformed(trans), x))
    }

    [fortran cblas] ["stbsv" f32, "dtbsv" f64, "ctbsv" c32, "ztbsv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, k: usize, a: *const T, lda: Leading,
       x: *mut T, incx: Increment) {
        let a = band(layout, (n, n), uplo.band(k), a, lda)?;
        let x = vector_mut(n, x, incx.get()?);
        infallible(host::tbsv(uplo_after(trans, uplo), diag, a.transformed(trans), x))
    }

    [fortran cblas] ["stpsv" f32, "dtpsv" f64, "ctpsv" c32, "ztpsv" c64]
    fn(layout; uplo: Uplo, trans: Transform, diag: Diag, n: usize, ap: *const T, x: *mut T,
       incx: Increment) {
        let a = PackedRef::from_raw_parts(ap, layout, uplo, n);
        infallible(host::tpsv(diag, a.transformed(trans), vector_mut(n, x, incx.get()?)))
    }

    [fortran cblas] ["sger" f32, "dger" f64, "cgeru" c32, "zgeru" c64]
    fn(layout; m: usize, n: usize, alpha: T, x: *const T, incx: Increment, y: *const T,
       incy: Increment, a: *mut T, lda: Leading) {
        let x = vector(m, x, incx.get()?);
        let y = vector(n, y, incy.get()?);
        infallible(host::geru(alpha, x, y, output(layout, (m, n), a, lda)?))
    }

    [fortran cblas] ["cgerc" c32, "zgerc" c64]
    fn(layout; m: usize, n: usize, alpha: T, x: *const T, incx: Increment, y: *const T,
       incy: Increment, a: *mut T, lda: Leading) {
        let x = vector(m, x, incx.get()?);
        let y = vector(n, y, incy.get()?);
        infallible(host::ger(alpha, x, y, output(layout, (m, n), a, lda)?))
    }

    [fortran cblas] ["ssyr" f32, "dsyr" f64, "cher" c32, "zher" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: Real, x: *const T, incx: Increment, a: *mut T,
       lda: Leading) {
        let x = vector(n, x, incx.get()?);
        infallible(host::her(uplo, alpha, x, output(layout, (n, n), a, lda)?))
    }

    [fortran cblas] ["sspr" f32, "dspr" f64, "chpr" c32, "zhpr" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: Real, x: *const T, incx: Increment, ap: *mut T) {
        let x = vector(n, x, incx.get()?);
        infallible(host::hpr(alpha, x, PackedMut::from_raw_parts(ap, layout, uplo, n)))
    }

    [fortran cblas] ["ssyr2" f32, "dsyr2" f64, "cher2" c32, "zher2" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: T, x: *const T, incx: Increment, y: *const T,
       incy: Increment, a: *mut T, lda: Leading) {
        let x = vector(n, x, incx.get()?);
        let y = vector(n, y, incy.get()?);
        infallible(host::her2(uplo, alpha, x, y, output(layout, (n, n), a, lda)?))
    }

    [fortran cblas] ["sspr2" f32, "dspr2" f64, "chpr2" c32, "zhpr2" c64]
    fn(layout; uplo: Uplo, n: usize, alpha: T, x: *const T, incx: Increment, y: *const T,
       incy: Increment, ap: *mut T) {
        let x = vector(n, x, incx.get()?);
        let y = vector(n, y, incy.get()?);
        infallible(host::hpr2(alpha, x, y, PackedMut::from_raw_parts(ap, layout, uplo, n)))
    }
}
