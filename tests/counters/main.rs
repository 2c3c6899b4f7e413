//! The counters, driven by the host's routines. They count the whole process's calls, so these
//! tests run one at a time.

mod calls;
mod switches;

use ferroblas_host::counters::{Profile, measure};

/// The labels of the calls that `region` makes. They must be the same on every instruction set, and
/// with tiny blocks.
fn calls_of(region: impl Fn()) -> Vec<String> {
    let mut all = Vec::new();
    ferroblas_tests::on_every_machine(|_| {
        all.push(labels(&measure(|| ferroblas_host::with_threads(4, &region)).1));
    });
    assert!(all.iter().all(|each| *each == all[0]), "{all:#?}");
    all.swap_remove(0)
}

/// Each row's call, followed by its count unless that is one, sorted.
fn labels(profile: &Profile) -> Vec<String> {
    let label = |row: ferroblas_host::counters::Row| match row.totals.calls {
        1 => row.call.unwrap().to_string(),
        calls => format!("{}: {calls}", row.call.unwrap()),
    };
    let mut labels: Vec<_> = profile.rows().into_iter().map(label).collect();
    labels.sort();
    labels
}
