//! `cargo xtask ci`: the checks that need only a Rust toolchain.

use std::time::Instant;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xshell::{Shell, cmd};

type Step = fn(&Shell) -> Result<()>;

/// In running order: the quickest to fail come first.
const STEPS: &[(&str, Step)] =
    &[("format", format), ("clippy", clippy), ("doc", doc), ("test", test), ("loom", loom)];

#[derive(clap::Args)]
pub struct Args {
    /// The steps to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(STEPS.iter().map(|(name, _)| name)))]
    steps: Vec<String>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    for (name, step) in STEPS {
        if args.steps.is_empty() || args.steps.iter().any(|chosen| chosen == name) {
            eprintln!("== {name}");
            let start = Instant::now();
            step(sh).with_context(|| format!("step `{name}` failed"))?;
            eprintln!("== {name} passed in {:.0?}", start.elapsed());
        }
    }
    Ok(())
}

fn format(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn clippy(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings")
        .run()?)
}

fn doc(sh: &Shell) -> Result<()> {
    let doc = cmd!(sh, "cargo doc --locked --workspace --all-features --no-deps");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

/// One pass covers every backend, because the runtime's tests choose each through the builder.
fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test --locked --workspace --all-features").run()?)
}

fn loom(sh: &Shell) -> Result<()> {
    crate::loom::clippy(sh)?;
    crate::loom::run(sh, &crate::loom::Options::default())
}
