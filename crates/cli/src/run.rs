//! `ferroblas run`: runs a program on our library.

use crate::preload::{self, Preloaded};
use crate::status::{Outcome, Status, With};
use std::{ffi::OsString, process::ExitCode};

const EXAMPLES: &str = "\
Examples:
  ferroblas run -- python script.py
  mpirun -np 4 ferroblas run -- ./solver input.dat

The command's exit status is passed on. `ferroblas profile` shows whether its calls reach us.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A program that links a BLAS dynamically, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Outcome<ExitCode> {
    let library = preload::installed(preload::OURS).with(Status::CouldNotRun)?;
    let status = Preloaded::new(&options.command, &[library]).and_then(Preloaded::exec);
    status.map(ExitCode::from).with(Status::CouldNotRun)
}
