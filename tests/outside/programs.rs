//! Programs of our own, built against the libraries as users would build theirs.

use crate::{dist, scratch, source};
use xshell::cmd;

/// Builds a program against the shared library and then the static one, and runs each.
pub fn build_and_run(compiler: &str, file: &str) {
    let (shell, _folder) = scratch();
    let file = source(file);
    shell.set_var("PKG_CONFIG_PATH", dist("lib/pkgconfig"));
    for linking in [&[][..], &["--static"]] {
        let flags =
            cmd!(shell, "pkg-config --cflags --libs {linking...} ferroblas").read().unwrap();
        let library = if linking.is_empty() { "-lferroblas" } else { "-l:libferroblas.a" };
        let flags = flags.replace("-lferroblas", library);
        let flags = flags.split_whitespace();
        cmd!(shell, "{compiler} -Wall -Werror -O2 {file} {flags...} -o program")
            .quiet()
            .run()
            .unwrap();
        let path = if linking.is_empty() { dist("lib") } else { "".into() };
        let program = shell.current_dir().join("program");
        assert_eq!(
            cmd!(shell, "{program}").env("LD_LIBRARY_PATH", path).read().unwrap().trim(),
            "right"
        );
    }
}

#[test]
fn a_c_program_gets_right_answers_and_its_own_error_handlers() {
    build_and_run("gcc", "program.c");
}

#[test]
fn a_fortran_program_gets_right_answers() {
    build_and_run("gfortran", "program.f90");
}

#[test]
fn an_ndarray_program_gets_right_answers_with_no_c_compiler_or_system_blas() {
    let (shell, _folder) = scratch();
    let manifest = source("ndarray/Cargo.toml");
    let target = dist("..").join("ndarray-program");
    let run = cmd!(shell, "cargo run --quiet --manifest-path {manifest} --target-dir {target}");
    assert_eq!(run.env("CC", "false").read().unwrap(), "right");
    let program = target.join("debug/ndarray-program");
    assert!(!cmd!(shell, "ldd {program}").read().unwrap().contains("blas"));
    assert!(cmd!(shell, "nm {program}").read().unwrap().contains("T cblas_dgemm"));
}

#[test]
fn the_built_in_suites_verify() {
    let (shell, _folder) = scratch();
    let program = dist("bin/ferroblas");
    let suites = ["quick", "small", "large", "vector"].map(|name| format!("--suite={name}"));
    let table = cmd!(shell, "{program} bench {suites...} -v -i 1 -j 0 --rounds 1").read().unwrap();
    assert!(table.matches(" ok ").count() >= 80, "{table}");
}

#[test]
fn each_shared_library_has_its_own_soname() {
    let (shell, _folder) = scratch();
    for name in ["libferroblas.so", "libblas.so.3"] {
        let library = dist("lib").join(name);
        let entries = cmd!(shell, "readelf --dynamic {library}").read().unwrap();
        assert!(entries.contains(&format!("soname: [{name}]")), "{entries}");
    }
}
