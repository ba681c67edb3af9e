//! What a report says, in order.

use anyhow::Result;

use super::bars::{self, Group, Line, Scale};
use super::canvas::{GREY, colour_of};
use super::document::{Block, Chart};
use super::{answer, curves, headline};
use crate::matrix::catalogue::{Better, Topic, Unit};
use crate::matrix::compare::{Column, Spread, distinct};
use crate::matrix::report::{Cell, Report, RowResult};
use crate::matrix::simulation::{Check, Point, Simulation};
use crate::matrix::verdict::Verdict;
use crate::matrix::words;

const TOPICS: [(Topic, &str, &str); 6] = [
    (
        Topic::Throughput,
        "Throughput",
        "The contender named threads is one thread for each task. It is there for scale, and is never the best peer.",
    ),
    (
        Topic::Latency,
        "Latency",
        "How late a G runs, after its deadline or its message. A runtime that starves it has no figure. Spinning buys latency, so each row has the CPU time of its whole process too.",
    ),
    (
        Topic::Memory,
        "Memory",
        "Resident memory. For each waiting G it includes page tables, but not the kernel's own memory for a thread.",
    ),
    (
        Topic::Waits,
        "Longest wait",
        "The longest that a sampled G waited between becoming ready and running. A backend that takes its newest G first keeps its caches warm, and its oldest G pays for that.",
    ),
    (
        Topic::Balance,
        "Steals and overflows",
        "How often, in one pass of the workload, a P took Gs from another, and how often a full queue spilled into the global one.",
    ),
    (
        Topic::Cost,
        "CPU time, threads and wake-ups",
        "What a runtime spends besides wall-clock time.",
    ),
];

pub fn all(report: &Report) -> Result<Vec<Block>> {
    let mut blocks = vec![Block::Title("gmp benchmark results".to_owned())];
    blocks.extend(answer::blocks(report));
    blocks.extend(about(report));
    blocks.extend(targets(report)?);
    for (topic, heading, text) in TOPICS {
        let figures = figures(report, topic)?;
        blocks.extend(figures.into_iter().flat_map(|figures| section(heading, text, figures)));
    }
    if let Some(simulation) = &report.simulation {
        blocks.extend(simulated(simulation)?);
    }
    Ok(blocks)
}

fn section(heading: &str, text: &str, content: Block) -> [Block; 3] {
    [Block::Heading(heading.to_owned()), Block::Paragraph(text.to_owned()), content]
}

fn titled(titles: &[&str], lines: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    [titles.iter().map(|&title| title.to_owned()).collect()].into_iter().chain(lines).collect()
}

fn about(report: &Report) -> [Block; 2] {
    let mut items = Vec::from(words::facts(report));
    items.extend(words::notes(report).iter().map(|note| format!("Note: {note}.")));
    for RowResult { row, cells, .. } in &report.rows {
        let failures = cells.iter().filter_map(words::failure);
        items.extend(failures.map(|failure| format!("On {}, {failure}", row.name)));
    }
    [Block::Heading("The run".to_owned()), Block::List(items)]
}

fn targets(report: &Report) -> Result<Vec<Block>> {
    let verdicts = Verdict::all(report);
    if verdicts.is_empty() {
        return Ok(Vec::new());
    }
    let count = |met| verdicts.iter().filter(|verdict| verdict.met == met).count();
    let undecided = verdicts.iter().filter(|it| it.is_undecided()).count();
    let text = format!(
        "Of {} targets, {} are met, {} are missed, {undecided} are undecided and {} have nothing to \
         compare. A ratio is undecided while its interval includes the target. A target of 1× is met by \
         an interval that includes 1 and stays within 10% below it. The backend is {} unless the row \
         names another, and the best peer is the best of those that the target names.",
        verdicts.len(),
        count(Some(true)),
        count(Some(false)),
        count(None) - undecided,
        report.default_backend,
    );
    let chart = |svg| Chart {
        title: "Times better than the best peer".to_owned(),
        caption: String::new(),
        svg,
    };
    let charts = headline::separate(report)?.into_iter().map(chart).collect();
    let mut blocks =
        Vec::from(section("Targets", &text, Block::Figures { charts, table: Vec::new() }));
    blocks
        .push(Block::Table(titled(&Verdict::TITLES, verdicts.iter().map(|it| it.fields().into()))));
    Ok(blocks)
}

/// The charts and the table of every metric on `topic`, if the run has any.
fn figures(report: &Report, topic: Topic) -> Result<Option<Block>> {
    let (mut charts, mut lines) = (Vec::new(), Vec::new());
    let columns = Column::whole(report).filter(|column| column.described().topic == topic);
    let procs = distinct(columns.filter_map(|column| column.procs));
    for result in &report.rows {
        let metrics = result.row.metrics.iter().filter(|it| report.metrics[*it].topic == topic);
        let metrics: Vec<_> = metrics.map(String::as_str).collect();
        // The percentiles of one row share a chart.
        for metrics in metrics.chunk_by(|a, b| [a, b].iter().all(|it| it.starts_with("lateness_")))
        {
            charts.push(chart(report, result, metrics)?);
        }
        for metric in metrics {
            lines.extend(table_lines(&Column::all(report, result, metric), &procs));
        }
    }
    let mut titles: Vec<_> = procs.iter().map(|&procs| words::procs_title(Some(procs))).collect();
    titles.resize(titles.len().max(1), "figure".to_owned());
    let titles: Vec<_> =
        ["row", "metric", "contender"].into_iter().chain(titles.iter().map(|it| &**it)).collect();
    let table = titled(&titles, lines.into_iter());
    Ok((!charts.is_empty()).then_some(Block::Figures { charts, table }))
}

/// A line for each contender. A row that has no procs fills the first place.
fn table_lines(columns: &[Column<'_>], procs: &[usize]) -> Vec<Vec<String>> {
    let line = |(number, first): (usize, &Cell)| {
        let figure = |place: usize| {
            let is_there = |it: &&Column<'_>| it.procs.map_or(place == 0, |n| procs[place] == n);
            let column = *columns.iter().find(is_there)?;
            Some(words::figure(column, column.cell(&first.contender)?))
        };
        let once = |text: &str| if number == 0 { text } else { "" }.to_owned();
        let (row, metric) = (&columns[0].result.row.name, &columns[0].described().label);
        let mut line = vec![once(row), once(metric), words::contender(first)];
        line.extend((0..procs.len().max(1)).map(|place| figure(place).unwrap_or_default()));
        line
    };
    Column::contenders(columns).into_iter().enumerate().map(line).collect()
}

fn chart(report: &Report, result: &RowResult, metrics: &[&str]) -> Result<Chart> {
    let first = &report.metrics[metrics[0]];
    // As a rate, a contender that is a hundred times slower does not flatten the others' bars.
    let as_rate = first.topic == Topic::Throughput && first.unit == Unit::Nanoseconds;
    let unit = if as_rate { Unit::Count } else { first.unit };
    let rate = |nanos: f64| 1e9 / nanos.max(1e-3);
    let line = |(place, cell): (usize, &Cell)| {
        let spreads = metrics.iter().filter_map(|metric| Spread::of_cell(cell, metric));
        let spreads: Vec<_> = spreads
            .map(|it| match as_rate {
                true => Spread { min: rate(it.max), median: rate(it.median), max: rate(it.min) },
                false => it,
            })
            .collect();
        let medians: Vec<_> = spreads.iter().map(|it| words::quantity(it.median, unit)).collect();
        Line {
            name: cell.contender.clone(),
            colour: if cell.peer { GREY } else { colour_of(place) },
            text: if medians.is_empty() { words::mark(cell) } else { medians.join(", ") },
            spreads,
        }
    };
    let group = |column: Column<'_>| Group {
        title: words::procs_title(column.procs),
        lines: column.cells().enumerate().map(line).collect(),
    };
    let groups: Vec<_> = Column::all(report, result, metrics[0]).into_iter().map(group).collect();
    let is_log = metrics.len() > 1 || first.topic == Topic::Waits;
    let labels: Vec<_> = metrics.iter().map(|metric| &*report.metrics[*metric].label).collect();
    let (what, key, better) = match labels[..] {
        _ if as_rate => ("operations a second".to_owned(), String::new(), Better::Higher),
        [hollow, solid] => {
            ("percentiles".to_owned(), format!(" ○\u{a0}{hollow}, ●\u{a0}{solid}."), first.better)
        }
        _ => (labels.concat(), String::new(), first.better),
    };
    let direction = match better {
        _ if first.topic == Topic::Balance => "",
        Better::Higher => " Higher is better.",
        Better::Lower => " Lower is better.",
    };
    let mut spreads = groups.iter().flat_map(|it| &it.lines).flat_map(|it| &it.spreads);
    let ranges = if spreads.any(|it| it.min < it.max) { " Lines are ranges." } else { "" };
    Ok(Chart {
        title: format!("{}: {what}", result.row.name),
        caption: format!("Work: {}.{key}{ranges}{direction}", result.row.work),
        svg: bars::draw(&groups, if is_log { Scale::Log } else { Scale::Linear })?,
    })
}

fn simulated(simulation: &Simulation) -> Result<Vec<Block>> {
    let points = &simulation.rows;
    let chart = |points: &[Point]| {
        let title = format!("{} (simulated)", points[0].workload);
        let caption = "Speed-up over one P. The dashed line is linear.".to_owned();
        Ok(Chart { title, caption, svg: curves::draw(points)? })
    };
    let charts =
        points.chunk_by(|a, b| a.workload == b.workload).map(chart).collect::<Result<_>>()?;

    let curves = || points.chunk_by(|a, b| (&a.workload, &a.backend) == (&b.workload, &b.backend));
    let procs: Vec<_> = curves().take(1).flatten().map(|it| it.procs).filter(|&n| n > 1).collect();
    let line = |curve: &[Point]| {
        let at =
            |procs| curve.iter().find(|it| it.procs == procs).map(|it| words::times(it.speedup));
        let names = [curve[0].workload.clone(), curve[0].backend.clone()];
        names.into_iter().chain(procs.iter().map(|&procs| at(procs).unwrap_or_default())).collect()
    };
    let mut table = titled(&["simulated workload", "backend"], curves().map(line));
    table[0].extend(procs.iter().map(|procs| format!("{procs} Ps")));
    let text = format!(
        "These figures are simulated, not measured. They are each backend's speed-up over itself \
         on one P, from gmp's own scheduler and queues on a model of a machine, with seed {}.",
        simulation.seed
    );
    let mut blocks =
        Vec::from(section("Simulated scaling", &text, Block::Figures { charts, table }));

    if !simulation.checks.is_empty() {
        let line = |&Check { ref workload, procs, grain, simulated_ns, real_ns }: &Check| {
            let [simulated, real] =
                [simulated_ns, real_ns].map(|it| words::quantity(it, Unit::Nanoseconds));
            let error = format!("{:+.0}%", 100.0 * (simulated_ns / real_ns - 1.0));
            vec![workload.clone(), grain.to_string(), procs.to_string(), simulated, real, error]
        };
        let titles = ["workload", "grain", "Ps", "simulated", "real", "error"];
        let text = "The same programs on the real runtime. At grain 0 only the scheduler's own work \
                    is left. A negative error means that the simulator is too fast.";
        let table = Block::Table(titled(&titles, simulation.checks.iter().map(line)));
        blocks.extend(section("The simulator's error", text, table));
    }
    Ok(blocks)
}
