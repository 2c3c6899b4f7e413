//! The census's report: the ratios by kind, each library's score, and the cases that we lose most.

use super::Drawn;
use crate::bench::report::{Race, Row, geometric_mean, markdown_table};
use ferroblas_host::counters::internal::duration;
use std::collections::BTreeMap;

/// Under this ratio a case counts as lost. A library raced against itself almost never is.
pub const LOST: f64 = 0.8;
/// Under this ratio it is lost badly.
const HALF: f64 = 0.5;
const WORST_CASES: usize = 20;

/// The drawn cases that a peer ran too, each with our speed over the fastest peer's.
pub fn ratios<'a>(race: &'a Race) -> impl Iterator<Item = (&'a Row, &'a Drawn, f64)> {
    race.rows.iter().filter_map(|row| Some((row, row.case.census.as_ref()?, row.ratio()?)))
}

/// The cells of a table's row for some ratios.
fn figures(name: &str, ratios: &[f64]) -> Vec<String> {
    let share_under = |limit: f64| {
        let count = ratios.iter().filter(|&&ratio| ratio < limit).count();
        format!("{:.1}%", 100.0 * count as f64 / ratios.len() as f64)
    };
    let worst = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    vec![
        name.into(),
        ratios.len().to_string(),
        format!("{:.3}", geometric_mean(ratios)),
        share_under(LOST),
        share_under(HALF),
        format!("{worst:.2}"),
    ]
}

fn table(first_column: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let limits = [LOST, HALF].map(|limit| format!("under {limit}"));
    markdown_table(
        &[first_column, "cases", "geometric mean", &limits[0], &limits[1], "worst"],
        rows,
    )
}

/// A row for each kind, the worst first, and for the headline kinds a last row of all together.
fn by_kind(race: &Race, is_headline: bool) -> Option<String> {
    let mut kinds = BTreeMap::<&str, Vec<f64>>::new();
    for (_, drawn, ratio) in ratios(race).filter(|it| it.1.is_headline == is_headline) {
        kinds.entry(&drawn.kind).or_default().push(ratio);
    }
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by(|a, b| geometric_mean(&a.1).total_cmp(&geometric_mean(&b.1)));
    let all: Vec<f64> = kinds.iter().flat_map(|(_, ratios)| ratios).copied().collect();
    let rows = kinds.iter().map(|(kind, ratios)| figures(kind, ratios));
    (!all.is_empty()).then(|| table("kind", rows.chain(is_headline.then(|| figures("all", &all)))))
}

/// Each library's speed over that of the fastest other one, in the headline cases that it ran.
fn by_library(race: &Race) -> Option<String> {
    let score = |(index, library): (usize, &crate::bench::library::Library)| {
        let rows = ratios(race).filter(|it| it.1.is_headline);
        let ratios: Vec<f64> = rows.filter_map(|(row, ..)| row.ratio_of(index)).collect();
        (!ratios.is_empty()).then(|| figures(&library.name, &ratios))
    };
    let rows: Vec<_> = race.libraries.iter().enumerate().filter_map(score).collect();
    (race.libraries.len() > 2 && !rows.is_empty()).then(|| table("library", rows.into_iter()))
}

fn worst_cases(race: &Race) -> String {
    let mut cases: Vec<_> = ratios(race).collect();
    cases.sort_by(|a, b| a.2.total_cmp(&b.2));
    let line = |&(row, drawn, ratio): &(&Row, &Drawn, f64)| {
        format!("{}  # {ratio:.2}, {}", drawn.line, duration(row.seconds()))
    };
    cases.iter().take(WORST_CASES).map(line).collect::<Vec<_>>().join("\n")
}

/// The report, or `None` if no drawn case has a ratio.
pub fn summary(race: &Race) -> Option<String> {
    ratios(race).next()?;
    let sections = [
        ("The census: our speed over the fastest peer's in each case.", by_kind(race, true)),
        ("Kinds that were added later, and are not part of \"all\".", by_kind(race, false)),
        ("Each library's speed over the fastest of the others.", by_library(race)),
        (
            "Our worst cases, as lines for --replay, with the ratio and our time.",
            Some(worst_cases(race)),
        ),
    ];
    let shown =
        sections.into_iter().filter_map(|(title, body)| Some(format!("{title}\n\n{}", body?)));
    Some(shown.collect::<Vec<_>>().join("\n\n"))
}
