//! A manifest that builds a package's source from another folder, against this checkout's libraries.
//!
//! It is made from what Cargo says of the package, so whatever that inherits from a workspace is filled in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use crate::LIBRARIES;

#[derive(Clone, Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    version: String,
    edition: String,
    links: Option<String>,
    manifest_path: PathBuf,
    features: Value,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Clone, Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
    req: String,
    kind: Option<String>,
    optional: bool,
    uses_default_features: bool,
    features: Vec<String>,
    target: Option<String>,
    path: Option<PathBuf>,
    source: Option<String>,
    registry: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Package {
    pub fn read(sh: &Shell, folder: &Path) -> Result<Self> {
        let path = folder.join("Cargo.toml");
        let metadata =
            cmd!(sh, "cargo metadata --no-deps --format-version 1 --manifest-path {path}");
        let metadata = metadata.read().ok().context("Cargo cannot read it, as shown above")?;
        let Metadata { packages } = serde_json::from_str(&metadata)?;
        let package = packages.into_iter().find(|it| it.manifest_path == path);
        package.context("that is a workspace; name the folder of the backend's crate")
    }

    fn targets(&self, kinds: &[&str]) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|it| it.kind.iter().any(|kind| kinds.contains(&&**kind)))
    }

    /// The name by which code knows it.
    pub fn library(&self) -> Result<String> {
        let library = self.targets(&["lib", "rlib"]).next().context("the crate has no library")?;
        Ok(library.name.replace('-', "_"))
    }

    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    /// The folders of those that are not gmp's, and that its library needs.
    pub fn path_dependencies(&self) -> impl Iterator<Item = &Path> {
        let needed = self.dependencies.iter().filter(|it| it.kind.as_deref() != Some("dev"));
        needed.filter(|it| !LIBRARIES.contains(&&*it.name)).filter_map(|it| it.path.as_deref())
    }

    /// It has the library and the build script. It expects each path dependency in a folder beside its own.
    pub fn manifest(&self, with_programs: bool) -> Result<Value> {
        let mut kinds = vec!["lib", "rlib", "proc-macro"];
        kinds.extend(with_programs.then_some("bin"));
        let script = self.targets(&["custom-build"]).next().map(|it| json!(it.src_path));
        let mut manifest = json!({
            "package": {
                "name": self.name, "version": self.version, "edition": self.edition,
                "build": script.unwrap_or(false.into()),
                "autobins": false, "autoexamples": false, "autotests": false, "autobenches": false,
            },
            "features": self.features,
            "lints": { "rust": { "unexpected_cfgs": "allow" } },
            "bin": [],
        });
        self.links.iter().for_each(|links| manifest["package"]["links"] = json!(links));
        for Target { name, kind, src_path, required_features } in self.targets(&kinds) {
            let mut target = json!({ "name": name, "path": src_path });
            if kind == &["bin"] {
                target["required-features"] = json!(required_features);
                manifest["bin"].as_array_mut().context("it was made above")?.push(target);
            } else {
                target["proc-macro"] = (kind == &["proc-macro"]).into();
                manifest["lib"] = target;
            }
        }
        for dependency in &self.dependencies {
            let table = match dependency.kind.as_deref() {
                None => "dependencies",
                Some("build") => "build-dependencies",
                Some(_) => continue,
            };
            let tables = match &dependency.target {
                Some(target) => &mut manifest["target"][target],
                None => &mut manifest,
            };
            tables[table][dependency.rename.as_ref().unwrap_or(&dependency.name)] =
                dependency.entry();
        }
        Ok(manifest)
    }
}

impl Dependency {
    fn entry(&self) -> Value {
        let git = self.source.as_deref().and_then(|it| it.strip_prefix("git+"));
        let mut entry = match (&self.path, git.map(|it| it.split_once('?').unwrap_or((it, "")))) {
            // Traits from another copy of gmp would be other traits.
            _ if LIBRARIES.contains(&&*self.name) => {
                json!({ "path": crate::workspace_root().join(&self.name) })
            }
            (Some(_), _) => json!({ "path": format!("../{}", self.name) }),
            (None, Some((url, query))) => match query.split_once('=') {
                Some((key, value)) => json!({ "git": url, key: value }),
                None => json!({ "git": url }),
            },
            (None, None) => match &self.registry {
                Some(index) => json!({ "version": self.req, "registry-index": index }),
                None => json!({ "version": self.req }),
            },
        };
        self.rename.iter().for_each(|_| entry["package"] = json!(self.name));
        entry["optional"] = self.optional.into();
        entry["default-features"] = self.uses_default_features.into();
        entry["features"] = json!(self.features);
        entry
    }
}
