//! Races against other libraries, for which `peers/mock.rs` stands in.

use crate::{run_with, temporary};
use std::process::Command;

/// Builds the mock with one of its sets of functions, and returns the flag that races it.
pub fn mock(name: &str, functions: &str) -> String {
    let library = temporary(&format!("{}.so", name.replace(|it: char| !it.is_alphanumeric(), "_")));
    let mut rustc = Command::new("rustc");
    rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program/peers/mock.rs"));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--cfg", functions, "-o", &library]);
    assert!(rustc.status().unwrap().success());
    format!("--peer={name}={library}")
}

#[test]
fn a_peer_with_a_wrong_answer_is_status_1() {
    let bench =
        run_with(&[], &format!("bench -f gemm -v --rounds=1 {}", mock("idle", "none")), b"");
    assert_eq!(bench.status, 1);
    assert!(bench.err.contains("on idle: 16384 of 16384"), "{}", bench.err);
    assert!(!bench.out.contains("over the fastest peer"), "its time counts: {}", bench.out);
}

/// The mock's `sgemm_` does nothing, so only its batch call can give the right answer.
#[test]
fn a_peer_is_raced_through_the_batch_call_that_it_has() {
    for (functions, list_status) in [("strided", 1), ("grouped", 0), ("cblas", 0)] {
        let peer = mock(functions, functions);
        for (form, status) in [("strided_batched", 0), ("batched", list_status)] {
            let case = format!("-f gemm_{form} --transposeA T -m 3 -n 4 -k 5 --lda 7 --beta 2");
            let bench = run_with(&[], &format!("bench {case} --batch 6 -v --rounds 1 {peer}"), b"");
            assert_eq!(bench.status, status, "{functions}, {form}: {}", bench.err);
        }
    }
}
