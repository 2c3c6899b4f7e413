//! The tree keeps every promise in `released/`, and the check finds breaks that are planted in a
//! copy of it. `cargo xtask ci guard` runs these, with the tools and the libraries that they need.

use ferroblas_guard::*;
use std::{fs, path::Path};
use xshell::{Shell, TempDir, cmd};

#[track_caller]
fn assert_kept(name: &str, current: &Listing) {
    let broken = broken_promises(name, current).unwrap();
    assert!(broken.is_empty(), "{name} no longer has:\n{}", broken.join("\n"));
}

/// Checks that each of `expected` is part of a broken promise.
#[track_caller]
fn assert_broken(name: &str, current: &Listing, expected: &[&str]) {
    let broken = broken_promises(name, current).unwrap();
    for part in expected {
        assert!(broken.iter().any(|line| line.contains(part)), "{part} is not in {broken:#?}");
    }
}

/// A copy of the tree's files, without its builds.
fn copy_of_tree() -> TempDir {
    let shell = Shell::new().unwrap();
    let copy = shell.create_temp_dir().unwrap();
    let parts = ["Cargo.toml", "Cargo.lock", "benches", "crates", "tests", "xtask"];
    shell.change_dir(workspace());
    cmd!(shell, "cp -r {parts...}").arg(copy.path()).quiet().run().unwrap();
    copy
}

fn plant(folder: &Path, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(folder.join(file)).unwrap();
    assert!(text.contains(old), "{file} no longer has {old}");
    fs::write(folder.join(file), text.replace(old, new)).unwrap();
}

#[test]
fn features_and_variables_are_kept() {
    assert_kept("features", &features::list(&workspace()).unwrap());
    assert_kept("variables", &variables::list(&workspace()).unwrap());
}

#[test]
fn a_lost_feature_default_or_variable_is_found() {
    let copy = copy_of_tree();
    plant(copy.path(), "crates/device/Cargo.toml", r#", "hip", "vulkan"]"#, r#", "hip"]"#);
    plant(copy.path(), "crates/host/Cargo.toml", "\nrayon = [", "\nthreads = [");
    plant(copy.path(), "crates/host/src/environment.rs", "\"FERROBLAS_ISA\"", "\"ISA\"");
    let lost = ["default, which enables vulkan", "ferroblas-host has the feature rayon"];
    assert_broken("features", &features::list(copy.path()).unwrap(), &lost);
    assert_broken("variables", &variables::list(copy.path()).unwrap(), &["FERROBLAS_ISA"]);
}

/// One test, because both parts write rustdoc's output to the same folder.
#[test]
#[ignore = "needs the oldest supported Rust"]
fn rust_items_are_kept_and_changed_ones_are_found() {
    for library in LIBRARIES {
        assert_kept(&format!("rust-{library}"), &rust::list(&workspace(), library).unwrap());
    }

    let copy = copy_of_tree();
    let types = copy.path().join("crates/types");
    plant(&types, "src/band.rs", "pub fn below(&self)", "pub fn below(self)");
    plant(&types, "src/band.rs", "pub fn above(", "#[cfg(feature = \"ndarray\")] pub fn above(");
    plant(&types, "src/shape.rs", "pub struct Shape {", "#[non_exhaustive] pub struct Shape {");
    let changed = ["::below(&self)", "::above(&self)", r#"Shape has exactly ["rows", "cols"]"#];
    assert_broken("rust-types", &rust::list(copy.path(), "types").unwrap(), &changed);
}

#[test]
#[ignore = "needs the C libraries"]
fn c_symbols_and_declarations_are_kept_and_changed_ones_are_found() {
    let dist = folder_in("FERROBLAS_DIST").unwrap();
    assert_kept("c", &c::list(&dist).unwrap());

    let shell = Shell::new().unwrap();
    let copy = shell.create_temp_dir().unwrap();
    shell.change_dir(copy.path());
    cmd!(shell, "cp -r {dist}/include {dist}/lib .").quiet().run().unwrap();
    shell.create_dir("bin").unwrap();
    cmd!(shell, "objcopy --localize-symbol=dgemm_ lib/libferroblas.a").quiet().run().unwrap();
    plant(copy.path(), "include/cblas.h", "double cblas_ddot(", "float cblas_ddot(");
    let changed = ["file bin/ferroblas", "symbol dgemm_", "double cblas_ddot("];
    assert_broken("c", &c::list(copy.path()).unwrap(), &changed);
}
