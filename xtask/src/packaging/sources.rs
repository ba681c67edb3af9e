//! The places that a user's project can get the libraries from. Each is made from the files as they
//! are now, committed or not, and is returned as the tables of a manifest that depends on it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::LIBRARIES;

/// The libraries, and the crates of their attributes and of loom's report.
const PACKAGES: [&str; 5] =
    ["gmp-loom-report", "gmp-macros", LIBRARIES[0], LIBRARIES[1], LIBRARIES[2]];

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The project has no public address to give.
const ACCEPTED_WARNING: &str = "manifest has no documentation, homepage or repository";

/// Packages the libraries in `target`, and unpacks them into `directory`.
pub fn packages(sh: &Shell, target: &Path, directory: &Path) -> Result<String> {
    // The project's builds verify the packages, so Cargo need not build them too.
    let chosen = PACKAGES.map(|library| format!("--package={library}"));
    let package = cmd!(
        sh,
        "cargo package --locked --allow-dirty --no-verify --color never --target-dir {target}
         {chosen...}"
    );
    eprintln!("$ {package}");
    let output = package.ignore_status().output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`cargo package` failed:\n{log}");
    ensure!(!has_warnings(&log), "`cargo package` warned:\n{log}");

    sh.create_dir(directory)?;
    let mut tables = format!("dependencies.gmp-runtime = '={VERSION}'\n[patch.crates-io]\n");
    for library in PACKAGES {
        let archive = target.join(format!("package/{library}-{VERSION}.crate"));
        cmd!(sh, "tar -xzf {archive} -C {directory}").quiet().run()?;
        let unpacked = directory.join(format!("{library}-{VERSION}"));
        check_contents(sh, &unpacked).with_context(|| format!("in the package of {library}"))?;
        tables += &format!("{library}.path = {}\n", serde_json::to_string(&unpacked)?);
    }
    Ok(tables)
}

/// Warnings about the network or a yanked dependency say nothing about our files.
fn has_warnings(log: &str) -> bool {
    let excused = [ACCEPTED_WARNING, "spurious network error", "is yanked"];
    let mut warnings = log.lines().filter(|line| line.starts_with("warning:"));
    warnings.any(|warning| !excused.iter().any(|excuse| warning.contains(excuse)))
}

fn check_contents(sh: &Shell, package: &Path) -> Result<()> {
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        let is_whole = sh.read_file(package.join(licence))? == sh.read_file(licence)?;
        ensure!(is_whole, "{licence} differs from the workspace's");
    }
    let manifest: toml::Table = sh.read_file(package.join("Cargo.toml"))?.parse()?;
    for key in ["description", "license", "readme", "rust-version", "keywords", "categories"] {
        let value = manifest["package"].get(key);
        ensure!(value.is_some_and(|value| !value.is_bool()), "the manifest has no `{key}`");
    }
    Ok(())
}

/// Commits the working tree to a new repository at `path`, and leaves the checkout's own alone.
///
/// Cargo keeps a clone for each URL and a copy of each commit. So the path should be the same each
/// time, and the same files always make the same commit.
pub fn repository(sh: &Shell, path: &Path) -> Result<String> {
    sh.remove_path(path)?;
    let git = || {
        let mut git = cmd!(sh, "git --git-dir {path}").quiet();
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                git = git.env(format!("GIT_{role}_{field}"), value);
            }
        }
        // A git hook sets this to the checkout's index.
        git.env_remove("GIT_INDEX_FILE")
    };
    git().args(["init", "--quiet", "--bare"]).run()?;
    git().args(["--work-tree", ".", "add", "--all"]).run()?;
    let tree = git().arg("write-tree").read()?;
    let commit = git().args(["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &tree]).read()?;
    git().args(["update-ref", "HEAD", &commit]).run()?;
    let url = serde_json::to_string(&format!("file://{}", path.display()))?;
    Ok(format!("dependencies.gmp-runtime = {{ git = {url}, rev = '{commit}' }}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_warnings_that_we_can_mend_count() {
        let accepted = format!("warning: {ACCEPTED_WARNING}\n   Packaging gmp-core\n");
        assert!(!has_warnings(&accepted));
        assert!(has_warnings(&format!("{accepted}warning: ignoring test `net`\n")));
    }
}
