//! Checks the libraries as a user gets them: from packages, and from a git URL.

mod dependencies;
mod sources;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::matrix::Catalogue;

pub use dependencies::check_default_dependencies;

/// What the README's first example prints.
const EXAMPLE_OUTPUT: &str = "1\n4\n9";

/// Builds and runs the README's first example in a project outside the checkout, from each source,
/// with each backend's feature and with none.
pub fn run(sh: &Shell) -> Result<()> {
    let readme = sh.read_file("README.md")?;
    let example = first_example(&readme).context("README.md has no Rust example")?;
    let target = sh.create_dir(crate::target_directory(sh)?)?;
    // Cargo takes a package of the same version and file times for the one that it has built
    // before, so nothing is kept between runs.
    let scratch = tempfile::Builder::new().prefix("packaging").tempdir_in(&target)?;
    let outside = tempfile::tempdir()?;
    let packages = sources::packages(sh, scratch.path(), &outside.path().join("packages"))?;
    let repository = sources::repository(sh, &target.join("snapshot.git"))?;

    let lock = sh.read_file("Cargo.lock")?;
    let _in_project = sh.push_dir(sh.create_dir(outside.path().join("project"))?);
    sh.write_file("src/main.rs", include_str!("../../downstream/main.rs"))?;
    sh.write_file("src/example.rs", format!("{{\n{example}}}\n"))?;
    // The code is the same from both sources, so one run of many Gs for each backend is enough.
    for (source, tables, gs) in [("packages", packages, 1_000_000), ("git", repository, 1_000)] {
        sh.write_file("Cargo.lock", &lock)?;
        sh.write_file("Cargo.toml", format!("{MANIFEST}\n{tables}"))?;
        run_on_each_backend(sh, scratch.path(), gs).with_context(|| format!("from {source}"))?;
        eprintln!("the README's example runs from {source}");
    }
    Ok(())
}

const MANIFEST: &str = "\
    package = { name = 'downstream', edition = '2024' }\n\
    profile.dev = { debug = false, incremental = false }\n\
    workspace = {}\n";

/// With no feature, a user gets the backend that the matrix holds to the targets.
fn run_on_each_backend(sh: &Shell, target: &Path, gs: u32) -> Result<()> {
    let catalogue = Catalogue::load()?;
    let gs = gs.to_string();
    for feature in [None].into_iter().chain(catalogue.runtime_backends().map(Some)) {
        let flag = feature.map(|feature| format!("--features=gmp-runtime/{feature}"));
        let run = cmd!(sh, "cargo run --quiet --target-dir {target} {flag...} -- {gs}");
        eprintln!("$ {run}");
        let backend = feature.unwrap_or(&catalogue.default_backend);
        let (printed, expected) = (run.read()?, format!("{EXAMPLE_OUTPUT}\nbackend: {backend}"));
        ensure!(printed == expected, "the program printed {printed:?}, and not {expected:?}");
    }
    Ok(())
}

fn first_example(markdown: &str) -> Option<&str> {
    let (_, rest) = markdown.split_once("```rust")?;
    let (_attributes, code) = rest.split_once('\n')?;
    Some(code.split_once("```")?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rust_block_is_the_example() {
        let page = "```sh\nls\n```\n```rust,no_run\none();\n```\n```rust\ntwo();\n```\n";
        assert_eq!(first_example(page), Some("one();\n"));
        assert_eq!(first_example("```sh\nls\n```\n"), None);
        assert_eq!(first_example("```rust\nunclosed();\n"), None);
    }
}
