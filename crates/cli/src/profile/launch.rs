//! Runs a command with our library preloaded, and gathers its processes' profiles.

use crate::preload::{self, Preloaded};
use crate::status::{Outcome, Status, With};
use anyhow::{Context, Result};
use ferroblas_host::counters::{Profile, internal::COLLECTING_FOLDER};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{ffi::OsString, fs};

/// The result of profiling a command.
pub struct Run {
    pub status: u8,
    pub elapsed: Duration,
    pub profile: Profile,
    /// The number of processes that wrote a report.
    pub reported: usize,
    /// The number of processes that made calls but wrote no report.
    pub unreported: usize,
}

/// The libraries to preload. To count on another BLAS, our forwarders go before it.
fn libraries(named: Option<&Path>, is_own: bool) -> Outcome<Vec<PathBuf>> {
    let installed = |name| preload::installed(name).with(Status::CouldNotRun);
    Ok(match named.map(preload::named).transpose().with(Status::Usage)? {
        Some((ours, true)) => vec![ours],
        Some((other, false)) => vec![installed(preload::FORWARDERS)?, other],
        None => vec![installed(if is_own { preload::FORWARDERS } else { preload::OURS })?],
    })
}

/// Profiles `command` on the library that is `named`, on its own BLAS if `is_own`, or else on ours.
pub fn run(command: &[OsString], named: Option<&Path>, is_own: bool) -> Outcome<Run> {
    run_with(command, &libraries(named, is_own)?).with(Status::CouldNotRun)
}

fn run_with(command: &[OsString], libraries: &[PathBuf]) -> Result<Run> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let reports = std::path::absolute(folder.path().join(COLLECTING_FOLDER))?;
    fs::create_dir(&reports)?;
    let mut child = Preloaded::new(command, libraries)?;
    // The final slash marks it as a folder even to a process that starts after it is gone.
    child.command.env("FERROBLAS_PROFILE", reports.join(""));
    let start = Instant::now();
    let status = child.wait()?;
    let elapsed = start.elapsed();

    let mut run = Run { status, elapsed, profile: Profile::default(), reported: 0, unreported: 0 };
    for report in fs::read_dir(reports)? {
        match Profile::from_json(&fs::read_to_string(report?.path())?) {
            Ok(profile) => {
                run.profile.merge(&profile);
                run.reported += 1;
            }
            Err(_) => run.unreported += 1,
        }
    }
    Ok(run)
}
