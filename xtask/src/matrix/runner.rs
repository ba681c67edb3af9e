//! Takes a plan's samples. Contenders take turns, so that a slow spell of the machine hits all.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::build::Executables;
use super::catalogue::Contender;
use super::plan::{Plan, PlannedRow};
use super::report::{Cell, Report, RowResult};
use super::{sample, table};

/// Fills `report`, saves it to `path` after every sample, and prints each row as it ends.
pub fn run(
    plan: &Plan<'_>,
    executables: &Executables,
    timeout: Duration,
    report: &mut Report,
    path: &Path,
) -> Result<()> {
    let settings = report.settings;
    let rounds = |planned: &PlannedRow<'_>| settings.samples_of(planned.row) as usize;
    let samples = plan.rows.iter().map(|it| slots(it, executables).len() * rounds(it));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(samples.sum::<usize>() as u64).with_style(style);

    for (number, planned) in (1..).zip(&plan.rows) {
        let (row, slots) = (planned.row, slots(planned, executables));
        if progress.is_hidden() {
            eprintln!("[{number}/{}] {}", plan.rows.len(), row.name);
        }
        let size = settings.size_of(row);
        let result = report.rows.len();
        let cells = slots.iter().map(Slot::empty_cell).collect();
        report.rows.push(RowResult { row: row.clone(), cells });

        for index in turns(slots.len(), rounds(planned)) {
            let cell = &mut report.rows[result].cells[index];
            if cell.absence.is_none() {
                progress.set_message(format!("{} on {}", row.name, cell.contender));
                match sample::take(slots[index].command(&row.name, size), &row.metrics, timeout) {
                    Ok(figures) => cell.samples.push(figures),
                    Err(absence) => cell.absence = Some(absence),
                }
                report.save(path)?;
            }
            progress.inc(1);
        }
        progress.suspend(|| print!("{}", table::row(report, &report.rows[result])));
    }
    progress.finish_and_clear();
    report.complete = true;
    report.save(path)
}

/// The order in which cells are sampled. Each round starts one cell later than the last.
pub(super) fn turns(cells: usize, rounds: usize) -> impl Iterator<Item = usize> {
    (0..rounds).flat_map(move |round| (0..cells).map(move |turn| (round + turn) % cells))
}

/// What it takes to sample one cell.
struct Slot<'a> {
    contender: Contender<'a>,
    procs: Option<usize>,
    executable: &'a Path,
}

fn slots<'a>(planned: &PlannedRow<'a>, executables: &'a Executables) -> Vec<Slot<'a>> {
    let mut slots = Vec::new();
    for &procs in &planned.procs {
        for &contender in &planned.contenders {
            if let Some(executable) = executables.get(&contender.program.name) {
                slots.push(Slot { contender, procs, executable });
            }
        }
    }
    slots
}

impl Slot<'_> {
    fn empty_cell(&self) -> Cell {
        Cell {
            contender: self.contender.name().to_owned(),
            peer: self.contender.program.peer,
            procs: self.procs,
            samples: Vec::new(),
            absence: None,
        }
    }

    fn command(&self, row: &str, size: u64) -> Command {
        let mut command = Command::new(self.executable);
        command.args([row, "--size", &size.to_string()]);
        if let Some(procs) = self.procs {
            command.args(["--procs", &procs.to_string()]);
        }
        if let Some(backend) = self.contender.backend {
            command.args(["--backend", backend]);
        }
        command
    }
}
