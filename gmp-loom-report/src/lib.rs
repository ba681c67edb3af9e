//! Runs loom models, each in a process of its own, and writes and verifies their report.
//!
//! `cargo xtask loom` and `gmp_queues::loom_tests!` share this library, which is not public API. Its users
//! need only the program `gmp-loom-verify`.

#![allow(missing_docs, reason = "`docs/internals/loom.md` describes the report's fields")]

pub mod check;
pub mod markdown;
pub mod model;
pub mod options;
pub mod own;
pub mod properties;
pub mod publish;
pub mod setting;
pub mod verify;

use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::Duration;
use std::{fs, io};

use wait_timeout::ChildExt;

/// How `child` ended, or `None` if it outlasted `timeout` and was killed.
pub fn wait_or_kill(mut child: Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let exit = child.wait_timeout(timeout)?;
    if exit.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(exit)
}

/// Writes a draft and renames it, so that no reader sees half of a file.
pub fn replace_file(path: &Path, contents: &str) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".draft{}", std::process::id()));
    fs::write(&draft, contents)?;
    fs::rename(draft, path)
}
