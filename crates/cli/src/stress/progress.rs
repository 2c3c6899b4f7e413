//! What is shown while a test runs: a bar for each device, or plain lines, and RVS's result lines.

use super::record::Run;
use super::verdict::{Verdict, figure};
use crate::status;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Default)]
pub struct Progress {
    /// Whether RVS's lines go to standard output.
    speaks_rvs: bool,
    all: MultiProgress,
    bars: HashMap<String, ProgressBar>,
}

impl Progress {
    pub fn new(speaks_rvs: bool) -> Self {
        Self { speaks_rvs, ..Self::default() }
    }

    fn rvs(&self, run: &Run, text: &str) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (seconds, micros, job) = (now.as_secs(), now.subsec_micros(), &run.job);
        let (name, id) = (&job.action.name, job.card.number);
        if self.speaks_rvs {
            let line = format!("[RESULT] [{seconds}.{micros:06}] [{name}] [GPU:: {id:5}] {text}");
            let _ = self.all.suspend(|| status::print(&line));
        }
    }

    fn bar(&mut self, run: &Run) -> &ProgressBar {
        self.bars.entry(run.job.card.id().to_string()).or_insert_with_key(|id| {
            let style =
                ProgressStyle::with_template("{prefix:9} {bar:20} {percent:>3}% {wide_msg}");
            let bar = ProgressBar::new(1000).with_style(style.expect("it is a template"));
            self.all.add(bar.with_prefix(id.clone()))
        })
    }

    pub fn ramp(&mut self, run: &Run, begins: bool) {
        self.rvs(run, &format!("{} of GPU ramp up", if begins { "Start" } else { "End" }));
        self.bar(run).set_message(format!("{}: warming up", run.job.action.name));
    }

    pub fn sampled(&mut self, run: &Run) {
        let Some(last) = run.samples.last() else { return };
        self.rvs(run, &format!("GFLOPS {:.0}", last.window.gflops));
        let spent =
            run.total(|it| it.multiplying_seconds + it.checking_seconds + it.copying_seconds);
        let (action, rate) = (&run.job.action, figure(last.window.gflops));
        let message = format!("{}: {spent:.1} s, {rate} Gflop/s{}", action.name, last.reading);
        if self.all.is_hidden() {
            status::warn(format_args!("{} {message}", run.job.card.id()));
        }
        self.bar(run).set_position((1000.0 * spent / action.schedule.duration.max(spent)) as u64);
        self.bar(run).set_message(message);
    }

    pub fn ended(&mut self, run: &Run) {
        if let Some(bar) = self.bars.remove(&run.job.card.id().to_string()) {
            bar.finish_and_clear();
        }
        if let Some(reason) = &run.reason {
            let (id, name, words) = (run.job.card.id(), &run.job.action.name, run.verdict.words());
            self.all.suspend(|| status::warn(format_args!("{id} {name}: {words}: {reason}")));
        }
        let met = if run.verdict == Verdict::Passed { "TRUE" } else { "FALSE" };
        let (best, target) = (run.best(), run.job.action.criteria.target);
        self.rvs(run, &format!("GFLOPS {best:.0} Target GFLOPS: {target:.0} met: {met}"));
    }
}
