//! The process that drives one device. ROCm aborts a process whose card hangs or has an ECC error,
//! and any driver may block for ever, so no driver is loaded in the supervisor's own process.

use super::action::{Fault, Gemm};
use super::cards::{Kind, Survey};
use super::placement::Placement;
use super::plan::Job;
use super::protocol::{MARKER, Message, Request, WORKER_FLAG};
use super::trial::{Event, Load, Trial};
use super::verdict::Verdict;
use super::{load, sensors};
use crate::status::{self, Outcome, Status, With};
use anyhow::Result;
use ferroblas_device::{Device, DeviceId, internal::free_memory};
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::{env, thread, time::Instant};

/// Whether this process was started as a worker.
pub fn is_this_process() -> bool {
    env::args_os().skip(1).eq([WORKER_FLAG])
}

/// Returns false if the supervisor is gone.
fn send(message: Message) -> bool {
    let text = serde_json::to_string(&message).expect("it has no maps");
    // One write, so that a driver's own output cannot land inside it.
    io::stdout().write_all(format!("{MARKER}{text}\n").as_bytes()).is_ok()
}

fn set_up(job: &mut Job) -> Result<Box<dyn Load>> {
    let Job { action, card } = job;
    let device = (card.id != DeviceId::Host).then(|| Device::open(card.id)).transpose()?;
    let free = match &device {
        Some(device) if card.kind == Kind::Separate => free_memory(device)? as f64,
        // The supervisor has shared the host's memory out already.
        _ => f64::INFINITY,
    };
    let mut placement = Placement::new(&action.gemm, action.memory, free)?;
    action.gemm = Gemm { sizes: Some(placement.sizes), ..action.gemm.clone() };
    let load = load::new(device, &action.gemm, &mut placement)?;
    send(Message::Placed(placement));
    Ok(load)
}

/// Returns the verdict and the reason if the device could not be set up, or failed.
fn run_job(mut job: Job, clock: Instant, permits: &Receiver<()>) -> Option<(Verdict, String)> {
    if job.action.injection.is_some_and(|injection| injection.fault == Fault::Abort) {
        forbid_core_dumps();
    }
    // The first reading has the ECC counts to start from, and initialises NVML before anything is
    // timed.
    send(Message::Reading(sensors::read(&job.card)));
    let mut load = match set_up(&mut job) {
        Ok(load) => load,
        Err(error) => return Some((Verdict::NotRun, format!("{error:#}"))),
    };
    let send_reading = || send(Message::Reading(sensors::read(&job.card)));
    let on_event = &mut |event| match event {
        Event::Window(window) => send(Message::Window(window, sensors::read(&job.card))),
        Event::Ready => send(Message::Event(event)) && permits.recv().is_ok(),
        Event::Done => send_reading() && send(Message::Event(event)),
        // The reading comes second, since it may hang along with the driver.
        Event::Wrong(_) => send(Message::Event(event)) && send_reading(),
        event => send(Message::Event(event)),
    };
    let error =
        Trial { action: &job.action, load: &mut *load, clock: &clock, on_event }.run().err()?;
    send_reading();
    Some((Verdict::Failed, format!("{error:#}")))
}

fn forbid_core_dumps() {
    #[cfg(unix)]
    // SAFETY: the pointer is to a valid `rlimit`.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
}

pub fn run() -> Outcome {
    let clock = Instant::now();
    let mut line = String::new();
    io::stdin().read_line(&mut line).with(Status::Usage)?;
    let request = serde_json::from_str(&line).with(Status::Usage)?;
    let (permit, permits) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|_| _ = permit.send(()));
        // The pipe closes when the supervisor ends, however that happens.
        status::exit_now(Ok(()))
    });
    let failure = match request {
        Request::Run(job) => run_job(*job, clock, &permits),
        Request::Survey(names) => match Survey::new(&names) {
            Ok(survey) => {
                send(Message::Survey(survey));
                None
            }
            Err(error) => Some((Verdict::NotRun, format!("{error:#}"))),
        },
    };
    send(Message::End(failure));
    Ok(())
}
