//! What the program's pictures share.

use anyhow::Result;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::{coord::Shift, prelude::*};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which colour-blind readers can tell apart. The last is for the rest.
pub const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(200, 190, 40),
    RGBColor(150, 150, 150),
];

/// What `draw` puts on a white page.
pub fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    draw(&page)?;
    page.present()?;
    drop(page);
    // plotters escapes markup in a user's text, but not the characters that XML cannot hold at all.
    let is_forbidden =
        |letter| matches!(letter, '\0'..='\u{8}' | '\u{b}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    Ok(svg.replace(is_forbidden, "\u{fffd}"))
}

/// Draws the grid and the named axes of a chart of two numbers.
pub fn axes<X, Y>(
    chart: &mut ChartContext<SVGBackend, Cartesian2d<X, Y>>,
    x_name: &str,
    y_name: &str,
) -> Result<()>
where
    X: Ranged<ValueType = f64> + ValueFormatter<f64>,
    Y: Ranged<ValueType = f64> + ValueFormatter<f64>,
{
    let plain = |value: &f64| format!("{}", *value as f32);
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style((FONT, 16))
        .x_label_formatter(&plain)
        .y_label_formatter(&plain)
        .x_desc(x_name)
        .y_desc(y_name)
        .draw()?;
    Ok(())
}
