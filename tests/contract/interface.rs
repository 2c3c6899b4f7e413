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
            let (a, b, mut sc) = (sa.data().as_ptr(), sb.data().as_ptr(), store(c.clone(), 8));
            let to = sc.data_mut().as_mut_ptr();
            // SAFETY: the arrays have these sizes and leading dimensions.
            unsafe {
                cblas_zgemm_64(code, op_a.2, op_b.2, 5, 4, 3, &alpha, a, 6, b, 7, &beta, to, 8)
            };
            want.check(&sc.read().unwrap()).unwrap();
            if layout == Layout::ColMajor {
                let mut sc = store(c.clone(), 8);
                let to = sc.data_mut().as_mut_ptr();
                // SAFETY: as above.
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
    let (one, mut c) = (c64::new(1.0, 0.0), [c64::new(7.0, 0.0); 4]);
    let (a, to) = ([one; 4], c.as_mut_ptr());
    // SAFETY: the arrays would do for 2x2 matrices, and the calls are refused.
    unsafe {
        zgemm_(&b'X', &b'N', &2, &2, &2, &one, a.as_ptr(), &2, a.as_ptr(), &2, &one, to, &2);
        cblas_zgemm_64(101, 111, 111, 2, 2, 2, &one, a.as_ptr(), 2, a.as_ptr(), 2, &one, to, 1);
    }
    assert_eq!(c, [c64::new(7.0, 0.0); 4]);
}
