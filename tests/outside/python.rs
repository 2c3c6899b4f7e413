//! NumPy and SciPy, as conda-forge builds them on the reference BLAS, with ours preloaded.

use crate::{dist, scratch, source, under};
use std::path::Path;
use xshell::{Shell, cmd};

#[test]
fn numpy_multiplies_the_digits_through_our_gemm() {
    let (shell, _folder) = scratch();
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    let script = source("digits.py");
    let library = dist("lib/libferroblas.so");
    cmd!(shell, "{python} {script} save own.npz").run().unwrap();
    let compare = cmd!(shell, "{python} {script} compare own.npz");
    compare.env("LD_PRELOAD", library).env("FERROBLAS_NUM_THREADS", "2").run().unwrap();
}

#[test]
fn scipys_blas_tests_and_numpys_linalg_tests_pass() {
    let (shell, _folder) = scratch();
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    shell.set_var("LD_PRELOAD", dist("lib/libblas.so.3"));
    // The loader says where it bound each symbol.
    let import = "import scipy.linalg.blas as blas; blas.ddot([1.0], [1.0])";
    let bound =
        cmd!(shell, "{python} -c {import}").env("LD_DEBUG", "bindings").read_stderr().unwrap();
    let ddot: Vec<_> = bound.lines().filter(|line| line.contains("`ddot_'")).collect();
    let ours = format!("to {}", dist("lib/libblas.so.3").display());
    assert!(!ddot.is_empty() && ddot.iter().all(|line| line.contains(&ours)), "{ddot:#?}");

    let scipy =
        ["blas", "fblas", "cython_blas"].map(|name| format!("scipy.linalg.tests.test_{name}"));
    pytest(&shell, &python, &scipy, 187);
    pytest(&shell, &python, &["numpy.linalg.tests.test_linalg".into()], 400);
}

/// Runs the tests in `modules`. None may fail, and at `least` that many must pass.
pub fn pytest(shell: &Shell, python: &Path, modules: &[String], least: usize) {
    let pytest = cmd!(
        shell,
        "{python} -m pytest -q -p no:cacheprovider -m 'not slow' --pyargs {modules...}"
    );
    let output = pytest.ignore_status().output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    let summary = report.lines().last().unwrap();
    println!("{modules:?}: {summary}");
    assert!(summary.split(' ').next().unwrap().parse::<usize>().unwrap() >= least);
}
