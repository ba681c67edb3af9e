//! The record of a run. Every table is drawn from it, and it is saved as JSON.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::catalogue::{Catalogue, Metric, Row};
use super::host::Host;
use super::plan::Filters;
use super::sample::Figures;
use super::simulation::Simulation;

/// Raise this when an older reader would misread a new file.
const FORMAT_VERSION: u64 = 2;

/// The samples that a cell takes if they are short, at full and at quick size.
const USUAL_SAMPLES: u32 = 7;
const USUAL_QUICK_SAMPLES: u32 = 3;

/// The most that it takes while a comparison is undecided.
const MOST_SAMPLES: u32 = 30;

/// The seconds that it may then use in all, unless the command line says otherwise.
pub const DEFAULT_LIMIT: u32 = 8;

/// The fewest that give a range worth a verdict.
pub const ENOUGH_SAMPLES: usize = 3;

/// A cell that has its fewest samples takes more until it has used this many seconds.
const TOLERANCE: f64 = 0.5;
const QUICK_ALLOWANCE: f64 = 0.1;

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Report {
    format_version: u64,
    /// The rows that are planned but not finished. Only an interrupted run ends with any.
    pub pending: Vec<String>,
    pub host: Host,
    pub settings: Settings,
    pub filters: Filters,
    pub notes: Vec<String>,
    pub default_backend: String,
    pub metrics: BTreeMap<String, Metric>,
    pub rows: Vec<RowResult>,
    pub simulation: Option<Simulation>,
    /// When each run began, if it has the samples of several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pooled: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Settings {
    pub quick: bool,
    /// The samples for every cell, if the command line gave a number.
    pub samples: Option<u32>,
    /// The seconds that a cell may use while a comparison is undecided, if it takes more samples for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
    /// How many runs are to be pooled. They share the fewest samples that a verdict needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<NonZeroU32>,
}

impl Settings {
    pub fn size_of(self, row: &Row) -> u64 {
        if self.quick { row.quick_size } else { row.size }
    }

    fn usual_samples(self) -> u32 {
        self.samples.unwrap_or(if self.quick { USUAL_QUICK_SAMPLES } else { USUAL_SAMPLES })
    }

    pub fn most_samples(self) -> u32 {
        if self.limit.is_some() { MOST_SAMPLES } else { self.usual_samples() }
    }

    /// Whether `cell` may take one more for a comparison that is undecided.
    pub fn is_within_limit(self, cell: &Cell) -> bool {
        cell.absence.is_none() && self.limit.is_some_and(|limit| cell.seconds < limit.into())
    }

    pub fn wants_another_sample(self, cell: &Cell, decides: bool) -> bool {
        let (taken, runs) = (cell.samples.len(), self.runs.map_or(1, |runs| runs.get() as usize));
        let (fewest, allowance) = match self.samples {
            Some(_) => (1, f64::INFINITY),
            None if self.quick && self.limit.is_none() => (1, QUICK_ALLOWANCE),
            None => (if decides { ENOUGH_SAMPLES.div_ceil(runs) } else { 1 }, TOLERANCE),
        };
        let has_time = taken < self.usual_samples() as usize && cell.seconds < allowance;
        cell.absence.is_none() && (taken < fewest || has_time)
    }
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct RowResult {
    /// The catalogue's entry at the time of the run.
    pub row: Row,
    pub cells: Vec<Cell>,
    pub resumed: Option<Resumed>,
}

/// How a part of the run came to be measured later than the rest.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Resumed {
    pub commit: Option<String>,
    /// How many finished measurements were thrown away for this one.
    pub replaced: u32,
}

/// One contender on one row, at one number of procs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Cell {
    pub contender: String,
    pub peer: bool,
    /// A peer that is shown for scale, and is never the best peer.
    pub reference: bool,
    pub procs: Option<usize>,
    /// What its samples took in all, with their warm-ups.
    pub seconds: f64,
    /// In the order that they were taken.
    pub samples: Vec<Figures>,
    /// How many of them came from each run, if runs were pooled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<usize>,
    /// Set by the first sample that gives no figures, after which the cell takes no more.
    pub absence: Option<Absence>,
}

impl Cell {
    pub fn by_run(&self) -> impl Iterator<Item = &[Figures]> {
        let (mut rest, whole) = (&self.samples[..], self.runs.is_empty().then_some(usize::MAX));
        self.runs
            .iter()
            .copied()
            .chain(whole)
            .map(move |count| rest.split_off(..count.min(rest.len())).unwrap_or_default())
    }
}

/// Why a cell shows no figure.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Absence {
    Unsupported,
    Starved,
    Needs { tool: String },
    Crashed { reason: String },
    Hung { after_seconds: f64 },
}

impl Absence {
    /// Whether the contender is to blame.
    pub fn is_a_failure(&self) -> bool {
        !matches!(self, Self::Unsupported | Self::Needs { .. })
    }
}

impl Report {
    pub fn new(host: Host, settings: Settings, catalogue: &Catalogue, filters: Filters) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            pending: Vec::new(),
            host,
            settings,
            filters,
            notes: Vec::new(),
            default_backend: catalogue.default_backend.clone(),
            metrics: catalogue.metrics.clone(),
            rows: Vec::new(),
            simulation: None,
            pooled: Vec::new(),
        }
    }

    /// Readies a saved run for more measuring: of the `chosen` rows, or else of those it lacks.
    pub fn resume(
        mut self,
        host: &Host,
        catalogue: &Catalogue,
        chosen: &[String],
    ) -> Result<(Self, Filters)> {
        ensure!(
            self.pooled.is_empty(),
            "cannot add to pooled runs; add to each, and pool them again"
        );
        let differences = self.host.differences(host).join("; ");
        ensure!(differences.is_empty(), "cannot add to a run from another set-up: {differences}");
        let (was, is) = (&self.default_backend, &catalogue.default_backend);
        ensure!(was == is, "cannot add to the run: the default backend was {was}, and is {is}");
        let workload = if chosen.is_empty() { &self.pending } else { chosen }.to_vec();
        ensure!(
            !workload.is_empty(),
            "the run is complete; --workload names rows to measure again"
        );
        self.metrics.extend(catalogue.metrics.clone());
        let filters = Filters { workload, ..self.filters.clone() };
        Ok((self, filters))
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn row(&self, name: &str) -> Option<&RowResult> {
        self.rows.iter().find(|result| result.row.name == name)
    }

    pub fn failures_of_gmp(&self) -> usize {
        let cells = self.rows.iter().flat_map(|result| &result.cells).filter(|cell| !cell.peer);
        cells
            .filter(|cell| {
                matches!(cell.absence, Some(Absence::Crashed { .. } | Absence::Hung { .. }))
            })
            .count()
    }

    /// Compact, with a line for each cell. A string cannot hold these keys, as its quotes are escaped.
    fn to_json(&self) -> Result<String> {
        let starts = [r#"{"row":"#, r#"{"contender":"#, r#"{"workload":"#];
        let json = serde_json::to_string(self)? + "\n";
        Ok(starts.iter().fold(json, |json, start| json.replace(start, &format!("\n{start}"))))
    }

    /// Replaces the file in one step, so that an interruption leaves it whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let save = || {
            ensure!(!path.exists() || path.is_file(), "it is not a regular file");
            fs::create_dir_all(path.parent().context("it is not a file's path")?)?;
            anyhow::Ok(crate::replace_file(path, &self.to_json()?)?)
        };
        save().with_context(|| format!("cannot save the run to {}", path.display()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let load = || Self::parse(&fs::read_to_string(path)?);
        load().with_context(|| format!("cannot load the run in {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        const DAMAGED: &str = "the file is damaged, or is not a saved run";
        let mut json: Value = serde_json::from_str(text).context(DAMAGED)?;
        let version = json["format_version"].as_u64().context(DAMAGED)?;
        ensure!(
            version == FORMAT_VERSION,
            "the file has format version {version}, and this program reads {FORMAT_VERSION}"
        );
        ensure!(!has_negative_number(&json), "{DAMAGED}: it holds a negative number");
        json = without_controls(json);
        let report: Self = serde_json::from_value(json).context(DAMAGED)?;
        for RowResult { row, .. } in &report.rows {
            for metric in row.metrics.iter().chain(row.targets.iter().map(|target| &target.metric))
            {
                ensure!(
                    report.metrics.contains_key(metric),
                    "{DAMAGED}: unknown metric `{metric}`"
                );
            }
        }
        Ok(report)
    }
}

fn has_negative_number(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(has_negative_number),
        Value::Object(fields) => fields.values().any(has_negative_number),
        other => other.as_f64().is_some_and(|number| number < 0.0),
    }
}

/// A control character would break a table's lines, steer a terminal, or make an SVG ill-formed.
fn without_controls(json: Value) -> Value {
    let clean = |text: String| {
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
    };
    match json {
        Value::String(text) => clean(text).into(),
        Value::Array(items) => items.into_iter().map(without_controls).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (clean(key), without_controls(value))).collect()
        }
        other => other,
    }
}
