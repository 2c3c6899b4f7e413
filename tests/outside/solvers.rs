//! The solvers under LAPACK's names: in our own programs, and in place of reference LAPACK's.

use crate::{
    debian, dist, programs::build_and_run, python::pytest, routines_called, scratch, source, under,
};
use std::collections::BTreeSet;
use xshell::{Shell, cmd};

/// Has the shell's programs preload libferroblas.so, and save their profiles in the folder `calls`.
fn preload_and_count(shell: &Shell) {
    shell.set_var("LD_PRELOAD", dist("lib/libferroblas.so"));
    shell.set_var("FERROBLAS_PROFILE", shell.create_dir("calls").unwrap());
}

#[test]
fn a_c_program_gets_lapacks_contract() {
    build_and_run("gcc", "solvers.c");
}

#[test]
fn a_program_links_statically_with_lapack_in_either_order() {
    let (shell, _folder) = scratch();
    let file = source("condition.f90");
    let archives = [dist("lib/libferroblas.a"), debian("lapack/liblapack.a")];
    let [ours, lapack] = archives.each_ref().map(|path| path.to_str().unwrap());
    // The third order takes in LAPACK's dgetrf and ours, whose other solver it asks for.
    for order in [&[ours, lapack, ours][..], &[lapack, ours], &[lapack, "-Wl,-u,dgetrf_64_", ours]]
    {
        cmd!(shell, "gfortran {file} {order...} -o program").quiet().run().unwrap();
        let program = shell.current_dir().join("program");
        assert_eq!(cmd!(shell, "{program}").read().unwrap(), "right");
    }
}

#[test]
fn a_library_named_libblas_has_no_solver() {
    let (shell, _folder) = scratch();
    for (name, has_solvers) in [("lib/libferroblas.so", true), ("lib/libblas.so.3", false)] {
        let library = dist(name);
        let names = cmd!(shell, "nm --dynamic --format=just-symbols {library}").read().unwrap();
        let names: BTreeSet<_> = names.lines().collect();
        let found = ferroblas_abi::internal::solver_symbols().filter(|it| names.contains(it.name));
        assert_eq!(found.count(), if has_solvers { 13 * 4 * 2 } else { 0 }, "{name}");
    }
}

#[test]
fn lapacks_linear_equation_testers_pass_on_ours() {
    let (shell, _folder) = scratch();
    shell.set_var("LD_LIBRARY_PATH", debian("lapack"));
    preload_and_count(&shell);
    for isa in ferroblas_tests::isas() {
        shell.set_var("FERROBLAS_ISA", isa.to_string());
        let mut passed = [0; 2];
        for types in ["s", "d", "c", "z", "ds", "zc"] {
            let program = debian(&format!("lapack/xlintst{types}"));
            let input = shell.read_file(debian(&format!("lapack/{types}test.in"))).unwrap();
            let report = cmd!(shell, "{program}").stdin(input).ignore_stderr().read().unwrap();
            let failures: Vec<_> = crate::lapack::failures(&report).collect();
            assert!(failures.is_empty(), "{types} on {isa}:\n{}", failures.join("\n"));
            passed[0] += report.matches("passed the threshold").count();
            passed[1] += report.matches("passed the tests of the error exits").count();
        }
        println!("LAPACK's linear equations on {isa}: {passed:?} groups and error exits passed");
        assert!(passed[0] >= 204 && passed[1] >= 196);
    }
    let called = routines_called(&shell);
    let symbols = ferroblas_abi::internal::solver_symbols().filter(|it| !it.name.contains("_64"));
    for name in symbols.map(|symbol| symbol.name.trim_end_matches('_')) {
        assert!(called.contains(name), "{name} was never called");
    }
}

#[test]
fn scipys_and_numpys_linalg_tests_pass_on_ours() {
    let (shell, _folder) = scratch();
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    preload_and_count(&shell);
    pytest(&shell, &python, &["numpy.linalg".into()], 400);
    pytest(&shell, &python, &["scipy.linalg".into()], 6400);
    let called = routines_called(&shell);
    for name in ["dgesv", "sgetrf", "zpotrf", "dgeqrf", "dorgqr", "cgetri", "dgels", "dtrtri"] {
        assert!(called.contains(name), "{name} is not in {called:?}");
    }
}
