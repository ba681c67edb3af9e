//! Running one model in a process of its own, and judging how that ended.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The variable that names the model, for a test that can run any of them.
pub const CHOSEN: &str = "GMP_LOOM_MODEL";

#[derive(Clone, Debug, Serialize)]
pub struct Model {
    /// The suite's name, and then the test's.
    pub name: String,
    pub backend: Option<&'static str>,
    pub property: String,
    #[serde(skip)]
    executable: PathBuf,
    #[serde(skip)]
    test: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    NotRun,
    Passed,
    /// An assertion, or one of loom's own checks, failed.
    Failed,
    TimedOut,
    /// It ended in any other way before it had finished every search.
    CutShort,
}

/// One exploration by loom. A model with several cases makes one for each.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Search {
    pub threads: Option<u32>,
    pub preemption_bound: Option<u32>,
    /// Known only once it has finished.
    pub executions: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    pub status: Status,
    pub searches: Vec<Search>,
    pub seconds: f64,
    /// What went wrong, in a line.
    pub message: Option<String>,
    #[serde(skip)]
    pub output: String,
    /// The sites that it ran, in a build with mutants.
    #[serde(skip)]
    pub reached: BTreeSet<usize>,
}

/// What the harness and the mutants' switch print, each on a line that starts with `gmp-loom`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fact {
    Began { preemption_bound: Option<u32> },
    Threads(u32),
    Finished { executions: u64 },
    Reached(usize),
}

impl Model {
    /// `test` is the test of `executable` that runs it.
    pub fn new(
        name: &str,
        backend: Option<&'static str>,
        property: &str,
        executable: &Path,
        test: &str,
    ) -> Self {
        Self {
            name: name.to_owned(),
            backend,
            property: property.to_owned(),
            executable: executable.to_owned(),
            test: test.to_owned(),
        }
    }

    /// `mutant` is the setting of the switch, in a build that has one.
    pub fn run(&self, deep: bool, mutant: Option<&str>, timeout: Duration) -> Result<Outcome> {
        let mut log = tempfile::tempfile()?;
        let start = Instant::now();
        let mut command = Command::new(&self.executable);
        if let Some(mutant) = mutant {
            // Nobody reads a mutant's backtrace, which can take longer than its search.
            command.env("GMP_LOOM_MUTANT", mutant).env("RUST_BACKTRACE", "0");
        } else {
            command.env_remove("GMP_LOOM_MUTANT");
        }
        let child = command
            .args([&self.test, "--exact", "--include-ignored", "--nocapture"])
            .env("GMP_LOOM_EXTRA_PREEMPTIONS", u8::from(deep).to_string())
            .env(CHOSEN, &self.name)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
            .with_context(|| format!("could not start model `{}`", self.name))?;
        let exit = crate::wait_or_kill(child, timeout)?;
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        let mut output = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut output)?;
        let output = String::from_utf8_lossy(&output).into_owned();
        let mut outcome = Outcome { seconds, ..Outcome::default() };
        let facts = output.lines().filter_map(|line| line.strip_prefix("gmp-loom "));
        facts.filter_map(|fact| serde_json::from_str(fact).ok()).for_each(|it| outcome.note(it));
        outcome.output = output;
        (outcome.status, outcome.message) = outcome.judge(exit);
        Ok(outcome)
    }
}

impl Outcome {
    fn note(&mut self, fact: Fact) {
        match (fact, self.searches.last_mut()) {
            (Fact::Began { preemption_bound }, _) => {
                self.searches.push(Search { threads: None, preemption_bound, executions: None });
            }
            (Fact::Threads(threads), Some(search)) => search.threads = Some(threads),
            (Fact::Finished { executions }, Some(search)) => search.executions = Some(executions),
            (Fact::Reached(site), _) => _ = self.reached.insert(site),
            (_, None) => {}
        }
    }

    /// A clean exit is not enough to pass: the harness must have seen each search to its end, and
    /// the test must have returned.
    fn judge(&self, exit: Option<ExitStatus>) -> (Status, Option<String>) {
        const SIGSEGV: i32 = 11;
        let Some(exit) = exit else { return (Status::TimedOut, Some("it ran too long".into())) };
        let panic = self.output.lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        let finished = !self.searches.is_empty()
            && self.searches.iter().all(|search| search.executions > Some(0))
            && self.output.contains("test result: ok. 1 passed");
        match panic {
            _ if exit.success() && finished => (Status::Passed, None),
            Some(message) => (Status::Failed, Some(message.to_owned())),
            None if exit.signal() == Some(SIGSEGV) => (Status::Failed, Some(exit.to_string())),
            None => (Status::CutShort, Some(format!("it ended before it had finished ({exit})"))),
        }
    }

    pub fn executions(&self) -> u64 {
        self.searches.iter().filter_map(|search| search.executions).sum()
    }
}
