//! Draws a profile: the time by routine, and a roofline.

use crate::drawing::{Area, COLOURS, FONT, axes, svg};
use crate::roof;
use anyhow::Result;
use ferroblas_host::counters::{DeviceId, Profile, Row, Totals, internal::duration};
use ferroblas_host::{ElementType, threads};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::time::Duration;

/// The most shapes that get a dot in the roofline.
const MAX_DOTS: usize = 300;
/// A shape that ran at less than this fraction of the mean rate gets no dot, since it would stretch
/// the axis.
const MIN_RATE_FRACTION: f64 = 1e-3;

pub fn draw(profile: &Profile) -> Result<String> {
    let routines = profile.by_routine();
    svg((1000, 420), |page| {
        let (left, right) = page.split_horizontally(420);
        bars(&left, &routines, profile.total())?;
        roofline(&right, profile, &routines)
    })
}

/// Draws a bar for each of the most time-consuming routines, and one for all the others.
fn bars(area: &Area, routines: &[Row], total: Totals) -> Result<()> {
    let (shown, rest) = routines.split_at(routines.len().min(COLOURS.len() - 1));
    let mut bars: Vec<_> = shown.iter().map(|row| (row.name(), row.totals.time)).collect();
    if !rest.is_empty() {
        bars.push((
            format!("{} more", rest.len()),
            rest.iter().map(|row| row.totals.time).fold(Duration::ZERO, Duration::saturating_add),
        ));
    }
    let area = area.titled("Time by routine", (FONT, 22))?;
    let longest = bars.iter().map(|bar| bar.1.as_secs_f64()).fold(1e-9, f64::max);
    let text = |side| TextStyle::from((FONT, 16)).pos(Pos::new(side, VPos::Center));
    let start = 20 + 8 * bars.iter().map(|bar| bar.0.len()).max().unwrap_or(0) as i32;
    for (index, (name, time)) in bars.iter().enumerate() {
        let seconds = time.as_secs_f64();
        let middle = 35 + 42 * index as i32;
        let end = start + 1 + (f64::from(300 - start) * seconds / longest) as i32;
        let share = 100.0 * seconds / total.time.as_secs_f64().max(1e-9);
        let corners = [(start, middle - 14), (end, middle + 14)];
        area.draw(&Rectangle::new(corners, COLOURS[index].filled()))?;
        area.draw_text(name, &text(HPos::Right), (start - 8, middle))?;
        let figures = format!("{}, {share:.0}%", duration(seconds));
        area.draw_text(&figures, &text(HPos::Left), (end + 6, middle))?;
    }
    Ok(())
}

/// Plots each shape's flop rate against its arithmetic intensity, in its routine's colour. The
/// host's roof is drawn for each precision that the profile uses there.
fn roofline(area: &Area, profile: &Profile, routines: &[Row]) -> Result<()> {
    let total = profile.total();
    let gets_dot = |row: &Row| {
        row.totals.bytes > 0 && row.totals.gflops() > total.gflops() * MIN_RATE_FRACTION
    };
    let rows: Vec<Row> = profile.rows().into_iter().filter(gets_dot).take(MAX_DOTS).collect();
    let position =
        |row: &Row| (row.totals.flops as f64 / row.totals.bytes as f64, row.totals.gflops());
    let bandwidth = roof::bandwidth() / 1e9;
    let mut roofs = Vec::new();
    for element in [ElementType::F32, ElementType::F64] {
        let has_same_precision =
            |row: &Row| roof::is_double(row.element) == roof::is_double(element);
        if rows.iter().any(|row| row.device == DeviceId::Host && has_same_precision(row)) {
            roofs.push((element, roof::peak(element) / 1e9));
        }
    }
    let ridges = roofs.iter().map(|&(_, peak)| (peak / bandwidth, peak));
    let (xs, ys): (Vec<f64>, Vec<f64>) = rows.iter().map(position).chain(ridges).unzip();
    let span = |values: Vec<f64>| {
        let (low, high) = values.iter().fold((1f64, 10f64), |(a, b), &x| (a.min(x), b.max(x)));
        low / 2.0..high * 2.0
    };
    let (xs, ys) = (span(xs), span(ys));

    let mut chart = ChartBuilder::on(area)
        .caption("Roofline: a dot for each shape, sized by its time", (FONT, 22))
        .margin_top(6)
        .margin_right(20)
        .x_label_area_size(50)
        .y_label_area_size(60)
        .build_cartesian_2d(xs.clone().log_scale(), ys.clone().log_scale())?;
    axes(&mut chart, "flops per byte", "Gflop/s")?;
    let longest = rows.first().map_or(1.0, |row| row.totals.time.as_secs_f64());
    chart.draw_series(rows.iter().map(|row| {
        let key = |row: &Row| (row.device, row.routine, row.element);
        let rank = routines.iter().take(COLOURS.len() - 1).take_while(|it| key(it) != key(row));
        let radius = 2.0 + 12.0 * (row.totals.time.as_secs_f64() / longest).sqrt();
        Circle::new(position(row), radius, COLOURS[rank.count()].mix(0.6).filled())
    }))?;
    for (line_number, (element, peak)) in (0..).zip(roofs.into_iter().rev()) {
        let foot = xs.start.max(ys.start / bandwidth);
        let line = [(foot, foot * bandwidth), (peak / bandwidth, peak), (xs.end, peak)];
        chart.draw_series(LineSeries::new(line, BLACK.stroke_width(2)))?;
        let label = format!(
            "Roof for {element}: {peak:.0} Gflop/s and {bandwidth:.0} GB/s, threads: {}",
            threads()
        );
        let above = TextStyle::from((FONT, 15)).pos(Pos::new(HPos::Right, VPos::Bottom));
        chart.draw_series([EmptyElement::at((xs.end, ys.start))
            + Text::new(label, (-6, -8 - 20 * line_number), above)])?;
    }
    Ok(())
}
