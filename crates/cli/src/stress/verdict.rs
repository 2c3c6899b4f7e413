//! Whether a device's rates pass.

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// All but the allowed number of windows reach the target
    Sustained,
    /// One window reaches it, as in RVS since 2020
    Peak,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Criteria {
    /// In Gflop/s. Any rate reaches zero.
    pub target: f64,
    /// The fraction under the target that still reaches it.
    pub tolerance: f64,
    pub max_violations: u64,
    pub rule: Rule,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { target: 0.0, tolerance: 0.05, max_violations: 0, rule: Rule::Sustained }
    }
}

/// How a run on a device ended, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Interrupted,
    NotRun,
    Slow,
    Failed,
    Wrong,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        ["PASS", "INTERRUPTED", "NOT RUN", "FAIL: slow", "FAIL: device", "FAIL: wrong"]
            [self as usize]
    }
}

impl Criteria {
    pub fn floor(&self) -> f64 {
        self.target * (1.0 - self.tolerance)
    }

    /// Why these windows' rates fail, if they do. More windows may yet save a peak that is not
    /// `complete`.
    pub fn shortfall(&self, rates: &[f64], is_complete: bool) -> Option<String> {
        let (floor, all) = (self.floor(), rates.len());
        let under = rates.iter().filter(|&&rate| rate < floor).count();
        match self.rule {
            // However many are allowed, a run in which no window reaches the target has missed it.
            _ if under == all && is_complete => {
                Some(format!("no window reached {} Gflop/s", figure(floor)))
            }
            Rule::Sustained if under as u64 > self.max_violations => Some(format!(
                "{under} of {all} windows were under {} Gflop/s, where {} may be",
                figure(floor),
                self.max_violations
            )),
            _ => None,
        }
    }
}

/// A rate with at least three digits.
pub fn figure(rate: f64) -> String {
    let decimals = if rate > 0.0 { (2.0 - rate.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{rate:.*}", decimals as usize)
}
