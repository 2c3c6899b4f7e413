//! The packages, their programs and features, and the versions of the crates that are in our API.

use crate::Listing;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;
use xshell::{Shell, cmd};

/// Users' types and settings come from these crates, so a new major version of one is a break. Each
/// is listed with the package of ours that brings it in.
const PUBLIC_DEPENDENCIES: [(&str, &str); 8] = [
    ("ferroblas-device", "cudarc"),
    ("ferroblas-host", "rayon"),
    ("ferroblas-types", "faer"),
    ("ferroblas-types", "half"),
    ("ferroblas-types", "nalgebra"),
    ("ferroblas-types", "ndarray"),
    ("ferroblas-types", "num-complex"),
    ("ferroblas-types", "num-traits"),
];

fn array(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn published_packages(tree: &Path) -> Result<Vec<Value>> {
    let shell = Shell::new()?;
    shell.change_dir(tree);
    let metadata = cmd!(shell, "cargo metadata --no-deps --format-version=1").read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    Ok(array(&metadata["packages"]).filter(|it| it["publish"].is_null()).cloned().collect())
}

/// The names of a package's features, `default` among them if it has that.
///
/// # Errors
/// If the tree has no such package.
pub fn names(tree: &Path, package: &str) -> Result<Vec<String>> {
    let found = published_packages(tree)?.into_iter().find(|it| it["name"] == package);
    let found = found.with_context(|| format!("there is no package {package}"))?;
    Ok(found["features"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect())
}

/// The listing of a tree.
///
/// # Errors
/// If cargo cannot read the tree.
pub fn list(tree: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for package in published_packages(tree)? {
        let mut add =
            |promise: String| listing.insert(format!("{} {promise}", text(&package["name"])));
        add(format!("builds with Rust {}", text(&package["rust_version"])));
        for target in array(&package["targets"]) {
            if let kind @ ("bin" | "lib") = text(&target["kind"][0]) {
                // A program that needs a feature is missing from `--no-default-features`.
                let needs: Vec<_> = array(&target["required-features"]).map(text).collect();
                add(format!("has the {kind} {}, which needs {needs:?}", text(&target["name"])));
            }
        }
        for (feature, enabled) in package["features"].as_object().into_iter().flatten() {
            add(format!("has the feature {feature}"));
            for other in array(enabled).map(text).filter(|other| !other.starts_with("dep:")) {
                add(format!("has the feature {feature}, which enables {other}"));
            }
        }
        for dependency in array(&package["dependencies"]).filter(|it| it["kind"].is_null()) {
            let name = text(&dependency["name"]);
            if PUBLIC_DEPENDENCIES.contains(&(text(&package["name"]), name)) {
                add(format!("works with {name} {}", major_version(text(&dependency["req"]))));
            }
        }
    }
    Ok(listing)
}

/// `2` of `^2.7`, and `0.4` of `^0.4.6`.
fn major_version(requirement: &str) -> String {
    let numbers = requirement.trim_start_matches('^').split('.');
    let count = if requirement.starts_with("^0.") { 2 } else { 1 };
    numbers.take(count).collect::<Vec<_>>().join(".")
}
