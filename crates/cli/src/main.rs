//! The `ferroblas` program.

mod bench;
mod devices;
mod drawing;
mod info;
mod memory;
#[cfg(test)]
mod mutation;
mod output;
mod preload;
mod profile;
#[cfg(test)]
mod released;
mod roof;
mod run;
mod status;
mod stress;
mod text;

use clap::{CommandFactory, Parser, Subcommand};
use status::{Outcome, Status, With};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  ferroblas info
  ferroblas bench --suite quick --verify
  ferroblas stress --duration 10
  ferroblas run -- python solve.py
  ferroblas profile -- python solve.py

`ferroblas COMMAND --help` has a command's flags, and more examples.

Environment:
  FERROBLAS_NUM_THREADS  The host's threads [default: OMP_NUM_THREADS, or all cores]
  FERROBLAS_ISA          The host's instruction set, from those that `info` lists
  FERROBLAS_CUDA_TIER    A lower tier of CUDA kernels: sm_75 or sm_80";

const COMPLETIONS: &str = "\
Examples:
  source <(ferroblas completions bash)
  ferroblas completions fish > ~/.config/fish/completions/ferroblas.fish";

/// Benchmarks, verifies and profiles BLAS calls, and stress-tests GPUs.
#[derive(Parser)]
#[command(name = "ferroblas", version, propagate_version = true)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", status::HELP))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the processor, the instruction set chosen, the caches, the threads and the GPUs
    Info {
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Time and verify routines, alone or against other BLAS libraries
    Bench(Box<bench::Options>),
    /// Keep GPUs or the host at full load, and check their rate and every result
    Stress(Box<stress::Options>),
    /// Run a program on our BLAS and solvers, in place of its own
    Run(run::Options),
    /// Count and time a program's BLAS calls, or show saved profiles
    Profile(profile::Options),
    /// Print a script that completes these commands and their flags in a shell
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // Not straight to standard output, where a closed pipe would make it panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ferroblas", &mut script);
    status::print(String::from_utf8_lossy(&script).trim_end())
}

fn run(command: Command) -> Outcome<ExitCode> {
    ferroblas_host::internal::check_environment().with(Status::Usage)?;
    match command {
        Command::Info { json } => info::run(json)?,
        Command::Bench(options) => bench::run(*options)?,
        Command::Stress(options) => stress::run(&options)?,
        Command::Run(options) => return run::run(&options),
        Command::Profile(options) => return profile::run(&options),
        Command::Completions { shell } => completions(shell)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    if stress::worker::is_this_process() {
        return status::exit(stress::worker::run().map(|()| ExitCode::SUCCESS));
    }
    status::exit(run(Arguments::parse().command))
}
