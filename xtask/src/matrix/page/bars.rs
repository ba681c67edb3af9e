//! A chart with one line for each cell: bars with their ranges, or dots on a log scale.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, INK, WIDTH, font, rule};
use crate::matrix::catalogue::Unit;
use crate::matrix::compare::Spread;
use crate::matrix::words;

const LINE_HEIGHT: u32 = 16;

/// Enough for a character of the usual sans-serif fonts.
const CHARACTER_WIDTH: u32 = 7;
const LONGEST_LABEL: usize = 19;

pub struct Line {
    pub name: String,
    pub colour: RGBColor,
    /// A bar has one. Dots may have several, of which the last is drawn solid.
    pub spreads: Vec<Spread>,
    pub text: String,
}

/// The lines at one number of procs.
pub struct Group {
    pub title: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    /// For nanoseconds.
    Log,
}

pub fn draw(groups: &[Group], scale: Scale) -> Result<String> {
    let is_log = scale == Scale::Log;
    let place = |value: f64| if is_log { value.clamp(1.0, 1e12).log10() } else { value.min(1e18) };
    let spreads = || groups.iter().flat_map(|group| &group.lines).flat_map(|line| &line.spreads);
    let most = spreads().map(|spread| place(spread.max)).fold(f64::MIN_POSITIVE, f64::max);
    let least = spreads().map(|spread| place(spread.min)).fold(most, f64::min);
    let (from, to) = if is_log { (least.floor(), most.floor() + 1.0) } else { (0.0, most) };

    let room_for = |label: fn(&Line) -> &String| {
        let lines = groups.iter().flat_map(|group| &group.lines);
        let longest = lines.map(|line| label(line).chars().count()).max().unwrap_or(0);
        longest.min(LONGEST_LABEL) as u32 * CHARACTER_WIDTH + 8
    };
    let (names_width, text_width) = (room_for(|line| &line.name), room_for(|line| &line.text));

    let has_title = |group: &Group| !group.title.is_empty();
    let count = groups.iter().map(|it| it.lines.len() + usize::from(has_title(it))).sum::<usize>()
        + usize::from(is_log);
    canvas::svg(WIDTH, LINE_HEIGHT * count as u32 + 4, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_left(names_width)
            .margin_right(text_width)
            .build_cartesian_2d(from..to, count as f64..0.0)?;
        let pixel = |y: f64| chart.backend_coord(&(from, y)).1;
        let heights: Vec<_> = (0..count).map(|line| pixel(line as f64 + 0.5)).collect();
        let write = |text: &str, x: u32, line: usize, anchor| {
            area.draw_text(text, &font(anchor), (x as i32, heights[line]))
        };
        if is_log {
            for power in from as i32..=to as i32 {
                let x = f64::from(power);
                chart
                    .draw_series([PathElement::new([(x, 0.5), (x, count as f64 - 1.0)], rule())])?;
                let is_crowded =
                    to - from > 2.0 && power % if to - from > 4.0 { 3 } else { 2 } != 0;
                if !is_crowded {
                    let text = words::round_quantity(10_f64.powi(power), Unit::Nanoseconds);
                    write(&text, chart.backend_coord(&(x, 0.0)).0 as u32, count - 1, HPos::Center)?;
                }
            }
        }
        let mut next = 0;
        for group in groups {
            if has_title(group) {
                let bold = ("sans-serif", 14, FontStyle::Bold).into_font();
                area.draw_text(
                    &group.title,
                    &TextStyle { font: bold, ..font(HPos::Left) },
                    (0, heights[next]),
                )?;
                next += 1;
            }
            for Line { name, colour, spreads, text } in &group.lines {
                write(name, names_width - 6, next, HPos::Right)?;
                write(text, WIDTH - 1, next, HPos::Right)?;
                let y = next as f64 + 0.5;
                for (number, spread) in (1..).zip(spreads) {
                    let [min, median, max] = [spread.min, spread.median, spread.max].map(place);
                    if is_log {
                        let style = ShapeStyle { filled: number == spreads.len(), ..colour.into() };
                        chart.draw_series([Circle::new((median, y), 4, style)])?;
                    } else {
                        let corners = [(0.0, y - 0.35), (median, y + 0.35)];
                        chart.draw_series([Rectangle::new(corners, colour.mix(0.75).filled())])?;
                    }
                    if min < max {
                        chart.draw_series([PathElement::new(
                            [(min, y), (max, y)],
                            INK.stroke_width(2),
                        )])?;
                    }
                }
                next += 1;
            }
        }
        Ok(())
    })
}
