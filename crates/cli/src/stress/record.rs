//! The record of a job's measurements and verdicts.

use super::plan::Job;
use super::sensors::Reading;
use super::trial::Window;
use super::verdict::Verdict;
use ferroblas_device::DeviceId;
use serde::Serialize;

/// A window, and the sensors' reading at its end.
#[derive(Serialize)]
pub struct Sample {
    #[serde(flatten)]
    pub window: Window,
    #[serde(flatten)]
    pub reading: Reading,
}

/// One repeat of a job.
pub struct Run {
    pub job: Job,
    /// The repeat's number, counted from one.
    pub repeat: u64,
    pub samples: Vec<Sample>,
    /// `Interrupted` until it has ended.
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Run {
    pub fn new(job: Job, repeat: u64) -> Self {
        Self { job, repeat, samples: Vec::new(), verdict: Verdict::Interrupted, reason: None }
    }

    pub fn end(&mut self, verdict: Verdict, reason: String) {
        self.verdict = verdict;
        self.reason = Some(reason);
    }

    /// Sets the verdict from the rates. A run that is not complete can fail, but cannot pass.
    pub fn judge(&mut self, is_complete: bool) {
        match self.job.action.criteria.shortfall(&self.rates(), is_complete) {
            Some(reason) => self.end(Verdict::Slow, reason + self.advice()),
            None if is_complete => self.verdict = Verdict::Passed,
            None => {}
        }
    }

    fn advice(&self) -> &'static str {
        match (self.job.card.id(), self.job.action.gemm.vendor) {
            (DeviceId::Hip(_), false) => "; RVS's targets assume rocBLAS, which --vendor uses",
            _ => "",
        }
    }

    /// The windows' rates, in ascending order.
    pub fn rates(&self) -> Vec<f64> {
        let mut rates: Vec<_> = self.samples.iter().map(|it| it.window.gflops).collect();
        rates.sort_by(f64::total_cmp);
        rates
    }

    pub fn best(&self) -> f64 {
        self.rates().pop().unwrap_or(0.0)
    }

    /// The sum of `field` over the windows.
    pub fn total(&self, field: fn(&Window) -> f64) -> f64 {
        self.samples.iter().map(|sample| field(&sample.window)).sum()
    }
}
