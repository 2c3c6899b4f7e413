//! The supervisor's handle on a worker process.

use super::cards::Survey;
use super::protocol::{MARKER, Message, Request, WORKER_FLAG};
use anyhow::{Context, Result, bail};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, sync::mpsc, thread};

/// How long a process gets to end. One that is stuck in a driver cannot even be killed.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// The time that the drivers get to list their devices, in addition to `--timeout`.
const SURVEY_SECONDS: f64 = 120.0;

/// A worker, which is killed when this is dropped.
pub struct Worker(Child);

/// Makes the worker deaf to the signals that a terminal or a batch system sends to all of a job's
/// processes, since the supervisor decides what they mean, and has it die with the supervisor.
#[cfg(unix)]
fn tie_to_supervisor(command: &mut Command) {
    let in_child = || {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // SAFETY: `SIG_IGN` is a valid disposition for these signals.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        // The worker also ends when its input closes, but not while it is stopped.
        #[cfg(target_os = "linux")]
        // SAFETY: this option takes a signal's number, and no pointer.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)
        };
        Ok(())
    };
    // SAFETY: `in_child` only makes system calls that are safe after `fork`.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, in_child) };
}

/// Keeps Ctrl-C from the worker, since the supervisor decides what it means.
#[cfg(windows)]
fn tie_to_supervisor(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
}

/// Delivers the messages in a worker's output, and passes the rest on to standard error.
fn read_messages(output: impl Read, deliver: &impl Fn(Option<Message>)) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let parsed = line.split_once(MARKER).and_then(|(other, json)| {
            Some((other, Some(serde_json::from_str::<Message>(json).ok()?)))
        });
        let (other, message) = parsed.unwrap_or((&line, None));
        if !other.is_empty() {
            let _ = writeln!(io::stderr(), "{other}");
        }
        if message.is_some() {
            deliver(message);
        }
    }
}

impl Worker {
    /// Starts a worker. `deliver` gets each of its messages, and then `None` when it has ended.
    pub fn spawn(
        request: &Request,
        deliver: impl Fn(Option<Message>) + Send + 'static,
    ) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(WORKER_FLAG).stdin(Stdio::piped()).stdout(Stdio::piped());
        if crate::memory::room_under_ulimit().is_some() {
            // glibc would reserve 64 MiB of the limited address space for each thread.
            command.env("MALLOC_ARENA_MAX", "1");
        }
        tie_to_supervisor(&mut command);
        let mut worker = Self(command.spawn().context("cannot start a process")?);
        let output = worker.0.stdout.take().expect("it is piped");
        thread::Builder::new().spawn(move || {
            read_messages(output, &deliver);
            deliver(None);
        })?;
        worker.write_line(&serde_json::to_string(request)?);
        Ok(worker)
    }

    /// If the worker is dead, its output says so.
    fn write_line(&mut self, text: &str) {
        let _ = writeln!(self.0.stdin.as_mut().expect("it is piped"), "{text}");
    }

    /// Lets the worker start its next repeat.
    pub fn permit_repeat(&mut self) {
        self.write_line("");
    }

    /// Waits a while for the process to end.
    pub fn wait(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.0.try_wait() {
                Ok(None) if start.elapsed() < EXIT_TIME => thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    /// Says how a worker died whose output has ended before its last message.
    pub fn cause_of_death(&mut self) -> String {
        self.wait().map_or("its process died".into(), |how| format!("its process died ({how})"))
    }

    pub fn kill(&mut self) {
        let _ = self.0.kill();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        self.wait();
    }
}

/// Has a worker find the devices with `names`, or every GPU if there are none.
pub fn survey(names: &[String], timeout: f64) -> Result<Survey> {
    // The host needs no driver.
    if matches!(names, [name] if name == "host") {
        return Survey::new(names);
    }
    let (sender, receiver) = mpsc::channel();
    let request = Request::Survey(names.into());
    let mut worker = Worker::spawn(&request, move |message| _ = sender.send(message))?;
    let seconds = SURVEY_SECONDS + timeout;
    match receiver.recv_timeout(Duration::from_secs_f64(seconds)) {
        Ok(Some(Message::Survey(survey))) => Ok(survey),
        Ok(Some(Message::End(Some((_, reason))))) => bail!("{reason}"),
        Ok(_) => bail!("a driver failed to list its devices: {}", worker.cause_of_death()),
        Err(_) => bail!("a driver has not listed its devices within {seconds} s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn messages_are_found_among_a_drivers_output() {
        let end = format!("{MARKER}{{\"End\":null}}\n");
        let output =
            [b"\xff noise\n", end.as_bytes(), b"no newline", end.as_bytes(), b"{}"].concat();
        let count = Cell::new(0);
        read_messages(&output[..], &|message| {
            assert!(matches!(message, Some(Message::End(None))));
            count.set(count.get() + 1);
        });
        assert_eq!(count.get(), 2);
    }
}
