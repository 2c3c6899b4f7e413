//! Links the C libraries from one build of `ferroblas-abi`.
//!
//! rustc makes the static library. The system's linker makes each shared library from that, since
//! they export different names, and rustc offers no choice of those.

use crate::dist::SYSTEM_LIBRARIES;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

type Names = BTreeSet<String>;

/// Links the libraries in cargo's folder `built`, and returns their paths.
pub fn libraries(shell: &Shell, built: &Path) -> Result<[PathBuf; 3]> {
    let exported =
        defined(shell, &["--dynamic"], &with_rustc(shell, built, "cdylib", "exports.so")?)?;
    let lister = built.join("examples/solver_symbols");
    let solvers: Names = cmd!(shell, "{lister}").read()?.lines().map(String::from).collect();

    let archive = with_rustc(shell, built, "staticlib", "libferroblas.a")?;
    hide_foreign_symbols(shell, &archive, &exported)?;
    let whole = shared(shell, &archive, "libferroblas.so", &exported)?;
    // It stands in for the system's BLAS, beneath the system's LAPACK.
    let blas = shared(shell, &archive, "libblas.so.3", &(&exported - &solvers))?;

    // Where a program also links the archive of OpenBLAS or of a LAPACK, their definitions win.
    let yields = |name: &&String| name.starts_with("openblas_") || name.starts_with("lsame_") || solvers.contains(*name);
    let list = archive.with_extension("weak");
    shell.write_file(&list, lines(exported.iter().filter(yields), |name| name.into()))?;
    cmd!(shell, "objcopy --weaken-symbols={list} {archive}").quiet().run()?;
    Ok([whole, blas, archive])
}

fn lines<'a>(names: impl IntoIterator<Item = &'a String>, line: impl Fn(&str) -> String) -> String {
    names.into_iter().map(|name| line(name) + "\n").collect()
}

/// Cargo cannot link again without compiling again, so rustc links an empty crate to ours.
fn with_rustc(shell: &Shell, built: &Path, kind: &str, name: &str) -> Result<PathBuf> {
    let rustc = shell.var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let linked = built.join(name);
    cmd!(shell, "{rustc} - --crate-name=ferroblas --crate-type={kind} -o {linked} -O")
        .arg(format!("-Ldependency={}/deps", built.display()))
        .arg(format!("--extern=ferroblas_abi={}/libferroblas_abi.rlib", built.display()))
        .stdin("extern crate ferroblas_abi;")
        .quiet()
        .run()?;
    Ok(linked)
}

fn defined(shell: &Shell, options: &[&str], file: &Path) -> Result<Names> {
    let nm = cmd!(shell, "nm --defined-only --extern-only --format=just-symbols {options...}");
    Ok(nm.arg(file).ignore_stderr().read()?.lines().map(String::from).collect())
}

/// Renames every C symbol that `archive` defines and that is not among the `exported` ones.
///
/// rustc puts its own `sqrt`, `fmod`, `__divdc3` and hundreds more into a static library. A linker
/// that meets the archive before libm and libgcc would give those to the whole program.
fn hide_foreign_symbols(shell: &Shell, archive: &Path, exported: &Names) -> Result<()> {
    // With LLVM's bitcode in it, binutils would read an object through a plugin of another version.
    cmd!(shell, "objcopy --remove-section=.llvmbc --remove-section=.llvmcmd {archive}")
        .quiet()
        .run()?;
    let is_mangled = |name: &&String| name.starts_with("_ZN") || name.starts_with("_R");
    let private = &defined(shell, &[], archive)? - exported;
    let foreign = private.iter().filter(|name| !is_mangled(name));
    let list = archive.with_extension("renames");
    shell.write_file(&list, lines(foreign, |name| format!("{name} ferroblas.private.{name}")))?;
    Ok(cmd!(shell, "objcopy --redefine-syms={list} {archive}").quiet().run()?)
}

/// Links a shared library that exports only these names, beside `archive`.
fn shared(shell: &Shell, archive: &Path, name: &str, exported: &Names) -> Result<PathBuf> {
    let library = archive.with_file_name(name);
    let script = archive.with_file_name(format!("{name}.exports"));
    let globals = lines(exported, |name| format!("{name};"));
    shell.write_file(&script, format!("{{ global:\n{globals}local: *; }};\n"))?;
    cmd!(shell, "cc -shared -o {library} -Xlinker --version-script={script}")
        // `nodelete`, because the pool's threads and the fork handler outlive any dlclose.
        .arg(format!("-Wl,-soname,{name},-z,nodelete,-z,relro,-z,now,-z,noexecstack,-z,defs"))
        .args(["-Wl,--gc-sections,--strip-debug,--as-needed", "-Wl,--whole-archive"])
        .arg(archive)
        .arg("-Wl,--no-whole-archive")
        .args(SYSTEM_LIBRARIES)
        .quiet()
        .run()?;
    Ok(library)
}
