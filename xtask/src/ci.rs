//! `cargo xtask ci`: the checks that need only a Rust toolchain.

use std::time::Instant;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xshell::{Shell, cmd};

use crate::matrix::Catalogue;

type Step = fn(&Shell) -> Result<()>;

/// In running order: the quickest to fail come first.
const STEPS: &[(&str, Step)] = &[
    ("format", format),
    ("clippy", clippy),
    ("doc", doc),
    ("features", features),
    ("test", test),
    ("examples", crate::examples::run),
    ("downstream", downstream),
    ("loom", loom),
];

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

/// The runtime builds with no feature, with each backend's, and with all.
fn features(sh: &Shell) -> Result<()> {
    let check = || cmd!(sh, "cargo check --locked --package gmp-runtime --no-default-features");
    check().run()?;
    for backend in Catalogue::load()?.runtime_backends() {
        check().args(["--features", backend]).run()?;
    }
    Ok(check().arg("--all-features").run()?)
}

/// One pass covers every backend, because the runtime's tests choose each through the builder.
fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test --locked --workspace --all-features").run()?)
}

/// A user's crate, outside the checkout, gets the backend that it asks for by feature. With no
/// feature it gets the one that the matrix holds to the targets.
fn downstream(sh: &Shell) -> Result<()> {
    let catalogue = Catalogue::load()?;
    let target = crate::target_directory(sh)?.join("downstream");
    let runtime = serde_json::to_string(&sh.current_dir().join("gmp-runtime"))?;
    let manifest = format!(
        "package = {{ name = 'downstream', edition = '2024' }}\n\
         dependencies = {{ gmp-runtime.path = {runtime} }}\n\
         workspace = {{}}\n"
    );
    let outside = tempfile::tempdir()?;
    sh.copy_file("Cargo.lock", outside.path().join("Cargo.lock"))?;
    let _in_crate = sh.push_dir(outside.path());
    sh.write_file("Cargo.toml", manifest)?;
    sh.write_file("src/main.rs", include_str!("../downstream/main.rs"))?;

    let default = &catalogue.default_backend;
    cmd!(sh, "cargo run --quiet --target-dir {target} -- {default}").run()?;
    for backend in catalogue.runtime_backends() {
        cmd!(
            sh,
            "cargo run --quiet --target-dir {target} --features gmp-runtime/{backend} -- {backend}"
        )
        .run()?;
    }
    Ok(())
}

fn loom(sh: &Shell) -> Result<()> {
    crate::loom::clippy(sh)?;
    crate::loom::run(sh, &crate::loom::Options::default())
}
