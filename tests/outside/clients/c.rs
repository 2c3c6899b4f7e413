//! C and C++ programs, through the linker's flags and through CMake.

use super::{assert_called, client, count_calls};
use crate::{dist, programs::build_and_run, scratch};
use xshell::cmd;

#[test]
fn the_usual_flags_link_ours() {
    let (shell, _folder) = scratch();
    let [file, include, lib] = [client("product.c"), dist("include"), dist("lib")];
    for flag in ["-lblas", "-lcblas"] {
        cmd!(shell, "gcc {file} -I{include} -L{lib} -Wl,-rpath,{lib} {flag} -o program")
            .quiet()
            .run()
            .unwrap();
        count_calls(&shell);
        let program = shell.current_dir().join("program");
        cmd!(shell, "{program}").quiet().run().unwrap();
        assert_called(&shell, "dgemm");
    }
}

#[test]
fn cmake_finds_ours_as_a_blas_and_by_name() {
    let (shell, _folder) = scratch();
    let [project, prefix] = [client("."), dist(".")];
    let options = "-B build -DBLA_VENDOR=Generic".split(' ');
    cmd!(shell, "cmake -S {project} {options...} -DCMAKE_PREFIX_PATH={prefix}").read().unwrap();
    cmd!(shell, "cmake --build build").read().unwrap();
    for (name, routines) in
        [("as_blas", "dgemm"), ("by_name", "dgemm"), ("with_eigen", "dgemm ddot")]
    {
        let program = shell.current_dir().join("build").join(name);
        count_calls(&shell);
        cmd!(shell, "{program}").quiet().run().unwrap();
        assert_called(&shell, routines);
    }
}

#[test]
fn the_extensions_of_openblas_and_mkl_agree_with_plain_loops() {
    build_and_run("gcc", "clients/extensions.c");
}

#[test]
fn flexiblass_thread_hooks_are_exported() {
    let (shell, _folder) = scratch();
    let library = dist("lib/libferroblas.so");
    let symbols = cmd!(shell, "nm --dynamic {library}").read().unwrap();
    let address =
        |name: &str| symbols.lines().find_map(|line| line.strip_suffix(&format!(" T {name}")));
    for verb in ["set", "get"] {
        let ours = address(&format!("ferroblas_{verb}_num_threads")).unwrap();
        assert_eq!(address(&format!("hook_{verb}_num_threads")), Some(ours));
    }
}
