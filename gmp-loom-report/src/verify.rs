//! Whether a report shows that every model finished, on the commit in question.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::check::Checks;
use crate::model::{Search, Status};
use crate::publish::{FORMAT_VERSION, Findings};
use crate::setting::Filters;

/// The shortest that Git makes a commit's hash.
const SHORT_HASH: usize = 7;

#[derive(Deserialize)]
struct Saved {
    verdict: String,
    error: Option<String>,
    commit: Option<String>,
    dirty: Option<bool>,
    filters: Filters,
    own_backend: Option<String>,
    models_known: usize,
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    status: Status,
    searches: Vec<Search>,
}

/// Returns a line that says what the report shows. With no `commit`, it is that of the current directory.
pub fn verify(path: &Path, commit: Option<&str>) -> Result<String> {
    let verify =
        || judge(&fs::read_to_string(path)?, &commit.map_or_else(head, |it| Ok(it.into()))?);
    verify().with_context(|| format!("{} does not verify", path.display()))
}

fn head() -> Result<String> {
    let sh = Shell::new()?;
    let head = cmd!(sh, "git rev-parse HEAD").quiet().ignore_stderr().read();
    head.context("this is no Git checkout, so name the commit with --commit")
}

fn judge(text: &str, expected: &str) -> Result<String> {
    const DAMAGED: &str = "it is damaged, or is not a report in JSON";
    let expected = expected.trim().to_lowercase();
    let is_hash = expected.len() >= SHORT_HASH && expected.chars().all(|it| it.is_ascii_hexdigit());
    ensure!(is_hash, "{expected:?} is not a commit's hash, of {SHORT_HASH} or more digits");
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).context(DAMAGED)?;
    let (format, version) = (&json["format"], &json["format_version"]);
    ensure!(format == Checks::FORMAT, "its format is {format}, and not {:?}", Checks::FORMAT);
    ensure!(version == FORMAT_VERSION, "its version is {version}, and this reads {FORMAT_VERSION}");
    let saved: Saved = serde_json::from_value(json).context(DAMAGED)?;

    let why = saved.error.map(|error| format!(": {error:?}")).unwrap_or_default();
    ensure!(saved.verdict == "passed", "its verdict is {:?}{why}", saved.verdict);
    let commit = saved.commit.context("it was not made in a Git checkout")?;
    ensure!(commit.starts_with(&expected), "it is of commit {commit:?}, and not of {expected}");
    ensure!(saved.dirty == Some(false), "the checkout had uncommitted or untracked files");
    let (ran, known) = (saved.models.len(), saved.models_known);
    let is_whole = ran == known && ran > 0 && saved.filters == Filters::default();
    ensure!(is_whole, "it has {ran} of {known} models, or was filtered");
    for Model { name, status, searches } in &saved.models {
        let finished = !searches.is_empty() && searches.iter().all(|it| it.executions > Some(0));
        ensure!(*status == Status::Passed && finished, "the model {name:?} did not finish");
    }
    let subject = saved.own_backend.map_or("gmp".to_owned(), |name| format!("{name:?}"));
    Ok(format!("All {ran} models of {subject} finished with no fault, at commit {expected}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It has only the fields of the first release.
    const PASSED: &str = r#"{"format":"gmp-loom-report","format_version":1,"verdict":"passed",
        "error":null,"commit":"0123456789abcdef","dirty":false,"loom":"0.7.2","toolchain":"rustc",
        "target":"x86_64","depth":"default","filters":{"backend":null,"model":null,"file":null},
        "models_known":1,"models":[{"name":"one","backend":null,"property":"It is so.",
        "status":"passed","searches":[{"threads":2,"preemption_bound":null,"executions":5}],
        "seconds":0.1,"message":null}]}"#;

    #[test]
    fn a_whole_report_of_the_commit_verifies() {
        for text in [PASSED.to_owned(), format!("\u{feff}{PASSED}\r\n")] {
            assert!(judge(&text, "0123456789AB").unwrap().starts_with("All 1 models of gmp"));
        }
    }

    #[test]
    fn each_way_to_fall_short_is_named() {
        for (good, bad, cause) in [
            ("}]}", "", "damaged"),
            ("gmp-loom-report", "gmp-loom-mutants", "its format is"),
            (r#"version":1"#, r#"version":2"#, "its version is 2"),
            (r#"verdict":"passed"#, r#"verdict":"partial"#, "its verdict is \"partial\""),
            ("0123456", "6543210", "is of commit"),
            (r#""0123456789abcdef""#, "null", "not made in a Git checkout"),
            ("false", "true", "uncommitted"),
            (r#"known":1"#, r#"known":2"#, "1 of 2 models"),
            (r#""model":null"#, r#""model":"one""#, "filtered"),
            (r#"status":"passed"#, r#"status":"timed-out"#, "did not finish"),
            (r#"executions":5"#, r#"executions":null"#, "did not finish"),
        ] {
            let error = judge(&PASSED.replace(good, bad), "0123456").unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!(judge(PASSED, "").unwrap_err().to_string().contains("not a commit's hash"));
    }
}
