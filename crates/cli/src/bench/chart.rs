//! Draws a race: a sweep as speed against size, the census as a histogram, and other cases as bars
//! of ratios.

use super::report::{Race, Row};
use crate::drawing::{COLOURS, FONT, axes, svg};
use anyhow::{Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: i32 = 900;
const LINE: i32 = 16;
/// The room for the title and the scale, and on each side of the bars for their figures.
const HEAD: i32 = 62;
const MARGIN: i32 = 50;

pub fn draw(race: &Race) -> Result<String> {
    let peers: Vec<_> = race.libraries[1..].iter().map(|peer| peer.name.as_str()).collect();
    let ratios: Vec<_> =
        race.rows.iter().filter_map(|row| Some((&*row.label, row.ratio()?))).collect();
    if ratios.is_empty() || race.rows.iter().all(|row| row.case.start.is_some()) {
        return curves(race);
    }
    let fastest = if peers.len() > 1 { "the fastest of " } else { "" };
    let machine = race.libraries[0].machine();
    let title = format!("Speed over {fastest}{}, on {machine}", peers.join(", "));
    super::census::histogram(race, &title).unwrap_or_else(|| bars(&title, &ratios))
}

/// A curve for each library and kind of case.
fn curves(race: &Race) -> Result<String> {
    ensure!(!race.rows.is_empty(), "no case ran, so there is nothing to draw");
    let in_bytes = race.rows.iter().all(|row| row.call.routine.level() < 3);
    let size = |row: &Row| match row.case.start {
        Some(_) => row.case.n as f64,
        None => row.call.sizes().map(|it| it.1).max().unwrap_or(0) as f64,
    };
    let mut curves = Vec::<(String, Vec<(f64, f64)>)>::new();
    for row in &race.rows {
        let words = row.label.split(' ').take_while(|word| !word.starts_with(char::is_numeric));
        let kind = words.collect::<Vec<_>>().join(" ");
        for (lap, library) in row.laps().zip(race.libraries).filter_map(|it| Some((it.0?, it.1))) {
            let name = format!("{kind}, {}", library.name);
            let at = curves.iter().position(|curve| curve.0 == name).unwrap_or(curves.len());
            curves.extend((at == curves.len()).then_some((name, Vec::new())));
            curves[at]
                .1
                .push((size(row), if in_bytes { row.gbytes(lap) } else { row.gflops(lap) }));
        }
    }
    let points = curves.iter().flat_map(|curve| &curve.1);
    let (end, top) = points.fold((1f64, 1e-3f64), |(end, top), &(x, y)| (end.max(x), top.max(y)));
    svg((WIDTH as u32, 480), |page| {
        let mut chart = ChartBuilder::on(page)
            .caption(race.libraries[0].machine(), (FONT, 22))
            .margin(12)
            .x_label_area_size(45)
            .y_label_area_size(75)
            .build_cartesian_2d(0.0..end * 1.03, 0.0..top * 1.08)?;
        axes(&mut chart, "size", if in_bytes { "GB/s" } else { "Gflop/s" })?;
        for ((name, mut points), colour) in curves.into_iter().zip(COLOURS.into_iter().cycle()) {
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let style = colour.filled().stroke_width(2);
            let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style);
            chart
                .draw_series(LineSeries::new(points, style).point_size(2))?
                .label(name)
                .legend(key);
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerRight).label_font((FONT, 16));
        Ok(legend.background_style(WHITE.mix(0.8)).draw()?)
    })
}

/// A bar for each case, from a tie to our speed over the fastest peer's.
fn bars(title: &str, ratios: &[(&str, f64)]) -> Result<String> {
    let (height, longest) = (HEAD + LINE * ratios.len() as i32, ratios.iter().map(|it| it.0.len()));
    let start = (10 + 8 * longest.max().unwrap_or(0) as i32).min(WIDTH / 2);
    let doublings = ratios.iter().map(|it| it.1.log2());
    let (low, high) = doublings.fold((-1f64, 1f64), |(low, high), it| (low.min(it), high.max(it)));
    let scale = f64::from(WIDTH - start - 2 * MARGIN) / (high - low);
    let x = |ratio: f64| start + MARGIN + ((ratio.log2() - low) * scale) as i32;
    let text = |size, side| TextStyle::from((FONT, size)).pos(Pos::new(side, VPos::Center));
    svg((WIDTH as u32, (height + LINE) as u32), |area| {
        area.draw_text(title, &text(22, HPos::Center), (WIDTH / 2, 18))?;
        for tick in (low.ceil() as i32..=high as i32).map(|doublings| 2f64.powi(doublings)) {
            let colour = if tick == 1.0 { BLACK } else { RGBColor(220, 220, 220) };
            area.draw(&PathElement::new([(x(tick), HEAD - 6), (x(tick), height + 4)], colour))?;
            area.draw_text(&tick.to_string(), &text(15, HPos::Center), (x(tick), HEAD - 16))?;
        }
        for (&(label, ratio), y) in ratios.iter().zip((HEAD + LINE / 2..).step_by(LINE as usize)) {
            let (colour, side, gap) = if ratio >= 1.0 {
                (COLOURS[0], HPos::Left, 5)
            } else {
                (COLOURS[1], HPos::Right, -5)
            };
            area.draw(&Rectangle::new([(x(1.0), y - 5), (x(ratio), y + 5)], colour.filled()))?;
            area.draw_text(label, &text(15, HPos::Right), (start, y))?;
            area.draw_text(&format!("{ratio:.2}"), &text(14, side), (x(ratio) + gap, y))?;
        }
        Ok(())
    })
}
