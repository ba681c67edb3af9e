//! `cargo xtask loom`: the model checks, their report and their mutants.

mod check;
mod model;
mod mutants;
mod publish;
mod setting;
mod suites;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use xshell::Shell;

use self::model::{BACKENDS, Model};
use self::publish::Publisher;
use self::setting::Setting;

/// Where the reports go, in Cargo's target directory.
const REPORTS: &str = "loom-report";

#[derive(clap::Args, Default)]
pub struct Options {
    /// Run only the models of this backend
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(BACKENDS))]
    backend: Option<String>,

    /// Allow one more preemption in every model that has a bound
    #[arg(long)]
    deep: bool,

    /// Weaken each ordering and remove each fence and pin, and see which model notices
    #[arg(long)]
    mutants: bool,

    /// Mutate only the files whose path contains this
    #[arg(long, value_name = "TEXT", requires = "mutants")]
    file: Option<String>,

    /// How many models to run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Stop a model after this long, and fail [default: 600, or 7200 with --deep]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZero<u64>>,

    /// Run only the models whose name contains this
    filter: Option<String>,
}

impl Options {
    fn selects(&self, model: &Model) -> bool {
        self.backend.as_deref().is_none_or(|backend| model.backend == Some(backend))
            && self.filter.as_ref().is_none_or(|filter| model.name.contains(filter))
    }

    fn select(&self, mut models: Vec<Model>) -> Result<Vec<Model>> {
        let known = models.len();
        models.retain(|model| self.selects(model));
        ensure!(!models.is_empty(), "no model ran: the filters match none of the {known}");
        Ok(models)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(if self.deep { 7200 } else { 600 }, NonZero::get))
    }

    /// Does `work` on each of `items` in parallel, and passes on each result with its item's index.
    fn for_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
        mut receive: impl FnMut(usize, R) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let (next, work) = (&AtomicUsize::new(0), &work);
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in vec![sender; jobs.min(items.len())] {
                scope.spawn(move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(item) = items.get(index) else { return };
                        let Ok(()) = sender.send((index, work(item))) else { return };
                    }
                });
            }
            results.into_iter().try_for_each(|(index, result)| receive(index, result?))
        })
    }
}

/// Lints the code that only a loom build compiles.
pub fn clippy(sh: &Shell) -> Result<()> {
    let target = crate::target_directory(sh)?;
    // CI stops here if the models do not build, which must not leave an older pass either.
    Publisher::replacing(&target.join(REPORTS), "report")?;
    suites::clippy(sh, &target.join("loom"))
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let target = crate::target_directory(sh)?;
    let name = if options.mutants { "mutants" } else { "report" };
    let publisher = Publisher::replacing(&target.join(REPORTS), name)?;
    let setting = Setting::observe(sh, options)?;
    if options.mutants {
        mutants::run(sh, options, setting, &publisher, &target.join("loom-mutants"))
    } else {
        check::run(options, setting, &publisher, || suites::build(sh, &target.join("loom")))
    }
}
