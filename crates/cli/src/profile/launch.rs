//! Runs a command with our library preloaded, and gathers its processes' profiles.

use crate::status::{Outcome, Status, With};
use anyhow::{Context, Result, ensure};
use ferroblas_host::counters::{Profile, internal::COLLECTING_FOLDER};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, ffi::OsString, fs};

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

/// Checks that `path` loads, and is our library. If it cannot be preloaded, the dynamic loader only
/// prints a warning and runs the program without it.
fn check_library(path: &Path) -> Result<()> {
    // SAFETY: loading runs the library's initialisers, which preloading it is about to do as well.
    // The symbol is only looked up, and never called.
    let is_ours = unsafe {
        let library = libloading::Library::new(path);
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        library.get::<*const ()>("ferroblas_get_num_threads").is_ok()
    };
    ensure!(is_ours, "{} is not ferroblas's library, so it would count nothing", path.display());
    Ok(())
}

/// The library that `--library` names, or else `../lib/libferroblas.so` relative to this program,
/// or else the `libferroblas.so` that the dynamic loader finds.
fn find_library(named: Option<&Path>) -> Result<PathBuf> {
    let checked = |path: &Path| {
        let found = fs::canonicalize(path);
        let path = found.with_context(|| format!("cannot find {}", path.display()))?;
        check_library(&path).map(|()| path)
    };
    if let Some(named) = named {
        return checked(named);
    }
    let program = env::current_exe()?;
    let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    let installed = Path::new("libferroblas.so");
    let found = checked(&prefix.join("lib").join(installed));
    found
        .or_else(|error| check_library(installed).map(|()| installed.into()).map_err(|_| error))
        .with_context(|| {
            format!(
                "profile needs the C library, which `cargo install` cannot build. In ferroblas's \
                 repository, run `cargo xtask dist --prefix {}`; or name it with --library",
                prefix.display()
            )
        })
}

/// The value for `LD_PRELOAD`, with `library` first. Spaces and colons separate its paths, so a
/// library whose path has one is copied to `folder`.
fn preload(library: PathBuf, folder: &Path) -> Result<OsString> {
    let is_plain = |path: &Path| !path.to_string_lossy().contains([' ', ':']);
    let mut path = library.clone();
    if !is_plain(&path) {
        path = folder.join("libferroblas.so");
        ensure!(is_plain(&path), "LD_PRELOAD cannot name {}: set TMPDIR", path.display());
        fs::copy(library, &path)?;
    }
    let mut value = path.into_os_string();
    value.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|others| [":".into(), others]));
    Ok(value)
}

/// Makes this process survive the signals that end the command, so that it can still report. SIGINT
/// and SIGQUIT are ignored, since the terminal sends them to the child too. SIGTERM and SIGHUP are
/// forwarded to the child.
#[cfg_attr(not(unix), allow(unused_variables, reason = "there are no signals"))]
fn survive_signals(child: u32) {
    #[cfg(unix)]
    {
        use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CHILD: AtomicU32 = AtomicU32::new(0);
        extern "C" fn forward(signal: libc::c_int) {
            // SAFETY: `kill` is async-signal-safe, and takes no pointers.
            unsafe { libc::kill(CHILD.load(Relaxed) as libc::pid_t, signal) };
        }
        CHILD.store(child, Relaxed);
        let ignore = libc::SIG_IGN;
        let forward = forward as *const () as libc::sighandler_t;
        let signals = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];
        for (signal, handler) in signals.into_iter().zip([ignore, ignore, forward, forward]) {
            // SAFETY: the handler is `SIG_IGN` or `forward`, which only loads an atomic and calls
            // `kill`, and so is async-signal-safe.
            unsafe { libc::signal(signal, handler) };
        }
    }
}

/// The exit status as a shell reports it: 128 plus the signal's number if the command was killed.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().unwrap_or(1) as u8
}

pub fn run(command: &[OsString], library: Option<&Path>) -> Outcome<Run> {
    let status = if library.is_some() { Status::Usage } else { Status::CouldNotRun };
    run_with(command, find_library(library).with(status)?).with(Status::CouldNotRun)
}

fn run_with(command: &[OsString], library: PathBuf) -> Result<Run> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let reports = std::path::absolute(folder.path().join(COLLECTING_FOLDER))?;
    fs::create_dir(&reports)?;
    // The final slash marks it as a folder even to a process that starts after it is gone.
    let mut child = Command::new(&command[0]);
    child.args(&command[1..]).env("FERROBLAS_PROFILE", reports.join(""));
    child.env("LD_PRELOAD", preload(library, folder.path())?);
    let start = Instant::now();
    let mut child =
        child.spawn().with_context(|| format!("cannot run {}", command[0].display()))?;
    survive_signals(child.id());
    let status = exit_code(child.wait()?);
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
