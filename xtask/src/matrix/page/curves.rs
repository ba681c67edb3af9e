//! The simulator's speed-up against the number of Ps, on log scales.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, INK, WIDTH, colour_of, font, rule};
use crate::matrix::simulation::Point;

/// Both axes end at 2 to this power.
const TOP: i32 = 8;

/// The speed-up axis starts at 2 to this power, since more Ps can make a backend slower.
const BOTTOM: i32 = -2;

/// `points` are those of one workload.
pub fn draw(points: &[Point]) -> Result<String> {
    let place = |value: f64, least: i32| value.log2().clamp(least.into(), TOP.into());
    canvas::svg(WIDTH, 250, |area| {
        let (top, bottom) = (f64::from(TOP), f64::from(BOTTOM));
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_left(44)
            .margin_right(24)
            .margin_bottom(24)
            .build_cartesian_2d(0.0..top, bottom..top)?;
        for power in (BOTTOM..=TOP).step_by(2).map(f64::from) {
            let (x, y) = chart.backend_coord(&(0.0, power));
            chart.draw_series([PathElement::new([(0.0, power), (top, power)], rule())])?;
            area.draw_text(&format!("{}×", power.exp2()), &font(HPos::Right), (x - 6, y))?;
            if power >= 0.0 {
                let (x, y) = chart.backend_coord(&(power, bottom));
                let text =
                    if power == 0.0 { "1 P".to_owned() } else { format!("{} Ps", power.exp2()) };
                area.draw_text(&text, &font(HPos::Center), (x, y + 14))?;
            }
        }
        chart.draw_series(DashedLineSeries::new([(0.0, 0.0), (top, top)], 4, 4, INK.into()))?;
        for (index, curve) in points.chunk_by(|a, b| a.backend == b.backend).enumerate() {
            let colour = colour_of(index);
            let path =
                curve.iter().map(|it| (place(it.procs as f64, 0), place(it.speedup, BOTTOM)));
            chart.draw_series(LineSeries::new(path, colour.stroke_width(2)))?;
            let (x, y) = (48 + 92 * (index % 2) as i32, 23 + 16 * (index / 2) as i32);
            area.draw(&PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(3)))?;
            area.draw_text(&curve[0].backend, &font(HPos::Left), (x + 21, y))?;
        }
        let corner = chart.backend_coord(&(top, bottom + 0.5));
        Ok(area.draw_text("SIMULATED", &font(HPos::Right), corner)?)
    })
}
