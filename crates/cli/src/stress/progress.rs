//! What is shown while a test runs: a progress bar for each device on a terminal, plain lines
//! elsewhere, and RVS's result lines.

use super::plan::Job;
use super::record::Run;
use super::verdict::{Verdict, figure};
use crate::status;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

const BAR_STEPS: u64 = 1000;

#[derive(Default)]
pub struct Progress {
    /// Whether RVS's lines go to standard output.
    prints_rvs_lines: bool,
    display: MultiProgress,
    bars: HashMap<String, ProgressBar>,
}

impl Progress {
    pub fn new(prints_rvs_lines: bool) -> Self {
        Self { prints_rvs_lines, ..Self::default() }
    }

    /// Prints a line in the format of RVS's log, if those were asked for.
    fn rvs(&self, run: &Run, text: &str) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (seconds, micros) = (now.as_secs(), now.subsec_micros());
        let name = &run.job.action.name;
        let id = run.job.card.gpu_id;
        if self.prints_rvs_lines {
            let line = format!("[RESULT] [{seconds}.{micros:06}] [{name}] [GPU:: {id:5}] {text}");
            let _ = self.display.suspend(|| status::print(&line));
        }
    }

    fn bar(&mut self, run: &Run) -> &ProgressBar {
        self.bars.entry(run.job.card.id.to_string()).or_insert_with_key(|id| {
            let style =
                ProgressStyle::with_template("{prefix:9} {bar:20} {percent:>3}% {wide_msg}");
            let bar = ProgressBar::new(BAR_STEPS).with_style(style.expect("it is a template"));
            self.display.add(bar.with_prefix(id.clone()))
        })
    }

    /// Says how much memory a test that is spread has got.
    pub fn placed(&self, run: &Run) {
        if let Some(memory) = run.describe_memory() {
            let Job { action, card } = &run.job;
            let line = format!("{} {}: {} in {memory}", card.id, action.name, action.gemm);
            self.display.suspend(|| status::warn(line));
        }
    }

    pub fn ramp(&mut self, run: &Run, begins: bool) {
        self.rvs(run, &format!("{} of GPU ramp up", if begins { "Start" } else { "End" }));
        self.bar(run).set_message(format!("{}: warming up", run.job.action.name));
    }

    pub fn sampled(&mut self, run: &Run) {
        let Some(last) = run.samples.last() else { return };
        self.rvs(run, &format!("GFLOPS {:.0}", last.window.gflops));
        let spent = run.spent;
        let action = &run.job.action;
        let rate = figure(last.window.gflops);
        let message = format!("{}: {spent:.1} s, {rate} Gflop/s{}", action.name, last.reading);
        if self.display.is_hidden() {
            status::warn(format_args!("{} {message}", run.job.card.id));
        }
        let position = BAR_STEPS as f64 * spent / action.schedule.duration.max(spent);
        self.bar(run).set_position(position as u64);
        self.bar(run).set_message(message);
    }

    pub fn ended(&mut self, run: &Run) {
        if let Some(bar) = self.bars.remove(&run.job.card.id.to_string()) {
            bar.finish_and_clear();
        }
        if let Some(reason) = &run.reason {
            let id = run.job.card.id;
            let name = &run.job.action.name;
            let verdict = run.verdict.words();
            self.display.suspend(|| status::warn(format_args!("{id} {name}: {verdict}: {reason}")));
        }
        let met = if run.verdict == Verdict::Passed { "TRUE" } else { "FALSE" };
        let best = run.best();
        let target = run.job.action.criteria.target;
        self.rvs(run, &format!("GFLOPS {best:.0} Target GFLOPS: {target:.0} met: {met}"));
    }
}
