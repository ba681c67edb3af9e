//! `cargo gmp-check`: fails unless the project's tokio is gmp's drop-in. Cargo itself only warns when a
//! patch goes unused.
//!
//! Its arguments, such as `--manifest-path` and `--features`, are those of `cargo metadata`.

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use semver::{Version, VersionReq};
use serde::Deserialize;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    resolve: Resolve,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: Version,
    links: Option<String>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    req: VersionReq,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    dependencies: Vec<String>,
    features: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LockFile {
    patch: Patches,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Patches {
    unused: Vec<UnusedPatch>,
}

#[derive(Deserialize)]
struct UnusedPatch {
    name: String,
    version: Version,
}

impl Package {
    fn is_part_of_drop_in(&self) -> bool {
        self.links.as_deref() == Some("gmp-tokio") || self.name == "gmp-tokio-runtime"
    }
}

impl Metadata {
    fn read() -> Result<Self> {
        // Cargo passes the name of the subcommand first.
        let args = env::args_os().skip(1).skip_while(|arg| arg == "gmp-check");
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["metadata", "--format-version", "1"]).args(args).stderr(Stdio::inherit());
        let output = cargo.output().context("cannot run Cargo")?;
        ensure!(output.status.success(), "Cargo cannot resolve the project, for the reason above");
        serde_json::from_slice(&output.stdout).context("`cargo metadata` described no project")
    }

    fn node(&self, package: &Package) -> Option<&Node> {
        self.resolve.nodes.iter().find(|node| node.id == package.id)
    }

    /// The packages that use `tokio` directly, other than the drop-in itself.
    fn users_of<'a>(&'a self, tokio: &'a Package) -> impl Iterator<Item = &'a Package> {
        let uses =
            |it: &Package| self.node(it).is_some_and(|node| node.dependencies.contains(&tokio.id));
        self.packages.iter().filter(move |it| !it.is_part_of_drop_in() && uses(it))
    }

    fn unused_patch(&self) -> Result<Option<Version>> {
        let path = self.workspace_root.join("Cargo.lock");
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let unused = toml::from_str::<LockFile>(&text)?.patch.unused;
        Ok(unused.into_iter().find(|patch| patch.name == "tokio").map(|patch| patch.version))
    }

    /// Why `real` is in the build, and what to do about it.
    fn explain(&self, real: &Package) -> Result<String> {
        let Some(offered) = self.unused_patch()? else {
            return Ok(format!(
                "no patch replaces it. Put gmp's `tokio` under `[patch.crates-io]` in {}. A patch in \
                 any other manifest is ignored, and one of crates.io does not replace a git or path \
                 dependency",
                self.workspace_root.join("Cargo.toml").display()
            ));
        };
        for user in self.users_of(real) {
            let asks = |it: &&Dependency| it.name == "tokio" && it.req.matches(&real.version);
            let Some(pin) =
                user.dependencies.iter().filter(asks).find(|it| !it.req.matches(&offered))
            else {
                continue;
            };
            return Ok(format!(
                "{} {} requires tokio `{}`, and the drop-in is {offered}. Use a version of {0} that \
                 accepts {offered}, and then run `cargo update tokio`",
                user.name, user.version, pin.req
            ));
        }
        Ok(format!(
            "Cargo.lock keeps it, in place of the drop-in's {offered}. Run `cargo update tokio --precise \
             {offered}`, and commit the result. If that fails, it names what needs another tokio"
        ))
    }
}

fn check() -> Result<Version> {
    let metadata = Metadata::read()?;
    let tokios = metadata.packages.iter().filter(|it| it.name == "tokio" && it.version.major == 1);
    let (drop_in, real): (Vec<_>, Vec<_>) = tokios.partition(|it| it.is_part_of_drop_in());
    if let Some(real) = real.iter().find(|it| metadata.users_of(it).next().is_some()) {
        bail!("the project runs on the real tokio {}: {}", real.version, metadata.explain(real)?);
    }
    let drop_in = drop_in.first().context("nothing in the project depends on tokio 1")?;
    let features = metadata.node(drop_in).map_or(&[][..], |node| &node.features);
    ensure!(
        features.iter().any(|feature| feature == "rt-multi-thread"),
        "only multi-threaded runtimes run on gmp. Turn on tokio's feature `rt-multi-thread`, and use one"
    );
    Ok(drop_in.version.clone())
}

fn main() -> ExitCode {
    match check() {
        Ok(version) => {
            println!("tokio {version} is gmp's drop-in");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
