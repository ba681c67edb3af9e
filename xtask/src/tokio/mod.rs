//! `cargo xtask tokio`: the checks of the drop-in for tokio.

mod setup;
mod suite;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use setup::{Setup, drop_in};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Step {
    /// Formatting, clippy and documentation
    Lint,
    /// tokio's own tests, on the real tokio and on the drop-in
    Suite,
}

#[derive(clap::Args)]
pub struct Args {
    /// The steps to run [default: all but the demo]
    steps: Vec<Step>,

    /// Only those of tokio's tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    let setup = Setup::new(sh)?;
    let all = [Step::Lint, Step::Suite];
    for step in if args.steps.is_empty() { &all[..] } else { &args.steps } {
        eprintln!("== tokio: {step:?}");
        match step {
            Step::Lint => lint(&setup),
            Step::Suite => suite::run(&setup, args.filter.as_deref()),
        }
        .with_context(|| format!("the step {step:?} failed"))?;
    }
    Ok(())
}

fn lint(setup: &Setup) -> Result<()> {
    let sh = setup.sh.clone();
    sh.change_dir(drop_in());
    cmd!(sh, "cargo fmt --package tokio --check").run()?;
    for features in ["", "rt-multi-thread", "full,test-util"] {
        cmd!(sh, "cargo clippy --no-deps --features={features} -- -D warnings").run()?;
    }
    Ok(cmd!(sh, "cargo doc --no-deps --features full").env("RUSTDOCFLAGS", "-D warnings").run()?)
}
