//! Draws a stress test: the rate over time, and below it a panel for each sensor that gave
//! readings.

use super::record::{Run, Sample};
use super::report::Report;
use super::verdict::{Verdict, figure};
use crate::drawing::{Area, COLOURS, FONT, svg};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::collections::HashMap;

/// A panel's unit, and the function that takes its value from a sample.
type Quantity = (&'static str, fn(&Sample) -> Option<f64>);

const QUANTITIES: [Quantity; 4] = [
    ("Gflop/s", |it| Some(it.window.gflops)),
    ("Watts", |it| it.reading.watts),
    ("°C", |it| it.reading.celsius),
    ("MHz", |it| it.reading.megahertz),
];
const RATE_HEIGHT: u32 = 300;
const SENSOR_HEIGHT: u32 = 150;
const LEGEND_LINE: u32 = 18;

pub fn draw(Report { runs, origin, .. }: &Report) -> Result<String> {
    let host = origin.heading().map(|heading| heading + ": ").unwrap_or_default();
    let label = |Run { job, .. }: &Run| {
        format!(
            "{host}{} on {} ({}): {}",
            job.action.name, job.card.id, job.card.name, job.action.gemm
        )
    };
    // A job's repeats share a colour, and show their worst verdict.
    let mut legend = Vec::<(String, Verdict)>::new();
    let mut lines = Vec::new();
    let mut indices = HashMap::new();
    for run in runs {
        let index = *indices.entry(label(run)).or_insert(legend.len());
        if index == legend.len() {
            legend.push((label(run), run.verdict));
        }
        if run.verdict > legend[index].1 {
            legend[index].1 = run.verdict;
        }
        lines.push((run, COLOURS[index % COLOURS.len()]));
    }
    let has_readings = |it: &&Quantity| {
        runs.iter().flat_map(|run| &run.samples).any(|sample| it.1(sample).is_some())
    };
    let sensors: Vec<_> = QUANTITIES[1..].iter().filter(has_readings).collect();
    let legend_height = 12 + LEGEND_LINE * legend.len() as u32;
    svg((900, legend_height + RATE_HEIGHT + SENSOR_HEIGHT * sensors.len() as u32), |page| {
        for (index, (label, verdict)) in legend.iter().enumerate() {
            let y = 8 + (LEGEND_LINE * index as u32) as i32;
            page.draw(&Rectangle::new(
                [(80, y), (92, y + 12)],
                COLOURS[index % COLOURS.len()].filled(),
            ))?;
            page.draw_text(&format!("{label}: {}", verdict.words()), &(FONT, 16).into(), (100, y))?;
        }
        let (rates, rest) = page.split_vertically(legend_height).1.split_vertically(RATE_HEIGHT);
        panel(&rates, &lines, &QUANTITIES[0])?;
        let areas = rest.split_evenly((sensors.len().max(1), 1));
        areas.iter().zip(sensors).try_for_each(|(area, quantity)| panel(area, &lines, quantity))
    })
}

/// Draws one quantity for every run. The rate's panel also has the lowest passing rate, dashed,
/// and a cross and a word at each failure.
fn panel(area: &Area, lines: &[(&Run, RGBColor)], &(unit, value): &Quantity) -> Result<()> {
    let points = |run: &Run| -> Vec<_> {
        run.samples.iter().filter_map(|it| Some((it.window.end, value(it)?))).collect()
    };
    let is_rate = unit == QUANTITIES[0].0;
    let floor = |run: &Run| if is_rate { run.job.action.criteria.floor() } else { 0.0 };
    let all = lines
        .iter()
        .flat_map(|(run, _)| points(run).into_iter().map(|(x, y)| (x, y.max(floor(run)))));
    let last_verdict = lines.iter().flat_map(|(run, _)| run.ended).fold(1.0, f64::max);
    let (x_max, y_max) = all.fold((last_verdict, 1e-9), |(x_max, y_max): (f64, f64), (x, y)| {
        (x_max.max(x), y_max.max(y))
    });
    // If nothing was measured, the axis still needs a range.
    let y_max = if y_max > 1e-9 { y_max } else { 1.0 };
    let mut chart = ChartBuilder::on(area)
        .margin_top(8)
        .margin_right(20)
        .x_label_area_size(40)
        .y_label_area_size(80)
        .build_cartesian_2d(0.0..x_max * 1.02, 0.0..y_max * 1.1)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style((FONT, 15))
        .y_labels(5)
        .x_label_formatter(&|x| format!("{}", *x as f32))
        .y_label_formatter(&|y| if *y >= 10.0 { format!("{y:.0}") } else { figure(*y) })
        .x_desc("seconds")
        .y_desc(unit)
        .draw()?;
    for &(run, colour) in lines {
        let points = points(run);
        if let (Some(&first), Some(&last)) = (points.first(), points.last()) {
            if floor(run) > 0.0 {
                let ends = [(first.0, floor(run)), (last.0, floor(run))];
                chart.draw_series(DashedLineSeries::new(ends, 6, 4, colour.into()))?;
            }
            chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
            chart.draw_series([Circle::new(last, 2, colour.filled())])?;
        }
        if !is_rate || run.verdict < Verdict::NotRun {
            continue;
        }
        let marks = failures(run, &points);
        chart.draw_series(marks.iter().map(|&at| Cross::new(at, 6, RED.stroke_width(3))))?;
        let is_on_left = marks[0].0 < x_max / 2.0;
        let (side, shift) = if is_on_left { (HPos::Left, 10) } else { (HPos::Right, -10) };
        let style = (FONT, 16).into_font().color(&RED).pos(Pos::new(side, VPos::Bottom));
        let words = Text::new(run.verdict.words(), (shift, -8), style);
        chart.draw_series([EmptyElement::at(marks[0]) + words])?;
    }
    Ok(())
}

/// Where a run with the rates `points` failed: at every window under the target if it was slow, and
/// otherwise at its end. There is always at least one point.
fn failures(run: &Run, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let is_slow = |point: &(f64, f64)| {
        run.verdict == Verdict::Slow && point.1 < run.job.action.criteria.floor()
    };
    let mut marks: Vec<_> = points.iter().copied().filter(is_slow).collect();
    if marks.is_empty() {
        let (last_time, last_rate) = points.last().copied().unwrap_or_default();
        marks.push((run.ended.unwrap_or(last_time), last_rate));
    }
    marks
}
