//! NumPy and SciPy, as conda-forge builds them on the reference BLAS, with ours preloaded.

use crate::{dist, scratch, source, under};
use xshell::cmd;

#[test]
fn numpy_multiplies_the_digits_through_our_gemm() {
    let ((shell, _folder), python) = (scratch(), under("FERROBLAS_TOOLS", "python/bin/python"));
    let (script, library) = (source("digits.py"), dist("lib/libferroblas.so"));
    cmd!(shell, "{python} {script} save own.npz").run().unwrap();
    let compare = cmd!(shell, "{python} {script} compare own.npz");
    compare.env("LD_PRELOAD", library).env("FERROBLAS_NUM_THREADS", "2").run().unwrap();
}
