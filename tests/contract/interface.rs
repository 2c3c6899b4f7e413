//! The C and Fortran interfaces. Their error exits are tested on the built library, in `outside`.

use ferroblas_abi as _;
use ferroblas_host::{Layout, Op, c64};
use ferroblas_testkit::{Part, Placement, Stored, check::Product};
use std::ffi::c_int;

unsafe extern "C" {
    fn zgemm_(
        transa: &u8,
        transb: &u8,
        m: &i32,
        n: &i32,
        k: &i32,
        alpha: &c64,
        a: *const c64,
        lda: &i32,
        b: *const c64,
        ldb: &i32,
        beta: &c64,
        c: *mut c64,
        ldc: &i32,
    );
    fn cblas_zgemm_64(
        layout: c_int,
        transa: c_int,
        transb: c_int,
        m: i64,
        n: i64,
        k: i64,
        alpha: &c64,
        a: *const c64,
        lda: i64,
        b: *const c64,
        ldb: i64,
        beta: &c64,
        c: *mut c64,
        ldc: i64,
    );
}

#[test]
fn gemm_takes_every_layout_operation_and_letter_case() {
    let (a, b, c) = (crate::random::<c64>(5, 3), crate::random(3, 4), crate::random::<c64>(5, 4));
    let (alpha, beta) = (c64::new(0.5, 2.0), c64::new(-1.0, 0.25));
    let want = Product::new(alpha, &a, &b).plus(beta, &c);
    let ops = [(Op::NoTrans, b'n', 111), (Op::Trans, b'T', 112), (Op::ConjTrans, b'c', 113)];
    for (layout, code) in [(Layout::RowMajor, 101), (Layout::ColMajor, 102)] {
        for (op_a, op_b) in ops.into_iter().flat_map(|op_a| ops.map(|op_b| (op_a, op_b))) {
            let store = |matrix, ld| Stored::new(&matrix, Placement::dense(layout, ld), Part::ALL);
            let (sa, sb) = (store(a.op(op_a.0), 6), store(b.op(op_b.0), 7));
            let a = sa.data().as_ptr();
            let b = sb.data().as_ptr();
            let mut sc = store(c.clone(), 8);
            let to = sc.data_mut().as_mut_ptr();
            // SAFETY: the arrays have these sizes and leading dimensions.
            unsafe {
                cblas_zgemm_64(code, op_a.2, op_b.2, 5, 4, 3, &alpha, a, 6, b, 7, &beta, to, 8)
            };
            want.check(&sc.read().unwrap()).unwrap();
            if layout == Layout::ColMajor {
                let mut sc = store(c.clone(), 8);
                let to = sc.data_mut().as_mut_ptr();
                // SAFETY: the same column-major arrays have these sizes and leading dimensions.
                unsafe {
                    zgemm_(&op_a.1, &op_b.1, &5, &4, &3, &alpha, a, &6, b, &7, &beta, to, &8)
                };
                want.check(&sc.read().unwrap()).unwrap();
            }
        }
    }
}

#[test]
fn a_bad_argument_returns_and_writes_nothing() {
    let one = c64::new(1.0, 0.0);
    let mut c = [c64::new(7.0, 0.0); 4];
    let a = [one; 4];
    let to = c.as_mut_ptr();
    // SAFETY: each array holds a 2x2 matrix, which is as much as either call could access.
    unsafe {
        zgemm_(&b'X', &b'N', &2, &2, &2, &one, a.as_ptr(), &2, a.as_ptr(), &2, &one, to, &2);
        cblas_zgemm_64(101, 111, 111, 2, 2, 2, &one, a.as_ptr(), 2, a.as_ptr(), 2, &one, to, 1);
    }
    assert_eq!(c, [c64::new(7.0, 0.0); 4]);
}

unsafe extern "C" {
    fn cblas_dcopy(n: c_int, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_daxpy(n: c_int, alpha: f64, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dswap(n: c_int, x: *mut f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dscal(n: c_int, alpha: f64, x: *mut f64, incx: c_int);
    fn cblas_dnrm2(n: c_int, x: *const f64, incx: c_int) -> f64;
    fn cblas_dasum(n: c_int, x: *const f64, incx: c_int) -> f64;
    fn idamax_64_(n: &i64, x: *const f64, incx: &i64) -> i64;
    fn cblas_dsyr(
        layout: c_int,
        uplo: c_int,
        n: c_int,
        alpha: f64,
        x: *const f64,
        incx: c_int,
        a: *mut f64,
        lda: c_int,
    );
    fn cblas_zgemv(
        layout: c_int,
        trans: c_int,
        m: c_int,
        n: c_int,
        alpha: &c64,
        a: *const c64,
        lda: c_int,
        x: *const c64,
        incx: c_int,
        beta: &c64,
        y: *mut c64,
        incy: c_int,
    );
}

#[test]
fn zero_and_negative_increments_are_the_references() {
    let x = [1.0, 2.0, 4.0];
    let mut y = [0.0; 3];
    let mut a = [0.0; 4];
    let (from, to) = (x.as_ptr(), y.as_mut_ptr());
    // SAFETY: with these lengths and increments, no call goes past the three entries of `x` and
    // `y`, or the four of `a`.
    unsafe {
        let y = || to.cast::<[f64; 3]>().read();
        cblas_dcopy(3, from, 0, to, 1);
        assert_eq!(y(), [1.0; 3]);
        cblas_daxpy(3, 2.0, from, 1, to, 0);
        assert_eq!(y(), [15.0, 1.0, 1.0]);
        cblas_dcopy(3, from, -1, to, 0);
        cblas_dscal(3, 9.0, to, -1);
        assert_eq!(y(), [1.0; 3]);
        cblas_dcopy(3, from, 1, to, -1);
        assert_eq!(y(), [4.0, 2.0, 1.0]);
        cblas_dswap(2, to, 0, to.add(1), 1);
        assert_eq!(y(), [1.0, 4.0, 2.0]);
        assert_eq!(
            [cblas_dnrm2(4, from.add(1), 0), cblas_dnrm2(-1, from, 1), cblas_dasum(3, from, -1)],
            [4.0, 0.0, 0.0]
        );
        assert_eq!(
            [idamax_64_(&3, from, &1), idamax_64_(&0, from, &1), idamax_64_(&3, from, &0)],
            [3, 0, 0]
        );
        cblas_dsyr(102, 121, 2, 1.0, from, -1, a.as_mut_ptr(), 2);
    }
    assert_eq!(a, [4.0, 0.0, 2.0, 1.0]);
}

#[test]
fn gemv_with_an_empty_matrix_leaves_y_alone() {
    let zero = c64::new(0.0, 0.0);
    let mut y = [c64::new(7.0, 1.0); 2];
    let nothing = std::ptr::null();
    // SAFETY: y has its two entries, and the other arrays have none.
    unsafe {
        cblas_zgemv(102, 111, 2, 0, &zero, nothing, 2, nothing, 1, &zero, y.as_mut_ptr(), 1);
        cblas_zgemv(101, 113, 0, 2, &zero, nothing, 2, nothing, 1, &zero, y.as_mut_ptr(), 1);
    }
    assert_eq!(y, [c64::new(7.0, 1.0); 2]);
}
