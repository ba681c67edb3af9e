//! Running the models, and their report.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::model::{Model, Outcome, Search, Status};
use super::options::Options;
use super::publish::{Findings, Publisher};
use super::setting::Setting;
use crate::markdown::table;

#[derive(Debug, Default, Serialize)]
pub struct Checks {
    /// How many models there are, chosen or not.
    models_known: usize,
    pub models: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    #[serde(flatten)]
    pub model: Model,
    #[serde(flatten)]
    pub outcome: Outcome,
}

pub fn run(
    options: &Options,
    setting: Setting,
    publisher: &Publisher,
    build: impl FnOnce() -> Result<Vec<Model>>,
) -> Result<()> {
    publisher.during::<Checks>(setting, |report| {
        let known = build()?;
        report.findings.models_known = known.len();
        let models = options.select(known)?;
        let unrun = |model: &Model| Check { model: model.clone(), outcome: Outcome::default() };
        report.findings.models = models.iter().map(unrun).collect();
        publisher.publish(report)?;
        run_models(options, &models, |index, outcome| {
            report.findings.models[index].outcome = outcome;
            publisher.publish(report)
        })?;
        eprintln!("{}", report.findings.summary());
        Ok(())
    })
}

/// Runs each of `models`, says how it went, and fails unless all pass.
pub fn run_models(
    options: &Options,
    models: &[Model],
    mut receive: impl FnMut(usize, Outcome) -> Result<()>,
) -> Result<()> {
    let mut wanting = Vec::new();
    let run = |model: &Model| model.run(options.deep, None, options.timeout());
    options.for_each(models, run, |index, outcome| {
        let name = &models[index].name[..];
        eprintln!("{:>7.2} s  {name}: {}", outcome.seconds, result(&outcome));
        if outcome.status != Status::Passed {
            eprintln!("{}", outcome.output);
            wanting.push(name);
        }
        receive(index, outcome)
    })?;
    ensure!(wanting.is_empty(), "these models did not pass: {}", wanting.join(", "));
    Ok(())
}

fn result(outcome: &Outcome) -> String {
    let message = outcome.message.as_deref().unwrap_or_default();
    match outcome.status {
        Status::NotRun => "NOT RUN".to_owned(),
        Status::Passed => "finished".to_owned(),
        Status::Failed => format!("FAILED: {message}"),
        Status::TimedOut | Status::CutShort => format!("CUT SHORT: {message}"),
    }
}

impl Checks {
    fn summary(&self) -> String {
        let outcomes = self.models.iter().map(|check| &check.outcome);
        let finished = outcomes.clone().filter(|it| it.status == Status::Passed).count();
        let executions: u64 = outcomes.map(Outcome::executions).sum();
        format!(
            "{finished} of {} models finished with no fault found. {executions} executions were \
             explored.",
            self.models_known
        )
    }
}

impl Findings for Checks {
    const FORMAT: &str = "gmp-loom-report";
    const TITLE: &str = "Loom models of gmp";

    fn has_failure(&self) -> bool {
        self.models.iter().any(|check| check.outcome.status == Status::Failed)
    }

    fn markdown(&self) -> String {
        let header =
            ["model", "backend", "property", "threads", "preemption bound", "executions", "result"];
        format!(
            "{}\n\nA model that finished is model-checked at its bounds, which is not a proof. \
             Loom sees only the atomics and locks of `gmp_queues::sync`, and takes any other code \
             for one step. gmp's `docs/internals/loom.md` says what else is not covered.\n\n{}",
            self.summary(),
            table(&header, self.models.iter().map(Check::row))
        )
    }
}

impl Check {
    fn row(&self) -> [String; 7] {
        let Self { model, outcome } = self;
        let bounds = |search: &Search| (search.threads, search.preemption_bound);
        let mut bounds: Vec<_> = outcome.searches.iter().map(bounds).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let show = |number: Option<u32>, or: &str| number.map_or(or.to_owned(), |n| n.to_string());
        let (threads, preemptions): (Vec<_>, Vec<_>) = bounds
            .iter()
            .map(|&(threads, bound)| (show(threads, "?"), show(bound, "none")))
            .unzip();
        [
            model.name.clone(),
            model.backend.unwrap_or("-").to_owned(),
            model.property.replace('`', ""),
            threads.join("; "),
            preemptions.join("; "),
            outcome.executions().to_string(),
            result(outcome),
        ]
    }
}
