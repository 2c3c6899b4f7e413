//! Rust libraries on the stand-ins: nalgebra, ndarray and faer beside our own features for them,
//! and candle and burn.

use super::{assert_called, client, count_calls};
use crate::{dist, scratch};
use xshell::cmd;

/// Builds the program in `folder`, and checks that each of its parts calls these routines of ours.
fn assert_parts_reach_us(folder: &str, parts: &[(&str, &str)]) {
    let (shell, _folder) = scratch();
    let manifest = client(&format!("{folder}/Cargo.toml"));
    let name = format!("{folder}-program");
    let target = dist("..").join(&name);
    cmd!(shell, "cargo build --quiet --manifest-path {manifest} --target-dir {target}")
        .run()
        .unwrap();
    let program = target.join("debug").join(name);
    for (part, routines) in parts {
        count_calls(&shell);
        cmd!(shell, "{program} {part}").quiet().run().unwrap();
        assert_called(&shell, routines);
    }
}

#[test]
fn the_stand_ins_form_no_cycle_and_run_the_products() {
    let parts = [
        ("nalgebra", "dgemm"),
        ("ndarray", "sgemm zgemm"),
        ("gemm", "cgemm hgemm"),
        ("faer", "dgemv daxpy"),
    ];
    assert_parts_reach_us("patched", &parts);
}

#[test]
fn candle_and_burn_get_their_products_from_ours() {
    assert_parts_reach_us("frameworks", &[("candle", "sgemm"), ("burn", "sgemm")]);
}
