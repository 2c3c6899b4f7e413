//! Decides how many parts a test's share of a device's memory is divided into.

use super::action::{Gemm, Share};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// The fraction of a card's free memory that a test takes by default.
pub const DEFAULT_FRACTION: f64 = 0.9;
/// Each part is three allocations, and drivers slow down or fail when there are very many.
const MAX_PARTS: usize = 4096;
/// On a busy card, the default matrices are halved down to this size.
const MIN_SIZE: usize = 256;
/// GPU drivers hand out large allocations in pages of this size.
const PAGE_BYTES: f64 = (2 << 20) as f64;

pub fn gibibytes(bytes: f64) -> String {
    format!("{:.1} GiB", bytes / f64::from(1 << 30))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// `m`, `n` and `k`, which are below the job's own only on a busy card.
    pub sizes: [usize; 3],
    /// The number of parts, each with room for A, B and C.
    pub parts: usize,
    /// Whether fewer parts will do if an allocation fails.
    pub is_flexible: bool,
}

/// The bytes that a test takes on its device, if it has `parts` parts.
pub fn device_bytes(gemm: &Gemm, parts: usize) -> f64 {
    let [a, b, c] = gemm.bytes();
    // `Spread` keeps A and B, and the complement of all three, to copy from.
    let spread = if parts > 1 { a + b + parts as f64 * (a + b + c) } else { 0.0 };
    gemm.footprint().device + spread
}

/// The most parts that fit in `bytes`, and at least one.
fn parts_in(gemm: &Gemm, bytes: f64) -> usize {
    let paged = |bytes: f64| match bytes > PAGE_BYTES / 2.0 {
        true => (bytes / PAGE_BYTES).ceil() * PAGE_BYTES,
        false => bytes,
    };
    let [a, b, c] = gemm.bytes().map(paged);
    (((bytes - gemm.footprint().device - a - b) / (a + b + c)) as usize).max(1)
}

impl Placement {
    /// Places `gemm` on a device that has `free` bytes.
    pub fn new(gemm: &Gemm, share: Option<Share>, free: f64) -> Result<Self> {
        let bytes = match share {
            None => return Ok(Self { sizes: gemm.sizes(), parts: 1, is_flexible: false }),
            Some(Share::WhatFits) => return Ok(Self::what_fits(gemm, DEFAULT_FRACTION * free)),
            Some(Share::Free(fraction)) => fraction * free,
            Some(Share::Bytes(bytes)) => bytes,
        };
        let [asked, available, needed] = [bytes, free, gemm.footprint().device].map(gibibytes);
        ensure!(bytes <= free, "--memory is {asked}, and the device has {available} free");
        ensure!(
            gemm.footprint().device <= bytes,
            "its matrices need {needed}, and --memory is {asked}; lower --size"
        );
        let parts = parts_in(gemm, bytes);
        ensure!(
            parts <= MAX_PARTS,
            "{asked} would hold its matrices {parts} times, and the limit is {MAX_PARTS}; \
             raise --size"
        );
        Ok(Self { sizes: gemm.sizes(), parts, is_flexible: false })
    }

    fn what_fits(gemm: &Gemm, bytes: f64) -> Self {
        let mut gemm = gemm.clone();
        while gemm.footprint().device > bytes && gemm.sizes()[0] > MIN_SIZE {
            gemm.sizes = Some(gemm.sizes().map(|size| size / 2));
        }
        let parts = parts_in(&gemm, bytes).min(MAX_PARTS);
        Self { sizes: gemm.sizes(), parts, is_flexible: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stress::action::Action;

    const GIB: f64 = (1u64 << 30) as f64;

    fn place(size: usize, share: Share, free: f64) -> Result<(usize, f64), String> {
        let mut gemm = Gemm { sizes: Some([size; 3]), ..Action::default().gemm };
        let placement = Placement::new(&gemm, Some(share), free).map_err(|it| it.to_string())?;
        gemm.sizes = Some(placement.sizes);
        Ok((placement.sizes[0], device_bytes(&gemm, placement.parts) / GIB))
    }

    #[test]
    fn a_share_is_filled_to_within_one_part() {
        assert_eq!(place(4096, Share::Free(0.9), 80.0 * GIB), Ok((4096, 71.9375)));
        assert_eq!(place(4096, Share::WhatFits, 80.0 * GIB), Ok((4096, 71.9375)));
        assert_eq!(place(4096, Share::Bytes(2.0 * GIB), 80.0 * GIB), Ok((4096, 2.0)));
    }

    #[test]
    fn only_the_default_shrinks_to_fit_a_busy_card() {
        assert_eq!(place(4096, Share::WhatFits, 0.25 * GIB), Ok((2048, 0.21875)));
        for (size, share, advice) in [
            (4096, Share::Free(0.001), "lower --size"),
            (4096, Share::Bytes(81.0 * GIB), "has 80.0 GiB free"),
            (256, Share::Free(0.9), "raise --size"),
        ] {
            assert!(place(size, share, 80.0 * GIB).unwrap_err().ends_with(advice));
        }
    }
}
