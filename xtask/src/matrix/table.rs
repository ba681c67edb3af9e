//! Draws a report as text.

use std::io::Write;

use tabwriter::TabWriter;

use super::compare::Column;
use super::report::{Cell, Report, RowResult};
use super::verdict::Verdict;
use super::words;

pub fn whole(report: &Report) -> String {
    let rows: String = report.rows.iter().map(|result| row(report, result)).collect();
    format!("{}\n{rows}{}", heading(report), summary(report))
}

pub fn heading(report: &Report) -> String {
    lines(words::facts(report))
}

/// One table for each of the row's metrics, and then what went wrong in any cell.
pub fn row(report: &Report, result: &RowResult) -> String {
    let mut text = format!("{}: {}\n", result.row.name, result.row.work);
    for name in &result.row.metrics {
        let columns = Column::all(report, result, name);
        let titles: String =
            columns.iter().map(|it| format!("\t{}\t\t", words::procs_title(it.procs))).collect();
        let mut table = vec![format!("  {}{titles}", report.metrics[name].label)];
        table.extend(Column::contenders(&columns).into_iter().map(|first| {
            let entries = columns.iter().map(|&column| match column.cell(&first.contender) {
                Some(cell) => {
                    let [median, range] = words::median_and_range(column, cell);
                    format!("\t{median}\t{range}\t{}", standing(column, cell))
                }
                None => "\t\t\t".to_owned(),
            });
            format!("  {}{}", words::contender(first), entries.collect::<String>())
        }));
        text += &align(table);
        text += "\n";
    }
    let failures =
        lines(result.cells.iter().filter_map(words::failure).map(|it| format!("  {it}")));
    if failures.is_empty() { text } else { text + &failures + "\n" }
}

/// Each target with its verdict, and the notes on the run.
pub fn summary(report: &Report) -> String {
    let mut table = vec![Verdict::TITLES.join("\t")];
    table.extend(Verdict::all(report).iter().map(|verdict| verdict.fields().join("\t")));
    let targets = if table.len() > 1 { align(table) } else { String::new() };
    targets + &lines(words::notes(report).iter().map(|note| format!("note: {note}")))
}

fn standing(column: Column<'_>, cell: &Cell) -> String {
    if let Some(times) = column.speedup(cell) {
        return words::speedup(times);
    }
    let ratio = column.ratio(cell).filter(|_| !cell.peer);
    ratio.map(|(ratio, peer)| words::ratio(ratio, peer)).unwrap_or_default()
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
