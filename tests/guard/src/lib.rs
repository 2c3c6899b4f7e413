//! Lists what a tree offers to its users, one promise to a line.
//!
//! `released/` has the listings of the last release. A tree is compatible with it if it still has
//! every line, so additions pass, and anything that is removed or changed fails. The program's
//! flags and its stored formats are guarded by its own tests, in `crates/cli`.

pub mod c;
pub mod features;
pub mod rust;
pub mod variables;

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::{env, fs, path::Path, path::PathBuf};

/// The lines of one listing.
pub type Listing = BTreeSet<String>;

/// The crates that have a public Rust API, without their prefix.
pub const LIBRARIES: [&str; 8] =
    ["abi", "counters", "device", "flops", "host", "kernel", "testkit", "types"];

/// This workspace's folder.
pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("it is tests/guard").into()
}

/// The file of the released listing `name`.
pub fn released_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("released/{name}.txt"))
}

/// The folder that `cargo xtask ci` names in `variable`.
///
/// # Errors
/// If the variable is not set.
pub fn folder_in(variable: &str) -> Result<PathBuf> {
    env::var_os(variable).map(PathBuf::from).with_context(|| format!("{variable} is not set"))
}

/// The lines of the released listing `name` that `current` lacks.
///
/// # Errors
/// If there is no such listing.
pub fn broken_promises(name: &str, current: &Listing) -> Result<Vec<String>> {
    let released = fs::read_to_string(released_path(name)).context(name.to_owned())?;
    Ok(released.lines().filter(|&line| !current.contains(line)).map(String::from).collect())
}
