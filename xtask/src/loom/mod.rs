//! `cargo xtask loom`: the model checks and their mutants. `gmp-loom-report` runs the models.

mod mutants;
mod suites;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use gmp_loom_report::options::Options;
use gmp_loom_report::publish::{self, Publisher, REPORTS};
use gmp_loom_report::setting::{self, Setting};
use gmp_loom_report::{check, model, verify};
use xshell::Shell;

use crate::own::Own;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Run only the models of this backend
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(crate::backends()))]
    backend: Option<String>,

    /// Run the models on a backend of your own: its crate's folder, and its type
    #[arg(long, value_name = "PATH=TYPE", conflicts_with_all = ["backend", "mutants"])]
    own: Option<Own>,

    /// Run nothing, and fail unless this report shows that every model finished at this commit
    #[arg(long, value_name = "REPORT")]
    #[arg(conflicts_with_all = ["backend", "own", "deep", "mutants", "filter"])]
    verify: Option<PathBuf>,

    /// The commit to verify against [default: that of the current directory]
    #[arg(long, value_name = "HASH", requires = "verify")]
    commit: Option<String>,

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

impl Args {
    fn options(&self) -> Options {
        let Self { deep, jobs, timeout, .. } = *self;
        let [backend, file, filter] = [&self.backend, &self.file, &self.filter].map(Clone::clone);
        Options { backend, deep, file, jobs, timeout, filter, ..Options::default() }
    }
}

/// Lints the code that only a loom build compiles.
pub fn clippy(sh: &Shell) -> Result<()> {
    let target = crate::target_directory(sh)?;
    // CI stops here if the models do not build, which must not leave an older pass either.
    Publisher::replacing(&target.join(REPORTS), "report")?;
    suites::clippy(sh, &target.join("loom"))
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    if let Some(path) = &args.verify {
        return verify::verify(path, args.commit.as_deref()).map(|summary| println!("{summary}"));
    }
    let (target, options) = (crate::target_directory(sh)?, args.options());
    if let Some(own) = &args.own {
        return run_own(sh, own, options, &target);
    }
    let name = if args.mutants { "mutants" } else { "report" };
    let publisher = Publisher::replacing(&target.join(REPORTS), name)?;
    let setting = Setting::observe(sh, &options)?;
    if args.mutants {
        mutants::run(sh, &options, setting, &publisher, &target.join("loom-mutants"))
    } else {
        check::run(&options, setting, &publisher, || suites::build(sh, &target.join("loom")))
    }
}

/// Runs the test that a user would declare with `loom_tests!`.
fn run_own(sh: &Shell, own: &Own, options: Options, target: &Path) -> Result<()> {
    let workspace = own.workspace(sh)?;
    let reports = target.join(REPORTS);
    Publisher::replacing(&reports, &workspace.backend)?;
    let options = Options { source: Some(own.folder()), reports: Some(reports), ..options };
    let test = suites::test_own(&workspace.sh, &target.join("loom"));
    let test = test.env(gmp_loom_report::own::OPTIONS, serde_json::to_string(&options)?);
    test.run().ok().with_context(|| format!("`{}` did not pass the models", workspace.backend))
}
