//! How close the model's choices come to the best candidates.

use crate::record::Record;
use ferroblas_device::internal::tuning::{self, Kernel, ProductShape, Rates};
use std::collections::BTreeMap;

/// A table of the chosen candidate's time over the best one's, by kind of product.
pub fn summary<'r>(
    records: &[Record],
    rates: &dyn Fn(Kernel) -> &'r Rates,
    verbose: bool,
) -> String {
    let mut text = String::new();
    let mut ratios = BTreeMap::<String, Vec<f32>>::new();
    for record @ Record { profile, shape, times } in records {
        let estimates = times.iter().map(|it| (tuning::estimate(profile, shape, &it.0, rates), it));
        let quickest = estimates.min_by(|a, b| a.0.total_cmp(&b.0));
        let (estimate, (chosen, time)) = quickest.expect("a record has a time");
        let (best, best_time) = record.best();
        let ProductShape { element, structure, m, n, k, count, .. } = shape;
        let kind = format!("{:?} {structure:?} {element:?}", profile.tier);
        let ratio = time / best_time;
        if verbose {
            text += &format!("{ratio:.3} {kind} {m}x{n}x{k}x{count}: {time} µs, estimated as ");
            text += &format!("{estimate:.1}, on {chosen}; {best_time} µs on {best}\n");
        }
        for kind in [kind, format!("{:?}: all", profile.tier)] {
            ratios.entry(kind).or_default().push(ratio);
        }
    }
    text += &format!("{:44} {:>8} {:>6} {:>6}\n", "Chosen over best", "products", "mean", "worst");
    for (kind, ratios) in ratios {
        let mean = ratios.iter().sum::<f32>() / ratios.len() as f32;
        let worst = ratios.iter().copied().fold(0.0, f32::max);
        text += &format!("{kind:44} {:8} {mean:6.3} {worst:6.2}\n", ratios.len());
    }
    text
}
