//! `--baseline`: whether gmp has become worse since a saved run, by more than the noise.

use std::path::Path;

use anyhow::{Result, ensure};

use super::catalogue::{Better, Row, Topic};
use super::compare::{Column, Ratio, Spread, geometric_mean};
use super::host::Host;
use super::report::{Absence, Cell, ENOUGH_SAMPLES, Report, Settings};
use super::words;

/// How many times worse than the baseline's worst sample the best new one may be.
const MARGIN: f64 = 1.1;

/// The same, where either side has too few samples to show its noise.
const BLIND_MARGIN: f64 = 2.0;

pub struct Baseline(pub Report);

#[derive(Debug, Default)]
pub struct Comparison {
    pub compared: usize,
    pub regressions: Vec<String>,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        Report::load(path).map(Self)
    }

    /// How a run of `rows` would differ from the baseline. Fails if nothing could be compared.
    pub fn caveats(&self, host: &Host, settings: Settings, rows: &[&Row]) -> Result<Vec<String>> {
        let mut caveats = self.0.host.differences(host);
        let sizes = |row: &Row| Some((self.size_of(row)?, settings.size_of(row)));
        let mut leave_out = |why: &str, is_so: fn(Option<(u64, u64)>) -> bool| {
            let names = rows.iter().filter(|row| is_so(sizes(row))).map(|row| row.name.as_str());
            let names: Vec<_> = names.collect();
            caveats.extend((!names.is_empty()).then(|| format!("{why}: {}", names.join(", "))));
            names.len()
        };
        let left_out = leave_out("not in the baseline", |sizes| sizes.is_none())
            + leave_out("not compared, as the sizes differ", |it| it.is_some_and(|(a, b)| a != b));
        ensure!(
            left_out < rows.len(),
            "nothing can be compared with the baseline; {}",
            caveats.join("; ")
        );
        Ok(caveats)
    }

    fn size_of(&self, row: &Row) -> Option<u64> {
        Some(self.0.settings.size_of(&self.0.row(&row.name)?.row))
    }

    pub fn compare(&self, report: &Report) -> Comparison {
        let mut comparison = Comparison::default();
        for now in Column::whole(report).filter(|it| !it.described().topic.is_internal()) {
            let row = &now.result.row;
            let is_alike = self.size_of(row) == Some(report.settings.size_of(row))
                && self.0.metrics.contains_key(now.metric);
            let Some(result) = self.0.row(&row.name).filter(|_| is_alike) else { continue };
            let before = Column { report: &self.0, result, ..now };
            for cell in now.cells().filter(|cell| !cell.peer) {
                let Some(old) = before.cell(&cell.contender) else { continue };
                let Some(is_worse) = is_worse((before, old), (now, cell)) else { continue };
                comparison.compared += 1;
                comparison.regressions.extend(is_worse.then(|| {
                    format!(
                        "{}, {}: {} was {}, and is {}",
                        words::at_procs(&row.name, now.procs),
                        cell.contender,
                        now.described().label,
                        words::figure(before, old),
                        words::figure(now, cell),
                    )
                }));
            }
        }
        comparison
    }

    /// Prints the comparison, and fails on a regression.
    pub fn judge(&self, report: &Report) -> Result<()> {
        let rows: Vec<_> = report.rows.iter().map(|result| &result.row).collect();
        for caveat in self.caveats(&report.host, report.settings, &rows)? {
            println!("baseline: {caveat}");
        }
        let Comparison { compared, regressions } = self.compare(report);
        ensure!(compared > 0, "the baseline has figures for none of these backends and procs");
        regressions.iter().for_each(|regression| println!("REGRESSION: {regression}"));
        let worse = regressions.len();
        ensure!(worse == 0, "{worse} of {compared} figures are worse than the baseline's");
        println!("baseline: none of {compared} figures is worse, beyond the noise");
        Ok(())
    }
}

/// `None` if there is nothing to go by.
fn is_worse((before, old): (Column<'_>, &Cell), (now, new): (Column<'_>, &Cell)) -> Option<bool> {
    let was = Spread::of_cell(old, now.metric)?;
    if new.absence.as_ref().is_some_and(Absence::is_a_failure) {
        return Some(true);
    }
    let is = Spread::of_cell(new, now.metric)?;
    let is_blind = old.samples.len().min(new.samples.len()) < ENOUGH_SAMPLES;
    let margin = if is_blind { BLIND_MARGIN } else { MARGIN } * slowdown_of_peers(before, now);
    Some(match now.described().better {
        Better::Lower => is.min > was.max * margin,
        Better::Higher => is.max * margin < was.min,
    })
}

/// The peers have not changed, so whatever slowed them is the machine's doing.
fn slowdown_of_peers(before: Column<'_>, now: Column<'_>) -> f64 {
    let metric = now.described();
    let slowdowns =
        now.cells().filter(|cell| cell.peer).filter_map(|Cell { contender, .. }| {
            Some(
                Ratio::between(before.spread(contender)?, now.spread(contender)?, metric.better)
                    .times,
            )
        });
    geometric_mean(slowdowns)
        .filter(|_| metric.topic != Topic::Memory)
        .map_or(1.0, |it| it.max(1.0))
}
