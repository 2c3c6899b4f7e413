//! Pairs actions with devices, and refuses what cannot run before anything is allocated.

use super::action::Action;
use super::cards::Card;
use super::verdict::{Rule, figure};
use anyhow::{Result, bail, ensure};
use ferroblas_device::DeviceId;

// The default m, n and k: large enough to keep the device busy, and small enough for the host to
// verify the first result quickly.
const GPU_SIZE: usize = 4096;
const HOST_SIZE: usize = 2048;
/// For a Vulkan driver that runs on the CPU, such as lavapipe.
const SOFTWARE_GPU_SIZE: usize = 256;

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
        let size = match &card.info {
            None => HOST_SIZE,
            Some(info) if info.is_cpu => SOFTWARE_GPU_SIZE,
            Some(_) => GPU_SIZE,
        };
        let mut action = action.clone();
        action.gemm.sizes.get_or_insert([size; 3]);
        Self { action, card }
    }

    /// The name of the library whose gemm is used.
    pub fn library(&self) -> &'static str {
        match (self.action.gemm.vendor, self.card.id()) {
            (true, DeviceId::Cuda(_)) => "cuBLAS",
            (true, DeviceId::Hip(_)) => "rocBLAS",
            _ => "ferroblas",
        }
    }

    /// Checks that the job can run, as one of `parallel_jobs` that share the host's memory.
    pub fn check(&self, parallel_jobs: usize) -> Result<()> {
        let gemm = &self.action.gemm;
        let footprint = gemm.footprint();
        ensure!(
            !gemm.vendor || self.library() != "ferroblas",
            "only CUDA and HIP have a vendor's product"
        );
        if let Some(info) = &self.card.info {
            if let Some(cause) = info.lacks {
                bail!("{cause}");
            }
            ensure!(info.supports(gemm.input), "the device lacks {}", gemm.input);
            let [needed, total] = [footprint.device, info.memory as f64].map(gibibytes);
            ensure!(
                footprint.device <= info.memory as f64,
                "it needs {needed}, and the device has {total}"
            );
        }
        let runs_on_cpu = self.card.info.as_ref().is_none_or(|info| info.is_cpu);
        let bytes_per_job = footprint.host + if runs_on_cpu { footprint.device } else { 0.0 };
        let needed_bytes = bytes_per_job * parallel_jobs as f64;
        let free_bytes = crate::memory::available().unwrap_or(isize::MAX as f64);
        let [needed, free] = [needed_bytes, free_bytes].map(gibibytes);
        ensure!(
            needed_bytes <= free_bytes,
            "it needs {needed} of the host's memory, which has {free} free"
        );
        Ok(())
    }

    pub fn describe(&self) -> String {
        let Action { name, gemm, schedule, criteria, injection, .. } = &self.action;
        let id = self.card.id();
        let card = self.card.name();
        let mut parts = vec![format!("{gemm} by {} for {} s", self.library(), schedule.duration)];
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
        format!(
            "{name} on {id} ({card}): {}; {}",
            parts.join(", "),
            gibibytes(gemm.footprint().device)
        )
    }
}
