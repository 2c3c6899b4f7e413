//! Julia, R and Octave, and the ways to switch a conda environment or a Debian system for good.

use super::{assert_called, client, count_calls};
use crate::{debian, dist, scratch, under};
use xshell::cmd;

#[test]
fn julia_forwards_to_ours_and_sets_its_threads() {
    let (shell, _folder) = scratch();
    let julia = under("FERROBLAS_TOOLS", "julia/bin/julia");
    let [script, library] = [client("forward.jl"), dist("lib/libferroblas.so")];
    count_calls(&shell);
    cmd!(shell, "{julia} --startup-file=no {script} {library}").run().unwrap();
    assert_called(&shell, "dgemm zgemm dgetrf dpotrf zdotc sdot");
}

#[test]
fn r_and_octave_run_on_ours() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    count_calls(&shell);
    let script =
        "a <- diag(50) + upper.tri(diag(50)); stopifnot(all.equal(solve(a, a %*% t(a)), t(a)))";
    cmd!(shell, "{ferroblas} run -- Rscript -e {script}").run().unwrap();
    assert_called(&shell, "dgemm dgesv");
    count_calls(&shell);
    let script = "a = eye(50) + rand(50) / 50; assert(a \\ (a * a), a, 1e-12)";
    cmd!(shell, "{ferroblas} run -- octave-cli --norc --no-history --eval {script}").run().unwrap();
    assert_called(&shell, "dgemm dgetrf");
}

#[test]
fn a_conda_environment_keeps_ours_through_a_change_of_its_blas() {
    let (shell, _folder) = scratch();
    let library = dist("lib/libferroblas.so");
    let env = shell.current_dir().join("env");
    cmd!(shell, "micromamba create -q -y -p {env} -c conda-forge numpy").run().unwrap();
    let variables = format!(r#"{{"LD_PRELOAD": {library:?}}}"#);
    shell.write_file(env.join("etc/conda/env_vars.d/ferroblas.json"), variables).unwrap();
    let script = "import numpy; a = numpy.eye(50) + 1; numpy.linalg.solve(a, a @ a.copy())";
    for change in [None, Some("libblas=*=*netlib")] {
        if let Some(package) = change {
            cmd!(shell, "micromamba install -q -y -p {env} -c conda-forge {package}")
                .run()
                .unwrap();
        }
        count_calls(&shell);
        cmd!(shell, "micromamba run -p {env} python -c {script}").run().unwrap();
        assert_called(&shell, "dgemm dgesv");
    }
}

/// The alternatives are kept in a scratch folder, so that the system's stay as they are.
#[test]
fn debians_alternatives_put_ours_beneath_the_reference_lapack() {
    let (shell, _folder) = scratch();
    let [links, chosen, admin] = ["lib", "chosen", "admin"].map(|it| shell.create_dir(it).unwrap());
    let choices = [("libblas.so.3", dist("lib")), ("liblapack.so.3", debian("lapack"))];
    for (name, folder) in choices {
        let [link, library] = [&links, &folder].map(|it| it.join(name));
        cmd!(shell, "update-alternatives --quiet --log log --altdir {chosen} --admindir {admin}")
            .arg("--install")
            .arg(link)
            .arg(name)
            .arg(library)
            .arg("200")
            .run()
            .unwrap();
    }
    count_calls(&shell);
    let script = "assert(inv(2 * eye(200) + 1)(1, 2), -1 / 404, 1e-14); lu(rand(200));";
    let octave = cmd!(shell, "octave-cli --norc --no-history --eval {script}");
    octave.env("LD_LIBRARY_PATH", links).run().unwrap();
    // These are the calls inside LAPACK's dgetrf.
    assert_called(&shell, "idamax dtrsm dgemm");
}
