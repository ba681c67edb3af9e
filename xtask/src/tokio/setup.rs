//! Building programs outside the checkout, with the drop-in and without.
//!
//! The drop-in takes the real tokio from its git repository. So that no check needs that host, git is
//! pointed at a repository that is made from the published package.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use xshell::{Shell, cmd};

/// Which tokio a program gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tokio {
    Real,
    DropIn,
}

pub struct Setup {
    /// Its Cargo finds the real tokio's repository, and builds in a directory of its own.
    pub sh: Shell,
    pub version: String,
    /// The published package.
    pub source: PathBuf,
    pub target: PathBuf,
}

impl Setup {
    pub fn new(sh: &Shell) -> Result<Self> {
        let (version, url) = named_release(sh)?;
        let target = crate::target_directory(sh)?.join("tokio");
        let sh = sh.clone();
        sh.set_var("CARGO_TARGET_DIR", &target);
        sh.set_var("CARGO_INCREMENTAL", "0");
        sh.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
        let mut this = Self { sh, version, source: PathBuf::new(), target };
        this.source = this.published_package()?;
        let repository = this.target.join(format!("repository-{}", this.version));
        if !repository.exists() {
            let draft = tempfile::tempdir_in(this.sh.create_dir(&this.target)?)?;
            this.commit(&this.source, draft.path())?;
            let (draft, tag) = (draft.keep(), format!("tokio-{}", this.version));
            cmd!(this.sh, "git -C {draft} tag --no-sign {tag}").quiet().run()?;
            std::fs::rename(draft, &repository)?;
        }
        this.sh.set_var("CARGO_NET_GIT_FETCH_WITH_CLI", "true");
        this.sh.set_var("GIT_CONFIG_COUNT", "1");
        this.sh
            .set_var("GIT_CONFIG_KEY_0", format!("url.file://{}.insteadOf", repository.display()));
        this.sh.set_var("GIT_CONFIG_VALUE_0", url);
        Ok(this)
    }

    /// Makes a repository with one commit of what is in `source`. The same files give the same commit.
    pub fn commit(&self, source: &Path, repository: &Path) -> Result<()> {
        cmd!(self.sh, "git init --quiet --initial-branch main {repository}").quiet().run()?;
        let commit = ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Import"];
        for args in [&["add", "--all", "."][..], &commit] {
            let mut git = cmd!(
                self.sh,
                "git -C {source} --git-dir {repository}/.git --work-tree . {args...}"
            );
            for role in ["AUTHOR", "COMMITTER"] {
                for (key, value) in
                    [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "2000-01-01T00:00:00Z")]
                {
                    git = git.env(format!("GIT_{role}_{key}"), value);
                }
            }
            git.quiet().run()?;
        }
        Ok(())
    }

    fn published_package(&self) -> Result<PathBuf> {
        let project =
            self.project(&package("fetch", "[dependencies]\ntokio = \"1\""), Tokio::Real)?;
        let metadata = cmd!(project.sh, "cargo metadata --quiet --format-version 1").read()?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let manifest =
            packages.find(|it| it["name"] == "tokio").and_then(|it| it["manifest_path"].as_str());
        Ok(Path::new(manifest.context("Cargo did not fetch tokio")?).with_file_name(""))
    }

    /// A new project with that manifest, and an empty library.
    pub fn bare_project(&self, manifest: &str) -> Result<Project> {
        let (directory, sh) = (tempfile::tempdir()?, self.sh.clone());
        sh.change_dir(directory.path());
        sh.write_file("Cargo.toml", manifest)?;
        sh.write_file("src/lib.rs", "")?;
        Ok(Project { sh, _directory: directory })
    }

    /// The same, on the release that the drop-in names, with the patch or without.
    pub fn project(&self, manifest: &str, tokio: Tokio) -> Result<Project> {
        let project = self.bare_project(manifest)?;
        let version = &self.version;
        if tokio == Tokio::DropIn {
            project.append(&patch_by_path())?;
        }
        // A newer release would be chosen otherwise.
        cmd!(project.sh, "cargo generate-lockfile --quiet").quiet().run()?;
        if tokio == Tokio::Real {
            cmd!(project.sh, "cargo update --quiet tokio --precise {version}").quiet().run()?;
        }
        let is_patched = project.sh.read_file("Cargo.lock")?.contains("git+");
        ensure!(
            is_patched == (tokio == Tokio::DropIn),
            "the project did not get the {tokio:?} tokio"
        );
        Ok(project)
    }

    /// A copy of the package in that folder of `gmp-tokio/checks`.
    pub fn copy_of(&self, name: &str, tokio: Tokio) -> Result<Project> {
        let source = drop_in().join("checks").join(name);
        let manifest = self.sh.read_file(source.join("Cargo.toml"))?;
        let root = quoted(crate::workspace_root().join("gmp-runtime"));
        let project = self.project(&manifest.replace("\"../../../gmp-runtime\"", &root), tokio)?;
        let entries = self.sh.read_dir(source)?.into_iter();
        for folder in entries.filter(|it| it.ends_with("src") || it.ends_with("tests")) {
            cmd!(project.sh, "cp -R {folder} .").quiet().run()?;
        }
        Ok(project)
    }
}

/// It is deleted when it is dropped, but what it has built stays.
pub struct Project {
    pub sh: Shell,
    _directory: TempDir,
}

impl Project {
    /// Adds to its manifest.
    pub fn append(&self, text: &str) -> Result<()> {
        Ok(self.sh.write_file("Cargo.toml", self.sh.read_file("Cargo.toml")? + text)?)
    }

    /// Runs a Cargo command that builds one program, and returns where that is.
    pub fn build(&self, args: &[&str], for_rustc: &[&str]) -> Result<PathBuf> {
        let dashes = for_rustc.first().map(|_| "--");
        let messages = cmd!(
            self.sh,
            "cargo {args...} --message-format json-render-diagnostics {dashes...} {for_rustc...}"
        )
        .read()?;
        crate::executables_in(&messages).last().context("Cargo reported no executable")
    }
}

pub fn drop_in() -> PathBuf {
    crate::workspace_root().join("gmp-tokio")
}

/// The manifest of a package that belongs to no workspace, ending in `rest`.
pub fn package(name: &str, rest: &str) -> String {
    format!(
        "[workspace]\n[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"2021\"\n{rest}\n"
    )
}

pub fn patch_by_path() -> String {
    format!("\n[patch.crates-io]\ntokio = {{ path = {} }}\n", quoted(drop_in()))
}

/// A path as a string of TOML.
pub fn quoted(path: impl AsRef<Path>) -> String {
    toml::Value::from(path.as_ref().to_string_lossy().as_ref()).to_string()
}

/// The release that the drop-in stands in for, and its repository.
fn named_release(sh: &Shell) -> Result<(String, String)> {
    let manifest: toml::Table = sh.read_file(drop_in().join("Cargo.toml"))?.parse()?;
    let text = |value: Option<&toml::Value>| value?.as_str().map(str::to_owned);
    let (version, real) =
        (text(manifest["package"].get("version")), &manifest["dependencies"]["real"]);
    let (version, url) =
        version.zip(text(real.get("git"))).context("the drop-in names no release")?;
    let tag = format!("tag = \"tokio-{version}\"");
    for file in ["Cargo.toml", "runtime/Cargo.toml"] {
        ensure!(
            sh.read_file(drop_in().join(file))?.contains(&tag),
            "gmp-tokio/{file} must have {tag}"
        );
    }
    Ok((version, url))
}
