//! `ferroblas profile`: counts a program's calls, and shows, merges and converts saved profiles.

mod launch;
mod picture;

use crate::output::{Outputs, is_stdout};
use crate::status::{self, Failure, Outcome, Status, With};
use anyhow::Result;
use clap::{ArgGroup, Args};
use ferroblas_host::counters::{Profile, internal::duration};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, process::ExitCode};

const EXAMPLES: &str = "\
Examples:
  ferroblas profile --save solve.json -- python solve.py
  ferroblas profile --own -- python solve.py
  ferroblas profile solve.json --svg solve.svg
  ferroblas profile run.rank*.json --save run.json --lines calls.txt

The report of a command goes to standard error, and its exit status is passed on.
An output FILE may be `-`, for standard output.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("source").args(["profiles", "command"]).required(true)))]
pub struct Options {
    /// Saved profiles or folders of them, to be merged and shown
    #[arg(value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// A program to run, and its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
    /// The BLAS to run it on, ours or another [default: ../lib/libferroblas.so from this program,
    /// or else the libferroblas.so that the loader finds]
    #[arg(long, value_name = "FILE", conflicts_with = "profiles")]
    library: Option<PathBuf>,
    /// Run it on the BLAS that it already has
    #[arg(long, conflicts_with_all = ["profiles", "library"])]
    own: bool,
    /// The distinct calls that the table lists
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Write the profile as JSON
    #[arg(short = 'o', long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write it as comma-separated values
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write the calls as lines for `ferroblas bench --replay`
    #[arg(long, value_name = "FILE")]
    lines: Option<PathBuf>,
    /// Draw the time by routine, and a roofline of this machine
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn warn_of_missing(processes: usize) {
    if processes > 0 {
        status::warn(format_args!(
            "the calls of {processes} of the processes are missing: a process that is killed, \
             leaves by _exit or still runs has written no report"
        ));
    }
}

/// The named profiles, and all those in the named folders.
fn list_files(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in named {
        let hint = || format!("there is no profile {}; a command goes after --", path.display());
        anyhow::ensure!(is_stdout(path) || path.exists(), hint());
        match fs::read_dir(path) {
            Ok(entries) => paths.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => paths.push(path.clone()),
        }
    }
    Ok(paths)
}

/// Merges profiles. If there are several files, an empty one is taken to come from a process that
/// never wrote its report.
fn read_all(paths: &[PathBuf]) -> Result<Profile> {
    let mut merged = Profile::default();
    let mut missing = 0;
    for path in paths {
        match crate::text::read(path)? {
            text if text.is_empty() && paths.len() > 1 => missing += 1,
            text => merged.merge(&crate::text::parse_profile(path, &text)?),
        }
    }
    warn_of_missing(missing);
    Ok(merged)
}

pub fn run(options: &Options) -> Outcome<ExitCode> {
    let outputs = Outputs::<Profile>::new([
        (&options.save, |profile| Ok(profile.to_json())),
        (&options.csv, |profile| Ok(profile.to_csv())),
        (&options.lines, |profile| Ok(crate::bench::workload::lines(profile, usize::MAX))),
        (&options.svg, picture::draw),
    ])?;
    let profiles = list_files(&options.profiles).with(Status::Usage)?;
    // Saving onto one of the profiles keeps a running total, and loses nothing.
    outputs.protect(&profiles, options.save.as_deref())?;
    // Any word of the command may name its script or its data.
    let words = options.command.iter().map(Path::new).filter(|word| word.is_file());
    outputs.protect(words.chain(options.library.as_deref()), None)?;
    if options.command.is_empty() {
        let merged = read_all(&profiles).with(Status::Usage)?;
        outputs.write_with(&merged.table(options.top).to_string(), &merged)?;
        return Ok(ExitCode::SUCCESS);
    }

    let run = launch::run(&options.command, options.library.as_deref(), options.own)?;
    warn_of_missing(run.unreported);
    if run.profile.is_empty() && run.unreported == 0 {
        status::warn(
            "no BLAS call was seen. A BLAS that is linked statically, or that the program opens by \
             its file name, is out of reach",
        );
    }
    if !run.profile.is_empty() {
        let [busy, elapsed] =
            [run.profile.total().time, run.elapsed].map(|time| duration(time.as_secs_f64()));
        let table = run.profile.table(options.top);
        let processes = run.reported;
        let summary = format!("{busy} in BLAS calls, of {elapsed} elapsed; processes: {processes}");
        let _ = writeln!(std::io::stderr(), "\n{summary}\n\n{table}");
    }
    match outputs.write(&run.profile) {
        Err(Failure(_, error)) if run.status != 0 => status::warn(format_args!("{error:#}")),
        written => written?,
    }
    Ok(ExitCode::from(run.status))
}
