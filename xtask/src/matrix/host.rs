//! Where, when and on which code a run was made.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xshell::{Cmd, Shell, cmd};

use super::build::go_version;

/// A fact that cannot be found out is `None`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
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

    /// Each fact that bears on speed and is not the same for both.
    pub fn differences(&self, now: &Self) -> Vec<String> {
        let facts = |host: &Self| {
            let Self { rustc, go, cpu, kernel, cpus, .. } = host.clone();
            [rustc, go, cpu, Some(cpus.to_string()), kernel]
                .map(|fact| fact.unwrap_or_else(|| "unknown".to_owned()))
        };
        let names = ["Rust", "Go", "the CPU", "the number of CPUs", "the kernel"];
        (names.iter().zip(facts(self).into_iter().zip(facts(now))))
            .filter(|(_, (was, is))| was != is)
            .map(|(name, (was, is))| format!("{name} was {was}, and is {is}"))
            .collect()
    }
}

fn cpu_model(sh: &Shell) -> Option<String> {
    let info = sh.read_file("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
