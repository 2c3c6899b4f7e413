//! Draws a race: a bar for each case, from a tie to our speed over the fastest peer's.

use crate::drawing::{COLOURS, FONT, svg};
use anyhow::{Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: i32 = 900;
const LINE: i32 = 16;
/// The room for the title and the scale, and on each side of the bars for their figures.
const HEAD: i32 = 62;
const MARGIN: i32 = 50;

pub fn draw(title: &str, ratios: &[(&str, f64)]) -> Result<String> {
    ensure!(!ratios.is_empty(), "no peer has any of the cases, so there is nothing to draw");
    let (height, longest) = (HEAD + LINE * ratios.len() as i32, ratios.iter().map(|it| it.0.len()));
    let start = (10 + 7 * longest.max().unwrap_or(0) as i32).min(WIDTH / 2);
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
            let (colour, side, gap) =
                if ratio >= 1.0 { (COLOURS[0], HPos::Left, 5) } else { (COLOURS[1], HPos::Right, -5) };
            area.draw(&Rectangle::new([(x(1.0), y - 5), (x(ratio), y + 5)], colour.filled()))?;
            area.draw_text(label, &text(15, HPos::Right), (start, y))?;
            area.draw_text(&format!("{ratio:.2}"), &text(14, side), (x(ratio) + gap, y))?;
        }
        Ok(())
    })
}
