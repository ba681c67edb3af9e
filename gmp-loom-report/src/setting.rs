//! What a run checked, with what, and how much it left out.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xshell::{Shell, cmd};

use super::options::Options;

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
    /// Both are set only if the models ran on a user's backend. The commit is then that of its repository.
    pub own_backend: Option<&'static str>,
    pub gmp: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Filters {
    pub backend: Option<String>,
    pub model: Option<String>,
    pub file: Option<String>,
}

impl Setting {
    /// For gmp's own models, with `sh` at the top of its source.
    pub fn observe(sh: &Shell, options: &Options) -> Result<Self> {
        // A copy that is vendored in another repository must not take that one's commit.
        let is_checkout = git(sh, "rev-parse --show-prefix").is_some_and(|it| it.is_empty());
        Self::with_tools(sh, is_checkout.then_some(sh), options)
    }

    /// For a user's backend, whose test is in `package`.
    pub fn of_own(backend: &'static str, package: &Path, options: &Options) -> Result<Self> {
        let (workspace, source) = (Shell::new()?, Shell::new()?);
        let top = package.ancestors().find(|it| it.join("Cargo.lock").exists());
        workspace.change_dir(top.context("the package has no Cargo.lock")?);
        source.change_dir(options.source.as_deref().unwrap_or(package));
        let is_tracked = git(&source, "ls-files --error-unmatch Cargo.toml").is_some();
        let setting = Self::with_tools(&workspace, is_tracked.then_some(&source), options)?;
        Ok(Self { own_backend: Some(backend), gmp: Some(env!("CARGO_PKG_VERSION")), ..setting })
    }

    fn with_tools(sh: &Shell, checkout: Option<&Shell>, options: &Options) -> Result<Self> {
        let commit = checkout.and_then(|it| git(it, "rev-parse HEAD"));
        let changes =
            checkout.and_then(|it| git(it, "status --porcelain --untracked-files=normal"));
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
        .into_iter()
        .chain(
            self.own_backend
                .zip(self.gmp)
                .map(|(it, gmp)| ("backend", format!("{it}, on gmp {gmp}"))),
        )
        .map(|(name, value)| [name.to_owned(), value])
        .collect()
    }
}

fn git(sh: &Shell, arguments: &str) -> Option<String> {
    cmd!(sh, "git").args(arguments.split(' ')).quiet().ignore_stderr().read().ok()
}

/// The lock file has the version that runs.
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
