//! The record of a run. Every table is drawn from it, and it is saved as JSON.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::catalogue::{Catalogue, Metric, Row};
use super::host::Host;
use super::sample::Figures;

/// Raise this when an older reader would misread a new file.
const FORMAT_VERSION: u64 = 1;

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Report {
    format_version: u64,
    /// False while the run goes on, and so in the file of an interrupted one.
    pub complete: bool,
    pub host: Host,
    pub settings: Settings,
    pub notes: Vec<String>,
    pub default_backend: String,
    pub metrics: BTreeMap<String, Metric>,
    pub rows: Vec<RowResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Settings {
    pub quick: bool,
    pub samples: u32,
    /// The command line gave `samples`, so no row takes fewer.
    #[serde(default)]
    pub samples_chosen: bool,
}

impl Settings {
    pub fn size_of(self, row: &Row) -> u64 {
        if self.quick { row.quick_size } else { row.size }
    }

    pub fn samples_of(self, row: &Row) -> u32 {
        let own = if self.quick { row.quick_samples } else { row.samples };
        own.filter(|_| !self.samples_chosen).map_or(self.samples, |own| own.get().min(self.samples))
    }
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct RowResult {
    /// The catalogue's entry at the time of the run.
    pub row: Row,
    pub cells: Vec<Cell>,
}

/// One contender on one row, at one number of procs.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Cell {
    pub contender: String,
    pub peer: bool,
    pub procs: Option<usize>,
    pub samples: Vec<Figures>,
    /// Set by the first sample that gives no figures, after which the cell takes no more.
    pub absence: Option<Absence>,
}

/// Why a cell shows no figure.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Absence {
    Unsupported,
    Starved,
    Crashed { reason: String },
    Hung { after_seconds: f64 },
}

impl Report {
    pub fn new(host: Host, settings: Settings, catalogue: &Catalogue, notes: Vec<String>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            complete: false,
            host,
            settings,
            notes,
            default_backend: catalogue.default_backend.clone(),
            metrics: catalogue.metrics.clone(),
            rows: Vec::new(),
        }
    }

    pub fn failures_of_gmp(&self) -> usize {
        let cells = self.rows.iter().flat_map(|result| &result.cells).filter(|cell| !cell.peer);
        cells
            .filter(|cell| {
                matches!(cell.absence, Some(Absence::Crashed { .. } | Absence::Hung { .. }))
            })
            .count()
    }

    /// Replaces the file in one step, so that an interruption leaves it whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let save = || {
            ensure!(!path.exists() || path.is_file(), "it is not a regular file");
            fs::create_dir_all(path.parent().context("it is not a file's path")?)?;
            let mut draft = path.as_os_str().to_owned();
            draft.push(".partial");
            fs::write(&draft, serde_json::to_string_pretty(self)? + "\n")?;
            anyhow::Ok(fs::rename(draft, path)?)
        };
        save().with_context(|| format!("cannot save the run to {}", path.display()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let load = || Self::parse(&fs::read_to_string(path)?);
        load().with_context(|| format!("cannot load the run in {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        const DAMAGED: &str = "the file is damaged, or is not a saved run";
        let json: serde_json::Value = serde_json::from_str(text).context(DAMAGED)?;
        let version = json["format_version"].as_u64().context(DAMAGED)?;
        ensure!(
            version == FORMAT_VERSION,
            "the file has format version {version}, and this program reads {FORMAT_VERSION}"
        );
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
