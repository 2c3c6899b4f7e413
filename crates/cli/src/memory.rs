//! How much of the host's memory is available.

use anyhow::{Result, ensure};
use std::fmt::Display;

/// The bytes that the process could use: Linux's `MemAvailable`, capped by the cgroup's limit. It
/// is `None` on other systems.
pub fn available() -> Option<f64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let available = 1024.0 * line.split_whitespace().next()?.parse::<f64>().ok()?;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    Some(limit.and_then(|it| it.trim().parse().ok()).map_or(available, |it: f64| it.min(available)))
}

/// Checks that an allocation would succeed and fit in the available memory. Its size in bytes is
/// the product of `factors`. The error names `what`.
pub fn require<const N: usize>(factors: [usize; N], what: impl Display) -> Result<()> {
    let bytes = factors.into_iter().fold(1, usize::saturating_mul);
    let mut probe = Vec::<u8>::new();
    // Without `black_box`, the optimiser may remove the unused allocation and assume it succeeded.
    let fits = std::hint::black_box(&mut probe).try_reserve_exact(bytes).is_ok()
        && available().is_none_or(|available| bytes as f64 <= available);
    ensure!(fits, "there is not enough memory for {what}");
    Ok(())
}
