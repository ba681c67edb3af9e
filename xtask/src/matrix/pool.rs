//! Several runs of the same code as one, so that no lucky run stands for all.

use anyhow::{Context, Result, ensure};

use super::report::{Cell, Report};

/// The simulator's curves are the first run's.
pub fn pool(runs: Vec<Report>) -> Result<Report> {
    let mut runs = runs.into_iter().zip(1..);
    let (mut all, _) = runs.next().context("there is no run to pool")?;
    check(&all, &all).context("cannot pool run 1")?;
    all.pooled = vec![all.host.started_unix_seconds];
    all.rows
        .iter_mut()
        .flat_map(|it| &mut it.cells)
        .for_each(|it| it.runs = vec![it.samples.len()]);
    let mut later_checks = Vec::new();
    for (run, number) in runs {
        check(&all, &run).with_context(|| format!("cannot pool run {number} with run 1"))?;
        all.pooled.push(run.host.started_unix_seconds);
        later_checks.extend(run.simulation.into_iter().flat_map(|it| it.checks));
        run.notes.into_iter().for_each(|note| all.note(note));
        for (into, from) in all.rows.iter_mut().zip(run.rows) {
            into.resumed = into.resumed.take().or(from.resumed);
            for (into, from) in into.cells.iter_mut().zip(from.cells) {
                into.runs.push(from.samples.len());
                into.samples.extend(from.samples);
                into.seconds += from.seconds;
                into.absence = into.absence.take().or(from.absence);
            }
        }
    }
    let checks = all.simulation.iter_mut().flat_map(|it| &mut it.checks);
    checks.for_each(|check| check.pool(&later_checks));
    Ok(all)
}

fn check(all: &Report, run: &Report) -> Result<()> {
    ensure!(run.pending.is_empty(), "it was interrupted; finish it with --resume");
    ensure!(run.pooled.is_empty(), "it is pooled already");
    ensure!(!all.pooled.contains(&run.host.started_unix_seconds), "it is given twice");
    let differences = all.host.differences(&run.host).join("; ");
    ensure!(differences.is_empty(), "{differences}");
    let later = run.rows.iter().filter_map(|it| it.resumed.as_ref()).map(|it| &it.commit);
    let is_same = later.chain([&run.host.commit]).all(|commit| *commit == all.host.commit);
    ensure!(is_same, "it is of another commit, in whole or in part");
    ensure!(all.settings == run.settings, "it has other settings");
    let place = |cell: &Cell| (cell.contender.clone(), cell.procs);
    let shape = |report: &Report| -> Vec<(_, Vec<_>)> {
        report
            .rows
            .iter()
            .map(|it| (it.row.clone(), it.cells.iter().map(place).collect()))
            .collect()
    };
    ensure!(shape(all) == shape(run), "it has other rows or contenders");
    Ok(())
}
