//! `ferroblas bench`: times and verifies cases, alone or in a race against other libraries.

mod case;
mod chart;
mod cublas;
mod library;
mod problem;
mod race;
mod replay;
mod report;
pub mod workload;

use crate::status::{self, Failure, Outcome, Status, With};
use anyhow::{Context, anyhow};
use case::Case;
use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressStyle};
use library::{Library, Peer};
use report::Row;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  ferroblas bench -f gemm -r d -m 1000 -n 1000 -k 1000 --verify
  ferroblas bench --suite small --threads 1 --peer openblas=libopenblas.so.0
  ferroblas bench --suite gpu --device cuda:0 --peer cublas
  ferroblas bench --replay calls.txt --csv
  ferroblas bench --replay profile.json --peer mkl=libmkl_rt.so";

#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true, args_override_self = true)]
#[command(group(
    ArgGroup::new("cases").args(["function", "replay", "suite"]).multiple(true).required(true)
))]
pub struct Options {
    /// Run the cases in FILE: a profile, or one line of flags each; `-` is standard input
    #[arg(long, value_name = "FILE")]
    replay: Vec<PathBuf>,
    /// Of a profile, run the N shapes with the most time exactly, and one of each kind of the rest
    #[arg(long, value_name = "N", default_value_t = 100)]
    shapes: usize,
    /// Run a built-in list of cases
    #[arg(long, value_enum)]
    suite: Vec<replay::Suite>,
    /// Race another BLAS, or `cublas`. Libraries that it needs first go before it, as in a PATH
    #[arg(long, value_name = "NAME=LIBRARY")]
    peer: Vec<Peer>,
    /// Threads for every library [default: as `ferroblas info` shows]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Turns that each library takes; the median is reported
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Start the operands this many bytes past a cache line
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(..64))]
    offset: u8,
    /// Hand a GPU's general products to cuBLAS or rocBLAS
    #[arg(long, requires = "device")]
    vendor: bool,
    /// Draw each case's speed over the fastest peer's into FILE
    #[arg(long, value_name = "FILE", requires = "peer")]
    svg: Option<PathBuf>,
    /// Print comma-separated values instead of a table
    #[arg(long)]
    csv: bool,
    #[command(flatten, next_help_heading = "The case, as for hipblas-bench")]
    case: Case,
}

impl Options {
    /// With a file or a suite, `-f` picks among its cases, and `-v`, `-i` and `-j` apply to all.
    fn cases(&self) -> anyhow::Result<Vec<Case>> {
        if self.replay.is_empty() && self.suite.is_empty() {
            problem::check_supported(&self.case)?;
            return Ok(vec![self.case.clone()]);
        }
        let mut cases: Vec<Case> = self.suite.iter().flat_map(|suite| suite.cases()).collect();
        for path in &self.replay {
            cases.extend(replay::read(path, self.shapes)?);
        }
        cases.retain(|case| self.case.function.is_none() || case.function == self.case.function);
        anyhow::ensure!(!cases.is_empty(), "there is no case to run");
        for case in &mut cases {
            case.verify = case.verify.max(self.case.verify);
            case.tf32 = self.case.tf32;
            case.iters = self.case.iters.or(case.iters);
            case.cold_iters = self.case.cold_iters.or(case.cold_iters);
        }
        Ok(cases)
    }
}

pub fn run(options: Options) -> Outcome {
    let cases = options.cases().with(Status::Usage)?;
    let threads = options.threads.map_or_else(ferroblas_host::threads, usize::from);
    ferroblas_host::set_threads(threads);
    let libraries = Library::load_all(&options.peer, threads, options.case.device.as_deref())
        .with(Status::CouldNotRun)?;
    for library in &libraries {
        library.choose_products(options.vendor, options.case.tf32).with(Status::CouldNotRun)?;
    }

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    let progress =
        ProgressBar::new(cases.len() as u64).with_style(style.with(Status::CouldNotRun)?);
    let (mut rows, mut skipped) = (Vec::new(), 0);
    for case in &cases {
        let race = |mut problem: problem::Problem| {
            progress.set_message(problem.label.clone());
            let laps = race::run(&mut problem, case, &libraries, options.rounds.into())?;
            Ok(Row::new(&problem, case.calls, laps))
        };
        match problem::build(case, options.offset.into()).and_then(race) {
            Ok(row) => {
                progress.suspend(|| row.complaints(&libraries).for_each(status::warn));
                rows.push(row);
            }
            Err(error) => {
                progress.suspend(|| status::warn(format_args!("{}{error:#}", case.origin)));
                skipped += 1;
            }
        }
        progress.inc(1);
    }
    progress.finish_and_clear();

    if !rows.is_empty() {
        let report = if options.csv { report::csv } else { report::table };
        status::print(&report(&libraries, &rows, skipped))?;
    }
    if let Some(path) = &options.svg {
        let ratios: Vec<_> = rows.iter().filter_map(Row::labelled_ratio).collect();
        let svg = chart::draw(&report::title(&libraries), &ratios).with(Status::CouldNotRun)?;
        let written = std::fs::write(path, svg);
        written.with_context(|| format!("cannot write {}", path.display())).with(Status::Usage)?;
    }
    match rows.iter().filter(|row| row.is_wrong()).count() {
        0 if skipped == 0 => Ok(()),
        0 => Err(Failure(
            Status::CouldNotRun,
            anyhow!("{skipped} of {} cases could not run", cases.len()),
        )),
        wrong => Err(Failure(
            Status::WrongResult,
            anyhow!("{wrong} of {} cases gave a wrong result", rows.len()),
        )),
    }
}
