//! nalgebra, ndarray and faer on the stand-ins, beside our own features for them.

use super::{assert_called, client, count_calls};
use crate::{dist, scratch};
use xshell::cmd;

#[test]
fn the_stand_ins_form_no_cycle_and_run_the_products() {
    let (shell, _folder) = scratch();
    let manifest = client("patched/Cargo.toml");
    let target = dist("..").join("patched-program");
    cmd!(shell, "cargo build --quiet --manifest-path {manifest} --target-dir {target}")
        .run()
        .unwrap();
    let program = target.join("debug/patched-program");
    for (part, routines) in [
        ("nalgebra", "dgemm"),
        ("ndarray", "sgemm zgemm"),
        ("gemm", "cgemm hgemm"),
        ("faer", "dgemv daxpy"),
    ] {
        count_calls(&shell);
        cmd!(shell, "{program} {part}").quiet().run().unwrap();
        assert_called(&shell, routines);
    }
}
