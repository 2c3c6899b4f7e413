//! A crate's public items and their signatures, from rustdoc's JSON.

use crate::{Listing, features, folder_in, workspace};
use anyhow::{Context, Result};
use regex_lite::Regex;
use serde_json::Value;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// The items of `ferroblas-{library}` with no features, and then what each feature adds, after the
/// feature's name in brackets.
///
/// # Errors
/// If the crate does not build.
pub fn list(tree: &Path, library: &str) -> Result<Listing> {
    let package = format!("ferroblas-{library}");
    let bare = items(&document(tree, &package, "")?)?;
    let mut listing = bare.clone();
    for feature in features::names(tree, &package)? {
        // cudarc does not build until some crate chooses its version.
        let enabled = if feature == "cuda" { "cuda,cuda-12000" } else { &feature };
        let with_feature = items(&document(tree, &package, enabled)?)?;
        listing.extend(with_feature.difference(&bare).map(|line| format!("[{feature}] {line}")));
        anyhow::ensure!(with_feature.is_superset(&bare), "{package}: {feature} takes items away");
    }
    Ok(listing)
}

/// Runs rustdoc, and returns the path of its JSON. The format is unstable, so this uses the oldest
/// supported Rust, which is pinned.
fn document(tree: &Path, package: &str, features: &str) -> Result<PathBuf> {
    let shell = Shell::new()?;
    let programs = folder_in("FERROBLAS_TOOLS")?.join("rust-1.94/bin");
    let target = workspace().join("target/guard");
    shell.change_dir(tree);
    shell.set_var("RUSTC", programs.join("rustc"));
    shell.set_var("RUSTDOC", programs.join("rustdoc"));
    shell.set_var("RUSTC_BOOTSTRAP", "1");
    shell.set_var("CARGO_INCREMENTAL", "0");
    let json = target.join(format!("doc/{}.json", package.replace('-', "_")));
    // Another tree, or other features, may have written it last.
    shell.remove_path(&json)?;
    cmd!(shell, "{programs}/cargo rustdoc --quiet --lib --package={package} --target-dir={target}")
        .args(["--no-default-features", "--features", features])
        .args(["-Zunstable-options", "--output-format=json"])
        .quiet()
        .run()?;
    Ok(json)
}

fn items(json: &Path) -> Result<Listing> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let document: Value = serde_json::from_str(&std::fs::read_to_string(json)?)?;
    // A signature names a type from another crate by where that defines it. Modules are private
    // there, and may move. So may the private modules that have the traits which seal ours.
    let foreign_path = Regex::new(r"\b(\w+)(?:::[a-z][a-z0-9_]*)+(::[A-Z])")?;
    let own_crate = json.file_stem().context("it has a name")?.to_string_lossy().into_owned();
    let shorten = |found: &regex_lite::Captures| match found[1] == own_crate {
        true if found[0].contains("::sealed::") => format!("{}::sealed{}", &found[1], &found[2]),
        true => found[0].to_owned(),
        false => format!("{}{}", &found[1], &found[2]),
    };
    let mut listing = Listing::new();
    for item in api.items() {
        let line = foreign_path.replace_all(&item.to_string(), shorten).into_owned();
        let members =
            closed_members(&document["index"], &document["index"][item.id().0.to_string()]);
        listing.extend(members.map(|members| format!("{line} has exactly {members:?}")));
        listing.insert(line);
    }
    // These traits are unstable, so no program can depend on them.
    let unstable = ["core::Freeze", "core::UnsafeUnpin"];
    listing.retain(|line| !unstable.iter().any(|name| line.contains(name)));
    // A type that lacks an auto trait may gain it.
    listing.retain(|line| !(line.starts_with("impl") && line.contains(" !core::")));
    Ok(listing)
}

/// The members of an item that users must name all of, so that adding one is a break: the variants
/// of an exhaustive enum, the fields of a struct or variant that they can build, and what they must
/// define to implement a trait.
fn closed_members(index: &Value, item: &Value) -> Option<Vec<String>> {
    let lookup = |id: &Value| &index[id.to_string()];
    let names = |ids: &Value, is_listed: &dyn Fn(&Value) -> bool| {
        let members = ids.as_array()?.iter().map(lookup).filter(|member| is_listed(member));
        Some(members.filter_map(|member| member["name"].as_str().map(String::from)).collect())
    };
    let inner = &item["inner"];
    if item["attrs"].as_array()?.iter().any(|attribute| attribute == "non_exhaustive") {
        return None;
    }
    if inner["enum"].is_object() {
        return names(&inner["enum"]["variants"], &|_| true);
    }
    if inner["trait"].is_object() {
        let is_sealed = item["docs"].as_str().is_some_and(|docs| docs.contains("Sealed"));
        let is_required = |member: &Value| {
            let inner = &member["inner"];
            inner["function"]["has_body"] == false
                || inner["assoc_const"].get("value").is_some_and(Value::is_null)
                || inner["assoc_type"].get("type").is_some_and(Value::is_null)
        };
        return names(&inner["trait"]["items"], &is_required).filter(|_| !is_sealed);
    }
    let with_fields = [&inner["struct"]["kind"]["plain"], &inner["variant"]["kind"]["struct"]];
    let buildable = with_fields.into_iter().find(|it| it["has_stripped_fields"] == false)?;
    names(&buildable["fields"], &|_| true)
}
