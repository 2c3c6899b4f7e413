//! The record of a job's measurements and verdicts.

use super::action::Fault;
use super::placement::{self, Placement};
use super::plan::Job;
use super::sensors::{Ecc, Reading};
use super::trial::Window;
use super::verdict::Verdict;
use ferroblas_device::DeviceId;
use serde::Serialize;
use std::collections::BTreeMap;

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
    /// `None` until the memory has been allocated.
    pub placement: Option<Placement>,
    /// When its load began and when it got its verdict, in seconds since the test began.
    pub began: Option<f64>,
    pub ended: Option<f64>,
    pub samples: Vec<Sample>,
    /// The seconds that the samples' bursts took, with their checking and copying.
    pub spent: f64,
    /// The card's first and latest ECC counts.
    pub ecc: Option<[Ecc; 2]>,
    /// `Interrupted` until it has ended.
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Run {
    pub fn new(job: Job) -> Self {
        Self {
            job,
            repeat: 1,
            placement: None,
            began: None,
            ended: None,
            samples: Vec::new(),
            spent: 0.0,
            ecc: None,
            verdict: Verdict::Interrupted,
            reason: None,
        }
    }

    pub fn next_repeat(&self) -> Self {
        Self {
            repeat: self.repeat + 1,
            placement: self.placement,
            ecc: self.ecc.map(|[_, latest]| [latest; 2]),
            ..Self::new(self.job.clone())
        }
    }

    pub fn place(&mut self, placement: Placement) {
        self.job.action.gemm.sizes = Some(placement.sizes);
        self.placement = Some(placement);
    }

    /// The bytes of the device's memory that the run has.
    pub fn memory(&self) -> Option<f64> {
        Some(placement::device_bytes(&self.job.action.gemm, self.placement?.parts))
    }

    /// Such as "71.9 GiB of memory, in 381 parts", if the run was to be spread.
    pub fn describe_memory(&self) -> Option<String> {
        let parts = self.job.action.memory.and(self.placement)?.parts;
        let noun = if parts == 1 { "part" } else { "parts" };
        Some(format!("{} of memory, in {parts} {noun}", placement::gibibytes(self.memory()?)))
    }

    pub fn add(&mut self, sample: Sample) {
        let window = sample.window;
        self.spent += window.multiplying_seconds + window.checking_seconds + window.copying_seconds;
        self.count_errors(&sample.reading);
        self.samples.push(sample);
    }

    pub fn count_errors(&mut self, reading: &Reading) {
        if let Some(latest) = reading.ecc {
            self.ecc.get_or_insert([latest; 2])[1] = latest;
        }
    }

    /// The ECC errors that happened during the run.
    pub fn new_errors(&self) -> Option<Ecc> {
        self.ecc.map(|[first, latest]| Ecc {
            corrected: latest.corrected.saturating_sub(first.corrected),
            uncorrected: latest.uncorrected.saturating_sub(first.uncorrected),
        })
    }

    /// The reason to fail the card, if it has had an uncorrected error during the run.
    pub fn ecc_failure(&self) -> Option<String> {
        let count = self.new_errors()?.uncorrected;
        (count > 0).then(|| format!("its memory had uncorrected ECC errors: {count}"))
    }

    /// Every reason for which the clock was held down in some window, with the number of those.
    pub fn throttling(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for reason in self.samples.iter().flat_map(|it| &it.reading.throttle_reasons).flatten() {
            *counts.entry(reason.as_str()).or_default() += 1;
        }
        counts
    }

    pub fn end(&mut self, verdict: Verdict, reason: String) {
        self.verdict = verdict;
        self.reason = Some(reason);
    }

    /// Sets the verdict from the rates. A run that is not complete can fail, but cannot pass.
    pub fn judge(&mut self, is_complete: bool) {
        let action = &self.job.action;
        match (action.criteria.shortfall(&self.rates(), is_complete), action.injection) {
            (Some(reason), _) => self.end(Verdict::Slow, reason + self.advice()),
            (None, _) if !is_complete => {}
            (None, None) => self.verdict = Verdict::Passed,
            // Whoever tests an alarm must get one, however lenient the criteria are.
            (None, Some(injection)) if injection.fault == Fault::Slow => self
                .end(Verdict::Slow, "a delay was injected, although the criteria allow it".into()),
            (None, Some(_)) => self.end(Verdict::Failed, "an injected fault went unnoticed".into()),
        }
    }

    fn advice(&self) -> &'static str {
        let action = &self.job.action;
        match (self.job.card.id, action.assumes_hipblaslt, action.gemm.vendor) {
            (DeviceId::Hip(_), true, _) => "; the target is for hipBLASLt, as blas_source says",
            (DeviceId::Hip(_), _, false) => "; RVS's targets assume rocBLAS, which --vendor uses",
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stress::{action::Action, cards::Card};

    #[test]
    fn only_an_uncorrected_error_during_the_run_fails_it() {
        let mut run = Run::new(Job::new(&Action::default(), Card::host()));
        let mut failure = |ecc: Option<(u64, u64)>| {
            let ecc = ecc.map(|(corrected, uncorrected)| Ecc { corrected, uncorrected });
            run.count_errors(&Reading { ecc, ..Reading::default() });
            run.ecc_failure()
        };
        assert_eq!(
            [failure(Some((5, 2))), failure(Some((9, 2))), failure(None)],
            [None, None, None]
        );
        assert_eq!(failure(Some((9, 3))).unwrap(), "its memory had uncorrected ECC errors: 1");
        assert_eq!(run.new_errors(), Some(Ecc { corrected: 4, uncorrected: 1 }));
        assert_eq!(run.next_repeat().new_errors(), Some(Ecc::default()));
    }
}
