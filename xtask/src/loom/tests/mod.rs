//! The report, with a script in place of the suites.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use gmp_loom_report::properties::Properties;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::model::Model;
use super::publish::Publisher;
use super::setting::Setting;
use super::{Options, check, suites};
use crate::markdown::escape;

pub fn models(tests: &[&str]) -> Vec<Model> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/loom/tests/fake-suite.sh");
    tests.iter().map(|test| suites::model(&script, "fake", test, "Nothing is lost.")).collect()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// One that holds the report of a run that passed.
    fn after_a_pass() -> Self {
        let folder = Self::new();
        folder.check(&Options::default(), || Ok(models(&["passes"]))).unwrap();
        assert_eq!(folder.json("report")["verdict"], "passed");
        folder
    }

    pub fn publisher(&self) -> Publisher {
        Publisher::replacing(self.0.path(), "report").unwrap()
    }

    fn check(&self, options: &Options, build: impl FnOnce() -> Result<Vec<Model>>) -> Result<()> {
        check::run(options, Setting::asked(options), &self.publisher(), build)
    }

    pub fn json(&self, name: &str) -> Value {
        let path = self.0.path().join(name).with_extension("json");
        serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
    }

    pub fn markdown(&self) -> String {
        fs::read_to_string(self.0.path().join("report.md")).unwrap()
    }

    /// Checks the verdict of both files.
    pub fn assert_is(&self, verdict: &str) {
        assert_eq!(self.json("report")["verdict"], verdict);
        let title = self.markdown().lines().next().unwrap().to_lowercase();
        assert!(title.ends_with(&format!(": {verdict}")), "{title}");
    }
}

#[test]
fn a_report_states_what_each_model_measured() {
    let (folder, deep) = (Folder::new(), Options { deep: true, ..Options::default() });
    folder.check(&deep, || Ok(models(&["chase_lev::passes"]))).unwrap();
    folder.assert_is("passed");
    let report = folder.json("report");
    assert_eq!((&report["format_version"], &report["depth"]), (&json!(1), &json!("deep")));
    let search = json!({"threads": 3, "preemption_bound": 3, "executions": 21});
    assert_eq!(report["models"][0]["searches"], json!([search, search]));
    let row = "| fake::chase_lev::passes | chase-lev | Nothing is lost. | 3 | 3 | 42 | finished |";
    assert!(folder.markdown().contains(row), "{}", folder.markdown());
}

#[test]
fn a_model_that_does_not_finish_replaces_an_older_pass() {
    for (test, status, verdict) in [
        ("fails", "failed", "failed"),
        ("crashes", "failed", "failed"),
        ("is_killed", "cut-short", "incomplete"),
        ("is_interrupted", "cut-short", "incomplete"),
        ("hangs", "timed-out", "incomplete"),
        ("stops_at_a_limit", "cut-short", "incomplete"),
        ("exits_between_searches", "cut-short", "incomplete"),
        ("bypasses_the_harness", "cut-short", "incomplete"),
    ] {
        let folder = Folder::after_a_pass();
        let timeout = u64::from(test == "hangs").try_into().ok();
        let options = Options { timeout, ..Options::default() };
        let error = folder.check(&options, || Ok(models(&[test, "passes"]))).unwrap_err();
        assert!(error.to_string().contains(test), "{error}");
        folder.assert_is(verdict);
        assert_eq!(folder.json("report")["models"][0]["status"], status, "{test}");
    }
}

#[test]
fn a_failed_build_replaces_an_older_pass() {
    let folder = Folder::after_a_pass();
    folder.check(&Options::default(), || Err(anyhow!("it did not build"))).unwrap_err();
    folder.assert_is("incomplete");
    assert_eq!(folder.json("report")["error"], "it did not build");
}

/// A kill or Ctrl-C leaves the files as they are at that moment.
#[test]
fn the_report_is_incomplete_at_every_moment_before_the_end() {
    let folder = Folder::after_a_pass();
    folder.publisher();
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 0);

    let folder = Folder::after_a_pass();
    let last = format!("copies:{}", folder.0.path().display());
    let build = || {
        folder.assert_is("incomplete");
        Ok(models(&["passes", &last]))
    };
    folder.check(&Options::default(), build).unwrap();
    let midway = folder.json("midway");
    assert_eq!(midway["verdict"], "incomplete");
    assert_eq!(midway["models"][1]["status"], "not-run");
}

#[test]
fn a_filtered_run_is_partial_and_names_its_filters() {
    let (backend, filter) = (Some("lifo".into()), Some("pop".into()));
    let (folder, options) =
        (Folder::after_a_pass(), Options { backend, filter, ..Default::default() });
    let known = ["lifo::pop_passes", "lifo::push_passes", "chase_lev::lifo_pop_passes"];
    folder.check(&options, || Ok(models(&known))).unwrap();
    folder.assert_is("partial");
    let report = folder.json("report");
    assert_eq!(report["filters"], json!({"backend": "lifo", "model": "pop", "file": null}));
    assert_eq!(report["models"][0]["name"], "fake::lifo::pop_passes");
    assert!(folder.markdown().contains("1 of 3 models"));

    folder.check(&options, || Ok(models(&known[1..]))).unwrap_err();
    folder.assert_is("incomplete");
}

#[test]
fn the_setting_names_our_loom_and_says_if_the_tree_is_dirty() {
    let (sh, repository) = (xshell::Shell::new().unwrap(), TempDir::new().unwrap());
    sh.change_dir(&repository);
    let lock =
        "package = [{ name = 'loom', version = '0.5.0' }, { name = 'loom', version = '9.8.7' },
        { name = 'gmp-queues', version = '1', dependencies = ['loom 9.8.7'] }]";
    sh.write_file("Cargo.lock", lock).unwrap();
    let observe = || Setting::observe(&sh, &Options::default()).unwrap();
    assert_eq!((observe().commit, observe().dirty, &observe().loom[..]), (None, None, "9.8.7"));
    let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
    for command in ["init -q", "add .", &format!("{identity} commit -q -m start")] {
        sh.cmd("git").args(command.split(' ')).quiet().run().unwrap();
    }
    assert_eq!(observe().dirty, Some(false));
    sh.write_file("new.rs", "").unwrap();
    assert!(observe().rows()[0][1].ends_with("with uncommitted changes"));
}

#[test]
fn names_and_messages_stay_text() {
    assert_eq!(escape("a_b _c_ `d`\n# [e](f) \\|"), r"a_b \_c\_ \`d\` \# \[e\](f) \\\|");
    let folder = Folder::new();
    folder.check(&Options::default(), || Ok(models(&["fails"]))).unwrap_err();
    assert!(folder.markdown().contains(r"| FAILED: lost \<b\>an\</b\> \| item |"));
}

#[test]
fn a_property_is_the_first_paragraph_of_one_doc_comment() {
    let mut properties = Properties::default();
    let source = "mod a {\n/// It is\n/// so.\n///\n/// How.\n#[test]\nfn stated<Q>() {} }
                  fn bare() {}\n/// One.\nfn twice() {}\n/// Two.\nfn twice() {}";
    properties.read(source);
    assert_eq!(properties.of("a::lifo::stated").unwrap(), "It is so.");
    assert!(properties.of("bare").unwrap_err().to_string().contains("needs a doc comment"));
    assert!(properties.of("twice").unwrap_err().to_string().contains("several functions"));
}
