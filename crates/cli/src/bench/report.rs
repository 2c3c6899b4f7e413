//! Prints the results, as a table for people or as CSV for programs.

use super::{library::Library, problem::Problem, race, race::Lap};
use comfy_table::{CellAlignment, Table, presets};
use ferroblas_flops::Cost;
use ferroblas_host::{ElementType, isa, threads};

/// The results of one case.
pub struct Row {
    label: String,
    element: ElementType,
    cost: Cost,
    ours: Lap,
    peers: Vec<Option<Lap>>,
}

impl Row {
    /// `laps` has ours first.
    pub fn new(problem: &Problem, mut laps: Vec<Option<Lap>>) -> Self {
        let ours = laps.remove(0).expect("problems are built only for routines that we have");
        let (label, element, cost) = (problem.label.clone(), problem.element, problem.cost);
        Self { label, element, cost, ours, peers: laps }
    }

    fn laps(&self) -> impl Iterator<Item = Option<&Lap>> {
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

    fn gflops(&self, lap: &Lap) -> f64 {
        self.cost.flops as f64 / lap.seconds / 1e9
    }

    fn gbytes(&self, lap: &Lap) -> f64 {
        self.cost.bytes as f64 / lap.seconds / 1e9
    }

    /// Our speed over the fastest peer's.
    fn ratio(&self) -> Option<f64> {
        let fastest = self.peers.iter().flatten().map(|lap| lap.seconds).reduce(f64::min)?;
        Some(fastest / self.ours.seconds)
    }
}

fn verdict(lap: &Lap) -> &'static str {
    match lap.verdict {
        None => "-",
        Some(Ok(())) => "ok",
        Some(Err(_)) => "WRONG",
    }
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    format!("{:.1$} {name}", seconds / unit, if seconds < 10.0 * unit { 2 } else { 1 })
}

pub fn table(libraries: &[Library], rows: &[Row]) -> String {
    let (single, double) = (race::peak(ElementType::F32), race::peak(ElementType::F64));
    let peers = &libraries[1..];
    let mut header = vec!["case", "time", "Gflop/s", "GB/s", "of peak", "check"];
    header.extend(peers.iter().map(|peer| peer.name.as_str()));
    header.extend(peers.first().map(|_| "ratio"));
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header);
    for row in rows {
        let is_double = matches!(row.element, ElementType::F64 | ElementType::C64);
        let share = row.gflops(&row.ours) * 1e9 / if is_double { double } else { single };
        let mut cells = vec![
            row.label.clone(),
            duration(row.ours.seconds),
            format!("{:.1}", row.gflops(&row.ours)),
            format!("{:.1}", row.gbytes(&row.ours)),
            format!("{:.0}%", 100.0 * share),
            verdict(&row.ours).into(),
        ];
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

    let mut lines = vec![format!(
        "{}, {}, threads: {}. Measured FMA peak: {:.1} Gflop/s in f32, {:.1} in f64.",
        crate::info::processor(),
        isa(),
        threads(),
        single / 1e9,
        double / 1e9
    )];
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
    lines.join("\n")
}

/// One line for each case and library.
pub fn csv(libraries: &[Library], rows: &[Row]) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let mut lines = vec!["case,library,threads,us,gflops,gbytes,check".to_owned()];
    for row in rows {
        for (lap, library) in row.laps().zip(libraries) {
            let Some(lap) = lap else { continue };
            let (case, name, us) = (quoted(&row.label), quoted(&library.name), lap.seconds * 1e6);
            let (gflops, gbytes, check) = (row.gflops(lap), row.gbytes(lap), verdict(lap));
            lines.push(format!(
                "{case},{name},{},{us:.4},{gflops:.3},{gbytes:.3},{check}",
                threads()
            ));
        }
    }
    lines.join("\n")
}
