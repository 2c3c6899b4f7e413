//! The wheel, in a fresh environment with the NumPy and SciPy that pip installs.

use super::{assert_called, client, count_calls};
use crate::profiling::{load, outcome};
use crate::{python::pytest, scratch, under};
use xshell::cmd;

#[test]
fn pips_numpy_and_scipy_run_on_it() {
    let (shell, _folder) = scratch();
    let wheel = shell.read_dir(under("FERROBLAS_WHEELS", ".")).unwrap().remove(0);
    cmd!(shell, "python3 -m venv env").run().unwrap();
    let [python, ferroblas] =
        ["python", "ferroblas"].map(|it| shell.current_dir().join("env/bin").join(it));
    let packages = "numpy scipy scikit-learn pytest hypothesis".split(' ');
    cmd!(shell, "{python} -m pip install --quiet --no-compile {wheel} {packages...}")
        .run()
        .unwrap();

    shell.copy_file(client("test_package.py"), ".").unwrap();
    cmd!(shell, "{python} -m pytest -q test_package.py").run().unwrap();

    let script = "import numpy, scipy.linalg; a = numpy.eye(50) + 1; a @ a.copy(); \
                  numpy.linalg.solve(a, a); scipy.linalg.cho_factor(a.astype('f'))";
    count_calls(&shell);
    cmd!(shell, "{ferroblas} run -- {python} -c {script}").run().unwrap();
    assert_called(&shell, "dgemm dgesv spotrf");
    let profiles = [None, Some("--own")].map(|flag| {
        let (status, _, err) = outcome(cmd!(
            shell,
            "{ferroblas} profile {flag...} -o calls.json -- {python} -c {script}"
        ));
        assert!(
            status == 0 && err.contains("partial: what the LAPACK in libscipy_openblas"),
            "{err}"
        );
        let mut calls: Vec<_> =
            load(&shell, "calls.json").rows().iter().map(|row| row.call).collect();
        calls.sort();
        calls
    });
    assert!(profiles[0].len() >= 3 && profiles[0] == profiles[1], "{profiles:#?}");

    count_calls(&shell);
    shell.write_file("installing.py", "import ferroblas\nferroblas.install()\n").unwrap();
    shell.set_var("PYTEST_ADDOPTS", "-p installing");
    pytest(&shell, &python, &["numpy.linalg".into()], 400);
    pytest(&shell, &python, &["scipy.linalg".into()], 6400);
    assert_called(&shell, "sgemm zgemm dgesv cgetrf dpotrf dgeqrf zungqr dgels dtrsm");
}
