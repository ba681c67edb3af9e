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

#[derive(Debug)]
pub struct Listed {
    pub name: String,
    /// The text of its file.
    pub source: &'static str,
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
            self.probe(&program, &options)?;
            self.models.iter().map(|listed| self.model(&program, listed)).collect()
        })
    }

    fn model(&self, program: &Path, Listed { name, source }: &Listed) -> Result<Model> {
        let mut properties = Properties::default();
        properties.read(source);
        Ok(Model::new(name, Some(self.backend), properties.of(name)?, program, self.test))
    }

    /// A fault that it meets is left for the models to report.
    fn probe(&self, program: &Path, options: &Options) -> Result<()> {
        if !self.is_queued {
            return Ok(());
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
        Ok(())
    }
}
