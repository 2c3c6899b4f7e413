//! The course of a test on one device: set up, ramp, and stress, with every burst checked.

use super::action::{Action, Fault};
use anyhow::Result;
use serde::Serialize;

/// A burst whose length is left to us takes this long, so that checking it costs little.
const BURST_SECONDS: f64 = 0.1;
const MOST_CALLS: f64 = 100_001.0;
const SLOW_SECONDS: f64 = 0.5;

/// Checking and copying may take so many times their quickest, and so many seconds more. Beyond
/// that the device has stalled, which counts against its rate.
const STALL: (f64, f64) = (4.0, 0.05);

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

/// A product's matrices on a device. Each method returns when the device has finished.
pub trait Load {
    /// Copies the matrices from the host again, and gives their bytes.
    fn send(&mut self) -> Result<u64>;
    /// Gives C its first entries again.
    fn restore(&mut self) -> Result<()>;
    fn multiply(&mut self, calls: u64) -> Result<()>;
    /// What the host finds wrong with C, as the result of one product.
    fn verify(&mut self) -> Result<Option<String>>;
    /// Makes C what later results of a phase must equal.
    fn keep(&mut self, phase: Phase) -> Result<()>;
    /// Where C differs from that, if a single bit does.
    fn compare(&mut self, phase: Phase) -> Result<Option<String>>;
    fn flip(&mut self, entries: usize) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Window {
    /// Its end, in seconds since the run began.
    pub end: f64,
    pub gflops: f64,
    pub bursts: u64,
    pub multiplying_seconds: f64,
    pub checking_seconds: f64,
    pub copying_seconds: f64,
    /// Of those two, what was far beyond the usual.
    pub stalled_seconds: f64,
    pub bytes_copied: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The device should next be heard of within about so many seconds.
    Busy(f64),
    /// A repeat begins, with its ramp.
    Ramp,
    Stress,
    Window(Window),
    /// The repeat has run its course.
    Done,
    Wrong(String),
}

pub struct Trial<'a> {
    pub action: &'a Action,
    pub load: &'a mut dyn Load,
    pub clock: &'a dyn Clock,
    /// Gives `false` if the run is over.
    pub tell: &'a mut dyn FnMut(Event) -> bool,
}

/// Why a trial ends early.
enum Stop {
    Wrong(String),
    Failed(anyhow::Error),
    Unwanted,
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

type Step<T = ()> = Result<T, Stop>;

struct Burst {
    phase: Phase,
    calls: u64,
    /// What its products should take, and the least that all else has taken.
    seconds: f64,
    overhead: f64,
}

impl Trial<'_> {
    /// # Errors
    /// If the device fails. A wrong result is an event.
    pub fn run(mut self) -> Result<()> {
        match self.repeats() {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Wrong(what)) => _ = (self.tell)(Event::Wrong(what)),
            Err(Stop::Unwanted) | Ok(()) => {}
        }
        Ok(())
    }

    fn say(&mut self, event: Event) -> Step {
        if (self.tell)(event) { Ok(()) } else { Err(Stop::Unwanted) }
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut dyn Load) -> Result<T>) -> Step<(T, f64)> {
        let start = self.clock.now();
        Ok((work(self.load)?, self.clock.now() - start))
    }

    fn repeats(&mut self) -> Step {
        let schedule = self.action.schedule;
        self.load.multiply(1)?;
        if let Some(what) = self.load.verify()? {
            return Err(Stop::Wrong(format!("the first result, checked on the host: {what}")));
        }
        let (mut calls, mut each) = (1, self.timed(|load| load.multiply(1))?.1);
        // One short product is mostly the wait for it.
        while schedule.calls.is_none()
            && calls as f64 * each < BURST_SECONDS / 4.0
            && calls < 10_000
        {
            calls *= 4;
            each = self.timed(|load| load.multiply(calls))?.1 / calls as f64;
        }
        let own = (BURST_SECONDS.min(schedule.window / 2.0) / each).min(MOST_CALLS) as u64 | 1;
        // A beta beyond one would take a long burst's result to infinity.
        let growth = self.action.gemm.beta.abs();
        let most = if growth > 1.0 { (4f64.log(growth) as u64).max(1) } else { u64::MAX };
        let [mut warm, mut hot] = [Phase::Ramp, Phase::Stress].map(|phase| {
            let calls = schedule.calls.map_or(own, |calls| calls[phase as usize]).min(most);
            Burst { phase, calls, seconds: calls as f64 * each, overhead: f64::INFINITY }
        });
        // Both are taken now, while the device is known to be right.
        self.expect(&warm)?;
        self.expect(&hot)?;

        for _ in (0..).take_while(|&done| schedule.repeats == 0 || done < schedule.repeats) {
            self.say(Event::Busy(schedule.pause))?;
            self.clock.sleep(schedule.pause);
            self.say(Event::Ramp)?;
            self.ramp(&mut warm)?;
            self.say(Event::Stress)?;
            hot.overhead = hot.overhead.min(warm.overhead);
            self.stress(&mut hot)?;
            self.say(Event::Done)?;
        }
        Ok(())
    }

    /// Keeps the result that such bursts must have, and proves that the comparison can fail.
    fn expect(&mut self, &Burst { phase, calls, seconds, .. }: &Burst) -> Step {
        self.say(Event::Busy(seconds))?;
        self.load.restore()?;
        self.load.multiply(calls)?;
        self.load.keep(phase)?;
        self.load.flip(1)?;
        match self.load.compare(phase)? {
            Some(_) => Ok(()),
            None => {
                Err(Stop::Wrong("the device's comparison missed a bit flipped to test it".into()))
            }
        }
    }

    fn burst(
        &mut self,
        burst: &mut Burst,
        fault: Option<Fault>,
        window: &mut Window,
    ) -> Step<Option<String>> {
        let Burst { phase, calls, seconds, .. } = *burst;
        self.say(Event::Busy(seconds))?;
        let before = window.checking_seconds + window.copying_seconds;
        if self.action.schedule.copies_matrices {
            let (bytes, seconds) = self.timed(|load| load.send())?;
            window.bytes_copied += bytes;
            window.copying_seconds += seconds;
        }
        window.checking_seconds += self.timed(|load| load.restore())?.1;
        let start = self.clock.now();
        self.load.multiply(calls)?;
        match fault {
            Some(Fault::Slow) => self.clock.sleep(SLOW_SECONDS),
            Some(Fault::Hang) => self.clock.sleep(f64::from(u32::MAX)),
            _ => {}
        }
        window.multiplying_seconds += self.clock.now() - start;
        if let Some(injection) = self.action.injection.filter(|_| fault == Some(Fault::Bit)) {
            self.load.flip(injection.entries)?;
        }
        let (difference, seconds) = self.timed(|load| load.compare(phase))?;
        window.checking_seconds += seconds;
        let overhead = window.checking_seconds + window.copying_seconds - before;
        burst.overhead = burst.overhead.min(overhead);
        // Finding where a result differs takes long too.
        if overhead > STALL.0 * burst.overhead + STALL.1 && difference.is_none() {
            window.stalled_seconds += overhead - burst.overhead;
        }
        window.bursts += 1;
        window.end = self.clock.now();
        let flops = self.action.gemm.flops() * (window.bursts * calls) as f64;
        window.gflops =
            flops / (window.multiplying_seconds + window.stalled_seconds).max(1e-9) / 1e9;
        Ok(difference)
    }

    /// Warms up for the ramp's time, or until a second of it has reached the target.
    fn ramp(&mut self, burst: &mut Burst) -> Step {
        let (start, criteria) = (self.clock.now(), self.action.criteria);
        let (mut window, mut opened) = (Window::default(), start);
        loop {
            if let Some(what) = self.burst(burst, None, &mut window)? {
                return Err(Stop::Wrong(format!(
                    "{:.1} s into the ramp: {what}",
                    window.end - start
                )));
            }
            let is_full = window.end - opened >= 1.0;
            let has_arrived = is_full && criteria.target > 0.0 && window.gflops >= criteria.target;
            if has_arrived || window.end - start >= self.action.schedule.ramp {
                return Ok(());
            } else if is_full {
                (opened, window) = (window.end, Window::default());
            }
        }
    }

    fn stress(&mut self, burst: &mut Burst) -> Step {
        let (start, schedule) = (self.clock.now(), self.action.schedule);
        let (mut window, mut opened) = (Window::default(), start);
        for number in 1.. {
            let due = |it: &super::action::Injection| {
                let passed = self.clock.now() - start;
                passed >= schedule.duration || (number >= it.bursts && passed >= it.seconds)
            };
            let fault = self.action.injection.filter(due).map(|it| it.fault);
            let difference = self.burst(burst, fault, &mut window)?;
            let (passed, left) = (window.end - start, start + schedule.duration - window.end);
            // A stub at the end joins the window before it.
            let is_full = window.end - opened >= schedule.window && left >= schedule.window / 2.0;
            // A fault that was asked for comes even if there were too few bursts.
            let is_over = left <= 0.0 && fault.is_some() == self.action.injection.is_some();
            if is_full || is_over || difference.is_some() {
                self.say(Event::Window(window))?;
                (opened, window) = (window.end, Window::default());
            }
            if let Some(what) = difference {
                let cause = if fault == Some(Fault::Bit) { ", injected" } else { "" };
                return Err(Stop::Wrong(format!(
                    "burst {number}, after {passed:.1} s{cause}: {what}"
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
