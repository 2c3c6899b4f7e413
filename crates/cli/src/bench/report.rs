//! The results, and their table.

use super::{case::Case, library::Kind, library::Library, race::Lap};
use crate::roof;
use comfy_table::{CellAlignment, Table, presets};
use ferroblas_device::Products;
use ferroblas_flops::{Call, Cost};
use ferroblas_host::{ElementType, counters::internal::duration, isa, threads};

/// The results of one case.
pub struct Row {
    pub label: String,
    pub call: Call,
    pub case: Case,
    pub cost: Cost,
    ours: Lap,
    peers: Vec<Option<Lap>>,
}

/// The results of a run.
pub struct Race<'a> {
    pub libraries: &'a [Library],
    pub rows: Vec<Row>,
    /// The cases that could not run.
    pub skipped: usize,
    /// Why, for those that were tried.
    pub errors: Vec<String>,
}

impl Row {
    /// `laps` has ours first.
    pub fn new(label: String, call: Call, case: &Case, mut laps: Vec<Option<Lap>>) -> Self {
        let ours = laps.remove(0).expect("problems are built only for routines that we have");
        Self { label, call, case: case.clone(), cost: call.cost(), ours, peers: laps }
    }

    pub fn laps(&self) -> impl Iterator<Item = Option<&Lap>> {
        [Some(&self.ours)].into_iter().chain(self.peers.iter().map(Option::as_ref))
    }

    /// Whether any library's result was wrong.
    pub fn is_wrong(&self) -> bool {
        self.laps().flatten().any(|lap| matches!(lap.verdict, Some(Err(_))))
    }

    /// What was wrong, and in whose result.
    pub fn complaints(&self, libraries: &[Library]) -> impl Iterator<Item = String> {
        self.laps().zip(libraries).filter_map(|(lap, library)| {
            let mismatch = lap?.verdict.as_ref()?.as_ref().err()?;
            Some(format!("{} on {}: {mismatch}", self.label, library.name))
        })
    }

    pub fn gflops(&self, lap: &Lap) -> f64 {
        self.cost.flops as f64 / lap.seconds / 1e9
    }

    pub fn gbytes(&self, lap: &Lap) -> f64 {
        self.cost.bytes as f64 / lap.seconds / 1e9
    }

    /// Our time for a call.
    pub fn seconds(&self) -> f64 {
        self.ours.seconds
    }

    /// Our speed over the fastest peer's.
    pub fn ratio(&self) -> Option<f64> {
        self.ratio_of(0)
    }

    /// The speed of the library with an index over that of the fastest other one. A result
    /// that was found wrong has no speed.
    pub fn ratio_of(&self, library: usize) -> Option<f64> {
        let is_right = |lap: &&Lap| !matches!(lap.verdict, Some(Err(_)));
        let own = self.laps().nth(library)?.filter(is_right)?;
        let others = self.laps().enumerate().filter(|&(index, _)| index != library);
        let fastest =
            others.filter_map(|(_, lap)| Some(lap.filter(is_right)?.seconds)).reduce(f64::min)?;
        Some(fastest / own.seconds)
    }
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// A table whose first column is aligned to the left, and the others to the right.
pub fn markdown_table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.to_string()
}

pub fn verdict(lap: &Lap) -> &'static str {
    match lap.verdict {
        None => "-",
        Some(Ok(())) => "ok",
        Some(Err(_)) => "WRONG",
    }
}

/// If the cases are a workload, each library's time for it, and the cases that it lacks, for which
/// our time stands in.
pub fn workload(libraries: &[Library], rows: &[Row]) -> Option<Vec<(f64, usize)>> {
    rows.iter().find_map(|row| row.case.calls)?;
    let total = |library: usize| {
        rows.iter().fold((0.0, 0), |(seconds, lacks), row| {
            let lap = row.laps().nth(library).flatten();
            let more = lap.unwrap_or(&row.ours).seconds * row.case.calls.unwrap_or(1) as f64;
            (seconds + more, lacks + usize::from(lap.is_none()))
        })
    };
    Some((0..libraries.len()).map(total).collect())
}

/// The measured peak of the host, in flop/s, for single and for double precision.
type Peaks = [f64; 2];

/// What the race ran on, and against.
fn heading(libraries: &[Library], peaks: Option<Peaks>) -> String {
    let mut lines = Vec::new();
    if let Kind::Device(queue) = &libraries[0].kind {
        let info = queue.device().info();
        let is_own = queue.products() == Products::Own;
        let products = if is_own { "" } else { ", with the vendor's general products" };
        lines.push(format!("{}: {}, {}{products}.", info.id, info.name, info.kernels));
    }
    lines.extend(peaks.map(|[single, double]| {
        format!(
            "{}, {}, threads: {}. Measured FMA peak: {:.1} Gflop/s in f32, {:.1} in f64.",
            crate::info::processor(),
            isa(),
            threads(),
            single / 1e9,
            double / 1e9
        )
    }));
    lines
        .extend(libraries[1..].iter().map(|peer| format!("Peer, in Gflop/s: {}", peer.describe())));
    lines.join("\n")
}

/// A line for each case. `is_workload` adds each one's number of calls.
fn case_table(peers: &[Library], rows: &[&Row], peaks: Option<Peaks>, is_workload: bool) -> String {
    let mut header = vec!["case", "time", "spread", "Gflop/s", "GB/s", "of peak", "check"];
    header.splice(1..1, is_workload.then_some("calls"));
    header.extend(peers.iter().map(|peer| peer.name.as_str()));
    header.extend(peers.first().map(|_| "ratio"));
    let cells = |row: &&Row| {
        let peak = peaks.map(|peaks| peaks[usize::from(roof::is_double(row.call.element))]);
        let mut cells = vec![
            row.label.clone(),
            duration(row.ours.seconds),
            format!("{:.0}%", 100.0 * row.ours.spread),
            format!("{:.1}", row.gflops(&row.ours)),
            format!("{:.1}", row.gbytes(&row.ours)),
            peak.map_or("-".into(), |peak| format!("{:.0}%", 1e11 * row.gflops(&row.ours) / peak)),
            verdict(&row.ours).into(),
        ];
        cells.splice(1..1, is_workload.then(|| row.case.calls.unwrap_or(1).to_string()));
        cells.extend(row.peers.iter().map(|lap| match lap {
            None => "-".into(),
            Some(Lap { verdict: Some(Err(_)), .. }) => "WRONG".into(),
            Some(lap) if row.cost.flops == 0 => format!("{:.1} GB/s", row.gbytes(lap)),
            Some(lap) => format!("{:.1}", row.gflops(lap)),
        }));
        cells.extend(row.ratio().map(|ratio| format!("{ratio:.2}")));
        cells
    };
    markdown_table(&header, rows.iter().map(cells))
}

/// The mean and the worst of the ratios, if any case has one.
fn mean_ratio(rows: &[&Row]) -> Option<String> {
    let ratios: Vec<f64> = rows.iter().filter_map(|row| row.ratio()).collect();
    let worst = ratios.iter().copied().reduce(f64::min)?;
    let mean = geometric_mean(&ratios);
    Some(format!(
        "Our speed over the fastest peer in each case: geometric mean {mean:.3}, worst {worst:.2}."
    ))
}

/// Each library's total time, as [`workload`] gives them.
fn workload_times(libraries: &[Library], totals: &[(f64, usize)], skipped: usize) -> String {
    let mut lines = vec![match skipped {
        0 => "The workload's total time:".into(),
        _ => format!("The time of only part of the workload, without {skipped} of its cases:"),
    }];
    let width = libraries.iter().map(|library| library.name.len()).max().unwrap_or(0);
    for (library, &(seconds, lacks)) in libraries.iter().zip(totals) {
        let mut line = format!("  {:width$}  {:>9}", library.name, duration(seconds));
        if !library.is_ours() {
            line += &format!(", {:.2} times ours", seconds / totals[0].0);
        }
        if lacks > 0 {
            line += &format!(", with our time for the cases that it lacks: {lacks}");
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// The report for people. The census's cases are summed up, if there is a peer to compare with, and
/// all other cases are listed.
pub fn table(race @ Race { libraries, rows, skipped, .. }: &Race) -> String {
    let is_host = !matches!(libraries[0].kind, Kind::Device(_));
    let peaks = is_host.then(|| [ElementType::F32, ElementType::F64].map(roof::peak));
    let totals = workload(libraries, rows);
    let census = super::census::summary(race);
    let listed: Vec<_> =
        rows.iter().filter(|row| census.is_none() || row.case.census.is_none()).collect();
    let sections = [
        Some(heading(libraries, peaks)),
        (!listed.is_empty()).then(|| case_table(&libraries[1..], &listed, peaks, totals.is_some())),
        mean_ratio(&listed),
        census,
        totals.map(|totals| workload_times(libraries, &totals, *skipped)),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
