//! Other people's programs and test suites, run on the libraries that `cargo xtask dist` built.

mod clients;
mod guest;
mod lapack;
mod mpi;
mod netlib;
mod profiling;
mod programs;
mod python;
mod solvers;

use ferroblas_host::counters::Profile;
use std::{collections::BTreeSet, env, path::PathBuf};
use xshell::{Shell, TempDir, cmd};

/// A path under the folder that `cargo xtask ci` names in `variable`.
fn under(variable: &str, path: &str) -> PathBuf {
    let folder =
        env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set: run .ci/run"));
    let path = PathBuf::from(folder).join(path);
    assert!(path.exists(), "{} is missing: run .ci/run", path.display());
    path
}

/// A file that `cargo xtask dist` made.
fn dist(path: &str) -> PathBuf {
    under("FERROBLAS_DIST", path)
}

/// A file beside this one.
fn source(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("outside").join(name)
}

/// A shell in an empty temporary folder, which is deleted when the `TempDir` is dropped.
fn scratch() -> (Shell, TempDir) {
    let shell = Shell::new().unwrap();
    let folder = shell.create_temp_dir().unwrap();
    shell.change_dir(folder.path());
    (shell, folder)
}

/// Where Debian keeps a package's libraries and testers.
fn debian(path: &str) -> PathBuf {
    PathBuf::from(format!("/usr/lib/{}-linux-gnu/{path}", env::consts::ARCH))
}

/// Like [`scratch`], with our `libblas.so.3` in place of the system's. Checks that `program` really
/// loads ours.
fn scratch_with_our_blas(program: &std::path::Path) -> (Shell, TempDir) {
    let (shell, folder) = scratch();
    let library = dist("lib/libblas.so.3");
    shell.set_var("LD_LIBRARY_PATH", dist("lib"));
    let linked = cmd!(shell, "{program}").env("LD_TRACE_LOADED_OBJECTS", "1").read().unwrap();
    assert!(linked.contains(library.to_str().unwrap()), "{linked}");
    (shell, folder)
}

/// The routines, such as `dgemm`, that the profiles in the shell's folder `calls` have counted.
fn routines_called(shell: &Shell) -> BTreeSet<String> {
    let texts = shell.read_dir("calls").unwrap().into_iter().map(|it| shell.read_file(it).unwrap());
    // A process that leaves by `_exit` has an empty file.
    let profiles = texts.filter(|text| !text.is_empty()).map(|it| Profile::from_json(&it).unwrap());
    profiles.flat_map(|profile| profile.by_routine()).map(|row| row.name()).collect()
}
