//! `cargo xtask dist`: the C libraries, their headers and the program, laid out as a prefix.

use anyhow::{Result, ensure};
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
fn install(from: &Path, to: &Path) -> Result<()> {
    let partial = to.with_extension("partial");
    fs::copy(from, &partial)?;
    Ok(fs::rename(partial, to)?)
}

/// Fills the prefix, and returns it.
pub fn build(prefix: Option<&Path>, papi: bool) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "dist links ELF libraries, so it runs on Linux only");
    let prefix = prefix.map_or_else(|| Ok(crate::target().join("dist")), std::path::absolute)?;
    let shell = crate::shell()?;
    let [bin, lib, include] =
        ["bin", "lib", "include"].map(|name| shell.create_dir(prefix.join(name)));
    let (lib, include, built) = (lib?, include?, crate::target().join("release"));
    install(&build_program()?, &bin?.join("ferroblas"))?;

    let abi =
        ["--release", "--package=ferroblas-abi", "--features", if papi { "papi" } else { "" }];
    let link = |kind: &str, flags: &[&str]| {
        cmd!(shell, "cargo rustc {abi...} --lib --crate-type {kind} -- {flags...}").quiet().run()
    };
    for name in ["libferroblas.so", "libblas.so.3"] {
        // `nodelete`, because the pool's threads and the fork handler outlive any dlclose.
        link("cdylib", &[&format!("-Clink-arg=-Wl,-z,nodelete,-soname,{name}")])?;
        install(&built.join("libferroblas_abi.so"), &lib.join(name))?;
    }
    // Enough units that modules are not merged: the error handlers must be objects of their own.
    link("staticlib", &["-Ccodegen-units=1024"])?;
    install(&built.join("libferroblas_abi.a"), &lib.join("libferroblas.a"))?;

    cmd!(shell, "cargo run --release --package ferroblas-abi --example headers -- {include}")
        .quiet()
        .run()?;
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
