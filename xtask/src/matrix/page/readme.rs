//! The README's figures: a few rows that users ask about, and the rows on which a peer is ahead.

use anyhow::{Context, Result};

use super::document::Block;
use super::headline::{PROCS, main_columns};
use super::markdown;
use crate::matrix::compare::Column;
use crate::matrix::report::Report;
use crate::matrix::verdict::Verdict;
use crate::matrix::words;

const START: &str = "<!-- `cargo xtask bench-matrix --publish` writes from here -->\n";
const END: &str = "<!-- to here -->";

/// Each is a row of the catalogue, and what its main metric means to a user.
const ROWS: [(&str, &str); 10] = [
    ("spawn", "spawn a task"),
    ("skynet", "a fork-join tree, for each leaf"),
    ("pingpong", "a round trip over channels"),
    ("hog:32", "p99 lateness of a ticker beside 32 hogs"),
    ("http_mixed", "p99 of HTTP requests when 1% block"),
    ("http_serve", "HTTP requests a second"),
    ("parked", "memory for a parked task"),
    ("mutex", "lock and unlock a mutex"),
    ("wake", "wake a task from another thread"),
    ("pingpong_closure", "a round trip between two closures"),
];

/// `readme`, with the figures of `report` between its two marks.
pub fn with_figures(readme: &str, report: &Report) -> Result<String> {
    let parts =
        readme.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) =
        parts.with_context(|| format!("the README lacks {} or {END}", START.trim_end()))?;
    let blocks = [Block::Table(table(report)), Block::Paragraph(tally(report))];
    Ok(format!("{before}{START}\n{}\n{END}{after}", markdown::render(&blocks)))
}

fn is_loss(column: Column<'_>) -> bool {
    let ratio = column.cell(&column.report.default_backend).and_then(|ours| column.ratio(ours));
    ratio.is_some_and(|(ratio, _)| !ratio.tie && ratio.times < 1.0)
}

fn table(report: &Report) -> Vec<Vec<String>> {
    let pair = |row: &str, procs| {
        let column =
            main_columns(report).find(|it| it.result.row.name == row && it.procs == Some(procs))?;
        let ours = column.cell(&report.default_backend)?;
        let (ratio, peer) = column.ratio(ours)?;
        let [[ours, _], [theirs, _]] =
            [ours, column.cell(peer)?].map(|cell| words::median_and_range(column, cell));
        let verdict = match ratio.tie {
            true => "tie".to_owned(),
            false if is_loss(column) => format!("loss, {}", words::times(ratio.times)),
            false => words::times(ratio.times),
        };
        Some([format!("{ours} ({verdict})"), format!("{peer} {theirs}")])
    };
    let line = |&(row, work): &(&str, &str)| {
        let pairs = PROCS.map(|procs| pair(row, procs).unwrap_or_default());
        [work.to_owned()].into_iter().chain(pairs.into_iter().flatten()).collect()
    };
    let titles = ["work", "gmp, 1 proc", "best peer", "gmp, 2 procs", "best peer"];
    [titles.map(str::to_owned).to_vec()].into_iter().chain(ROWS.iter().map(line)).collect()
}

fn tally(report: &Report) -> String {
    let verdicts = Verdict::all(report);
    let [met, missed] =
        [true, false].map(|it| verdicts.iter().filter(|v| v.met == Some(it)).count());
    let (all, open) = (verdicts.len(), verdicts.len() - met - missed);
    let mut losses: Vec<_> =
        main_columns(report).filter(|&it| is_loss(it)).map(|it| &*it.result.row.name).collect();
    losses.dedup();
    let losses = if losses.is_empty() { "no row".to_owned() } else { losses.join(", ") };
    format!(
        "Of {all} targets, {met} are met, {missed} are missed and {open} are undecided. \
         Not counting ties, at one or both numbers of procs a peer is ahead on {losses}."
    )
}
