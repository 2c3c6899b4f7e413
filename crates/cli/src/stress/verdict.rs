//! Whether a device's rates pass.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// All but the allowed number of windows reach the target
    Sustained,
    /// One window reaches it, as in RVS since 2020
    Peak,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    /// The rate to hold, in Gflop/s. Zero means that there is no target.
    pub target: f64,
    /// The fraction by which a rate may fall short of the target and still pass.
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
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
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
        match self {
            Self::Passed => "PASS",
            Self::Interrupted => "INTERRUPTED",
            Self::NotRun => "NOT RUN",
            Self::Slow => "FAIL: slow",
            Self::Failed => "FAIL: device",
            Self::Wrong => "FAIL: wrong",
        }
    }
}

impl Criteria {
    /// The lowest rate that passes.
    pub fn floor(&self) -> f64 {
        self.target * (1.0 - self.tolerance)
    }

    /// The reason why the windows' `rates` fail, if they do. Under [`Rule::Peak`] a run fails only
    /// once it `is_complete`, since a later window may still reach the target.
    pub fn shortfall(&self, rates: &[f64], is_complete: bool) -> Option<String> {
        let floor = self.floor();
        let all = rates.len();
        let under = rates.iter().filter(|&&rate| rate < floor).count();
        match self.rule {
            // A run in which no window reaches the target fails, however many violations are
            // allowed.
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

/// Formats a rate with at least three significant digits.
pub fn figure(rate: f64) -> String {
    let decimals = if rate > 0.0 { (2.0 - rate.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{rate:.*}", decimals as usize)
}
