//! Takes a plan's samples. Contenders take turns, so that a slow spell of the machine hits all.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::build::Executables;
use super::catalogue::{Contender, Row};
use super::plan::{Plan, PlannedRow};
use super::report::{Cell, Report, Resumed, RowResult};
use super::{compare, sample, table};

/// Saving a whole run after each of its shortest samples would take as long as they do.
const SAVE_PERIOD: Duration = Duration::from_secs(1);

/// One go at measuring: a new run, or more of a saved one.
pub struct Sitting<'a> {
    pub executables: &'a Executables,
    pub timeout: Duration,
    pub path: &'a Path,
    /// Set if it adds to a saved run.
    pub resumed: Option<Resumed>,
}

impl Sitting<'_> {
    /// Fills `report`, saves it as it goes, and prints each row as it ends.
    pub fn run(&self, plan: &Plan<'_>, report: &mut Report) -> Result<()> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
        let progress = ProgressBar::new(plan.rows.len() as u64).with_style(style);
        for (number, planned) in (1..).zip(&plan.rows) {
            if progress.is_hidden() {
                let seconds = progress.elapsed().as_secs();
                eprintln!("[{number}/{}, {seconds} s] {}", plan.rows.len(), planned.row.name);
            }
            let index = self.measure(planned, report, &progress)?;
            progress.suspend(|| print!("{}", table::row(report, &report.rows[index])));
            progress.inc(1);
        }
        progress.finish_and_clear();
        Ok(())
    }

    /// The record of a part that is measured now. `earlier` is that of a finished one that it replaces.
    pub fn record(&self, earlier: Option<&Option<Resumed>>) -> Option<Resumed> {
        let replaced =
            earlier.map_or(0, |it| it.as_ref().map_or(0, |it| it.replaced).saturating_add(1));
        self.resumed.clone().map(|resumed| Resumed { replaced, ..resumed })
    }

    /// Gives the row's place in `report`.
    fn measure(
        &self,
        planned: &PlannedRow<'_>,
        report: &mut Report,
        progress: &ProgressBar,
    ) -> Result<usize> {
        let (row, settings, slots) =
            (planned.row, report.settings, slots(planned, self.executables));
        let finished = report.row(&row.name).filter(|_| !report.pending.contains(&row.name));
        // The file keeps a finished row until its replacement is finished too.
        let saves_midway = finished.is_none();
        let resumed = self.record(finished.map(|result| &result.resumed));
        let cells = slots.iter().map(Slot::empty_cell).collect();
        let index =
            report.rows.iter().position(|it| it.row.name == row.name).unwrap_or(report.rows.len());
        report.rows.retain(|result| result.row.name != row.name);
        report.rows.insert(index, RowResult { row: row.clone(), cells, resumed });

        // It is settled for a whole round, so that both cells of a comparison take part or neither.
        let wanted = |report: &Report| -> Vec<bool> {
            let result = &report.rows[index];
            let is_wanted = |cell: &Cell| {
                settings.wants_another_sample(cell, compare::decides(report, result, cell))
                    || settings.is_within_limit(cell) && compare::is_undecided(report, result, cell)
            };
            result.cells.iter().map(is_wanted).collect()
        };
        let (mut takes_part, mut saved) = (Vec::new(), Instant::now());
        for (step, turn) in turns(slots.len(), settings.most_samples() as usize).enumerate() {
            if step % slots.len() == 0 {
                takes_part = wanted(report);
            }
            if !takes_part[turn] {
                continue;
            }
            let cell = &mut report.rows[index].cells[turn];
            progress.set_message(format!("{} on {}", row.name, cell.contender));
            let is_required =
                |name: &&String| !(cell.peer && report.metrics[*name].topic.is_internal());
            let required: Vec<_> = row.metrics.iter().filter(is_required).cloned().collect();
            let load = row.load.as_ref().map(|name| self.executables[name].as_path());
            let command = slots[turn].command(row, settings.size_of(row), load);
            let start = Instant::now();
            match sample::take(command, &required, self.timeout) {
                Ok(figures) => cell.samples.push(figures),
                Err(absence) => cell.absence = Some(absence),
            }
            cell.seconds = ((cell.seconds + start.elapsed().as_secs_f64()) * 1e3).round() / 1e3;
            let is_done = !settings.wants_another_sample(cell, true);
            if saves_midway && (is_done || saved.elapsed() >= SAVE_PERIOD) {
                report.save(self.path)?;
                saved = Instant::now();
            }
        }
        report.pending.retain(|name| *name != row.name);
        report.save(self.path)?;
        Ok(index)
    }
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
            let fits = procs == Some(1) || !contender.program.one_proc;
            if let Some(executable) = executables.get(&contender.program.name).filter(|_| fits) {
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
            reference: self.contender.program.reference,
            procs: self.procs,
            ..Cell::default()
        }
    }

    fn command(&self, row: &Row, size: u64, load: Option<&Path>) -> Command {
        let mut command = Command::new(load.unwrap_or(self.executable));
        command.args(load.map(|_| self.executable));
        command.args([&row.name, "--size", &size.to_string()]);
        if let Some(procs) = self.procs {
            command.args(["--procs", &procs.to_string()]);
        }
        if let Some(backend) = self.contender.backend {
            command.args(["--backend", backend]);
        }
        command
    }
}
