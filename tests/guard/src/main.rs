//! `record-release TREE DIST`: makes a tree's listings the released ones. `DIST` is what
//! `cargo xtask dist` made of that tree.

use anyhow::{Context, Result};
use ferroblas_guard::{LIBRARIES, Listing, c, features, released_path, rust, variables};
use std::{env, fs, path::PathBuf};

fn record(name: &str, listing: &Listing) -> Result<()> {
    let text: String = listing.iter().map(|line| format!("{line}\n")).collect();
    Ok(fs::write(released_path(name), text)?)
}

fn main() -> Result<()> {
    let argument = |nth| env::args_os().nth(nth).context("usage: record-release TREE DIST");
    let tree = fs::canonicalize(PathBuf::from(argument(1)?))?;
    let dist = fs::canonicalize(PathBuf::from(argument(2)?))?;
    for library in LIBRARIES {
        record(&format!("rust-{library}"), &rust::list(&tree, library)?)?;
    }
    record("features", &features::list(&tree)?)?;
    record("variables", &variables::list(&tree)?)?;
    record("c", &c::list(&dist)?)
}
