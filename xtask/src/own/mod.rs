//! `--own PATH=TYPE`: a backend in the user's own crate, with no edit to that or to this checkout.
//!
//! The commands then run in a workspace that is written under the target directory. It has these packages:
//!
//! | package | is |
//! |---|---|
//! | the user's, and those that it has by path | their source, with gmp's crates taken from this checkout, wherever their manifest has them |
//! | `gmp-own` | a name for their type, and the tests that they could have declared themselves |
//! | `gmp-bench` | its usual source, with `cfg(gmp_own)`, which adds that type to its backends |

mod manifest;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use manifest::Package;

/// The package that names the user's type.
pub const PACKAGE: &str = "gmp-own";

/// The suite takes seconds on a backend that works.
const CONFORMANCE_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Own {
    folder: PathBuf,
    #[serde(rename = "type")]
    type_name: String,
}

/// Where a backend of the user's is built.
pub struct Workspace {
    /// It is at the top of the workspace, and builds in the usual target directory.
    pub sh: Shell,
    /// The backend's `NAME`.
    pub backend: String,
}

impl FromStr for Own {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write PATH=TYPE, as in `../my-queue=my_queue::MyQueue`";
        let (path, type_name) = text.rsplit_once('=').ok_or(FORM)?;
        let (path, type_name) = (path.trim(), type_name.trim().to_owned());
        syn::parse_str::<syn::TypePath>(&type_name)
            .map_err(|_| format!("`{type_name}` is not a Rust type; {FORM}"))?;
        let mut folder =
            fs::canonicalize(path).map_err(|why| format!("cannot open `{path}`: {why}"))?;
        if folder.ends_with("Cargo.toml") {
            folder.pop();
        }
        match folder.join("Cargo.toml").is_file() {
            true => Ok(Self { folder, type_name }),
            false => {
                Err(format!("`{path}` has no Cargo.toml; name the folder of the backend's crate"))
            }
        }
    }
}

impl fmt::Display for Own {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` from {}", self.type_name, self.folder.display())
    }
}

impl Own {
    pub fn folder(&self) -> PathBuf {
        self.folder.clone()
    }

    /// The workspace, once the backend has passed the conformance suite. A queue that loses a G would
    /// otherwise show only as a hang.
    pub fn conforming_workspace(&self, sh: &Shell) -> Result<Workspace> {
        let workspace = self.workspace(sh)?;
        let own = &workspace.sh;
        eprintln!("Checking that `{}` conforms", workspace.backend);
        let built = cmd!(
            own,
            "cargo test --package {PACKAGE} --test conformance --no-run
             --message-format json-render-diagnostics"
        );
        let built = built.read().ok().with_context(|| self.is_no_backend())?;
        let is_test = |it: &PathBuf| it.parent().is_some_and(|it| it.ends_with("deps"));
        let suite = crate::executables_in(&built).find(is_test).context("Cargo built no suite")?;
        let mut suite = Command::new(suite);
        suite
            .arg("--quiet")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::null())
            .stdout(std::io::stderr());
        let exit = crate::wait_or_kill(suite.spawn()?, CONFORMANCE_LIMIT)?;
        ensure!(
            exit.is_some_and(|it| it.success()),
            "{self} fails the conformance suite, as shown above: it loses, repeats or reorders \
             items, or hangs. docs/internals/queues.md says what each test checks"
        );
        Ok(workspace)
    }

    pub fn workspace(&self, sh: &Shell) -> Result<Workspace> {
        let (target, own) = (crate::target_directory(sh)?, sh.clone());
        own.change_dir(sh.create_dir(target.join("own"))?);
        own.set_var("CARGO_TARGET_DIR", &target);
        self.write(sh, &own.current_dir()).with_context(|| format!("cannot use {self}"))?;
        let backend = cmd!(own, "cargo run --package {PACKAGE}").read().ok();
        let backend = backend.with_context(|| self.is_no_backend())?;
        gmp_loom_report::own::check_name(&backend)?;
        // Those are the names of the loom reports that stand beside its own.
        let is_taken = crate::backends().chain(["report", "mutants"]).any(|it| it == backend);
        ensure!(!is_taken, "the NAME of {self} is `{backend}`, which gmp uses; choose another");
        Ok(Workspace { sh: own, backend })
    }

    fn is_no_backend(&self) -> String {
        format!(
            "{self} does not build as a backend, as shown above. It must be a public type that \
             implements `RunQueue<T>` for every `T: ThinPtr`, with the crate's default features"
        )
    }

    fn write(&self, sh: &Shell, top: &Path) -> Result<()> {
        let user = Package::read(sh, &self.folder)?;
        let (library, type_name) = (user.library()?, &self.type_name);
        ensure!(
            type_name.trim_start_matches("::").starts_with(&format!("{library}::")),
            "the type must start with its crate's name, as in `{library}::MyQueue`"
        );
        write_crates(sh, &user, &top.join("crates"))?;

        let queues = json!({ "path": crate::workspace_root().join("gmp-queues") });
        let alias = json!({
            "package": { "name": PACKAGE, "edition": "2024" },
            "dependencies": { "gmp-queues": queues, &user.name: { "path": format!("../crates/{}", user.name) } },
            "dev-dependencies": { "gmp-queues": { "path": queues["path"], "features": ["conformance"] } },
        });
        write_manifest(&top.join(PACKAGE), &alias)?;
        let name = "<gmp_own::Queue as gmp_queues::RunQueue<Box<u8>>>::NAME";
        for (file, text) in [
            ("src/lib.rs", format!("pub type Queue = {type_name};")),
            ("src/main.rs", format!("fn main() {{ print!(\"{{}}\", {name}) }}")),
            ("tests/conformance.rs", "gmp_queues::conformance_tests!(gmp_own::Queue);".to_owned()),
            ("tests/loom.rs", "gmp_queues::loom_tests!(gmp_own::Queue);".to_owned()),
        ] {
            write_if_changed(&top.join(PACKAGE).join(file), &text)?;
        }

        let bench = Package::read(sh, &crate::workspace_root().join("gmp-bench"))?;
        let mut bench = bench.manifest(true)?;
        bench["dependencies"][PACKAGE] = json!({ "path": format!("../{PACKAGE}") });
        bench["package"]["build"] = "build.rs".into();
        write_manifest(&top.join("gmp-bench"), &bench)?;
        let script = r#"fn main() { println!("cargo::rustc-cfg=gmp_own") }"#;
        write_if_changed(&top.join("gmp-bench/build.rs"), script)?;

        let mut profiles = toml::from_str::<Value>(&sh.read_file("Cargo.toml")?)?["profile"].take();
        if let Some(packages) = profiles["dev"]["package"].as_object_mut() {
            packages.retain(|name, _| name == "*");
        }
        let members = json!({ "resolver": "3", "members": [PACKAGE, "gmp-bench"] });
        write_manifest(top, &json!({ "workspace": members, "profile": profiles }))?;
        // Cargo completes the copy, which is kept while the originals are the same.
        let lock = self.lock_file(sh)?;
        if write_if_changed(&top.join("original.lock"), &lock)? {
            sh.write_file(top.join("Cargo.lock"), lock)?;
        }
        Ok(())
    }

    /// This checkout's, with the crates that only the user's has.
    fn lock_file(&self, sh: &Shell) -> Result<String> {
        let read = |path: &Path| anyhow::Ok(toml::from_str::<Value>(&sh.read_file(path)?)?);
        let mut lock = read(Path::new("Cargo.lock"))?;
        let packages = lock["package"].as_array_mut().context("Cargo.lock has no packages")?;
        let theirs =
            self.folder.ancestors().map(|it| it.join("Cargo.lock")).find(|it| it.is_file());
        let theirs = theirs.map(|path| read(&path)).transpose()?.unwrap_or_default();
        let mut others = theirs["package"].as_array().cloned().unwrap_or_default();
        others.retain(|other| packages.iter().all(|it| it["name"] != other["name"]));
        packages.extend(others);
        Ok(toml::to_string(&lock)?)
    }
}

/// Writes a folder in `crates` for `first`, and for each crate that it has by path, at any depth.
fn write_crates(sh: &Shell, first: &Package, crates: &Path) -> Result<()> {
    let (mut unwritten, mut seen) = (vec![first.clone()], BTreeSet::new());
    while let Some(package) = unwritten.pop() {
        write_manifest(&crates.join(&package.name), &package.manifest(false)?)?;
        link_entries(package.folder(), &crates.join(&package.name))?;
        for folder in package.path_dependencies().filter(|it| seen.insert(it.to_path_buf())) {
            unwritten.push(Package::read(sh, folder)?);
        }
    }
    Ok(())
}

/// A build script or a macro may look for files beside the manifest.
fn link_entries(from: &Path, to: &Path) -> Result<()> {
    for old in fs::read_dir(to)?.flatten().filter(|it| it.path().is_symlink()) {
        fs::remove_file(old.path())?;
    }
    for name in fs::read_dir(from)?.flatten().map(|it| it.file_name()) {
        if !["Cargo.toml", "Cargo.lock", "target", ".git"].iter().any(|it| name == *it) {
            symlink(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}

fn write_manifest(folder: &Path, manifest: &Value) -> Result<()> {
    write_if_changed(&folder.join("Cargo.toml"), &toml::to_string(manifest)?).map(drop)
}

/// Cargo builds again whatever has been written. Returns whether it has changed.
fn write_if_changed(path: &Path, text: &str) -> Result<bool> {
    let is_changed = fs::read_to_string(path).ok().as_deref() != Some(text);
    if is_changed {
        Shell::new()?.write_file(path, text)?;
    }
    Ok(is_changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_or_its_manifest_is_accepted_and_a_mistake_is_named() {
        let folder = crate::workspace_root().join("examples/st3-queue");
        let parse = |rest: &str| format!("{}{rest}", folder.display()).parse::<Own>();
        assert_eq!(parse("/Cargo.toml = a::B<4>"), parse("/=a::B<4>"));
        assert_eq!(parse("=a::B").unwrap().type_name, "a::B");
        for (rest, cause) in [
            ("", "write PATH=TYPE"),
            ("=", "is not a Rust type"),
            ("=a::B; fn", "is not a Rust type"),
            ("/absent=a::B", "cannot open"),
            ("/src=a::B", "has no Cargo.toml"),
        ] {
            assert!(parse(rest).unwrap_err().contains(cause), "{rest}");
        }
    }
}
