//! What a run checked, with what, and how much it left out.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xshell::{Shell, cmd};

use super::Options;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Setting {
    /// Both are unknown outside a Git checkout.
    pub commit: Option<String>,
    pub dirty: Option<bool>,
    pub loom: String,
    pub toolchain: String,
    pub target: String,
    pub depth: &'static str,
    pub filters: Filters,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Filters {
    pub backend: Option<String>,
    pub model: Option<String>,
    pub file: Option<String>,
}

impl Setting {
    pub fn observe(sh: &Shell, options: &Options) -> Result<Self> {
        let git = |args: &[&str]| cmd!(sh, "git {args...}").quiet().ignore_stderr().read().ok();
        // A copy that is vendored in another repository must not take that one's commit.
        let is_checkout = git(&["rev-parse", "--show-prefix"]).is_some_and(|it| it.is_empty());
        let commit = git(&["rev-parse", "HEAD"]).filter(|_| is_checkout);
        let changes = git(&["status", "--porcelain", "--untracked-files=normal"]);
        let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
        let rustc = cmd!(sh, "{rustc} -vV").quiet().read()?;
        let target = rustc.lines().find_map(|line| line.strip_prefix("host: "));
        Ok(Self {
            dirty: changes.filter(|_| commit.is_some()).map(|changes| !changes.is_empty()),
            commit,
            loom: loom_version(sh)?,
            toolchain: rustc.lines().next().unwrap_or_default().to_owned(),
            target: target.context("rustc named no host")?.to_owned(),
            ..Self::asked(options)
        })
    }

    pub fn asked(options: &Options) -> Self {
        let filters = Filters {
            backend: options.backend.clone(),
            model: options.filter.clone(),
            file: options.file.clone(),
        };
        Self { depth: if options.deep { "deep" } else { "default" }, filters, ..Self::default() }
    }

    pub fn is_filtered(&self) -> bool {
        self.filters != Filters::default()
    }

    pub fn rows(&self) -> Vec<[String; 2]> {
        let commit = match (&self.commit, self.dirty) {
            (None, _) => "unknown".to_owned(),
            (Some(commit), Some(false)) => commit.clone(),
            (Some(commit), _) => format!("{commit}, with uncommitted changes"),
        };
        let Filters { backend, model, file } = &self.filters;
        let filters = [("backend", backend), ("model", model), ("file", file)]
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} \"{}\"", value.as_ref()?)))
            .reduce(|all, next| format!("{all}, {next}"));
        [
            ("commit", commit),
            ("loom", self.loom.clone()),
            ("toolchain", format!("{} on {}", self.toolchain, self.target)),
            ("depth", self.depth.to_owned()),
            ("filters", filters.unwrap_or("none".to_owned())),
        ]
        .map(|(name, value)| [name.to_owned(), value])
        .into()
    }
}

/// Builds are `--locked`, so the lock file has the version that runs.
fn loom_version(sh: &Shell) -> Result<String> {
    #[derive(Deserialize)]
    struct LockFile {
        package: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
        #[serde(default)]
        dependencies: Vec<String>,
    }
    let LockFile { package } = toml::from_str(&sh.read_file("Cargo.lock")?)?;
    let named = |name: &str| package.iter().find(|package| package.name == name);
    let dependencies = &named("gmp-queues").context("Cargo.lock has no gmp-queues")?.dependencies;
    // A dependency names its version only if the file holds several.
    let one_of_several = dependencies.iter().find_map(|it| it.strip_prefix("loom "));
    let version = one_of_several.or(named("loom").map(|loom| &loom.version[..]));
    Ok(version.context("Cargo.lock has no loom")?.to_owned())
}
