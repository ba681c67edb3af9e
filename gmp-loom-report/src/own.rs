//! Checking a user's backend, from inside the test that `gmp_queues::loom_tests!` declares.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::check;
use crate::model::{Model, Status};
use crate::options::Options;
use crate::properties::Properties;
use crate::publish::{Publisher, REPORTS};
use crate::setting::Setting;

/// The variable that holds [`Options`], as JSON.
pub const OPTIONS: &str = "GMP_LOOM_OPTIONS";

/// The name of the model that shows whether loom sees the backend.
pub const PROBE: &str = "probe";

/// What the probe prints if the queue holds more items than the models push.
pub const NEVER_FULL: &str = "the queue has room for more than `sync::RING_SLOTS` items";

#[derive(Debug)]
pub struct Listed {
    pub name: String,
    /// The text of its file.
    pub source: &'static str,
    /// Whether its property is about a full queue.
    pub fills: bool,
}

#[derive(Debug)]
pub struct Subject<'a> {
    pub backend: &'static str,
    pub is_queued: bool,
    pub package: &'a Path,
    /// The test of this program that runs whichever model it is told to.
    pub test: &'a str,
    pub models: Vec<Listed>,
}

/// A backend's name goes into file names and command lines.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '-' | '_'));
    ensure!(is_plain, "the backend's NAME must be in kebab case, such as `my-queue`, not {name:?}");
    Ok(())
}

impl Subject<'_> {
    pub fn check(&self) -> Result<()> {
        check_name(self.backend)?;
        let options = env::var(OPTIONS).ok().filter(|it| !it.trim().is_empty());
        let options: Options = serde_json::from_str(options.as_deref().unwrap_or("{}"))
            .with_context(|| format!("cannot read {OPTIONS}"))?;
        let program = env::current_exe()?;
        // Cargo puts a test in PROFILE/deps.
        let target = program.ancestors().nth(3).context("the test is not where Cargo puts it")?;
        let reports = options.reports.clone().unwrap_or_else(|| target.join(REPORTS));
        let publisher = Publisher::replacing(&reports, self.backend)?;
        let setting = Setting::of_own(self.backend, self.package, &options)?;
        check::run(&options, setting, &publisher, || {
            let is_never_full = self.probe(&program, &options)?;
            self.models.iter().map(|listed| self.model(&program, listed, is_never_full)).collect()
        })
    }

    fn model(&self, program: &Path, listed: &Listed, is_never_full: bool) -> Result<Model> {
        let Listed { name, source, fills } = listed;
        let mut properties = Properties::default();
        properties.read(source);
        let mut property = properties.of(name)?.to_owned();
        if *fills && is_never_full {
            property += &format!(" NOT EXERCISED: {NEVER_FULL}, so it was never full.");
        }
        Ok(Model::new(name, Some(self.backend), &property, program, self.test))
    }

    /// Returns whether the models never fill the queue. A fault that it meets is left for the models to report.
    fn probe(&self, program: &Path, options: &Options) -> Result<bool> {
        if !self.is_queued {
            return Ok(false);
        }
        let probe = Model::new(PROBE, None, "", program, self.test);
        let outcome = probe.run(false, None, options.timeout())?;
        let is_unseen = outcome.status == Status::Passed
            && matches!(&outcome.searches[..], [apart, racing] if racing.executions <= apart.executions);
        ensure!(
            !is_unseen,
            "nothing was checked: loom sees no step of `{}`. Take its atomics and its mutex from \
             `gmp_queues::sync`, and not from `std`",
            self.backend
        );
        Ok(outcome.output.contains(NEVER_FULL))
    }
}
