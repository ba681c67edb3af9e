//! `cargo xtask loom`: the model checks.

use std::env;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use xshell::{Cmd, Shell, cmd};

/// The package and test target of each set of models.
const SUITES: &[(&str, &str)] = &[
    ("gmp-queues", "loom"),
    ("gmp-queues", "loom_policy"),
    ("gmp-runtime", "loom_chan"),
    ("gmp-runtime", "loom_readiness"),
    ("gmp-runtime", "loom_sync"),
    ("gmp-runtime", "loom_g"),
];

/// A backend's models have its name, in snake case, as a module in their path.
const BACKENDS: [&str; 4] = ["fifo-ring", "lifo", "chase-lev", "global-only"];

/// The first cfg switches our crates to loom and the second crossbeam-epoch. Models are optimised,
/// for speed, but keep their assertions.
const RUSTFLAGS: &str = "--cfg gmp_loom --cfg crossbeam_loom -C debug-assertions";

/// Loom reports success when one of these cuts a run short.
const LIMITS: [&str; 4] =
    ["LOOM_MAX_DURATION", "LOOM_MAX_PERMUTATIONS", "LOOM_MAX_PREEMPTIONS", "LOOM_CHECKPOINT_FILE"];

#[derive(clap::Args, Default)]
pub struct Options {
    /// Run only the models of this backend
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(BACKENDS))]
    backend: Option<String>,

    /// Run only the models whose name contains this
    filter: Option<String>,
}

impl Options {
    fn selects(&self, model: &str) -> bool {
        let is_in = |backend: &String| model.split("::").any(|at| at == backend.replace('-', "_"));
        self.backend.as_ref().is_none_or(is_in)
            && self.filter.as_ref().is_none_or(|filter| model.contains(filter))
    }
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    for limit in LIMITS.iter().filter(|limit| env::var_os(limit).is_some()) {
        eprintln!("note: ignoring {limit}, since a run that is cut short would look like a pass");
    }
    let (mut known, mut ran) = (0, 0);
    for (package, target) in SUITES {
        let test = || -> Result<Cmd<'_>> {
            Ok(cargo(sh, "test", package)?.args(["--release", "--test", target, "--"]))
        };
        let listing = test()?.args(["--list", "--format", "terse"]).read()?;
        let models = listing.lines().filter_map(|line| line.strip_suffix(": test"));
        let all = models.clone().count();
        ensure!(all > 0, "test target `{target}` of {package} holds no models");
        let chosen: Vec<_> = models.filter(|model| options.selects(model)).collect();
        if !chosen.is_empty() {
            let names = if chosen.len() < all { &chosen[..] } else { &[] };
            test()?.args(["--include-ignored", "--exact"]).args(names).run()?;
        }
        known += all;
        ran += chosen.len();
    }
    ensure!(ran > 0, "no model ran: the filters match none of the {known}");
    eprintln!("{ran} of {known} models ran and passed");
    Ok(())
}

/// Lints the code that only a loom build compiles.
pub fn clippy(sh: &Shell) -> Result<()> {
    for (package, target) in SUITES {
        cargo(sh, "clippy", package)?.args(["--test", target, "--", "-D", "warnings"]).run()?;
    }
    Ok(())
}

/// A Cargo command with loom switched on. It has a target directory of its own, since other flags
/// would make Cargo rebuild everything.
fn cargo<'a>(sh: &'a Shell, subcommand: &str, package: &str) -> Result<Cmd<'a>> {
    let directory = crate::target_directory(sh)?.join("loom");
    let cargo = cmd!(sh, "cargo {subcommand} --locked -p {package} --target-dir {directory}")
        .quiet()
        .env("RUSTFLAGS", RUSTFLAGS)
        // It would take the place of `RUSTFLAGS`.
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    Ok(LIMITS.iter().fold(cargo, Cmd::env_remove))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(backend: Option<&str>, filter: Option<&str>) -> Options {
        Options { backend: backend.map(str::to_owned), filter: filter.map(str::to_owned) }
    }

    #[test]
    fn a_backend_matches_a_whole_module_name() {
        assert!(options(Some("fifo-ring"), None).selects("steal::fifo_ring::pops"));
        assert!(!options(Some("lifo"), None).selects("steal::chase_lev::is_lifo"));
    }

    #[test]
    fn both_filters_must_match() {
        assert!(Options::default().selects("slot::takes"));
        assert!(options(Some("lifo"), Some("pop")).selects("steal::lifo::pops"));
        assert!(!options(Some("lifo"), Some("push")).selects("steal::lifo::pops"));
    }
}
