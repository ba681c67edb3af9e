//! What `#[gmp_runtime::main]` and `#[gmp_runtime::test]` expand to. It is not public API.

mod unjoined;

use crate::diagnostics::{self, GState, Group};
use crate::g::Id;
use crate::runtime::{Builder, Runtime};
use crate::sched::{Shared, blocking};
use crate::util::env;
use gmp_core::tuning::{SETTLE_LOOKS, SETTLE_PAUSE};
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::process::{ExitCode, Termination};
use std::sync::Arc;
use std::thread;
use std::time::Duration;
use unjoined::Unjoined;

const SEED_VARIABLE: &str = "GMP_SEED";

/// Runs `future` on a runtime of its own, and then drops that.
#[track_caller]
pub fn main<F: Future>(builder: Builder, future: F) -> F::Output {
    start(builder).block_on(future)
}

#[track_caller]
fn start(builder: Builder) -> Runtime {
    match builder.build() {
        Ok(runtime) => runtime,
        Err(error) => panic!("gmp cannot start its runtime: {error}"),
    }
}

/// One marked test.
#[derive(Debug)]
pub struct Test {
    /// With the attribute's settings.
    pub builder: Builder,
    /// How many seeds to run it with, or `None` for real time.
    pub seeds: Option<u64>,
    /// Whether it has `#[ignore]`.
    pub is_ignored: bool,
    /// The name of its Cargo package.
    pub package: Option<&'static str>,
    /// Its full path, which starts with the name of its crate.
    pub path: &'static str,
}

impl Test {
    /// Panics if the test fails.
    #[track_caller]
    pub fn run<F: Future<Output: Termination>>(self, body: impl Fn() -> F) {
        let Some(count) = self.seeds else { return run_once(self.builder, body()) };
        assert!(count > 0, "`seeds` must be a whole number from 1");
        for seed in chosen_seed().map_or(0..=count - 1, |seed| seed..=seed) {
            let builder = self.builder.clone().deterministic(seed);
            if let Err(payload) =
                panic::catch_unwind(AssertUnwindSafe(|| run_once(builder, body())))
            {
                eprintln!(
                    "the test failed with seed {seed}. To replay it:\n    {}",
                    self.command(seed)
                );
                panic::resume_unwind(payload);
            }
        }
    }

    fn command(&self, seed: u64) -> String {
        let package = self.package.map(|name| format!(" --package {name}")).unwrap_or_default();
        let name = self.path.split_once("::").map_or(self.path, |(_, name)| name);
        let ignored = if self.is_ignored { " --ignored" } else { "" };
        format!("{SEED_VARIABLE}={seed} cargo test{package} --{ignored} --exact {name}")
    }
}

fn chosen_seed() -> Option<u64> {
    let text = env::setting(SEED_VARIABLE)?;
    let seed = text.to_str().and_then(|text| text.parse().ok());
    assert!(seed.is_some(), "{SEED_VARIABLE}={text:?} is not a whole number from 0 to 2^64 - 1");
    seed
}

#[track_caller]
fn run_once(mut builder: Builder, body: impl Future<Output: Termination>) {
    let unjoined = Arc::new(Unjoined::default());
    let theirs = Arc::clone(&unjoined);
    builder.settings.on_unjoined_panic =
        Some(Arc::new(move |error, site| theirs.note(error, site)));
    let runtime = start(builder);
    let test = async {
        let output = unjoined.or(body).await?;
        unjoined.excuse(let_gs_settle(&runtime.handle().0));
        Some(output)
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(test)));
    match outcome {
        Ok(Some(_)) => drop(runtime),
        // Dropping it would wait for blocking jobs, which a test that has failed may never release.
        _ => _ = runtime.shutdown(Duration::ZERO),
    }
    let first = unjoined.first();
    let output = outcome.unwrap_or_else(|payload| {
        // It may be why the test has failed.
        first.iter().for_each(|message| eprintln!("{message}"));
        panic::resume_unwind(payload)
    });
    let status = output.map(Termination::report);
    if let Some(message) = first {
        panic!("{message}");
    }
    assert!(status == Some(ExitCode::SUCCESS), "the test returned an error");
}

/// Gives the Gs a moment to come to their waits, since one may be about to panic. Returns those that are
/// left, other than blocking jobs.
fn let_gs_settle(runtime: &Shared) -> BTreeSet<Id> {
    let is_busy = |group: &Group| !group.state.is_waiting() && group.state != GState::Blocking;
    for _ in 0..SETTLE_LOOKS {
        if !diagnostics::dump(runtime).groups.iter().any(is_busy) {
            break;
        }
        // On a deterministic runtime, Gs run after the call and not during it.
        blocking(|| thread::sleep(SETTLE_PAUSE * u32::from(runtime.deterministic().is_none())));
    }
    let mut left = BTreeSet::new();
    runtime
        .gs
        .scan(|gs| left.extend(gs.iter().filter(|g| !g.label.is_blocking_job()).map(|g| g.id)));
    left
}
