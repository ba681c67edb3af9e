//! Where, when and on which code a run was made.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xshell::{Cmd, Shell, cmd};

use super::build::go_version;

/// A fact that cannot be found out is `None`.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Host {
    pub started_unix_seconds: u64,
    /// Ends in `-dirty` if tracked files had uncommitted changes.
    pub commit: Option<String>,
    pub rustc: Option<String>,
    pub go: Option<String>,
    pub cpu: Option<String>,
    pub cpus: usize,
    pub kernel: Option<String>,
}

impl Host {
    pub fn describe(sh: &Shell, cpus: usize) -> Self {
        let read = |command: Cmd<'_>| command.ignore_stderr().read().ok();
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            started_unix_seconds: since_epoch.as_secs(),
            commit: read(cmd!(sh, "git describe --always --dirty --abbrev=12 --exclude=*")),
            rustc: read(cmd!(sh, "rustc --version")),
            go: go_version(sh),
            cpu: cpu_model(sh),
            cpus,
            kernel: read(cmd!(sh, "uname -srm")),
        }
    }
}

fn cpu_model(sh: &Shell) -> Option<String> {
    let info = sh.read_file("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
