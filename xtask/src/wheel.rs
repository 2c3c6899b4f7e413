//! `cargo xtask wheel`: the Python package, with the program and the libraries inside it.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use xshell::cmd;

/// Builds the wheel around the files in `dist`, and returns its path.
pub fn build(dist: &Path) -> Result<PathBuf> {
    let shell = crate::shell()?;
    let wheels = crate::target().join("wheels");
    shell.remove_path(&wheels)?;
    let pip = cmd!(shell, "python3 -m pip wheel --quiet --no-deps --wheel-dir {wheels} ./python");
    pip.env("FERROBLAS_DIST", dist).quiet().run().context("it needs pip")?;
    let wheel = shell.read_dir(wheels)?.pop().context("pip made no wheel")?;
    eprintln!("Built {}", wheel.display());
    Ok(wheel)
}
