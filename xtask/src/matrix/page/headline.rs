//! The default backend against the best peer, on every row: wins, ties and losses alike.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Area, BLUE, GREY, INK, ORANGE, WIDTH, font, rule};
use crate::matrix::catalogue::Goal;
use crate::matrix::compare::Column;
use crate::matrix::report::Report;
use crate::matrix::words;

const LINE_HEIGHT: u32 = 15;
const NAMES_WIDTH: u32 = 132;
const TEXT_WIDTH: u32 = 96;
const TOP_MARGIN: u32 = 36;
const KEY_HEIGHT: u32 = 24;

/// The axis, as powers of two. A longer bar is cut, and its label says how long it is.
const AXIS: std::ops::Range<f64> = -2.0..4.0;

/// The numbers of procs that the targets are for.
pub(super) const PROCS: [usize; 2] = [1, 2];

/// The column of each row's main metric, at each of those numbers of procs.
pub(super) fn main_columns(report: &Report) -> impl Iterator<Item = Column<'_>> {
    Column::whole(report)
        .filter(|it| it.is_main() && it.procs.is_some_and(|own| PROCS.contains(&own)))
}

/// Those columns, for each number of procs.
fn panels(report: &Report) -> Vec<Vec<Column<'_>>> {
    let panel = |procs| Vec::from_iter(main_columns(report).filter(|it| it.procs == Some(procs)));
    PROCS.into_iter().map(panel).filter(|columns| !columns.is_empty()).collect()
}

fn height(columns: &[Column<'_>]) -> u32 {
    TOP_MARGIN + LINE_HEIGHT * columns.len() as u32 + KEY_HEIGHT
}

/// One narrow chart for each number of procs.
pub fn separate(report: &Report) -> Result<Vec<String>> {
    let chart = |columns: &Vec<Column<'_>>| {
        canvas::svg(WIDTH + 40, height(columns), |area| {
            draw_names(area, columns)?;
            draw_panel(&area.margin(0, KEY_HEIGHT, NAMES_WIDTH, 0), columns)?;
            draw_key(area, 0)
        })
    };
    panels(report).iter().map(chart).collect()
}

/// The same in one picture.
pub fn side_by_side(report: &Report) -> Result<String> {
    const PANEL_WIDTH: u32 = 340;
    const TITLE_HEIGHT: u32 = 28;
    let panels = panels(report);
    let first = panels.first().map_or(&[][..], Vec::as_slice);
    let width = NAMES_WIDTH + PANEL_WIDTH * PROCS.len() as u32;
    canvas::svg(width, TITLE_HEIGHT + height(first), |area| {
        let sizes = if report.settings.quick { ", at quick sizes" } else { "" };
        let title =
            format!("How many times better gmp is than the best peer that the row counts{sizes}");
        let style = TextStyle { font: ("sans-serif", 18).into_font(), ..font(HPos::Center) };
        area.draw_text(&title, &style, (width as i32 / 2, 12))?;
        let area = area.margin(TITLE_HEIGHT, 0, 0, 0);
        draw_names(&area, first)?;
        let places = area.margin(0, KEY_HEIGHT, NAMES_WIDTH, 0).split_evenly((1, PROCS.len()));
        panels.iter().zip(&places).try_for_each(|(columns, place)| draw_panel(place, columns))?;
        draw_key(&area, NAMES_WIDTH as i32)
    })
}

fn middle_of(line: usize) -> i32 {
    (TOP_MARGIN + LINE_HEIGHT * line as u32 + LINE_HEIGHT / 2) as i32
}

fn draw_names(area: &Area<'_>, columns: &[Column<'_>]) -> Result<()> {
    for (line, column) in columns.iter().enumerate() {
        let at = (NAMES_WIDTH as i32 - 8, middle_of(line));
        area.draw_text(&column.result.row.name, &font(HPos::Right), at)?;
    }
    Ok(())
}

fn draw_panel(area: &Area<'_>, columns: &[Column<'_>]) -> Result<()> {
    let (width, lines) = (area.dim_in_pixel().0, columns.len() as f64);
    let mut chart = ChartBuilder::on(area)
        .margin_top(TOP_MARGIN)
        .margin_right(TEXT_WIDTH)
        .build_cartesian_2d(AXIS, lines..0.0)?;
    let left = area.get_base_pixel().0;
    for (power, text) in [(-2.0, "¼×"), (0.0, "1×"), (2.0, "4×"), (4.0, "16×")] {
        let style = if power == 0.0 { INK.into() } else { rule() };
        chart.draw_series([PathElement::new([(power, 0.0), (power, lines)], style)])?;
        let x = chart.backend_coord(&(power, 0.0)).0 - left;
        area.draw_text(text, &font(HPos::Center), (x, TOP_MARGIN as i32 - 9))?;
    }
    let title = words::procs_title(columns[0].procs);
    let bold =
        TextStyle { font: ("sans-serif", 15, FontStyle::Bold).into_font(), ..font(HPos::Center) };
    area.draw_text(&title, &bold, ((width - TEXT_WIDTH) as i32 / 2, 9))?;

    let place = |times: f64| times.log2().clamp(AXIS.start, AXIS.end);
    for (line, column) in columns.iter().enumerate() {
        let (y, backend) = (line as f64, &column.report.default_backend);
        let Some(cell) = column.cell(backend) else { continue };
        let mut text = words::median_and_range(*column, cell)[0].clone();
        if let Some((ratio, peer)) = column.ratio(cell) {
            let colour = match ratio.times {
                _ if ratio.tie => GREY,
                1.0.. => BLUE,
                _ => ORANGE,
            };
            let corners = [(0.0, y + 0.15), (place(ratio.times), y + 0.85)];
            chart.draw_series([Rectangle::new(corners, colour.filled())])?;
            text = format!("{} {}", words::times(ratio.times), family(peer));
        }
        if let Some(Goal::Ratio(times)) = column.target(backend).map(|target| target.goal) {
            chart.draw_series([target_mark((place(times), y + 0.5))])?;
        }
        let at = ((width - TEXT_WIDTH) as i32 + 8, middle_of(line));
        area.draw_text(&text, &font(HPos::Left), at)?;
    }
    Ok(())
}

/// A peer's name without its variant, for which there is no room.
fn family(peer: &str) -> &str {
    peer.split_once('-').map_or(peer, |(family, _)| family)
}

fn target_mark<Place>(place: Place) -> Circle<Place, i32> {
    Circle::new(place, 3, canvas::GOLD.filled())
}

fn draw_key(area: &Area<'_>, left: i32) -> Result<()> {
    let y = (area.dim_in_pixel().1 - KEY_HEIGHT / 2) as i32;
    let entries =
        [(Some(BLUE), "ahead"), (Some(GREY), "tie"), (Some(ORANGE), "behind"), (None, "target")];
    for (x, (colour, text)) in (left..).step_by(80).zip(entries) {
        match colour {
            Some(colour) => {
                area.draw(&Rectangle::new([(x, y - 5), (x + 10, y + 5)], colour.filled()))?
            }
            None => area.draw(&target_mark((x + 5, y)))?,
        }
        area.draw_text(text, &font(HPos::Left), (x + 15, y))?;
    }
    Ok(())
}
