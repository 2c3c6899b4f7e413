//! `cargo xtask dist`: the C libraries, their headers and the program, laid out as a prefix.

use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::{env, fs};
use xshell::cmd;

/// What Rust's std needs from the system when the static library is linked.
pub const SYSTEM_LIBRARIES: [&str; 3] = ["-lpthread", "-ldl", "-lm"];

/// Builds the `ferroblas` program, and returns its path.
pub fn build_program() -> Result<PathBuf> {
    let shell = crate::shell()?;
    cmd!(shell, "cargo build --release --package ferroblas-cli").quiet().run()?;
    Ok(crate::target().join("release/ferroblas").with_extension(env::consts::EXE_EXTENSION))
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
const ABI: [&str; 2] = ["--release", "--package=ferroblas-abi"];

/// Builds the shared and static libraries into `lib`, with more `options` for cargo.
pub fn libraries(lib: &Path, options: &[&str]) -> Result<()> {
    let (shell, built) = (crate::shell()?, crate::target().join("release"));
    shell.create_dir(lib)?;
    let link = |kind: &str, flag: &str| {
        let cargo = cmd!(shell, "cargo rustc {ABI...} {options...} --lib --crate-type {kind}");
        cargo.args(["--", flag]).quiet().run()
    };
    // `nodelete`, because the pool's threads and the fork handler outlive any dlclose.
    link("cdylib", "-Clink-arg=-Wl,-z,nodelete,-soname,libferroblas.so")?;
    let mut shared = fs::read(built.join("libferroblas_abi.so"))?;
    install(&shared, &lib.join("libferroblas.so"))?;
    // Cargo cannot link again without compiling again, so the other soname is written over it.
    let (old, new) = (b"\0libferroblas.so\0", b"\0libblas.so.3\0\0\0\0");
    let places: Vec<_> = (0..shared.len()).filter(|&at| shared[at..].starts_with(old)).collect();
    let [at] = places[..] else { bail!("the library has its soname {} times", places.len()) };
    shared[at..at + old.len()].copy_from_slice(new);
    install(&shared, &lib.join("libblas.so.3"))?;
    // Enough units that modules are not merged: the error handlers must be objects of their own.
    link("staticlib", "-Ccodegen-units=1024")?;
    install(&fs::read(built.join("libferroblas_abi.a"))?, &lib.join("libferroblas.a"))
}

/// Fills the prefix, and returns it.
pub fn build(prefix: Option<&Path>, papi: bool) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "dist links ELF libraries, so it runs on Linux only");
    let prefix = prefix.map_or_else(|| Ok(crate::target().join("dist")), std::path::absolute)?;
    let (shell, lib) = (crate::shell()?, prefix.join("lib"));
    let [bin, include] = ["bin", "include"].map(|name| shell.create_dir(prefix.join(name)));
    let (bin, include) = (bin?, include?);
    install(&fs::read(build_program()?)?, &bin.join("ferroblas"))?;
    libraries(&lib, if papi { &["--features=papi"] } else { &[] })?;

    cmd!(shell, "cargo run {ABI...} {UNOPTIMISED} --example headers -- {include}").quiet().run()?;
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
