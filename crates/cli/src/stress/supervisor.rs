//! Runs each job in a process of its own, starts their loads together, and acts as their watchdog.
//! If a job fails, hangs or dies, the other jobs go on.

use super::plan::Job;
use super::process::Worker;
use super::progress::Progress;
use super::protocol::{Message, Request};
use super::record::{Run, Sample};
use super::trial::{Clock, Event};
use super::verdict::Verdict;
use crate::status::is_interrupted;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

/// The time allowed for setting up, for each GiB of host memory that a job needs, plus two.
const SETUP_SECONDS_PER_GIB: f64 = 30.0;
/// The lowest rate, in bytes per second, at which memory is expected to be allocated and checked.
const SLOWEST_BANDWIDTH: f64 = 2e8;
/// The lowest flop rate that the first products are expected to have.
const SLOWEST_FLOPS: f64 = 1e9;
/// A burst may take this multiple of its expected time before `--timeout` starts to count.
const SLOWDOWN: f64 = 4.0;
/// How often the watchdog looks at the deadlines.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The most messages to handle between two looks at the deadlines.
const MAX_MESSAGES_PER_POLL: usize = 1000;
/// A longer gap between two polls means that the whole job was suspended, as by Ctrl-Z.
const SUSPENSION_SECONDS: f64 = 0.5;
/// When the user interrupts, a burst that is overdue by more than this is reported as hung.
const LATE_SECONDS: f64 = 5.0;

pub struct Supervisor {
    pub start: Instant,
    /// The seconds by which a device may miss its deadline before it counts as hung.
    pub timeout: f64,
    pub progress: Progress,
    pub runs: Vec<Run>,
    /// The devices that have hung, which are not tried again.
    pub hung: Vec<ferroblas_device::DeviceId>,
}

/// The watchdog's state for a running job.
struct Watch {
    worker: Worker,
    /// The index in `Supervisor::runs` of the job's current repeat.
    run: usize,
    /// When the worker was started. Times are in seconds since the supervisor's start.
    spawned: f64,
    /// The time by which the job must report again. It is `None` while it waits for the others.
    deadline: Option<f64>,
}

/// The time for generating the data, compiling the kernels, filling the memory and the first
/// products, on a very slow device.
fn setup_seconds(job: &Job) -> f64 {
    let gemm = &job.action.gemm;
    SETUP_SECONDS_PER_GIB * (2.0 + gemm.footprint().host / f64::from(1 << 30))
        + job.most_device_bytes() / SLOWEST_BANDWIDTH
        + SLOWDOWN * gemm.flops() / SLOWEST_FLOPS
}

impl Supervisor {
    /// Starts a job's worker, whose messages go to `sender` along with `index`.
    fn spawn(
        &mut self,
        index: usize,
        job: &Job,
        sender: Sender<(usize, Option<Message>)>,
    ) -> Option<Watch> {
        let run = self.runs.len();
        self.runs.push(Run::new(job.clone()));
        if self.hung.contains(&job.card.id) {
            self.end(run, Verdict::NotRun, "the device hung in an earlier action".into());
            return None;
        }
        let request = Request::Run(Box::new(job.clone()));
        let worker = Worker::spawn(&request, move |message| _ = sender.send((index, message)))
            .map_err(|error| self.end(run, Verdict::NotRun, format!("{error:#}")))
            .ok()?;
        let spawned = self.start.now();
        let deadline = Some(spawned + setup_seconds(job) + self.timeout);
        Some(Watch { worker, run, spawned, deadline })
    }

    /// Gives a run its verdict, unless it has one that is as bad already.
    fn end(&mut self, run: usize, verdict: Verdict, reason: String) {
        let run = &mut self.runs[run];
        if verdict > run.verdict {
            run.end(verdict, reason);
            run.ended = Some(self.start.now());
            self.progress.ended(run);
        }
    }

    fn handle_event(&mut self, watch: &mut Watch, event: Event) {
        let now = self.start.now();
        let run = &mut self.runs[watch.run];
        match event {
            Event::Busy(seconds) => watch.deadline = Some(now + SLOWDOWN * seconds + self.timeout),
            Event::Ready => watch.deadline = None,
            Event::Ramp => {
                // If the current run already has a verdict, this ramp begins the next repeat.
                if run.verdict != Verdict::Interrupted {
                    let next = run.next_repeat();
                    watch.run = self.runs.len();
                    self.runs.push(next);
                }
                self.runs[watch.run].began = Some(now);
                self.progress.ramp(&self.runs[watch.run], true);
            }
            Event::Stress => self.progress.ramp(run, false),
            Event::Done => {
                run.judge(true);
                run.ended = Some(now);
                self.progress.ended(run);
            }
            Event::Wrong(what) => self.end(watch.run, Verdict::Wrong, what),
            Event::Window(_) => unreachable!("it comes with a reading"),
        }
    }

    /// Handles a message from a worker, or the end of its output. Returns false if the job is over.
    fn handle(&mut self, watch: &mut Watch, message: Option<Message>) -> bool {
        let run = &mut self.runs[watch.run];
        match message {
            Some(Message::Event(event)) => self.handle_event(watch, event),
            Some(Message::Placed(placement)) => {
                run.place(placement);
                self.progress.placed(run);
            }
            Some(Message::Reading(reading)) => run.count_errors(&reading),
            Some(Message::Window(mut window, reading)) => {
                window.end += watch.spawned;
                run.add(Sample { window, reading });
                self.progress.sampled(run);
            }
            Some(Message::Survey(_)) => unreachable!("it was not asked for"),
            Some(Message::End(failure)) => {
                if let Some((verdict, reason)) = failure {
                    self.end(watch.run, verdict, reason);
                }
                // Its exit handlers free the device, and report its BLAS calls if it is profiled.
                watch.worker.wait();
                return false;
            }
            None => {
                let cause = watch.worker.cause_of_death();
                self.end(watch.run, Verdict::Failed, cause);
                return false;
            }
        }
        let Some(reason) = self.runs[watch.run].ecc_failure() else { return true };
        self.end(watch.run, Verdict::Failed, reason);
        false
    }

    /// Runs `jobs` in parallel, until all have ended or the user interrupts.
    pub fn run(&mut self, jobs: &[Job]) {
        if is_interrupted() {
            return self.runs.extend(jobs.iter().cloned().map(Run::new));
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
            // Time for which the whole job was suspended does not count against any device.
            let gap = self.start.now() - std::mem::replace(&mut last_poll, self.start.now());
            if gap > SUSPENSION_SECONDS {
                let deadlines = watches.iter_mut().flatten().flat_map(|it| &mut it.deadline);
                deadlines.for_each(|deadline| *deadline += gap);
            }
            let pending = receiver.try_iter().take(MAX_MESSAGES_PER_POLL);
            for (index, message) in first.into_iter().chain(pending) {
                watches[index].take_if(|watch| !self.handle(watch, message));
            }
            for (slot, job) in watches.iter_mut().zip(jobs) {
                // Against the time of the poll, since waiting for one worker's exit delays the
                // others' messages.
                if let Some(watch) = slot.take_if(|it| it.deadline.is_some_and(|it| last_poll > it))
                {
                    self.hung.push(job.card.id);
                    let reason = format!("it hung: a burst is over {} s late", self.timeout);
                    self.end(watch.run, Verdict::Failed, reason);
                }
            }
            if watches.iter().flatten().all(|watch| watch.deadline.is_none()) {
                for watch in watches.iter_mut().flatten() {
                    watch.worker.permit_repeat();
                    watch.deadline = Some(self.start.now() + LATE_SECONDS + self.timeout);
                }
            }
        }
        for watch in watches.iter_mut().flatten() {
            watch.worker.kill();
            self.record_interruption(watch);
        }
    }

    /// Records the state of a job that was still running when the user interrupted.
    fn record_interruption(&mut self, watch: &Watch) {
        let now = self.start.now();
        let run = &mut self.runs[watch.run];
        let repeats = run.job.action.schedule.repeats;
        let late = watch.deadline.map_or(0.0, |deadline| now + self.timeout - deadline);
        if run.verdict == Verdict::Interrupted && late > LATE_SECONDS {
            self.end(watch.run, Verdict::Failed, format!("it hung: a burst is {late:.0} s late"));
        } else if run.verdict == Verdict::Interrupted {
            run.judge(false);
            run.ended = Some(now);
            self.progress.ended(run);
        } else if run.repeat < repeats {
            // The job was between two repeats, so the next one is the one that was interrupted.
            let next = run.next_repeat();
            self.runs.push(next);
        }
    }
}
