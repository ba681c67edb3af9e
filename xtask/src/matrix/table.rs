//! Draws a report as text.

use std::io::Write;

use tabwriter::TabWriter;

use super::catalogue::{Better, Goal, Metric, Unit};
use super::compare::{Column, Ratio, Spread};
use super::report::{Absence, Cell, Report, RowResult};

pub fn whole(report: &Report) -> String {
    let rows: String = report.rows.iter().map(|result| row(report, result)).collect();
    format!("{}\n{rows}{}", heading(report), summary(report))
}

pub fn heading(report: &Report) -> String {
    let host = &report.host;
    let [commit, rustc, cpu, kernel] = [&host.commit, &host.rustc, &host.cpu, &host.kernel]
        .map(|fact| fact.as_deref().unwrap_or("unknown"));
    let go = host.go.as_deref().unwrap_or("no Go");
    let sizes = if report.settings.quick { "quick" } else { "full" };
    lines([
        format!("commit {commit}, {rustc}, {go}"),
        format!("{} × {cpu}, {kernel}", host.cpus),
        format!("Median (lowest–highest) of {} samples, at {sizes} size.", report.settings.samples),
        "A ratio above 1 is a lead over the best peer. Ranges that overlap are a tie.".to_owned(),
    ])
}

/// One table for each of the row's metrics, and then what went wrong in any cell.
pub fn row(report: &Report, result: &RowResult) -> String {
    let mut text = format!("{}: {}\n", result.row.name, result.row.work);
    let mut contenders: Vec<&Cell> = Vec::new();
    for cell in &result.cells {
        if contenders.iter().all(|seen| seen.contender != cell.contender) {
            contenders.push(cell);
        }
    }
    for name in &result.row.metrics {
        let metric = &report.metrics[name];
        let columns = Column::all(report, result, name);
        let titles: String =
            columns.iter().map(|column| format!("\t{}\t\t", procs_title(column.procs))).collect();
        let mut table = vec![format!("  {}{titles}", metric.label)];
        table.extend(contenders.iter().map(|Cell { contender, peer, .. }| {
            let entries = columns.iter().map(|column| match column.cell(contender) {
                Some(cell) => {
                    format!("\t{}\t{}", figure(cell, name, metric.unit), standing(*column, cell))
                }
                None => "\t\t\t".to_owned(),
            });
            format!(
                "  {}{contender}{}",
                if *peer { "" } else { "gmp " },
                entries.collect::<String>()
            )
        }));
        text += &align(table);
        text += "\n";
    }
    let failures = lines(result.cells.iter().filter_map(failure));
    if failures.is_empty() { text } else { text + &failures + "\n" }
}

/// Each target with its verdict, and the notes on the run.
pub fn summary(report: &Report) -> String {
    let mut table = vec!["row\tprocs\tbackend\tmetric\ttarget\tresult\tverdict".to_owned()];
    for result in &report.rows {
        for name in &result.row.metrics {
            for column in Column::all(report, result, name) {
                table.extend(column.cells().filter_map(|cell| verdict(column, cell)));
            }
        }
    }
    let targets = if table.len() > 1 { align(table) } else { String::new() };
    let unfinished = (!report.complete).then_some("the run was interrupted");
    let savings = savings(report);
    let notes = savings.iter().chain(&report.notes).map(String::as_str).chain(unfinished);
    targets + &lines(notes.map(|note| format!("note: {note}")))
}

/// Where the run did less than its heading or the rows' descriptions suggest.
fn savings(report: &Report) -> Vec<String> {
    let (settings, rows) = (report.settings, || report.rows.iter().map(|result| &result.row));
    let mut notes = Vec::new();
    if settings.quick {
        notes.push("quick sizes are far below the full ones, which the targets are for".to_owned());
    }
    for samples in 1..settings.samples {
        let fewer = rows().filter(|row| settings.samples_of(row) == samples);
        let names = fewer.map(|row| row.name.as_str()).collect::<Vec<_>>().join(", ");
        match samples {
            _ if names.is_empty() => {}
            1 => notes.push(format!("one sample a cell, and so no range, in {names}")),
            _ => notes.push(format!("{samples} samples a cell in {names}")),
        }
    }
    notes
}

fn verdict(column: Column<'_>, cell: &Cell) -> Option<String> {
    let goal = column.target(&cell.contender)?.goal;
    let Metric { label, unit, better } = &column.report.metrics[column.metric];
    let target = match (goal, better) {
        (Goal::Ratio(times), _) => format!("{times}×"),
        (Goal::Speedup(times), _) if column.procs == Some(2) => speedup_text(times),
        (Goal::Speedup(_), _) => return None,
        (Goal::Absolute(limit), Better::Lower) => format!("≤ {}", quantity(limit, *unit)),
        (Goal::Absolute(limit), Better::Higher) => format!("≥ {}", quantity(limit, *unit)),
    };
    let result = match (goal, column.ratio(cell), column.speedup(cell)) {
        (Goal::Ratio(_), Some((ratio, peer)), _) => ratio_text(ratio, peer),
        (Goal::Speedup(_), _, Some(times)) => speedup_text(times),
        _ => figure(cell, column.metric, *unit).replace('\t', " ").trim_end().to_owned(),
    };
    let verdict = match column.meets(cell, goal) {
        Some(true) => "met",
        Some(false) => "MISSED",
        None => "nothing to compare",
    };
    let (row, backend) = (&column.result.row.name, &cell.contender);
    let procs = column.procs.map_or("-".to_owned(), |procs| procs.to_string());
    Some(format!("{row}\t{procs}\t{backend}\t{label}\t{target}\t{result}\t{verdict}"))
}

fn procs_title(procs: Option<usize>) -> String {
    match procs {
        None => String::new(),
        Some(1) => "1 proc".to_owned(),
        Some(procs) => format!("{procs} procs"),
    }
}

/// Two fields: the median, or the reason for its absence, and the range.
fn figure(cell: &Cell, metric: &str, unit: Unit) -> String {
    if let Some(Spread { min, median, max }) = Spread::of_cell(cell, metric) {
        let (scale, _) = scale(median, unit);
        return format!(
            "{}\t({}–{})",
            quantity(median, unit),
            digits(min / scale),
            digits(max / scale)
        );
    }
    let mark = match cell.absence {
        None => "not run",
        Some(Absence::Unsupported) => "n/a",
        Some(Absence::Starved) => "starved",
        Some(Absence::Crashed { .. }) => "CRASHED",
        Some(Absence::Hung { .. }) => "HUNG",
    };
    format!("{mark}\t")
}

fn standing(column: Column<'_>, cell: &Cell) -> String {
    if let Some(times) = column.speedup(cell) {
        return speedup_text(times);
    }
    let ratio = column.ratio(cell).filter(|_| !cell.peer);
    ratio.map(|(ratio, peer)| ratio_text(ratio, peer)).unwrap_or_default()
}

fn speedup_text(times: f64) -> String {
    format!("{times:.2}× 1 proc")
}

fn ratio_text(ratio: Ratio, peer: &str) -> String {
    format!("{:.2}× {peer}{}", ratio.times, if ratio.tie { ", tie" } else { "" })
}

fn failure(cell: &Cell) -> Option<String> {
    let what = match cell.absence.as_ref()? {
        Absence::Crashed { reason } => format!("crashed: {reason}"),
        Absence::Hung { after_seconds } => format!("hung, and was killed after {after_seconds} s"),
        Absence::Unsupported | Absence::Starved => return None,
    };
    let place = cell.procs.map(|_| format!(" at {}", procs_title(cell.procs))).unwrap_or_default();
    Some(format!("  {}{place} {what}", cell.contender))
}

pub(super) fn quantity(value: f64, unit: Unit) -> String {
    let (scale, suffix) = scale(value, unit);
    format!("{}{suffix}", digits(value / scale))
}

/// The largest multiple of `unit` that `value` reaches, and its suffix.
fn scale(value: f64, unit: Unit) -> (f64, &'static str) {
    let multiples: &[_] = match unit {
        Unit::Nanoseconds => &[(1.0, " ns"), (1e3, " µs"), (1e6, " ms"), (1e9, " s")],
        Unit::Bytes => &[(1.0, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
        Unit::Factor => &[(1.0, "×")],
        Unit::Fraction => &[(0.01, "%")],
        Unit::Count => &[(1.0, "")],
    };
    *multiples.iter().rfind(|(scale, _)| value >= *scale).unwrap_or(&multiples[0])
}

/// Three significant digits, or all those before the point.
fn digits(value: f64) -> String {
    let decimals = [99.95, 9.995].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

/// Lines up the tab-separated fields.
fn align(table: Vec<String>) -> String {
    let mut writer = TabWriter::new(Vec::new()).minwidth(0).padding(2);
    writer.write_all(table.join("\n").as_bytes()).expect("a Vec accepts every write");
    let aligned = writer.into_inner().expect("a Vec accepts every write");
    lines(String::from_utf8_lossy(&aligned).lines().map(|line| line.trim_end().to_owned()))
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}
