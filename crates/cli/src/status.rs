//! Exit statuses, messages to the user, and interrupts.

use std::io::{self, Write};
use std::process::ExitCode;
use std::{sync::OnceLock, time::Instant};

pub const HELP: &str = "Exit status: 0 passed, 1 a wrong result or a missed target, \
                        2 bad usage or file, 3 could not run.";

/// An exit status other than success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    WrongResult = 1,
    Usage = 2,
    CouldNotRun = 3,
}

/// The status to exit with, and the error to print.
#[derive(Debug)]
pub struct Failure(pub Status, pub anyhow::Error);

pub type Outcome<T = ()> = Result<T, Failure>;

/// Gives an error its exit status.
pub trait With<T> {
    fn with(self, status: Status) -> Outcome<T>;
}

impl<T, E: Into<anyhow::Error>> With<T> for Result<T, E> {
    fn with(self, status: Status) -> Outcome<T> {
        self.map_err(|error| Failure(status, error.into()))
    }
}

/// Writes lines to standard output. A broken pipe, as from `| head`, is not an error.
pub fn print(text: &str) -> Outcome {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.with(Status::CouldNotRun),
    }
}

/// Writes a message to standard error.
pub fn warn(text: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "ferroblas: {text}");
}

pub fn exit(outcome: Outcome<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|Failure(status, error)| {
        warn(format_args!("{error:#}"));
        ExitCode::from(status as u8)
    })
}

/// Ends the process without running its exit handlers, because a driver's handler may wait for ever
/// for a device that has hung.
pub fn exit_now(outcome: Outcome) -> ! {
    let status = outcome.as_ref().map_or_else(|failure| failure.0 as i32, |()| 0);
    exit(outcome.map(|()| ExitCode::SUCCESS));
    let _ = io::stdout().flush();
    #[cfg(unix)]
    // SAFETY: `_exit` has no preconditions, and does not return.
    unsafe {
        libc::_exit(status)
    }
    #[cfg(not(unix))]
    std::process::exit(status)
}

/// The time of the first interrupt.
static FIRST_INTERRUPT: OnceLock<Instant> = OnceLock::new();

/// From now on, Ctrl-C and SIGTERM only set [`is_interrupted`]. A second signal, at least a second
/// after the first, ends the process at once.
pub fn catch_interrupts() -> Outcome {
    let handler = || {
        // `timeout` and some shells send each signal twice, at once.
        if FIRST_INTERRUPT.get_or_init(Instant::now).elapsed().as_secs() >= 1 {
            exit_now(Err(Failure(
                Status::CouldNotRun,
                anyhow::anyhow!("it was interrupted twice"),
            )));
        }
    };
    // `ctrlc` also takes over SIGHUP, which must stay ignored under `nohup`. So first find out how
    // it is handled.
    // SAFETY: `SIG_IGN` is a valid disposition for SIGHUP, and installs no code.
    #[cfg(unix)]
    let on_hangup = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    ctrlc::set_handler(handler).with(Status::CouldNotRun)?;
    #[cfg(unix)]
    if on_hangup == libc::SIG_IGN {
        // SAFETY: `SIG_IGN` is a valid disposition for SIGHUP, and installs no code.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    FIRST_INTERRUPT.get().is_some()
}

/// Combines a run's verdict with the result of writing its report. If both failed, the verdict sets
/// the exit status, and the write error is printed as a warning.
pub fn verdict_first(verdict: Outcome, written: Outcome) -> Outcome {
    if let (Err(_), Err(Failure(_, error))) = (&verdict, &written) {
        warn(format_args!("{error:#}"));
    }
    verdict.and(written)
}
