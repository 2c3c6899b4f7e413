//! What `cargo xtask dist` makes: its files, the libraries' symbols and the headers' declarations.

use crate::Listing;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;
use xshell::{Shell, cmd};

/// The listing of a folder that `cargo xtask dist` has filled.
///
/// # Errors
/// If a library or a header is missing.
pub fn list(dist: &Path) -> Result<Listing> {
    let shell = Shell::new()?;
    shell.change_dir(dist);
    let files = cmd!(shell, "find bin include lib -type f").read()?;
    let mut listing: Listing = files.lines().map(|file| format!("file {file}")).collect();

    let symbols = |options: &[&str]| {
        let nm = cmd!(shell, "nm --defined-only --extern-only --format=just-symbols {options...}");
        anyhow::Ok(nm.ignore_stderr().read()?.lines().map(String::from).collect::<BTreeSet<_>>())
    };
    let system = symbols(&["--dynamic", "lib/libblas.so.3"])?;
    let own = symbols(&["--dynamic", "lib/libferroblas.so"])?;
    // Without the target, nm would read rustc's objects through an LLVM plugin of another version.
    let archive = symbols(&["--target=elf64-little", "lib/libferroblas.a"])?;
    let in_all = system.iter().filter(|name| own.contains(*name) && archive.contains(*name));
    listing.extend(in_all.map(|name| format!("symbol {name}")));

    for header in ["blas.h", "cblas.h"] {
        let text = shell.read_file(format!("include/{header}"))?;
        let code = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("/*"));
        listing.extend(code.map(|line| format!("{header} {line}")));
    }
    Ok(listing)
}
