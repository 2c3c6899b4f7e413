//! The environment variables that the crates read. Their tests check what each one does.

use crate::Listing;
use anyhow::Result;
use regex_lite::Regex;
use std::{fs, path::Path};

/// Every variable whose name is a string literal in the code of a crate.
///
/// # Errors
/// If the sources cannot be read.
pub fn list(tree: &Path) -> Result<Listing> {
    let literal = Regex::new(r#""(FERROBLAS_[A-Z_]+|[A-Z0-9_]+_(?:THREADS|PATH|RANK))""#)?;
    let mut listing = Listing::new();
    for package in fs::read_dir(tree.join("crates"))? {
        for source in sources(&package?.path().join("src"))? {
            let before_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
            let code = before_tests.lines().filter(|line| !line.trim_start().starts_with("//"));
            let names =
                code.flat_map(|line| literal.captures_iter(line)).map(|it| it[1].to_owned());
            // Names that end in _H are the include guards of the C headers.
            let is_for_users =
                |name: &String| !name.starts_with("FERROBLAS_TEST_") && !name.ends_with("_H");
            listing.extend(names.filter(is_for_users));
        }
    }
    Ok(listing)
}

/// The text of every file under `folder`.
fn sources(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => texts.extend(sources(&path)?),
            path => texts.push(fs::read_to_string(path)?),
        }
    }
    Ok(texts)
}
