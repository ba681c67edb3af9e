//! Each way to apply the patch, and `cargo gmp-check` on each way in which it can go unused.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::setup::{Project, Setup, Tokio, package, patch_by_path};

/// An older release, which the workspace's own checks use too.
const OLDER: &str = "1.49.0";

const PROGRAM: &str = r#"
#[tokio::main]
async fn main() {
    let on_gmp = tokio::spawn(async { tokio::gmp::Handle::try_current().is_some() });
    assert!(on_gmp.await.unwrap());
}
"#;

pub fn run(setup: &Setup) -> Result<()> {
    let built =
        cmd!(setup.sh, "cargo build --locked --package cargo-gmp-check --message-format json")
            .read()?;
    let check = &crate::executables_in(&built).next().context("Cargo reported no executable")?;
    let dependencies = |more: &str| {
        let tokio = r#"tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#;
        package("user", &format!("[dependencies]\n{tokio}\n{more}"))
    };

    let project = setup.project(&dependencies(""), Tokio::Real)?;
    expect(check, &project, Err("no patch replaces it"))?;

    cmd!(project.sh, "cargo update --quiet tokio --precise {OLDER}").run()?;
    project.append(&patch_by_path())?;
    let cure = format!("cargo update tokio --precise {}", setup.version);
    expect(
        check,
        &project,
        Err(&format!(
            "Cargo.lock keeps it, in place of the drop-in's {}. Run `{cure}`",
            setup.version
        )),
    )?;
    project.sh.cmd("cargo").args(cure.split(' ').skip(1)).run()?;
    expect(check, &project, Ok("is gmp's drop-in"))?;

    let project =
        setup.bare_project(&(dependencies(r#"old = { path = "old" }"#) + &patch_by_path()))?;
    let pinned = package("old", &format!("[dependencies]\ntokio = \"={OLDER}\""));
    project.sh.write_file("old/Cargo.toml", pinned.replace("[workspace]", ""))?;
    project.sh.write_file("old/src/lib.rs", "")?;
    expect(check, &project, Err(&format!("old 0.0.0 requires tokio `={OLDER}`")))?;

    let project =
        setup.project(&package("user", "[dependencies]\ntokio = \"1\""), Tokio::DropIn)?;
    expect(check, &project, Err("Turn on tokio's feature `rt-multi-thread`"))?;

    // A repository of the files as they are now, whether or not they are committed.
    let repository = tempfile::tempdir()?;
    setup.commit(crate::workspace_root(), repository.path())?;
    let patch = format!(
        "[patch.crates-io]\ntokio = {{ git = \"file://{}\" }}",
        repository.path().display()
    );
    let project = setup.bare_project(&dependencies(&patch))?;
    project.sh.write_file("src/main.rs", PROGRAM)?;
    expect(check, &project, Ok("is gmp's drop-in"))?;
    Ok(cmd!(project.sh, "cargo run --quiet").run()?)
}

/// The check must pass or fail as `expected`, and say that.
fn expect(check: &Path, project: &Project, expected: Result<&str, &str>) -> Result<()> {
    let output = cmd!(project.sh, "{check} gmp-check").ignore_status().output()?;
    let said =
        String::from_utf8_lossy(if expected.is_ok() { &output.stdout } else { &output.stderr });
    let (Ok(text) | Err(text)) = expected;
    let is_right = output.status.success() == expected.is_ok() && said.contains(text);
    ensure!(is_right, "`cargo gmp-check` should have said {expected:?}, but gave {output:?}");
    Ok(())
}
