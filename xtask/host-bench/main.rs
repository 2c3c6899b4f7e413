//! `ferroblas bench` for the host alone, made of the program's own modules.
//!
//! `cargo xtask bench` builds this instead of the program, and so does not wait for the GPU
//! backends, their kernels or the stress test. The program cannot leave those out by a feature:
//! `cargo install --no-default-features` has always given all of it.

#[allow(dead_code, reason = "the program's other commands use the rest")]
#[path = "../../crates/cli/src"]
mod program {
    pub mod bench;
    pub mod devices;
    pub mod drawing;
    pub mod info;
    pub mod memory;
    pub mod output;
    pub mod roof;
    pub mod status;
    pub mod text;
}

use clap::Parser;
use program::{bench, devices, drawing, info, memory, output, roof, status, text};
use status::{Status, With};
use std::process::ExitCode;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Time and verify routines, alone or against other BLAS libraries
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let Command::Bench(options) = Command::parse();
    let environment = ferroblas_host::internal::check_environment().with(Status::Usage);
    status::exit(environment.and_then(|()| bench::run(options)).map(|()| ExitCode::SUCCESS))
}
