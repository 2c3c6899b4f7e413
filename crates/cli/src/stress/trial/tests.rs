//! Trials and their verdicts, on a fake device with a simulated clock.

use super::*;
use crate::stress::action::{Injection, Schedule, Share};
use crate::stress::verdict::{Criteria, Rule};
use std::cell::Cell;

impl Clock for Cell<f64> {
    fn now(&self) -> f64 {
        self.get()
    }
    fn sleep(&self, seconds: f64) {
        self.set(self.get() + seconds);
    }
}

/// A device on which each product is one Gflop.
struct Fake<'a> {
    clock: &'a Cell<f64>,
    /// Gflop/s, as a function of the time.
    rate: fn(f64) -> f64,
    /// The time from which its results are wrong.
    breaks_at: f64,
    /// Whether its comparison misses every difference.
    is_blind: bool,
    is_flipped: bool,
    has_wrong_memory: bool,
    parts: u64,
}

impl Load for Fake<'_> {
    fn parts(&self) -> u64 {
        self.parts
    }
    fn move_to_next_part(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
    fn audit(&mut self) -> Result<Option<String>> {
        Ok(self.has_wrong_memory.then(|| "there".into()))
    }
    fn verify_exactly(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
    fn flip_last_bit(&mut self) -> Result<()> {
        self.has_wrong_memory = true;
        Ok(())
    }
    fn upload(&mut self) -> Result<u64> {
        self.clock.sleep(0.125);
        Ok(1000)
    }
    fn restore(&mut self) -> Result<()> {
        // A rate of zero simulates a stall between bursts.
        while (self.rate)(self.clock.get()) == 0.0 {
            self.clock.sleep(0.125);
        }
        self.is_flipped = false;
        Ok(())
    }
    fn multiply(&mut self, calls: u64) -> Result<()> {
        self.clock.sleep(calls as f64 / (self.rate)(self.clock.get()));
        self.is_flipped = self.clock.get() >= self.breaks_at;
        Ok(())
    }
    fn verify(&mut self) -> Result<Option<String>> {
        self.compare(Phase::Ramp)
    }
    fn save_expected(&mut self, _: Phase) -> Result<()> {
        Ok(())
    }
    fn compare(&mut self, _: Phase) -> Result<Option<String>> {
        Ok((self.is_flipped && !self.is_blind).then(|| "here".into()))
    }
    fn flip_bits(&mut self, _: usize) -> Result<()> {
        self.is_flipped = true;
        Ok(())
    }
}

/// Ten seconds, in windows of one second, with a target of 60 Gflop/s.
fn action() -> Action {
    let mut action = Action::default();
    action.gemm.sizes = Some([1000, 1000, 500]);
    action.schedule =
        Schedule { duration: 10.0, ramp: 0.0, calls: Some([1, 8]), ..action.schedule };
    action.criteria = Criteria { target: 60.0, ..Criteria::default() };
    action
}

/// Runs a trial, and returns every event except `Busy` and `Ready`, each with its time.
fn events(
    action: &Action,
    rate: fn(f64) -> f64,
    breaks_at: f64,
    is_blind: bool,
) -> Vec<(f64, Event)> {
    let clock = &Cell::new(0.0);
    let mut events = Vec::new();
    // Each byte stands for a part.
    let parts = if let Some(Share::Bytes(bytes)) = action.memory { bytes as u64 } else { 1 };
    let load = &mut Fake {
        clock,
        rate,
        breaks_at,
        is_blind,
        is_flipped: false,
        has_wrong_memory: false,
        parts,
    };
    let on_event = &mut |event| {
        events.extend(
            (!matches!(event, Event::Busy(_) | Event::Ready)).then_some((clock.get(), event)),
        );
        clock.get() < 100.0
    };
    Trial { action, load, clock, on_event }.run().unwrap();
    events
}

fn windows(action: &Action, rate: fn(f64) -> f64) -> Vec<Window> {
    let events = events(action, rate, f64::MAX, false).into_iter();
    events
        .filter_map(|it| if let Event::Window(window) = it.1 { Some(window) } else { None })
        .collect()
}

fn rates(action: &Action, rate: fn(f64) -> f64) -> Vec<f64> {
    windows(action, rate).iter().map(|window| window.gflops).collect()
}

#[test]
fn a_steady_rate_passes_within_the_tolerance_and_not_under_it() {
    let steady = rates(&action(), |_| 64.0);
    let criteria = action().criteria;
    assert_eq!(steady, [64.0; 10]);
    let judged = |target| Criteria { target, ..criteria }.shortfall(&steady, true);
    assert_eq!([judged(0.0), judged(67.0)], [None, None]);
    assert_eq!(judged(68.0).unwrap(), "no window reached 64.6 Gflop/s");
    assert!(
        Criteria { target: 68.0, max_violations: 99, ..criteria }
            .shortfall(&steady, true)
            .is_some()
    );
}

#[test]
fn a_sag_fails_unless_it_is_allowed_or_only_the_peak_counts() {
    let sagging = rates(&action(), |time| if (4.1..6.1).contains(&time) { 32.0 } else { 64.0 });
    let criteria = action().criteria;
    let shortfall = criteria.shortfall(&sagging, true).unwrap();
    assert_eq!(shortfall, "2 of 10 windows were under 57.0 Gflop/s, where 0 may be");
    assert!(Criteria { max_violations: 1, ..criteria }.shortfall(&sagging, false).is_some());
    assert_eq!(Criteria { max_violations: 2, ..criteria }.shortfall(&sagging, true), None);
    let peak = Criteria { rule: Rule::Peak, ..criteria };
    assert_eq!([peak.shortfall(&sagging, true), peak.shortfall(&[1.0], false)], [None, None]);
    assert!(peak.shortfall(&[1.0], true).is_some());
}

#[test]
fn the_ramp_absorbs_a_slow_start_and_ends_at_the_target() {
    let mut action = action();
    let warming = |time| if time < 3.0 { 16.0 } else { 64.0 };
    assert!(action.criteria.shortfall(&rates(&action, warming), true).is_some());
    action.schedule.ramp = 30.0;
    assert_eq!(rates(&action, warming), [64.0; 10]);
    let stress = |action: &Action| events(action, warming, f64::MAX, false)[1].0;
    assert!((4.0..5.0).contains(&stress(&action)));
    action.criteria.target = 100.0;
    assert!((30.0..31.0).contains(&stress(&action)));
}

#[test]
fn copying_is_timed_separately_and_a_short_remainder_joins_the_last_window() {
    let mut action = action();
    action.schedule.copies_matrices = true;
    action.schedule.duration = 2.25;
    let figures = |it: &Window| (it.gflops, it.bytes_copied, it.copying_seconds);
    let found: Vec<_> = windows(&action, |_| 64.0).iter().map(figures).collect();
    assert_eq!(found, [(64.0, 4000, 0.5), (64.0, 5000, 0.625)]);
    action.schedule.duration = 0.0;
    assert_eq!(windows(&action, |_| 64.0).iter().map(|it| it.bursts).collect::<Vec<_>>(), [1]);
}

#[test]
fn repeats_are_counted_or_go_on_until_cancelled() {
    let mut action = action();
    for (repeats, done) in [(3, 3), (0, 9)] {
        action.schedule.repeats = repeats;
        let events = events(&action, |_| 64.0, f64::MAX, false);
        assert_eq!(events.iter().filter(|it| it.1 == Event::Done).count(), done);
    }
}

#[test]
fn a_wrong_result_ends_it_with_when_and_where() {
    let last = |action: &Action, breaks_at, is_blind| {
        let Event::Wrong(what) = events(action, |_| 64.0, breaks_at, is_blind).pop().unwrap().1
        else {
            panic!("it was not found")
        };
        what
    };
    assert_eq!(last(&action(), 0.0, false), "the first result, checked on the host: here");
    assert_eq!(last(&action(), 5.1, false), "burst 40, after 5.0 s: here");
    assert!(last(&action(), f64::MAX, true).contains("missed a bit"));
    let injection = Some(Injection { fault: Fault::Bit, seconds: 0.0, bursts: 2, entries: 1 });
    let injected = last(&Action { injection, ..action() }, f64::MAX, false);
    assert_eq!(injected, "burst 2, after 0.2 s, injected: here");
    let injection = injection.map(|it| Injection { bursts: 999, ..it });
    assert!(last(&Action { injection, ..action() }, f64::MAX, false).starts_with("burst 81,"));
    let injection = injection.map(|it| Injection { fault: Fault::Memory, ..it });
    let injected = last(&Action { injection, ..action() }, f64::MAX, false);
    assert_eq!(injected, "after the last burst, injected: there");
}

#[test]
fn every_part_gets_a_burst_in_time_or_else_after_it() {
    let mut action = Action { memory: Some(Share::Bytes(200.0)), ..action() };
    let bursts_and_windows = |action: &Action| {
        let windows = windows(action, |_| 64.0);
        (windows.iter().map(|it| it.bursts).sum::<u64>(), windows.len())
    };
    assert_eq!(bursts_and_windows(&action), (200, 25));
    action.schedule.calls = None;
    assert_eq!(bursts_and_windows(&action), (640, 10));
}

#[test]
fn an_injected_delay_misses_a_modest_target() {
    let mut action = action();
    action.criteria.target = 4.0;
    action.injection = Some(Injection { fault: Fault::Slow, seconds: 5.0, bursts: 0, entries: 1 });
    assert!(action.criteria.shortfall(&rates(&action, |_| 64.0), true).is_some());
}

#[test]
fn a_stall_between_the_products_counts_against_the_rate() {
    let rates = rates(&action(), |time| if (4.0..7.0).contains(&time) { 0.0 } else { 64.0 });
    assert_eq!(rates.iter().filter(|&&rate| rate < 20.0).count(), 1, "{rates:?}");
}
