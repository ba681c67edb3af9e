//! `gmp-bench/catalogue.toml`: the metrics, the programs and the rows.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    pub default_backend: String,
    pub metrics: BTreeMap<String, Metric>,
    pub programs: Vec<Program>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Metric {
    pub label: String,
    pub unit: Unit,
    pub better: Better,
    pub topic: Topic,
}

/// The part of the report that shows a metric.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Throughput,
    Latency,
    Memory,
    Cost,
    Waits,
    Balance,
}

impl Topic {
    /// These come from gmp's own counters, so no peer has them.
    pub fn is_internal(self) -> bool {
        matches!(self, Self::Waits | Self::Balance)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Factor,
    Fraction,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Lower,
    Higher,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Suite {
    Runtime,
    /// Queues alone, which have no procs.
    Queue,
}

/// The executable `sample-<name>`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    pub suite: Suite,
    #[serde(default)]
    pub peer: bool,
    /// Runs only the rows that name it among their `peers`.
    #[serde(default)]
    pub on_request: bool,
    /// A peer that is shown for scale, and is never the best peer.
    #[serde(default)]
    pub reference: bool,
    /// Runs only at 1 proc.
    #[serde(default)]
    pub one_proc: bool,
    /// The program whose executable it shares.
    pub executable: Option<String>,
    /// Cargo features besides the one of its own name.
    #[serde(default)]
    pub features: Vec<String>,
    #[serde(default)]
    pub language: Language,
    /// A `--cfg` for a Rust program and all its dependencies.
    pub cfg: Option<String>,
    /// Each is a line of the table. A program without any is one line, under its own name.
    #[serde(default)]
    pub backends: Vec<String>,
    /// Its `backends` are the built-in ones, and the user's.
    #[serde(default)]
    pub gmp_backends: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    Rust,
    Go,
    /// Rust, with gmp's tokio in place of the real one.
    DropIn,
}

/// One line of a table: a backend of gmp, or a peer.
#[derive(Clone, Copy, Debug)]
pub struct Contender<'a> {
    pub program: &'a Program,
    pub backend: Option<&'a str>,
}

impl<'a> Contender<'a> {
    pub fn name(&self) -> &'a str {
        self.backend.unwrap_or(&self.program.name)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The workload, with its parameter after a colon if it has one.
    pub name: String,
    pub suite: Suite,
    pub work: String,
    pub size: u64,
    pub quick_size: u64,
    /// The local queue has no bearing on the row, so only the default backend runs it unasked.
    #[serde(default)]
    pub one_backend: bool,
    /// gmp runs it as the drop-in for tokio, and not through its own API.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drop_in: bool,
    /// The program that starts each contender as a server, and measures it from outside.
    pub load: Option<String>,
    /// The peers that run the row, if not the usual ones of its suite.
    pub peers: Option<Vec<String>>,
    /// The metrics that get a table. A sample may report more, and all are saved.
    pub metrics: Vec<String>,
    #[serde(default)]
    pub targets: Vec<Target>,
}

impl Row {
    /// The metric that stands for the row where there is room for only one.
    pub fn main_metric(&self) -> Option<&str> {
        self.targets.first().map(|target| &target.metric).or(self.metrics.first()).map(|it| &**it)
    }

    pub fn is_run_by(&self, contender: &Contender<'_>) -> bool {
        let program = contender.program;
        program.suite == self.suite
            && match &self.peers {
                Some(peers) if program.peer => peers.iter().any(|peer| peer == contender.name()),
                _ => !program.on_request && self.drop_in == (program.language == Language::DropIn),
            }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Target {
    pub metric: String,
    #[serde(flatten)]
    pub goal: Goal,
    /// The backend held to the goal, if not the default one.
    pub backend: Option<String>,
    /// The peers that count. If none is named, all do.
    #[serde(default)]
    pub against: Vec<String>,
}

impl Target {
    pub fn counts(&self, peer: &str) -> bool {
        self.against.is_empty() || self.against.iter().any(|name| name == peer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// This many times better than the best peer.
    Ratio(f64),
    /// This value or better, in the metric's unit.
    Absolute(f64),
    /// This many times better at 2 procs than at 1.
    Speedup(f64),
}

impl Catalogue {
    pub fn load() -> Result<Self> {
        let path = crate::workspace_root().join("gmp-bench/catalogue.toml");
        let load = || Self::parse(&fs::read_to_string(&path)?);
        load().with_context(|| format!("cannot load {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut catalogue: Self = toml::from_str(text)?;
        for (name, is_queued) in crate::backend_names!() {
            catalogue.add_backend(name, is_queued)?;
        }
        for row in &catalogue.rows {
            catalogue.check_names(row).with_context(|| format!("in the row `{}`", row.name))?;
        }
        Ok(catalogue)
    }

    /// One that has no local queue is left out of the rows for queues alone.
    pub fn add_backend(&mut self, name: &str, is_queued: bool) -> Result<()> {
        let is_taken = self.contenders().any(|it| it.name() == name);
        ensure!(!is_taken, "a backend cannot be named `{name}`, since a contender has that name");
        let ours = self.programs.iter_mut().filter(|it| it.gmp_backends);
        let takers = ours.filter(|it| is_queued || it.suite == Suite::Runtime);
        takers.for_each(|program| program.backends.push(name.to_owned()));
        Ok(())
    }

    /// A misspelt name would otherwise switch a target off without a word.
    fn check_names(&self, row: &Row) -> Result<()> {
        for metric in &row.metrics {
            ensure!(self.metrics.contains_key(metric), "unknown metric `{metric}`");
        }
        let runs_row = |name: &str, peer| {
            self.contenders().any(|contender| {
                (contender.name(), contender.program.peer) == (name, peer)
                    && row.is_run_by(&contender)
            })
        };
        let opponents = row.targets.iter().flat_map(|target| &target.against);
        for peer in row.peers.iter().flatten().chain(opponents) {
            ensure!(runs_row(peer, true), "unknown peer `{peer}`");
        }
        for target in &row.targets {
            ensure!(row.metrics.contains(&target.metric), "`metrics` lacks `{}`", target.metric);
            let backend = target.backend.as_ref().unwrap_or(&self.default_backend);
            ensure!(runs_row(backend, false), "unknown backend `{backend}`");
        }
        Ok(())
    }

    /// The names of the runtime's backends, which are also its Cargo features.
    pub fn runtime_backends(&self) -> impl Iterator<Item = &str> {
        let ours =
            self.contenders().filter(|it| it.program.suite == Suite::Runtime && !it.program.peer);
        ours.filter_map(|contender| contender.backend)
    }

    pub fn contenders(&self) -> impl Iterator<Item = Contender<'_>> {
        self.programs.iter().flat_map(|program| {
            let alone = program.backends.is_empty().then_some(None);
            let backends = program.backends.iter().map(|name| Some(name.as_str()));
            backends.chain(alone).map(move |backend| Contender { program, backend })
        })
    }
}
