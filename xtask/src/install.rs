//! Builds and runs the crates as a new user would: from outside the checkout, and without its cargo
//! settings.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use xshell::{Shell, cmd};

/// Where the crates come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The last commit, by its URL.
    Git,
    /// The archives that `cargo package` makes, standing in for a registry.
    Packages,
}

const PUBLISHED: [&str; 12] = [
    "abi", "cli", "counters", "device", "flops", "host", "kernel", "os", "solvers", "tables",
    "testkit", "types",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packages the crates together, unpacks them in `folder`, and patches crates.io there so that
/// cargo uses them.
fn unpack(shell: &Shell, folder: &Path) -> Result<()> {
    let packages = PUBLISHED.map(|name| format!("--package=ferroblas-{name}"));
    cmd!(shell, "cargo package --quiet --no-verify --allow-dirty {packages...}").run()?;
    let mut patches = String::from("[patch.crates-io]\n");
    for name in PUBLISHED.map(|name| format!("ferroblas-{name}")) {
        let archive = crate::target().join(format!("package/{name}-{VERSION}.crate"));
        cmd!(shell, "tar -xzf {archive} -C {folder}").quiet().run()?;
        let root = folder.join(format!("{name}-{VERSION}"));
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(shell.read_file(root.join(file))?.len() > 200, "{name} lacks its {file}");
        }
        patches += &format!("{name} = {{ path = {root:?} }}\n");
    }
    Ok(shell.write_file(folder.join(".cargo/config.toml"), patches)?)
}

/// Runs the examples from four crates' READMEs as standalone projects, then installs and runs the
/// program. Everything is a debug build, unless `release` is true.
pub fn check(source: Source, release: bool) -> Result<()> {
    let shell = crate::shell()?;
    let outside = shell.create_temp_dir()?;
    let outside = outside.path();
    let url = format!("file://{}", crate::root().display());
    if source == Source::Packages {
        unpack(&shell, outside)?;
    }
    shell.change_dir(outside);
    shell.set_var("CARGO_TARGET_DIR", crate::target().join("install"));
    shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    crate::ci::checks::use_lavapipe(&shell);

    for name in ["kernel", "host", "solvers", "device"] {
        let readme = shell.read_file(crate::root().join(format!("crates/{name}/README.md")))?;
        let example = readme.split("```").nth(1).and_then(|block| block.split_once('\n'));
        shell.write_file(format!("{name}/src/main.rs"), example.context("no example")?.1)?;
        let from = match source {
            Source::Git => format!("git = {url:?}"),
            Source::Packages => format!("version = {VERSION:?}"),
        };
        let manifest = format!(
            "[package]\nname = \"uses-{name}\"\nedition = \"2024\"\n\n\
             [dependencies]\nferroblas-{name} = {{ {from} }}\n"
        );
        shell.write_file(format!("{name}/Cargo.toml"), manifest)?;
        let profile = release.then_some("--release");
        cmd!(shell, "cargo run --quiet --manifest-path {name}/Cargo.toml {profile...} -- vulkan:0")
            .run()?;
    }

    let from = match source {
        Source::Git => vec![format!("--git={url}"), "ferroblas-cli".into()],
        Source::Packages => vec![format!("--path=ferroblas-cli-{VERSION}")],
    };
    let profile = (!release).then_some("--debug");
    cmd!(shell, "cargo install --quiet --root . {from...} {profile...}").run()?;
    let program = outside.join("bin/ferroblas");
    cmd!(shell, "{program} bench -f gemm -r d -m 70 -n 70 -k 70 --verify --rounds 1").run()?;
    cmd!(shell, "{program} stress --device host --size 64 --duration 1").run()?;
    let profiled = cmd!(shell, "{program} profile -- true").ignore_status().output()?;
    let stderr = String::from_utf8_lossy(&profiled.stderr);
    let is_helpful = profiled.status.success() || stderr.contains("cargo xtask dist");
    ensure!(is_helpful, "profile neither finds the library nor says how to get it: {stderr}");
    Ok(())
}
