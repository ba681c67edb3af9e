//! How figures, marks and the facts of a run are put into words, in every kind of output.

use super::catalogue::Unit;
use super::compare::{Column, Ratio, Spread};
use super::plan::SIMULATION;
use super::report::{Absence, Cell, ENOUGH_SAMPLES, Report, Resumed};

/// Where and how the run was made.
pub fn facts(report: &Report) -> [String; 4] {
    let (host, settings) = (&report.host, report.settings);
    let [commit, rustc, cpu, kernel] = [&host.commit, &host.rustc, &host.cpu, &host.kernel]
        .map(|fact| fact.as_deref().unwrap_or("unknown"));
    let go = host.go.as_deref().unwrap_or("no Go");
    let sizes = if settings.quick { "quick" } else { "full" };
    let most = settings.most_samples();
    let samples = match settings.samples {
        Some(_) => format!("{most} samples"),
        None if settings.quick || settings.runs.is_some() => format!("1 to {most} samples"),
        None => format!("1 to {most} samples, and {ENOUGH_SAMPLES} or more behind each verdict"),
    };
    let runs = match report.pooled.len() {
        0 => "from one run".to_owned(),
        runs => format!("from each of {runs} runs"),
    };
    [
        format!("Commit {commit}, {rustc}, {go}."),
        format!("{} × {cpu}, {kernel}.", host.cpus),
        format!("At {sizes} size. A figure is the median (lowest–highest) of {samples}, {runs}."),
        "A ratio above 1 is a lead. Its 95% interval is in brackets, and one that includes 1 is a tie."
            .to_owned(),
    ]
}

/// Where the run is less than its facts suggest.
pub fn notes(report: &Report) -> Vec<String> {
    let quick = "quick sizes are far below the full ones, which the targets are for";
    let mut notes = Vec::from_iter(report.settings.quick.then(|| quick.to_owned()));
    notes.extend(report.notes.iter().cloned());

    let rows = report.rows.iter().map(|result| (result.row.name.as_str(), &result.resumed));
    let parts = rows.chain(report.simulation.iter().map(|it| (SIMULATION, &it.resumed)));
    let later: Vec<_> = parts.filter_map(|(name, how)| Some((name, how.as_ref()?))).collect();
    for parts in later.chunk_by(|a, b| a.1 == b.1) {
        let Resumed { commit, replaced } = parts[0].1;
        let when = match replaced {
            0 => "later".to_owned(),
            _ => format!("again (attempt {})", u64::from(*replaced) + 1),
        };
        let names = parts.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let commit = commit.as_deref().unwrap_or("unknown");
        notes.push(format!("measured {when}, at commit {commit}: {names}"));
    }
    if !report.pending.is_empty() {
        notes.push(format!("the run was interrupted, and lacks {}", report.pending.join(", ")));
    }
    notes
}

pub fn procs_title(procs: Option<usize>) -> String {
    match procs {
        None => String::new(),
        Some(1) => "1 proc".to_owned(),
        Some(procs) => format!("{procs} procs"),
    }
}

/// Such as `spawn at 2 procs`.
pub fn at_procs(name: &str, procs: Option<usize>) -> String {
    procs.map_or_else(|| name.to_owned(), |_| format!("{name} at {}", procs_title(procs)))
}

pub fn contender(cell: &Cell) -> String {
    format!("{}{}", if cell.peer { "" } else { "gmp " }, cell.contender)
}

/// The median, or the reason for its absence, and the range if there is one.
pub fn median_and_range(column: Column<'_>, cell: &Cell) -> [String; 2] {
    let Some(Spread { min, median, max }) = Spread::of_cell(cell, column.metric) else {
        return [mark(cell), String::new()];
    };
    let unit = column.described().unit;
    let (scale, _) = scale(median, unit);
    let range = format!("({}–{})", digits(min / scale, unit), digits(max / scale, unit));
    [quantity(median, unit), if cell.samples.len() > 1 { range } else { String::new() }]
}

pub fn figure(column: Column<'_>, cell: &Cell) -> String {
    median_and_range(column, cell).join(" ").trim_end().to_owned()
}

/// What stands in a cell that has no figure.
pub fn mark(cell: &Cell) -> String {
    match &cell.absence {
        None => "not run",
        Some(Absence::Unsupported) => "n/a",
        Some(Absence::Starved) => "starved",
        Some(Absence::Needs { tool }) => return format!("needs {tool}"),
        Some(Absence::Crashed { .. }) => "CRASHED",
        Some(Absence::Hung { .. }) => "HUNG",
    }
    .to_owned()
}

pub fn failure(cell: &Cell) -> Option<String> {
    let what = match cell.absence.as_ref()? {
        Absence::Crashed { reason } => format!("crashed: {reason}"),
        Absence::Hung { after_seconds } => format!("hung, and was killed after {after_seconds} s"),
        _ => return None,
    };
    Some(format!("{} {what}", at_procs(&cell.contender, cell.procs)))
}

pub fn times(factor: f64) -> String {
    if factor.is_finite() { quantity(factor, Unit::Factor) } else { "∞".to_owned() }
}

pub fn speedup(factor: f64) -> String {
    format!("{} 1 proc", times(factor))
}

pub fn with_interval(ratio: Ratio) -> String {
    let bounds = ratio.interval.map(|it| it.map(|bound| digits(bound, Unit::Factor)));
    times(ratio.times) + &bounds.map(|[low, high]| format!(" [{low}–{high}]")).unwrap_or_default()
}

pub fn ratio(ratio: Ratio, peer: &str) -> String {
    format!("{} {peer}{}", with_interval(ratio), if ratio.tie { ", tie" } else { "" })
}

pub fn quantity(value: f64, unit: Unit) -> String {
    let (scale, suffix) = scale(value, unit);
    format!("{}{suffix}", digits(value / scale, unit))
}

/// For the marks on an axis.
pub fn round_quantity(value: f64, unit: Unit) -> String {
    let (scale, suffix) = scale(value, unit);
    format!("{:.0}{suffix}", value / scale)
}

/// The largest multiple of `unit` that `value` reaches, and its suffix.
fn scale(value: f64, unit: Unit) -> (f64, &'static str) {
    let multiples: &[_] = match unit {
        Unit::Nanoseconds => &[(1.0, " ns"), (1e3, " µs"), (1e6, " ms"), (1e9, " s")],
        Unit::Bytes => &[(1.0, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
        Unit::Factor => &[(1.0, "×")],
        Unit::Fraction => &[(0.01, "%")],
        Unit::Count => &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")],
    };
    *multiples.iter().rfind(|(scale, _)| value >= *scale).unwrap_or(&multiples[0])
}

/// Three significant digits, or all those before the point.
fn digits(value: f64, unit: Unit) -> String {
    if unit == Unit::Count && value.fract() == 0.0 {
        return format!("{value}");
    }
    let decimals = [99.95, 9.995].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}
