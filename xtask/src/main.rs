//! The project's chores. This is glue: what users need lives in the crates.

mod assembly;
mod bench;
mod bochs;
mod ci;
mod clients;
mod codegen;
mod discovery;
mod dist;
mod install;
mod link;
mod nvrtc;
mod peers;
mod programs;
mod targets;
mod tools;
mod wheel;

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(name = "cargo xtask", about = "The project's chores")]
enum Task {
    /// Build, then time and verify a suite, against the peers if they are installed
    Bench(bench::Options),
    /// Install OpenBLAS, MKL and AOCL from their makers' wheels, and build faer, under target/
    Peers,
    /// Build the C libraries, their headers and the program
    Dist {
        /// Where to put them [default: target/dist]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
        /// Publish the counters as PAPI events; the libraries then always count
        #[arg(long)]
        papi: bool,
    },
    /// Build the Python wheel, in target/wheels; it needs pip
    Wheel,
    /// Compile the GPU kernels to the PTX and SPIR-V that are committed
    Codegen(codegen::Options),
    /// Fit the GPU planner's cost model to a card; `cargo xtask tune help` says how
    Tune {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check that no tile of the release build has a call, or a spill in its inner loop
    Asm,
    /// Run what CI runs; `.ci/run` installs what that needs
    Ci(ci::Options),
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where builds go.
fn target() -> PathBuf {
    let chosen = std::env::var_os("CARGO_TARGET_DIR").and_then(|dir| std::path::absolute(dir).ok());
    chosen.unwrap_or_else(|| root().join("target"))
}

/// A shell in the workspace's folder.
fn shell() -> Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    shell.set_var("CARGO_TARGET_DIR", target());
    Ok(shell)
}

/// Builds the tuner, and runs it where we were started, so that it finds the user's files.
fn tune(arguments: &[String]) -> Result<()> {
    let shell = shell()?;
    cmd!(shell, "cargo build --release --package=ferroblas-tuner").quiet().run()?;
    let status = Command::new(target().join("release/ferroblas-tuner")).args(arguments).status()?;
    std::process::exit(status.code().unwrap_or(3))
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Asm => assembly::check_x86(),
        Task::Bench(options) => bench::run(&options),
        Task::Ci(options) => ci::run(&options),
        Task::Codegen(options) => codegen::run(&options),
        Task::Tune { arguments } => tune(&arguments),
        Task::Wheel => wheel::build(&dist::build(None, false)?).map(drop),
        Task::Peers => peers::install(),
        Task::Dist { prefix, papi } => dist::build(prefix.as_deref(), papi).map(drop),
    }
}
