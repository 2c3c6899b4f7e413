//! Pairs actions with devices, and refuses what cannot run before anything is allocated.

use super::action::Action;
use super::cards::Card;
use super::verdict::{Rule, figure};
use anyhow::{Result, bail, ensure};
use ferroblas_device::DeviceId;

/// An action on one device.
#[derive(Clone)]
pub struct Job {
    pub action: Action,
    pub card: Card,
}

fn gibibytes(bytes: f64) -> String {
    format!("{:.1} GiB", bytes / f64::from(1 << 30))
}

impl Job {
    pub fn new(action: &Action, card: Card) -> Self {
        // Large enough to keep the device busy, and small enough for the host to check soon.
        let size = card.info.as_ref().map_or(2048, |info| if info.is_cpu { 256 } else { 4096 });
        let mut action = action.clone();
        action.gemm.sizes.get_or_insert([size; 3]);
        Self { action, card }
    }

    /// Whose product it is.
    pub fn product(&self) -> &'static str {
        match (self.action.gemm.vendor, self.card.id()) {
            (true, DeviceId::Cuda(_)) => "cuBLAS",
            (true, DeviceId::Hip(_)) => "rocBLAS",
            _ => "ferroblas",
        }
    }

    /// Whether it can run, beside so many like it.
    pub fn check(&self, together: usize) -> Result<()> {
        let (gemm, [own, mut on_host]) = (&self.action.gemm, self.action.gemm.memory());
        ensure!(
            !gemm.vendor || self.product() != "ferroblas",
            "only CUDA and HIP have a vendor's product"
        );
        if let Some(info) = &self.card.info {
            if let Some(cause) = info.lacks {
                bail!("{cause}");
            }
            ensure!(info.supports(gemm.input), "the device lacks {}", gemm.input);
            let [needed, there] = [own, info.memory as f64].map(gibibytes);
            ensure!(own <= info.memory as f64, "it needs {needed}, and the device has {there}");
        }
        on_host += if self.card.info.as_ref().is_none_or(|info| info.is_cpu) { own } else { 0.0 };
        let sizes =
            [on_host * together as f64, crate::memory::available().unwrap_or(isize::MAX as f64)];
        let [needed, there] = sizes.map(gibibytes);
        ensure!(
            sizes[0] <= sizes[1],
            "it needs {needed} of the host's memory, which has {there} free"
        );
        Ok(())
    }

    pub fn describe(&self) -> String {
        let Action { name, gemm, schedule, criteria, injection, .. } = &self.action;
        let (id, card, product) = (self.card.id(), self.card.name(), self.product());
        let mut parts = vec![format!("{gemm} by {product} for {} s", schedule.duration)];
        parts.extend(match schedule.repeats {
            0 => Some("until interrupted".into()),
            repeats => (repeats > 1).then(|| format!("{repeats} times")),
        });
        parts.extend(schedule.calls.map(|[_, hot]| format!("in bursts of {hot}")));
        parts.extend(schedule.copies_matrices.then(|| "copied for each burst".into()));
        parts.push(match (figure(criteria.floor()), criteria.rule) {
            _ if criteria.target == 0.0 => "with no target".into(),
            (floor, Rule::Peak) => format!("to reach {floor} Gflop/s"),
            (floor, Rule::Sustained) => format!("to hold {floor} Gflop/s"),
        });
        parts.extend(injection.map(|_| "with an injected fault".into()));
        format!("{name} on {id} ({card}): {}; {}", parts.join(", "), gibibytes(gemm.memory()[0]))
    }
}
