//! What the libraries bring into a user's build when no feature is on.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::LIBRARIES;

/// Direct and indirect, build scripts' included. Anything larger belongs behind a feature.
const EXPECTED: &[&str] = &[
    "addr2line",
    "adler2",
    "autocfg",
    "backtrace",
    "bitflags",
    "cfg-if",
    "corosensei",
    "crossbeam-epoch",
    "crossbeam-utils",
    "errno",
    "gimli",
    "itoa",
    "libc",
    "linux-raw-sys",
    "memchr",
    "miniz_oxide",
    "mio",
    "object",
    "pin-project-lite",
    "rustc-demangle",
    "rustc-hash",
    "rustix",
    "scopeguard",
    "slab",
    "socket2",
    "tokio",
];

const TARGETS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin"];

pub fn check_default_dependencies(sh: &Shell) -> Result<()> {
    let packages = LIBRARIES.map(|library| format!("--package={library}"));
    let targets = TARGETS.map(|target| format!("--target={target}"));
    let tree = cmd!(
        sh,
        "cargo tree --locked --edges normal,build --prefix none {packages...} {targets...}"
    )
    .read()?;
    let unexpected = unexpected_in(&tree);
    ensure!(
        unexpected.is_empty(),
        "the default build depends on {unexpected:?}: put them behind a feature, or list them in {}",
        file!()
    );
    Ok(())
}

fn unexpected_in(tree: &str) -> BTreeSet<&str> {
    let names = tree.lines().filter_map(|line| line.split_whitespace().next());
    names.filter(|name| !EXPECTED.contains(name) && !LIBRARIES.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_that_is_not_listed_is_named() {
        let tree = "gmp-core v0.1.0 (gmp-core)\n\nlibc v0.2.1\nhyper v1.0.0\nhyper v1.0.0 (*)\n";
        assert_eq!(unexpected_in(tree), BTreeSet::from(["hyper"]));
    }
}
