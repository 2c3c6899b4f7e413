//! How much of the host's memory there is to have.

use anyhow::{Result, ensure};
use std::fmt::Display;

/// The bytes that the process could have, if the system says.
pub fn available() -> Option<f64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let available = 1024.0 * line.split_whitespace().next()?.parse::<f64>().ok()?;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    Some(limit.and_then(|it| it.trim().parse().ok()).map_or(available, |it: f64| it.min(available)))
}

/// Fails, naming `what`, unless as many bytes as the product of `factors` are available and would be
/// granted.
pub fn require<const N: usize>(factors: [usize; N], what: impl Display) -> Result<()> {
    let (bytes, mut room) = (factors.into_iter().fold(1, usize::saturating_mul), Vec::<u8>::new());
    // An allocation that nothing can see may be optimised into a success.
    let fits = std::hint::black_box(&mut room).try_reserve_exact(bytes).is_ok()
        && available().is_none_or(|available| bytes as f64 <= available);
    ensure!(fits, "there is not enough memory for {what}");
    Ok(())
}
