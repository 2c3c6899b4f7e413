//! Runs each job on its own thread, and acts as their watchdog. If a job fails or hangs, the other
//! jobs go on.

use super::plan::Job;
use super::progress::Progress;
use super::record::{Run, Sample};
use super::trial::{Clock, Event, Trial};
use super::verdict::Verdict;
use super::{load, sensors};
use crate::status::is_interrupted;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{panic, thread};

/// The time allowed for setting up, for each GiB of host memory that a job needs, plus two.
const SETUP_SECONDS_PER_GIB: f64 = 30.0;
/// The lowest flop rate that the first product is expected to have.
const SLOWEST_FLOPS: f64 = 1e9;
/// A burst may take this multiple of its expected time before `--timeout` starts to count.
const SLOWDOWN: f64 = 4.0;
/// How often the watchdog looks at the deadlines.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The most messages to handle between two looks at the deadlines.
const MAX_MESSAGES_PER_POLL: usize = 1000;
/// A longer gap between two polls means that the whole process was suspended, as by Ctrl-Z.
const SUSPENSION_SECONDS: f64 = 0.5;
/// When the user interrupts, a burst that is overdue by more than this is reported as hung.
const LATE_SECONDS: f64 = 5.0;

impl Clock for Instant {
    fn now(&self) -> f64 {
        self.elapsed().as_secs_f64()
    }
    fn sleep(&self, seconds: f64) {
        thread::sleep(Duration::from_secs_f64(seconds));
    }
}

enum Message {
    Event(Event),
    Sample(Sample),
    /// The thread's last message, with its failure if it had one.
    End(Option<(Verdict, String)>),
}

/// The body of a job's thread. Returns the verdict and the reason if the device could not be set
/// up, or failed.
fn run_job(job: &Job, clock: Instant, send: &dyn Fn(Message) -> bool) -> Option<(Verdict, String)> {
    let mut load = match load::new(job.card.id(), &job.action.gemm) {
        Ok(load) => load,
        Err(error) => return Some((Verdict::NotRun, format!("{error:#}"))),
    };
    // Sensors are read on the job's thread, because reading them may hang along with the driver.
    // This first reading initialises NVML before anything is timed.
    sensors::read(&job.card);
    let on_event = &mut |event| match event {
        Event::Window(window) => {
            send(Message::Sample(Sample { window, reading: sensors::read(&job.card) }))
        }
        event => send(Message::Event(event)),
    };
    let trial = Trial { action: &job.action, load: &mut *load, clock: &clock, on_event };
    trial.run().err().map(|error| (Verdict::Failed, format!("{error:#}")))
}

pub struct Supervisor {
    pub start: Instant,
    /// The seconds by which a device may miss its deadline before it counts as hung.
    pub timeout: f64,
    pub progress: Progress,
    pub runs: Vec<Run>,
    /// Whether a job's thread is still running, so that the process must skip its exit handlers.
    pub has_abandoned_threads: bool,
    /// The devices that have hung, which are not tried again.
    pub hung: Vec<ferroblas_device::DeviceId>,
}

/// The watchdog's state for a running job.
struct Watch {
    /// The index in `Supervisor::runs` of the job's current repeat.
    run: usize,
    /// The time by which the job must report again, in seconds since the start.
    deadline: f64,
}

impl Supervisor {
    fn spawn(
        &mut self,
        index: usize,
        job: &Job,
        sender: Sender<(usize, Message)>,
    ) -> Option<Watch> {
        let run = self.runs.len();
        self.runs.push(Run::new(job.clone(), 1));
        if self.hung.contains(&job.card.id()) {
            self.end(run, Verdict::NotRun, "the device hung in an earlier action".into());
            return None;
        }
        let thread_job = job.clone();
        let start = self.start;
        thread::spawn(move || {
            let send = |message| sender.send((index, message)).is_ok();
            let failure =
                panic::catch_unwind(panic::AssertUnwindSafe(|| run_job(&thread_job, start, &send)));
            send(Message::End(
                failure.unwrap_or(Some((Verdict::Failed, "its thread panicked".into()))),
            ));
        });
        // The first deadline allows for generating the data, compiling the kernels, and one product
        // on a very slow device.
        let gemm = &job.action.gemm;
        let host_gib = gemm.footprint().host / f64::from(1 << 30);
        let setup = SETUP_SECONDS_PER_GIB * (2.0 + host_gib) + gemm.flops() / SLOWEST_FLOPS;
        Some(Watch { run, deadline: self.start.now() + setup + self.timeout })
    }

    fn end(&mut self, run: usize, verdict: Verdict, reason: String) {
        self.runs[run].end(verdict, reason);
        self.progress.ended(&self.runs[run]);
    }

    /// Handles a message from a job. Returns false if it was the job's last.
    fn handle(&mut self, watch: &mut Watch, message: Message) -> bool {
        let run = &mut self.runs[watch.run];
        match message {
            Message::Event(Event::Busy(seconds)) => {
                watch.deadline = self.start.now() + SLOWDOWN * seconds + self.timeout;
            }
            Message::Event(Event::Ramp) => {
                // If the current run already has a verdict, this ramp begins the next repeat.
                if run.verdict != Verdict::Interrupted {
                    let next = Run::new(run.job.clone(), run.repeat + 1);
                    watch.run = self.runs.len();
                    self.runs.push(next);
                }
                self.progress.ramp(&self.runs[watch.run], true);
            }
            Message::Event(Event::Stress) => self.progress.ramp(run, false),
            Message::Sample(sample) => {
                run.samples.push(sample);
                self.progress.sampled(run);
            }
            Message::Event(Event::Done) => {
                run.judge(true);
                self.progress.ended(run);
            }
            Message::Event(Event::Wrong(what)) => self.end(watch.run, Verdict::Wrong, what),
            Message::Event(Event::Window(_)) => unreachable!("it comes as a sample"),
            Message::End(failure) => {
                if let Some((verdict, reason)) = failure.filter(|_| run.verdict != Verdict::Wrong) {
                    self.end(watch.run, verdict, reason);
                }
                return false;
            }
        }
        true
    }

    /// Runs `jobs` in parallel, until all have ended or the user interrupts.
    pub fn run(&mut self, jobs: &[Job]) {
        if is_interrupted() {
            return self.runs.extend(jobs.iter().map(|job| Run::new(job.clone(), 1)));
        }
        let (sender, receiver) = mpsc::channel();
        let mut watches: Vec<_> = jobs
            .iter()
            .enumerate()
            .map(|(index, job)| self.spawn(index, job, sender.clone()))
            .collect();
        let mut last_poll = self.start.now();
        while watches.iter().any(Option::is_some) && !is_interrupted() {
            let first = receiver.recv_timeout(POLL_INTERVAL).ok();
            // Time for which the whole process was suspended does not count against any device.
            let gap = self.start.now() - std::mem::replace(&mut last_poll, self.start.now());
            if gap > SUSPENSION_SECONDS {
                watches.iter_mut().flatten().for_each(|watch| watch.deadline += gap);
            }
            let pending = receiver.try_iter().take(MAX_MESSAGES_PER_POLL);
            for (index, message) in first.into_iter().chain(pending) {
                watches[index].take_if(|watch| !self.handle(watch, message));
            }
            for (slot, job) in watches.iter_mut().zip(jobs) {
                if let Some(watch) = slot.take_if(|watch| self.start.now() > watch.deadline) {
                    self.abandon_hung(&watch, job);
                }
            }
        }
        for watch in watches.iter().flatten() {
            self.abandon_interrupted(watch);
        }
    }

    /// Gives up on a job that has missed its deadline.
    fn abandon_hung(&mut self, watch: &Watch, job: &Job) {
        self.has_abandoned_threads = true;
        self.hung.push(job.card.id());
        if self.runs[watch.run].verdict != Verdict::Wrong {
            let reason = format!("it hung: a burst is over {} s late", self.timeout);
            self.end(watch.run, Verdict::Failed, reason);
        }
    }

    /// Records the state of a job that was still running when the user interrupted.
    fn abandon_interrupted(&mut self, watch: &Watch) {
        self.has_abandoned_threads = true;
        let run = &mut self.runs[watch.run];
        let repeats = run.job.action.schedule.repeats;
        let late = self.start.now() + self.timeout - watch.deadline;
        if run.verdict == Verdict::Interrupted && late > LATE_SECONDS {
            self.end(watch.run, Verdict::Failed, format!("it hung: a burst is {late:.0} s late"));
        } else if run.verdict == Verdict::Interrupted {
            run.judge(false);
            self.progress.ended(run);
        } else if run.repeat < repeats {
            // The job was between two repeats, so the next one is the one that was interrupted.
            let next = Run::new(run.job.clone(), run.repeat + 1);
            self.runs.push(next);
        }
    }
}
