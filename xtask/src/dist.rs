//! `cargo xtask dist`: the C libraries, their headers and the program, laid out as a prefix.

use anyhow::{Context, Result, ensure};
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
        .args((program == PROGRAM).then_some("--features=ferroblas-abi/forward"))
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
    let targets = ["--lib", "--example=symbols"];
    let built = cargo_build(&shell, PROGRAM, &[&targets, options].concat())?;
    shell.create_dir(lib)?;
    for library in crate::link::libraries(&shell, &built)? {
        let name = library.file_name().context("a library is a file")?;
        install(&fs::read(&library)?, &lib.join(name))?;
    }
    Ok(())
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
    crate::discovery::write(&shell, &lib)?;
    eprintln!("Filled {}", prefix.display());
    Ok(prefix)
}
