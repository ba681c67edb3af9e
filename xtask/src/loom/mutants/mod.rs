//! `cargo xtask loom --mutants`: do the models notice when an ordering is weakened?
//!
//! A scratch copy has a switch at every site, so one build serves all the mutants.

mod findings;
mod reasons;
mod scratch;
mod sites;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use self::findings::{Fate, Mutant, Trials};
use self::reasons::Reasons;
use super::model::{Model, Outcome, Status};
use super::publish::{Findings, Publisher, Report};
use super::setting::Setting;
use super::{Options, check, suites};

pub fn run(
    sh: &Shell,
    options: &Options,
    setting: Setting,
    publisher: &Publisher,
    directory: &Path,
) -> Result<()> {
    publisher.during(setting, |report| {
        let copy = directory.join("source");
        let mut reasons = Reasons::parse(&sh.read_file(reasons::PATH)?)?;
        let mutants = scratch::prepare(&sh.current_dir(), &copy, &mut reasons)?;
        report.findings = plan(options, mutants, reasons)?;
        let _in_copy = sh.push_dir(copy);
        let models = options.select(suites::build(sh, &directory.join("build"))?)?;
        try_all(options, &models, publisher, report)
    })
}

fn plan(options: &Options, mut mutants: Vec<Mutant>, reasons: Reasons) -> Result<Trials> {
    let exists =
        |file: &str, name: &str| mutants.iter().any(|it| it.file == file && it.name == name);
    let (orphaned_reasons, mutants_known) = (reasons.orphans(exists), mutants.len());
    mutants.retain(|mutant| options.file.as_ref().is_none_or(|file| mutant.file.contains(file)));
    ensure!(!mutants.is_empty(), "no mutant ran: `--file` matches none of the {mutants_known}");
    mutants.iter_mut().for_each(|mutant| mutant.reason = reasons.of(&mutant.file, &mutant.name));
    Ok(Trials { mutants_known, mutants, unmodelled: reasons.unmodelled, orphaned_reasons })
}

fn try_all(
    options: &Options,
    models: &[Model],
    publisher: &Publisher,
    report: &mut Report<Trials>,
) -> Result<()> {
    let mut baseline = Vec::new();
    check::run_models(options, models, |index, outcome| {
        baseline.push((&models[index], outcome));
        Ok(())
    })
    .context("with no mutant switched on")?;
    baseline.sort_by_key(|(model, outcome)| (outcome.executions(), &model.name));

    let mutants = report.findings.mutants.clone();
    let try_one = |mutant: &Mutant| try_one(options, mutant, &baseline);
    options.for_each(&mutants, try_one, |index, fate| {
        let mutant = &mut report.findings.mutants[index];
        mutant.fate = fate;
        eprintln!("{}: {}: {}", mutant.file, mutant.name, mutant.result());
        publisher.publish(report)
    })?;

    let trials = &report.findings;
    trials.orphaned_reasons.iter().for_each(|name| eprintln!("STALE REASON: {name} is gone"));
    eprintln!("{}", trials.summary());
    ensure!(
        !trials.has_failure(),
        "a survivor has no reason, or a reason is stale: add a model, weaken the ordering, or \
         correct {}",
        reasons::PATH
    );
    let is_undecided = |mutant: &Mutant| matches!(mutant.fate, Fate::Undecided { .. });
    ensure!(!trials.mutants.iter().any(is_undecided), "a model was cut short on some mutant");
    Ok(())
}

/// Runs the models that reach the mutant's site, in the order given, until one fails.
fn try_one(options: &Options, mutant: &Mutant, baseline: &[(&Model, Outcome)]) -> Result<Fate> {
    let reaching =
        baseline.iter().filter(|(_, unmutated)| unmutated.reached.contains(&mutant.site));
    let mut fate = Fate::Survived { models_run: reaching.clone().count() };
    for (model, unmutated) in reaching {
        // A weaker ordering allows more executions, but not without end.
        let timeout = Duration::from_secs_f64(60.0 + 30.0 * unmutated.seconds);
        let outcome =
            model.run(options.deep, Some(&mutant.switch), timeout.min(options.timeout()))?;
        let model = model.name.clone();
        match outcome.status {
            Status::Passed => {}
            Status::Failed => {
                return Ok(Fate::Caught { model, message: outcome.message.unwrap_or_default() });
            }
            _ => fate = Fate::Undecided { model },
        }
    }
    Ok(fate)
}
