//! What the charts share. Their backgrounds are clear, and every colour reads on white and on black.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// A chart this wide fits a phone's screen at its own size.
pub const WIDTH: u32 = 360;

pub const INK: RGBColor = RGBColor(0x73, 0x7b, 0x87);
pub const GREY: RGBColor = RGBColor(0x9a, 0xa1, 0xab);
pub const BLUE: RGBColor = RGBColor(0x2f, 0x81, 0xf7);
pub const ORANGE: RGBColor = RGBColor(0xe0, 0x6c, 0x1f);
pub const GOLD: RGBColor = RGBColor(0xd4, 0xa7, 0x2c);

/// One for each backend, in the order in which a run has them.
const PALETTE: [RGBColor; 4] =
    [BLUE, RGBColor(0x1f, 0xa1, 0x87), RGBColor(0xa3, 0x71, 0xf7), ORANGE];

pub fn colour_of(backend: usize) -> RGBColor {
    PALETTE[backend % PALETTE.len()]
}

pub fn svg(width: u32, height: u32, draw: impl FnOnce(&Area<'_>) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area();
        draw(&area)?;
        area.present()?;
    }
    Ok(svg)
}

/// Centred on its line, and on the given side of its point.
pub fn font(anchor: HPos) -> TextStyle<'static> {
    ("sans-serif", 14).into_font().color(&INK).pos(Pos::new(anchor, VPos::Center))
}

pub fn rule() -> ShapeStyle {
    INK.mix(0.25).into()
}
