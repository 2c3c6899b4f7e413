//! Draws a stress test: the rate over time, and below it a panel for each sensor that gave
//! readings.

use super::record::{Run, Sample};
use super::verdict::{Verdict, figure};
use crate::drawing::{Area, COLOURS, FONT, svg};
use anyhow::Result;
use plotters::prelude::*;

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

pub fn draw(runs: &[Run]) -> Result<String> {
    let label = |Run { job, .. }: &Run| {
        format!(
            "{} on {} ({}): {}",
            job.action.name,
            job.card.id(),
            job.card.name(),
            job.action.gemm
        )
    };
    // A job's repeats share a colour, and show their worst verdict.
    let mut legend = Vec::<(String, Verdict)>::new();
    let mut lines = Vec::new();
    for run in runs {
        let index = legend.iter().position(|it| it.0 == label(run)).unwrap_or(legend.len());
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

/// Draws one quantity for every run. The rate's panel also has the lowest passing rate, dashed.
fn panel(area: &Area, lines: &[(&Run, RGBColor)], &(unit, value): &Quantity) -> Result<()> {
    let points = |run: &Run| -> Vec<_> {
        run.samples.iter().filter_map(|it| Some((it.window.end, value(it)?))).collect()
    };
    let floor =
        |run: &Run| if unit == QUANTITIES[0].0 { run.job.action.criteria.floor() } else { 0.0 };
    let all = lines
        .iter()
        .flat_map(|(run, _)| points(run).into_iter().map(|(x, y)| (x, y.max(floor(run)))));
    let (x_max, y_max) =
        all.fold((1.0, 1e-9), |(x_max, y_max): (f64, f64), (x, y)| (x_max.max(x), y_max.max(y)));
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
        let (Some(&first), Some(&last)) = (points.first(), points.last()) else { continue };
        if floor(run) > 0.0 {
            let ends = [(first.0, floor(run)), (last.0, floor(run))];
            chart.draw_series(DashedLineSeries::new(ends, 6, 4, colour.into()))?;
        }
        chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
        match run.verdict {
            Verdict::Wrong | Verdict::Failed => {
                chart.draw_series([Cross::new(last, 6, RED.stroke_width(3))])?
            }
            _ => chart.draw_series([Circle::new(last, 2, colour.filled())])?,
        };
    }
    Ok(())
}
