//! Keeping a report on disk that is true at every moment of a run.
//!
//! The old report goes first. The new one says "incomplete" until the run has ended well, so a kill
//! needs no handler.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Serialize;

use super::setting::Setting;
use crate::markdown::{escape, table};

/// Rises when a field of the JSON goes or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

/// Where the reports go, in Cargo's target directory.
pub const REPORTS: &str = "loom-report";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Incomplete,
    Failed,
    /// All that the filters chose is in order.
    Partial,
    Passed,
}

/// What a run has found so far.
pub trait Findings: Serialize {
    /// The report's `format` in JSON, and its title in Markdown.
    const FORMAT: &str;
    const TITLE: &str;

    fn has_failure(&self) -> bool;
    fn markdown(&self) -> String;
}

#[derive(Debug, Serialize)]
pub struct Report<F> {
    format: &'static str,
    format_version: u32,
    verdict: Verdict,
    error: Option<String>,
    #[serde(flatten)]
    setting: Setting,
    #[serde(flatten)]
    pub findings: F,
}

impl<F: Findings> Report<F> {
    fn markdown(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Incomplete => "INCOMPLETE",
            Verdict::Failed => "FAILED",
            Verdict::Partial => "PARTIAL",
            Verdict::Passed => "passed",
        };
        let note = match (&self.error, self.verdict) {
            (Some(error), _) => format!("{}\n\n", escape(error)),
            (None, Verdict::Incomplete) => "The run is under way, or was stopped.\n\n".to_owned(),
            (None, Verdict::Partial) => "Only what the filters chose was run.\n\n".to_owned(),
            (None, _) => String::new(),
        };
        let setting = table(&["setting", "value"], self.setting.rows());
        format!("# {}: {verdict}\n\n{note}{setting}\n{}", F::TITLE, self.findings.markdown())
    }
}

/// The JSON and Markdown files of one report.
#[derive(Debug)]
pub struct Publisher([PathBuf; 2]);

impl Publisher {
    pub fn replacing(directory: &Path, name: &str) -> Result<Self> {
        let paths = ["json", "md"].map(|extension| directory.join(name).with_extension(extension));
        for path in &paths {
            match fs::remove_file(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other.with_context(|| format!("could not remove {}", path.display()))?,
            }
        }
        fs::create_dir_all(directory)?;
        Ok(Self(paths))
    }

    /// Publishes the report before `work` and after it. `work` fails unless all is in order.
    pub fn during<F: Findings + Default>(
        &self,
        setting: Setting,
        work: impl FnOnce(&mut Report<F>) -> Result<()>,
    ) -> Result<()> {
        let mut report = Report {
            format: F::FORMAT,
            format_version: FORMAT_VERSION,
            verdict: Verdict::Incomplete,
            error: None,
            setting,
            findings: F::default(),
        };
        self.publish(&report)?;
        let result = work(&mut report);
        report.error = result.as_ref().err().map(|error| format!("{error:#}"));
        report.verdict = match &result {
            _ if report.findings.has_failure() => Verdict::Failed,
            Err(_) => Verdict::Incomplete,
            Ok(()) if report.setting.is_filtered() => Verdict::Partial,
            Ok(()) => Verdict::Passed,
        };
        self.publish(&report)?;
        eprintln!("report: {}, and the same in JSON", self.0[1].display());
        result
    }

    pub fn publish<F: Findings>(&self, report: &Report<F>) -> Result<()> {
        let contents = [serde_json::to_string_pretty(report)? + "\n", report.markdown()];
        self.0.iter().zip(contents).try_for_each(|(path, contents)| {
            crate::replace_file(path, &contents)
                .with_context(|| format!("could not write {}", path.display()))
        })
    }
}
