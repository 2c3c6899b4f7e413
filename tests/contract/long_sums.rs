//! Long sums in `f32` stay accurate. Equal terms are the worst case, since their rounding errors do
//! not cancel: one running sum of these would be wrong by several percent.

use ferroblas_host::{self as host, MatRef, VecMut, VecRef, bf16, c32};
use ferroblas_tests::on_every_machine;

const LEN: usize = 1 << 23;
const ENTRY: f32 = 0.7;

#[track_caller]
fn assert_near(got: f32, want: f64, case: &str) {
    let error = (f64::from(got) / want - 1.0).abs();
    assert!(error < 1e-4, "{case} on {}: {got} for {want}", host::isa());
}

fn with_real_blocks(test: impl Fn()) {
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            test();
        }
    });
}

#[test]
fn reductions_at_any_stride() {
    let entries = vec![ENTRY; 2 * LEN];
    let complex = vec![c32::new(ENTRY, 0.0); LEN];
    let sum = f64::from(ENTRY) * LEN as f64;
    let squares = f64::from(ENTRY) * sum;
    with_real_blocks(|| {
        for stride in [1, 2, 0] {
            let x = VecRef::strided(&entries, LEN, stride).unwrap();
            assert_near(host::asum(x).unwrap(), sum, &format!("asum by {stride}"));
            assert_near(host::dot(x, x).unwrap(), squares, &format!("dot by {stride}"));
            assert_near(host::nrm2(x).unwrap(), squares.sqrt(), &format!("nrm2 by {stride}"));
        }
        let z = VecRef::new(&complex);
        assert_near(host::dot(z, z).unwrap().re, squares, "complex dot");
    });
}

#[test]
fn gemv_of_two_long_rows_in_either_order() {
    let entries = vec![ENTRY; 2 * LEN];
    let want = f64::from(ENTRY).powi(2) * LEN as f64;
    let by_columns = MatRef::col_major(&entries, 2, LEN).unwrap();
    let by_rows = MatRef::row_major(&entries, 2, LEN).unwrap();
    with_real_blocks(|| {
        for (a, stride) in [(by_columns, 1), (by_rows, 1), (by_columns, 2), (by_rows, 2)] {
            let x = VecRef::strided(&entries, LEN, stride).unwrap();
            let mut y = [0.0; 2];
            host::gemv(1.0, a, x, 0.0, VecMut::new(&mut y)).unwrap();
            let case = format!("gemv with a row stride of {}, by {stride}", a.row_stride());
            y.into_iter().for_each(|got| assert_near(got, want, &case));
        }
    });
}

#[test]
fn a_dot_product_of_16_bit_entries() {
    let entry = bf16::from_f32(ENTRY);
    let entries = vec![entry; LEN];
    let x = VecRef::new(&entries);
    let want = entry.to_f64().powi(2) * LEN as f64;
    with_real_blocks(|| assert_near(host::dot_mixed(x, x).unwrap(), want, "dot_mixed"));
}
