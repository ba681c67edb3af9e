//! `cargo xtask tokio`: the checks of the drop-in for tokio.

mod api;
mod patching;
mod setup;
mod suite;

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use setup::{Setup, Tokio, drop_in, package, quoted};

/// The address of a PostgreSQL server for the tests, in the form that tokio-postgres takes.
const POSTGRES: &str = "GMP_TEST_POSTGRES";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Step {
    /// Formatting, clippy and documentation
    Lint,
    /// tokio's own tests, on the real tokio and on the drop-in
    Suite,
    /// What it lacks of tokio's API
    Api,
    /// Ways to apply the patch, and `cargo gmp-check`
    Patching,
    /// axum, reqwest, tonic and others, beside hogs and blockers
    Crates,
    /// One program's timer beside a hog and a blocker, before and after the patch
    Demo,
}

#[derive(clap::Args)]
pub struct Args {
    /// The steps to run [default: all]
    steps: Vec<Step>,

    /// Only those of tokio's tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    let setup = Setup::new(sh)?;
    let all = [Step::Lint, Step::Api, Step::Patching, Step::Demo, Step::Crates, Step::Suite];
    for step in if args.steps.is_empty() { &all[..] } else { &args.steps } {
        eprintln!("== tokio: {step:?}");
        match step {
            Step::Lint => lint(&setup),
            Step::Api => api::run(&setup),
            Step::Patching => patching::run(&setup),
            Step::Crates => crates(&setup),
            Step::Demo => demo(&setup),
            Step::Suite => suite::run(&setup, args.filter.as_deref()),
        }
        .with_context(|| format!("the step {step:?} failed"))?;
    }
    Ok(())
}

fn lint(setup: &Setup) -> Result<()> {
    let sh = setup.sh.clone();
    sh.change_dir(drop_in());
    let roots =
        ["src/lib.rs", "build.rs", "checks/demo/src/main.rs", "checks/crates/tests/all/main.rs"];
    cmd!(sh, "rustfmt --check --edition 2024 {roots...}").run()?;
    for features in ["", "rt-multi-thread", "full,test-util"] {
        cmd!(sh, "cargo clippy --no-deps --features={features} -- -D warnings").run()?;
    }
    Ok(cmd!(sh, "cargo doc --no-deps --features full").env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn crates(setup: &Setup) -> Result<()> {
    let project = setup.copy_of("crates", Tokio::DropIn)?;
    cmd!(project.sh, "cargo clippy --quiet --all-targets -- -D warnings").run()?;
    let with_postgres = setup.sh.var_os(POSTGRES).map(|_| "--include-ignored");
    // One at a time, since the hogs of each fill the machine.
    Ok(cmd!(project.sh, "cargo test --tests -- --test-threads 1 {with_postgres...}").run()?)
}

fn demo(setup: &Setup) -> Result<()> {
    for (tokio, title) in [(Tokio::Real, "On tokio"), (Tokio::DropIn, "With the patch")] {
        let project = setup.copy_of("demo", tokio)?;
        if tokio == Tokio::DropIn {
            cmd!(project.sh, "cargo clippy --quiet -- -D warnings").quiet().run()?;
        }
        println!("{title}: {}", cmd!(project.sh, "cargo run --quiet").read()?);
    }
    Ok(())
}

/// Builds the benchmarks' program for tokio with the patch, and returns where it is.
pub fn build_sample(sh: &Shell) -> Result<PathBuf> {
    let (setup, bench) = (Setup::new(sh)?, crate::workspace_root().join("gmp-bench"));
    let (source, bench) = (quoted(bench.join("src/bin/sample-tokio.rs")), quoted(bench));
    let rest = format!(
        "[[bin]]\nname = \"sample-dropin\"\npath = {source}\n[dependencies]\n\
         gmp-bench = {{ path = {bench}, default-features = false, features = [\"tokio-http\"] }}"
    );
    setup.project(&package("sample", &rest), Tokio::DropIn)?.build(&["build", "--release"], &[])
}
