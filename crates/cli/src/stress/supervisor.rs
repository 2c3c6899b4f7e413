//! Runs each job on a thread of its own, and goes on without one that fails or hangs.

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

/// The time to set up grows with the work: so many seconds for each GiB of the host's memory.
const SETUP_SECONDS: f64 = 30.0;
/// A burst may take this many times what it should before its timeout starts.
const SLOWDOWN: f64 = 4.0;
const SUSPENSION_SECONDS: f64 = 0.5;
/// At an interrupt, a burst that is this late is taken to have hung.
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
    /// The thread's last, with its failure if it has one.
    End(Option<(Verdict, String)>),
}

fn work(job: &Job, clock: Instant, send: &dyn Fn(Message) -> bool) -> Option<(Verdict, String)> {
    let mut load = match load::new(job.card.id(), &job.action.gemm) {
        Ok(load) => load,
        Err(error) => return Some((Verdict::NotRun, format!("{error:#}"))),
    };
    // Sensors are read on this thread, since a driver that hangs may take them with it.
    sensors::read(&job.card);
    let tell = &mut |event| match event {
        Event::Window(window) => {
            send(Message::Sample(Sample { window, reading: sensors::read(&job.card) }))
        }
        event => send(Message::Event(event)),
    };
    let trial = Trial { action: &job.action, load: &mut *load, clock: &clock, tell };
    trial.run().err().map(|error| (Verdict::Failed, format!("{error:#}")))
}

pub struct Supervisor {
    pub start: Instant,
    /// The seconds of silence after which a device has hung.
    pub timeout: f64,
    pub progress: Progress,
    pub runs: Vec<Run>,
    /// Whether a thread was left behind.
    pub has_strays: bool,
    /// The devices that have hung, which are not tried again.
    pub hung: Vec<ferroblas_device::DeviceId>,
}

/// A job that is running: its latest run, and when it must next be heard of.
struct Watch {
    run: usize,
    deadline: f64,
}

impl Supervisor {
    fn spawn(
        &mut self,
        index: usize,
        job: &Job,
        sender: Sender<(usize, Message)>,
    ) -> Option<Watch> {
        let (own, start, run) = (job.clone(), self.start, self.runs.len());
        self.runs.push(Run::new(job.clone(), 1));
        if self.hung.contains(&job.card.id()) {
            self.end(run, Verdict::NotRun, "the device hung in an earlier action".into());
            return None;
        }
        thread::spawn(move || {
            let send = |message| sender.send((index, message)).is_ok();
            let failure = panic::catch_unwind(panic::AssertUnwindSafe(|| work(&own, start, &send)));
            send(Message::End(
                failure.unwrap_or(Some((Verdict::Failed, "its thread panicked".into()))),
            ));
        });
        // The first product may also have kernels to compile, and be the slowest device's.
        let gemm = &job.action.gemm;
        let setup =
            SETUP_SECONDS * (2.0 + gemm.memory()[1] / f64::from(1 << 30)) + gemm.flops() / 1e9;
        Some(Watch { run, deadline: self.start.now() + setup + self.timeout })
    }

    fn end(&mut self, run: usize, verdict: Verdict, reason: String) {
        self.runs[run].end(verdict, reason);
        self.progress.ended(&self.runs[run]);
    }

    /// Takes a job's message in, and tells whether more will come.
    fn hear(&mut self, watch: &mut Watch, message: Message) -> bool {
        let run = &mut self.runs[watch.run];
        match message {
            Message::Event(Event::Busy(seconds)) => {
                watch.deadline = self.start.now() + SLOWDOWN * seconds + self.timeout;
            }
            Message::Event(Event::Ramp) => {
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

    /// Runs jobs side by side, until all have ended or the user interrupts.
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
        let mut awake = self.start.now();
        while watches.iter().any(Option::is_some) && !is_interrupted() {
            let first = receiver.recv_timeout(Duration::from_millis(50)).ok();
            // While the whole process was suspended, no device was late.
            let away = self.start.now() - std::mem::replace(&mut awake, self.start.now());
            if away > SUSPENSION_SECONDS {
                watches.iter_mut().flatten().for_each(|watch| watch.deadline += away);
            }
            for (index, message) in first.into_iter().chain(receiver.try_iter().take(1000)) {
                watches[index].take_if(|watch| !self.hear(watch, message));
            }
            for (slot, job) in watches.iter_mut().zip(jobs) {
                if let Some(watch) = slot.take_if(|watch| self.start.now() > watch.deadline) {
                    self.has_strays = true;
                    self.hung.push(job.card.id());
                    if self.runs[watch.run].verdict != Verdict::Wrong {
                        let reason = format!("it hung: a burst is over {} s late", self.timeout);
                        self.end(watch.run, Verdict::Failed, reason);
                    }
                }
            }
        }
        for watch in watches.into_iter().flatten() {
            self.has_strays = true;
            let run = &mut self.runs[watch.run];
            let repeats = run.job.action.schedule.repeats;
            let late = self.start.now() + self.timeout - watch.deadline;
            if run.verdict == Verdict::Interrupted && late > LATE_SECONDS {
                self.end(
                    watch.run,
                    Verdict::Failed,
                    format!("it hung: a burst is {late:.0} s late"),
                );
            } else if run.verdict == Verdict::Interrupted {
                run.judge(false);
                self.progress.ended(run);
            } else if run.repeat < repeats {
                let next = Run::new(run.job.clone(), run.repeat + 1);
                self.runs.push(next);
            }
        }
    }
}
