//! `cargo xtask ci`: the checks that need only a Rust toolchain.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xshell::{Shell, cmd};

type Step = fn(&Shell) -> Result<()>;

/// In running order: the quickest to fail come first.
const STEPS: &[(&str, Step)] = &[
    ("format", format),
    ("dependencies", crate::packaging::check_default_dependencies),
    ("clippy", clippy),
    ("doc", doc),
    ("features", features),
    ("test", test),
    ("examples", crate::examples::run),
    ("packaging", crate::packaging::run),
    ("loom", loom),
    ("stress", stress),
];

/// Each build is used once, so debug info and incremental state would only cost time. The stress
/// program keeps its line tables, since a backtrace may be all that a rare failure leaves.
const LEAN_BUILDS: [(&str, &str); 4] = [
    ("CARGO_INCREMENTAL", "0"),
    ("CARGO_PROFILE_DEV_DEBUG", "false"),
    ("CARGO_PROFILE_RELEASE_DEBUG", "false"),
    ("CARGO_PROFILE_STRESS_DEBUG", "line-tables-only"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The steps to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(STEPS.iter().map(|(name, _)| name)))]
    steps: Vec<String>,
}

pub fn run(sh: &Shell, args: &Args) -> Result<()> {
    LEAN_BUILDS.iter().for_each(|(name, value)| sh.set_var(name, value));
    let is_chosen = |name: &str| args.steps.is_empty() || args.steps.iter().any(|it| it == name);
    let mut times = Vec::new();
    let outcome = STEPS.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(name, step)| {
        eprintln!("== {name}");
        let start = Instant::now();
        let outcome = step(sh).with_context(|| format!("step `{name}` failed"));
        times.push((*name, start.elapsed(), outcome.is_ok()));
        outcome
    });
    eprint!("== summary\n{}", summary(&times));
    outcome
}

/// A line for each step that ran, given with its time and whether it passed.
fn summary(times: &[(&str, Duration, bool)]) -> String {
    let total = times.iter().map(|(_, time, _)| time).sum();
    let all_passed = times.iter().all(|&(_, _, passed)| passed);
    let line = |&(name, time, passed): &(&str, Duration, bool)| {
        let verdict = if passed { "passed" } else { "FAILED" };
        format!("{name:<12} {:>7.1} s  {verdict}\n", time.as_secs_f64())
    };
    times.iter().chain([&("total", total, all_passed)]).map(line).collect()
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

/// The runtime builds without warnings with no feature, with each one alone, and with all.
fn features(sh: &Shell) -> Result<()> {
    let manifest: toml::Table = sh.read_file("gmp-runtime/Cargo.toml")?.parse()?;
    let features = manifest.get("features").and_then(toml::Value::as_table);
    let each = features.context("gmp-runtime's manifest lists no features")?.keys();
    let each = each.map(|feature| Some(format!("--features={feature}")));
    for flag in [None, Some("--all-features".to_owned())].into_iter().chain(each) {
        cmd!(
            sh,
            "cargo clippy --locked --package gmp-runtime --no-default-features {flag...}
             -- -D warnings"
        )
        .run()?;
    }
    Ok(())
}

/// One pass covers every backend, because the runtime's tests choose each through the builder.
fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test --locked --workspace --all-features").run()?)
}

fn loom(sh: &Shell) -> Result<()> {
    crate::loom::clippy(sh)?;
    crate::loom::run(sh, &crate::loom::Args::default())
}

fn stress(sh: &Shell) -> Result<()> {
    crate::stress::run(sh, &crate::stress::Args::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_adds_up_the_times_and_shows_a_failure() {
        let times =
            [("doc", Duration::from_millis(1500), true), ("test", Duration::from_secs(60), false)];
        assert_eq!(
            summary(&times).lines().collect::<Vec<_>>(),
            [
                "doc              1.5 s  passed",
                "test            60.0 s  FAILED",
                "total           61.5 s  FAILED",
            ]
        );
    }
}
