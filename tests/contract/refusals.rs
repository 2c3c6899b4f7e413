//! A refused call names the routine, the arguments and the numbers, and writes nothing.

use ferroblas_host::{self as host, Diag::Unit, Layout::ColMajor, Side::*, Uplo::Lower, *};

static ONES: [f64; 40] = [1.0; 40];

fn matrix(rows: usize, cols: usize) -> MatRef<'static, f64> {
    MatRef::col_major(&ONES, rows, cols).unwrap()
}

fn vector(len: usize) -> VecRef<'static, f64> {
    VecRef::new(&ONES[..len])
}

/// Checks the message of a call on a 3x2 output.
#[track_caller]
fn refuses(message: &str, call: impl FnOnce(MatMut<f64>) -> Result) {
    let mut c = [7.0; 6];
    assert_eq!(call(MatMut::col_major(&mut c, 3, 2).unwrap()).unwrap_err().to_string(), message);
    assert_eq!(c, [7.0; 6]);
}

#[test]
fn shapes_that_do_not_fit() {
    refuses("gemm: a is 3x4 but b is 5x2", |c| gemm(1.0, matrix(3, 4), matrix(5, 2), 0.0, c));
    refuses("gemm: a is 2x4 but c is 3x2", |c| gemm(1.0, matrix(2, 4), matrix(4, 2), 0.0, c));
    refuses("gemm: b is 4x1 but c is 3x2", |c| gemm(1.0, matrix(3, 4), matrix(4, 1), 0.0, c));
    refuses("syrk: c is 3x2 but must be square", |c| syrk(Lower, 1.0, matrix(3, 1), 0.0, c));
    refuses("symm: b is 3x3 but c is 3x2", |c| {
        symm(Left, Lower, 1.0, matrix(3, 3), matrix(3, 3), 0.0, c)
    });
    refuses("trsm: a is 3x3 but b is 3x2", |b| trsm(Right, Lower, Unit, 0.0, matrix(3, 3), b));
    refuses("geam: b is 2x3 but c is 3x2", |c| geam(1.0, matrix(3, 2), 0.0, matrix(2, 3), c));
    refuses("dgmm: a is 3x2 but x is 2x1", |c| dgmm(Left, matrix(3, 2), vector(2), c));
    refuses("ger: y is 3x1 but a is 3x2", |a| ger(1.0, vector(3), vector(3), a));
    refuses("syr2: a is 3x2 but must be square", |a| syr2(Lower, 1.0, vector(3), vector(3), a));
    refuses("gemv: a is 3x4 but x is 3x1", |y| gemv(1.0, matrix(3, 4), vector(3), 0.0, y.col(0)?));
    refuses("symv: a is 2x2 but y is 3x1", |y| {
        symv(Lower, 1.0, matrix(2, 2), vector(2), 0.0, y.col(0)?)
    });
    refuses("trsv: a is 2x2 but x is 3x1", |x| trsv(Lower, Unit, matrix(2, 2), x.col(0)?));
    refuses("axpy: x is 2x1 but y is 3x1", |y| axpy(1.0, vector(2), y.col(0)?));
}

#[test]
fn a_batch_is_checked_whole_and_the_error_names_the_problem() {
    let a = [matrix(3, 4), matrix(3, 5)];
    let halves = |c: MatMut<f64>, a: &[MatRef<f64>]| {
        let mut c: [_; 2] = c.split_at_col(1)?.into();
        host::batch::gemm(1.0, a, matrix(4, 1), 0.0, &mut c[..])
    };
    refuses("batch::gemm: problem 1: a is 3x5 but b is 4x1", |c| halves(c, &a));
    refuses("batch::gemm: there are 2 problems but a has 1 values", |c| halves(c, &a[..1]));
}

#[test]
fn band_packed_and_batch_views_are_checked() {
    let mut data = [0.0; 11];
    let message = |error: Error| error.to_string();
    assert_eq!(
        message(BandRef::new(&data, ColMajor, 4, 4, 1, 1, 2).unwrap_err()),
        "leading is 2 but the view needs 3"
    );
    assert!(matches!(
        BandRef::new(&data, ColMajor, 4, 4, 1, 1, 3),
        Err(Error::TooShort { needed: 12, .. })
    ));
    assert!(BandRef::new(&data, ColMajor, 2, 2, usize::MAX, 1, usize::MAX).is_err());
    assert!(matches!(
        PackedRef::new(&data, ColMajor, Lower, 5),
        Err(Error::TooShort { needed: 15, .. })
    ));
    assert!(PackedMut::new(&mut data, ColMajor, Lower, usize::MAX).is_err());
    assert!(matches!(BatchRef::col_major(&data, 2, 2, 3), Err(Error::TooShort { needed: 12, .. })));
    assert!(BatchRef::new(&data, ColMajor, 2, 2, 2, 0, 99).is_ok());
    assert_eq!(
        message(BatchMut::new(&mut data, ColMajor, 2, 2, 2, 3, 2).unwrap_err()),
        "stride is 3 but the view needs 4"
    );
    assert!(BatchMut::new(&mut data, ColMajor, 2, 2, 5, 2, 3).is_err());
}
