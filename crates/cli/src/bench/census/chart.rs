//! Draws the distribution of the census's ratios.

use super::summary::{LOST, ratios};
use crate::bench::report::{Race, geometric_mean};
use crate::drawing::{COLOURS, FONT, svg};
use anyhow::Result;
use plotters::prelude::*;

/// The axis goes from 1/8 to 8. The bins at its ends also hold the ratios beyond them.
const DOUBLINGS: i32 = 3;
const BINS_PER_DOUBLING: i32 = 8;
const BINS_PER_SIDE: i32 = DOUBLINGS * BINS_PER_DOUBLING;

/// A histogram of the headline cases on a logarithmic axis, or `None` if none has a ratio.
pub fn histogram(race: &Race, title: &str) -> Option<Result<String>> {
    let headline = ratios(race).filter(|(_, drawn, _)| drawn.is_headline);
    let ratios: Vec<f64> = headline.map(|(.., ratio)| ratio).collect();
    (!ratios.is_empty()).then(|| draw(title, &ratios))
}

fn draw(title: &str, ratios: &[f64]) -> Result<String> {
    let percent = |is_counted: &dyn Fn(f64) -> bool| {
        100.0 * ratios.iter().filter(|&&it| is_counted(it)).count() as f64 / ratios.len() as f64
    };
    let bin_of = |ratio: f64| {
        let bin = (ratio.log2() * f64::from(BINS_PER_DOUBLING)).floor() as i32;
        bin.clamp(-BINS_PER_SIDE, BINS_PER_SIDE - 1)
    };
    let height = |bin: i32| percent(&|ratio| bin_of(ratio) == bin);
    let left_edge = |bin: i32| f64::from(bin) / f64::from(BINS_PER_DOUBLING);
    let top = 1.1 * (-BINS_PER_SIDE..BINS_PER_SIDE).map(height).fold(0.0, f64::max);
    let figures = format!(
        "{} random cases: geometric mean {:.2}, {:.1}% under {LOST} (left of the grey line)",
        ratios.len(),
        geometric_mean(ratios),
        percent(&|ratio| ratio < LOST)
    );
    svg((900, 440), |page| {
        let mut chart = ChartBuilder::on(&page.titled(title, (FONT, 22))?)
            .caption(figures, (FONT, 18))
            .margin(12)
            .x_label_area_size(45)
            .y_label_area_size(60)
            .build_cartesian_2d(f64::from(-DOUBLINGS)..f64::from(DOUBLINGS), 0.0..top)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style((FONT, 16))
            .x_labels(2 * DOUBLINGS as usize + 1)
            .x_label_formatter(&|doublings| doublings.exp2().to_string())
            .y_label_formatter(&|share| (*share as f32).to_string())
            .x_desc("our speed over the fastest peer's")
            .y_desc("% of the cases")
            .draw()?;
        chart.draw_series((-BINS_PER_SIDE..BINS_PER_SIDE).map(|bin| {
            let colour = if bin >= 0 { COLOURS[0] } else { COLOURS[1] };
            Rectangle::new(
                [(left_edge(bin), 0.0), (left_edge(bin + 1), height(bin))],
                colour.filled(),
            )
        }))?;
        for (ratio, colour) in [(1.0, BLACK), (LOST, COLOURS[7])] {
            let line = [0.0, top].map(|share| (f64::log2(ratio), share));
            chart.draw_series([PathElement::new(line, colour.stroke_width(2))])?;
        }
        Ok(())
    })
}
