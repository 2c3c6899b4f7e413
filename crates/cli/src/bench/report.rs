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

    /// Our speed over the fastest peer's.
    pub fn ratio(&self) -> Option<f64> {
        let fastest = self.peers.iter().flatten().map(|lap| lap.seconds).reduce(f64::min)?;
        Some(fastest / self.ours.seconds)
    }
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

pub fn table(Race { libraries, rows, skipped }: &Race) -> String {
    let device = if let Kind::Device(queue) = &libraries[0].kind { Some(queue) } else { None };
    let peaks = device.is_none().then(|| [ElementType::F32, ElementType::F64].map(roof::peak));
    let peers = &libraries[1..];
    let mut header = vec!["case", "time", "spread", "Gflop/s", "GB/s", "of peak", "check"];
    let totals = workload(libraries, rows);
    header.splice(1..1, totals.as_ref().map(|_| "calls"));
    header.extend(peers.iter().map(|peer| peer.name.as_str()));
    header.extend(peers.first().map(|_| "ratio"));
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header);
    for row in rows {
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
        cells.splice(1..1, totals.as_ref().map(|_| row.case.calls.unwrap_or(1).to_string()));
        cells.extend(row.peers.iter().map(|lap| match lap {
            None => "-".into(),
            Some(Lap { verdict: Some(Err(_)), .. }) => "WRONG".into(),
            Some(lap) if row.cost.flops == 0 => format!("{:.1} GB/s", row.gbytes(lap)),
            Some(lap) => format!("{:.1}", row.gflops(lap)),
        }));
        cells.extend(row.ratio().map(|ratio| format!("{ratio:.2}")));
        table.add_row(cells);
    }
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let mut lines = Vec::new();
    lines.extend(device.map(|queue| {
        let (info, is_own) = (queue.device().info(), queue.products() == Products::Own);
        let products = if is_own { "" } else { ", with the vendor's general products" };
        format!("{}: {}, {}{products}.", info.id, info.name, info.kernels)
    }));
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
    lines.extend(peers.iter().map(|peer| format!("Peer, in Gflop/s: {}", peer.describe())));
    lines.push(format!("\n{table}"));
    let ratios: Vec<f64> = rows.iter().filter_map(Row::ratio).collect();
    if let Some(worst) = ratios.iter().copied().reduce(f64::min) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        lines.push(format!(
            "\nOur speed over the fastest peer in each case: \
             geometric mean {mean:.3}, worst {worst:.2}."
        ));
    }
    if let Some(totals) = totals {
        lines.push(match skipped {
            0 => "\nThe workload's total time:".into(),
            _ => {
                format!("\nThe time of only part of the workload, without {skipped} of its cases:")
            }
        });
        let width = libraries.iter().map(|library| library.name.len()).max().unwrap_or(0);
        for (library, &(seconds, lacks)) in libraries.iter().zip(&totals) {
            let mut line = format!("  {:width$}  {:>9}", library.name, duration(seconds));
            if !library.is_ours() {
                line += &format!(", {:.2} times ours", seconds / totals[0].0);
            }
            if lacks > 0 {
                line += &format!(", with our time for the cases that it lacks: {lacks}");
            }
            lines.push(line);
        }
    }
    lines.join("\n")
}
