//! The `ferroblas` program.

mod bench;
mod devices;
mod drawing;
mod info;
mod output;
mod profile;
mod roof;
mod status;
mod stress;
mod text;

use clap::{Parser, Subcommand};
use status::{Outcome, Status, With};
use std::process::ExitCode;

/// A fast BLAS in Rust.
#[derive(Parser)]
#[command(name = "ferroblas", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the processor, the instruction set chosen, the caches, the threads and the GPUs
    Info,
    /// Time and verify routines, alone or against other BLAS libraries
    Bench(Box<bench::Options>),
    /// Keep GPUs or the host at full load, and check their rate and every result
    Stress(Box<stress::Options>),
    /// Count and time a program's BLAS calls, or show saved profiles
    Profile(profile::Options),
}

fn run(command: Command) -> Outcome<ExitCode> {
    ferroblas_host::internal::check_environment().with(Status::Usage)?;
    match command {
        Command::Info => info::run()?,
        Command::Bench(options) => bench::run(*options)?,
        Command::Stress(options) => stress::run(&options)?,
        Command::Profile(options) => return profile::run(&options),
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    status::exit(run(Arguments::parse().command))
}
