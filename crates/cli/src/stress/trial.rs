//! The course of a test on one device.
//!
//! 1. The operands are read back. One product is verified against the host's reference, and a few
//!    more exactly, on integers.
//! 2. The device is timed, to choose the number of products in a burst.
//! 3. One burst of each phase's length gives the result that all later bursts must reproduce.
//! 4. Each repeat then has a pause, a ramp that warms the device up, and the stress phase, whose
//!    rates are judged. Every burst starts from the same C, and is compared bit for bit. At the
//!    end all of the test's memory is checked once more.

use super::action::{Action, Fault, Injection};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// The default length of a burst. It is long enough that checking the result costs little.
const BURST_SECONDS: f64 = 0.1;
/// The most products in a burst of the default length.
const MAX_BURST_CALLS: f64 = 100_001.0;
/// Calibration stops lengthening its trial burst once that has this many products.
const MAX_CALIBRATION_CALLS: u64 = 10_000;
/// With |beta| > 1, C grows with every product. Bursts are cut short to keep it within this factor.
const MAX_GROWTH: f64 = 4.0;
/// The time over which the ramp measures the rate, to see whether it has reached the target.
const RAMP_WINDOW_SECONDS: f64 = 1.0;
/// The least and the most delay that `--inject slow` adds to a burst.
const SLOW_SECONDS: [f64; 2] = [0.5, 5.0];

/// A burst's checking and copying may take `STALL_FACTOR` times their best time so far, plus
/// `STALL_SECONDS`. Beyond that the device has stalled, and the delay counts against its rate.
const STALL_FACTOR: f64 = 4.0;
const STALL_SECONDS: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Ramp,
    Stress,
}

pub trait Clock {
    /// Seconds since the run began.
    fn now(&self) -> f64;
    fn sleep(&self, seconds: f64);
}

impl Clock for Instant {
    fn now(&self) -> f64 {
        self.elapsed().as_secs_f64()
    }
    fn sleep(&self, seconds: f64) {
        std::thread::sleep(Duration::from_secs_f64(seconds));
    }
}

/// A gemm's matrices on a device. Each method returns only when the device has finished.
pub trait Load {
    /// The number of parts of memory that the bursts take turns in.
    fn parts(&self) -> u64;
    /// Checks the operands that the last burst used, and the part whose turn it is, and moves them
    /// there. Describes the first difference, if any.
    fn move_to_next_part(&mut self) -> Result<Option<String>>;
    /// Checks every operand and every resting part. Describes the first difference, if any.
    fn audit(&mut self) -> Result<Option<String>>;
    /// Copies A, B and the initial C from the host again, and returns the number of bytes.
    fn upload(&mut self) -> Result<u64>;
    /// Resets C to its initial value.
    fn restore(&mut self) -> Result<()>;
    /// Runs `calls` products back to back, all into C.
    fn multiply(&mut self, calls: u64) -> Result<()>;
    /// Checks on the host that C is the result of one product. Describes the mismatch, if any.
    fn verify(&mut self) -> Result<Option<String>>;
    /// Runs products that have no rounding, and describes the first wrong entry, if any. It leaves
    /// anything in C.
    fn verify_exactly(&mut self) -> Result<Option<String>>;
    /// Saves C as the result that later bursts of `phase` must reproduce.
    fn save_expected(&mut self, phase: Phase) -> Result<()>;
    /// Compares C bit for bit with the expected result. Describes the first difference, if any.
    fn compare(&mut self, phase: Phase) -> Result<Option<String>>;
    /// Inverts the lowest bit in `entries` entries of C.
    fn flip_bits(&mut self, entries: usize) -> Result<()>;
    /// Makes the lowest bit of the last entry in the last part wrong, unless it is already.
    fn flip_last_bit(&mut self) -> Result<()>;
}

/// The totals of the bursts over which one rate is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The time at which the window ended, in seconds since the run began.
    pub end: f64,
    pub gflops: f64,
    pub bursts: u64,
    pub multiplying_seconds: f64,
    pub checking_seconds: f64,
    pub copying_seconds: f64,
    /// The part of the checking and copying time that was a stall. It counts against `gflops`.
    pub stalled_seconds: f64,
    pub bytes_copied: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The next step should take about this many seconds. The watchdog sets its deadline by it.
    Busy(f64),
    /// The device is ready for a repeat. The receiver returns once all other devices are too.
    Ready,
    /// A repeat begins, with its ramp.
    Ramp,
    /// The ramp has ended, and the stress phase begins.
    Stress,
    /// A window of the stress phase has ended.
    Window(Window),
    /// The repeat is complete.
    Done,
    /// A result was wrong, which ends the trial.
    Wrong(String),
}

pub struct Trial<'a> {
    pub action: &'a Action,
    pub load: &'a mut dyn Load,
    pub clock: &'a dyn Clock,
    /// Receives each event, and returns false to cancel the trial.
    pub on_event: &'a mut dyn FnMut(Event) -> bool,
}

/// Why a trial ends early.
enum Stop {
    Wrong(String),
    Failed(anyhow::Error),
    Cancelled,
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

type Step<T = ()> = Result<T, Stop>;

/// Ends the trial if the check that is described as `when` has found a difference.
fn expect_none(difference: Option<String>, when: &str) -> Step {
    difference.map_or(Ok(()), |what| Err(Stop::Wrong(format!("{when}: {what}"))))
}

/// The bursts of one phase.
struct Burst {
    phase: Phase,
    calls: u64,
    /// The time that the products of one burst are expected to take.
    seconds: f64,
    /// The shortest time that a burst's checking and copying have taken so far.
    overhead: f64,
}

impl Trial<'_> {
    /// # Errors
    /// If the device fails. A wrong result is not an error, but an [`Event::Wrong`].
    pub fn run(mut self) -> Result<()> {
        match self.repeats() {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Wrong(what)) => _ = (self.on_event)(Event::Wrong(what)),
            Err(Stop::Cancelled) | Ok(()) => {}
        }
        Ok(())
    }

    fn emit(&mut self, event: Event) -> Step {
        if (self.on_event)(event) { Ok(()) } else { Err(Stop::Cancelled) }
    }

    /// Runs `work`, and returns its result and the seconds that it took.
    fn timed<T>(&mut self, work: impl FnOnce(&mut dyn Load) -> Result<T>) -> Step<(T, f64)> {
        let start = self.clock.now();
        Ok((work(self.load)?, self.clock.now() - start))
    }

    /// Times the device, and returns the bursts of the ramp and of the stress phase.
    fn calibrate(&mut self) -> Step<[Burst; 2]> {
        let schedule = self.action.schedule;
        let mut calls = 1;
        let mut seconds_per_call = self.timed(|load| load.multiply(1))?.1;
        // The time of one short product is mostly launch and synchronisation, so time longer runs.
        while schedule.calls.is_none()
            && calls as f64 * seconds_per_call < BURST_SECONDS / 4.0
            && calls < MAX_CALIBRATION_CALLS
        {
            calls *= 4;
            seconds_per_call = self.timed(|load| load.multiply(calls))?.1 / calls as f64;
        }
        let mut burst_seconds = BURST_SECONDS.min(schedule.window / 2.0);
        if self.load.parts() > 1 {
            // Every part should get its turn well within the duration.
            burst_seconds = burst_seconds.min(schedule.duration / (2 * self.load.parts()) as f64);
        }
        // An odd number, so that all products but the last cancel in pairs.
        let default_calls = (burst_seconds / seconds_per_call).min(MAX_BURST_CALLS) as u64 | 1;
        let growth = self.action.gemm.beta.abs();
        let max_calls =
            if growth > 1.0 { (MAX_GROWTH.log(growth) as u64).max(1) } else { u64::MAX };
        Ok([Phase::Ramp, Phase::Stress].map(|phase| {
            let wanted = schedule.calls.map_or(default_calls, |calls| calls[phase as usize]);
            let calls = wanted.min(max_calls);
            let seconds = calls as f64 * seconds_per_call;
            Burst { phase, calls, seconds, overhead: f64::INFINITY }
        }))
    }

    fn repeats(&mut self) -> Step {
        let schedule = self.action.schedule;
        let (difference, audit_seconds) = self.timed(|load| load.audit())?;
        expect_none(difference, "before the first product")?;
        self.load.multiply(1)?;
        expect_none(self.load.verify()?, "the first result, checked on the host")?;
        expect_none(self.load.verify_exactly()?, "a product of integers, whose sums are exact")?;
        self.load.restore()?;
        let [mut warm, mut hot] = self.calibrate()?;
        // Both expected results are computed now, just after the device has been verified.
        self.compute_expected(&warm)?;
        self.compute_expected(&hot)?;

        for _ in (0..).take_while(|&done| schedule.repeats == 0 || done < schedule.repeats) {
            self.emit(Event::Ready)?;
            self.emit(Event::Busy(schedule.pause))?;
            self.clock.sleep(schedule.pause);
            self.emit(Event::Ramp)?;
            self.ramp(&mut warm)?;
            self.emit(Event::Stress)?;
            hot.overhead = hot.overhead.min(warm.overhead);
            self.stress(&mut hot)?;
            self.emit(Event::Busy(audit_seconds))?;
            let is_injected = self.action.injection.is_some_and(|it| it.fault == Fault::Memory);
            let when =
                if is_injected { "after the last burst, injected" } else { "after the last burst" };
            expect_none(self.load.audit()?, when)?;
            self.emit(Event::Done)?;
        }
        Ok(())
    }

    /// Runs one burst, and saves its result as the expected one. Then flips a bit of C, to prove
    /// that the device's comparison can fail.
    fn compute_expected(&mut self, &Burst { phase, calls, seconds, .. }: &Burst) -> Step {
        self.emit(Event::Busy(seconds))?;
        self.load.restore()?;
        self.load.multiply(calls)?;
        self.load.save_expected(phase)?;
        self.load.flip_bits(1)?;
        match self.load.compare(phase)? {
            Some(_) => Ok(()),
            None => {
                Err(Stop::Wrong("the device's comparison missed a bit flipped to test it".into()))
            }
        }
    }

    /// The delay that brings a burst of `calls` products down to half of the lowest passing rate.
    fn slow_delay(&self, calls: u64) -> f64 {
        let gflop = calls as f64 * self.action.gemm.flops() / 1e9;
        (2.0 * gflop / self.action.criteria.floor()).clamp(SLOW_SECONDS[0], SLOW_SECONDS[1])
    }

    /// Runs and checks one burst, and adds it to `window`. Describes the first difference, if any.
    fn burst(
        &mut self,
        burst: &mut Burst,
        fault: Option<Fault>,
        window: &mut Window,
    ) -> Step<Option<String>> {
        let Burst { phase, calls, seconds, .. } = *burst;
        let delay = if fault == Some(Fault::Slow) { self.slow_delay(calls) } else { 0.0 };
        self.emit(Event::Busy(seconds + delay))?;
        let before = window.checking_seconds + window.copying_seconds;
        let (wrong_memory, seconds) = self.timed(|load| load.move_to_next_part())?;
        window.checking_seconds += seconds;
        if self.action.schedule.copies_matrices {
            let (bytes, seconds) = self.timed(|load| load.upload())?;
            window.bytes_copied += bytes;
            window.copying_seconds += seconds;
        }
        window.checking_seconds += self.timed(|load| load.restore())?.1;
        let start = self.clock.now();
        self.load.multiply(calls)?;
        match fault {
            Some(Fault::Slow) => self.clock.sleep(delay),
            Some(Fault::Hang) => self.clock.sleep(f64::from(u32::MAX)),
            Some(Fault::Abort) => std::process::abort(),
            _ => {}
        }
        window.multiplying_seconds += self.clock.now() - start;
        if let Some(injection) = self.action.injection.filter(|_| fault == Some(Fault::Bit)) {
            self.load.flip_bits(injection.entries)?;
        } else if fault == Some(Fault::Memory) {
            self.load.flip_last_bit()?;
        }
        let (wrong_result, seconds) = self.timed(|load| load.compare(phase))?;
        let difference = wrong_memory.or(wrong_result);
        window.checking_seconds += seconds;
        let overhead = window.checking_seconds + window.copying_seconds - before;
        burst.overhead = burst.overhead.min(overhead);
        // Locating a difference is slow too, but that is not a stall.
        if overhead > STALL_FACTOR * burst.overhead + STALL_SECONDS && difference.is_none() {
            window.stalled_seconds += overhead - burst.overhead;
        }
        window.bursts += 1;
        window.end = self.clock.now();
        let flops = self.action.gemm.flops() * (window.bursts * calls) as f64;
        window.gflops =
            flops / (window.multiplying_seconds + window.stalled_seconds).max(1e-9) / 1e9;
        Ok(difference)
    }

    /// Warms the device up, until the ramp's time is over or a window has reached the target.
    fn ramp(&mut self, burst: &mut Burst) -> Step {
        let criteria = self.action.criteria;
        let start = self.clock.now();
        let mut window = Window::default();
        let mut window_start = start;
        loop {
            if let Some(what) = self.burst(burst, None, &mut window)? {
                return Err(Stop::Wrong(format!(
                    "{:.1} s into the ramp: {what}",
                    window.end - start
                )));
            }
            let is_full = window.end - window_start >= RAMP_WINDOW_SECONDS;
            let is_at_target = is_full && criteria.target > 0.0 && window.gflops >= criteria.target;
            if is_at_target || window.end - start >= self.action.schedule.ramp {
                return Ok(());
            } else if is_full {
                window_start = window.end;
                window = Window::default();
            }
        }
    }

    /// Runs the stress phase, and reports each window.
    fn stress(&mut self, burst: &mut Burst) -> Step {
        let schedule = self.action.schedule;
        let start = self.clock.now();
        let mut window = Window::default();
        let mut window_start = start;
        for number in 1.. {
            let is_due = |it: &Injection| {
                let elapsed = self.clock.now() - start;
                elapsed >= schedule.duration || (number >= it.bursts && elapsed >= it.seconds)
            };
            let fault = self.action.injection.filter(is_due).map(|it| it.fault);
            let difference = self.burst(burst, fault, &mut window)?;
            let elapsed = window.end - start;
            let remaining = start + schedule.duration - window.end;
            // The phase runs over its time until every part has had its turn.
            let has_covered_memory = number >= self.load.parts();
            // A remainder of less than half a window is merged into the last window.
            let is_near_end = has_covered_memory && remaining < schedule.window / 2.0;
            let is_full = window.end - window_start >= schedule.window && !is_near_end;
            // If the time is up before the fault was due, one more burst runs to inject it.
            let is_over = remaining <= 0.0
                && has_covered_memory
                && fault.is_some() == self.action.injection.is_some();
            if is_full || is_over || difference.is_some() {
                self.emit(Event::Window(window))?;
                window_start = window.end;
                window = Window::default();
            }
            if let Some(what) = difference {
                let is_injected = matches!(fault, Some(Fault::Bit | Fault::Memory));
                let cause = if is_injected { ", injected" } else { "" };
                return Err(Stop::Wrong(format!(
                    "burst {number}, after {elapsed:.1} s{cause}: {what}"
                )));
            } else if is_over {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
