//! `cargo xtask dist`: the C libraries, their headers and the program, laid out as a prefix.

use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};
use xshell::{Shell, cmd};

/// What Rust's std needs from the system when the static library is linked.
pub const SYSTEM_LIBRARIES: [&str; 3] = ["-lpthread", "-ldl", "-lm"];

const PROGRAM: &str = "ferroblas-cli";

/// Builds some targets of `ferroblas-abi` and of the package of a `program`, for release. Naming
/// both each time gives the crates beneath them the same features, so that those are built only
/// once.
pub fn cargo_build(shell: &Shell, program: &str, targets: &[&str]) -> Result<PathBuf> {
    // Enough codegen units that modules are not merged: in the static library, the error handlers
    // must be objects of their own.
    let units = "--config=profile.release.package.ferroblas-abi.codegen-units=1024";
    cmd!(shell, "cargo build --release --package={program} --package=ferroblas-abi {units}")
        .args(targets)
        .quiet()
        .run()?;
    Ok(crate::target().join("release"))
}

/// Builds the `ferroblas` program, and returns its path.
pub fn build_program() -> Result<PathBuf> {
    let built = cargo_build(&crate::shell()?, PROGRAM, &["--bins"])?;
    Ok(built.join("ferroblas").with_extension(env::consts::EXE_EXTENSION))
}

/// Replaces `to` in one step, since a running program may have it mapped.
fn install(contents: &[u8], to: &Path) -> Result<()> {
    let partial = to.with_extension("partial");
    fs::write(&partial, contents)?;
    #[cfg(unix)]
    fs::set_permissions(&partial, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(fs::rename(partial, to)?)
}

/// Cargo's flag for a build of the symbols that is quick, and whose speed does not matter.
pub const UNOPTIMISED: &str = "--config=profile.release.package.ferroblas-abi.opt-level=0";
/// Its flag for libraries that publish the counters to PAPI.
pub const PAPI: &str = "--features=ferroblas-abi/papi";

/// Builds the shared and static libraries into `lib`, with more `options` for cargo.
pub fn libraries(lib: &Path, options: &[&str]) -> Result<()> {
    let shell = crate::shell()?;
    let built = cargo_build(&shell, PROGRAM, &[&["--lib"], options].concat())?;
    shell.create_dir(lib)?;
    let rustc = shell.var("RUSTC").unwrap_or_else(|_| "rustc".into());
    for (name, kind) in
        [("libferroblas.so", "cdylib"), ("libblas.so.3", "cdylib"), ("libferroblas.a", "staticlib")]
    {
        // Cargo cannot link again without compiling again, so rustc links an empty crate to ours.
        // `nodelete`, because the pool's threads and the fork handler outlive any dlclose.
        let linked = built.join(name);
        cmd!(shell, "{rustc} - --crate-name=ferroblas --crate-type={kind} -o {linked} -O")
            .args(["-Cstrip=debuginfo", &format!("-Clink-arg=-Wl,-z,nodelete,-soname,{name}")])
            .arg(format!("-Ldependency={}/deps", built.display()))
            .arg(format!("--extern=ferroblas_abi={}/libferroblas_abi.rlib", built.display()))
            .stdin("extern crate ferroblas_abi;")
            .quiet()
            .run()?;
        if kind == "staticlib" {
            hide_foreign_symbols(&shell, &linked, &lib.join("libferroblas.so"))?;
        }
        install(&fs::read(linked)?, &lib.join(name))?;
    }
    Ok(())
}

/// Renames every C symbol that `archive` defines and the `shared` library does not export.
///
/// rustc puts its own `sqrt`, `fmod`, `__divdc3` and hundreds more into a static library. A linker
/// that meets the archive before libm and libgcc would give those to the whole program.
fn hide_foreign_symbols(shell: &Shell, archive: &Path, shared: &Path) -> Result<()> {
    let defined = |options: &[&str], file: &Path| {
        let nm = cmd!(shell, "nm --defined-only --extern-only --format=just-symbols {options...}");
        let names = nm.arg(file).ignore_stderr().read()?;
        anyhow::Ok(names.lines().map(String::from).collect::<BTreeSet<_>>())
    };
    // With LLVM's bitcode in it, binutils would read an object through a plugin of another version.
    cmd!(shell, "objcopy --remove-section=.llvmbc --remove-section=.llvmcmd {archive}")
        .quiet()
        .run()?;
    let exported = defined(&["--dynamic"], shared)?;
    let is_foreign = |name: &&String| {
        let is_mangled = name.starts_with("_ZN") || name.starts_with("_R");
        !is_mangled && !exported.contains(*name)
    };
    let rename = |name| format!("{name} ferroblas.private.{name}\n");
    let renames: String = defined(&[], archive)?.iter().filter(is_foreign).map(rename).collect();
    let list = archive.with_extension("renames");
    shell.write_file(&list, renames)?;
    // OpenBLAS's own definitions of these must win where a program links both archives.
    let weaken = ["--wildcard", "--weaken-symbol=openblas_*"];
    Ok(cmd!(shell, "objcopy --redefine-syms={list} {weaken...} {archive}").quiet().run()?)
}

/// Fills the prefix, and returns it.
pub fn build(prefix: Option<&Path>, papi: bool) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "dist links ELF libraries, so it runs on Linux only");
    build_around(&build_program()?, prefix, papi)
}

/// The same with a `program` that is built already.
pub fn build_around(program: &Path, prefix: Option<&Path>, papi: bool) -> Result<PathBuf> {
    let prefix = prefix.map_or_else(|| Ok(crate::target().join("dist")), std::path::absolute)?;
    let (shell, lib) = (crate::shell()?, prefix.join("lib"));
    let [bin, include] = ["bin", "include"].map(|name| shell.create_dir(prefix.join(name)));
    let (bin, include) = (bin?, include?);
    install(&fs::read(program)?, &bin.join("ferroblas"))?;
    libraries(&lib, if papi { &[PAPI] } else { &[] })?;

    let headers = cargo_build(&shell, PROGRAM, &["--example=headers"])?.join("examples/headers");
    cmd!(shell, "{headers} {include}").quiet().run()?;
    let package = format!(
        "prefix=${{pcfiledir}}/../..\n\nName: ferroblas\nDescription: A fast BLAS and CBLAS\n\
         Version: {}\nCflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -lferroblas\n\
         Libs.private: {}\n",
        env!("CARGO_PKG_VERSION"),
        SYSTEM_LIBRARIES.join(" ")
    );
    shell.write_file(lib.join("pkgconfig/ferroblas.pc"), package)?;
    eprintln!("Filled {}", prefix.display());
    Ok(prefix)
}
