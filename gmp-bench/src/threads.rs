//! What the kernel says of this process's threads.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// How long a new thread may take to give itself its name.
const NAMING_LIMIT: Duration = Duration::from_secs(10);

/// The number after `name` in the text of a `status` file.
pub(crate) fn status_field(status: &str, name: &str) -> Option<u64> {
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    line.split_whitespace().next()?.parse().ok()
}

pub(crate) fn count() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    status_field(&status, "Threads").context("the kernel gives no count of threads")
}

fn directories() -> Result<impl Iterator<Item = PathBuf>> {
    Ok(fs::read_dir("/proc/self/task")?.flatten().map(|entry| entry.path()))
}

/// The CPU time that the thread called `name` has used.
pub(crate) fn cpu_time_of(name: &str) -> Result<Duration> {
    let is_named = |thread: &PathBuf| {
        fs::read_to_string(thread.join("comm")).is_ok_and(|comm| comm.trim_end() == name)
    };
    let start = Instant::now();
    let thread = loop {
        if let Some(thread) = directories()?.find(is_named) {
            break thread;
        }
        ensure!(start.elapsed() < NAMING_LIMIT, "no thread is called `{name}`");
        std::thread::yield_now();
    };
    let figures = fs::read_to_string(thread.join("schedstat")).context("cannot read schedstat")?;
    Ok(Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?))
}

/// Keeps this thread, and those that it starts, to the first `count` of its CPUs.
#[cfg(target_os = "linux")]
pub(crate) fn keep_to_cpus(count: usize) -> std::io::Result<()> {
    use std::{io, mem};

    let check = |status| if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    // SAFETY: zeroes are an empty set. Each call gets that set with its true size, and each index
    // is below `CPU_SETSIZE`.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        check(libc::sched_getaffinity(0, size_of_val(&set), &mut set))?;
        let allowed = (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set));
        let spare: Vec<_> = allowed.skip(count).collect();
        spare.into_iter().for_each(|cpu| libc::CPU_CLR(cpu, &mut set));
        check(libc::sched_setaffinity(0, size_of_val(&set), &set))
    }
}

/// How often each thread has left its CPU, which it does once for each time that it wakes.
pub(crate) struct Switches(BTreeMap<OsString, u64>);

impl Switches {
    pub(crate) fn of_other_threads() -> Result<Self> {
        let own = fs::read_link("/proc/thread-self")?;
        let mut switches = BTreeMap::new();
        for thread in directories()?.filter(|thread| thread.file_name() != own.file_name()) {
            // The thread may have ended since it was listed.
            let Ok(status) = fs::read_to_string(thread.join("status")) else { continue };
            let counts = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"]
                .map(|name| status_field(&status, name));
            let total: Option<u64> = counts.into_iter().sum();
            switches.insert(thread.into(), total.context("the kernel counts no switches")?);
        }
        Ok(Self(switches))
    }

    /// A thread that has ended since woke at least once.
    pub(crate) fn since(&self, earlier: &Self) -> u64 {
        let ended = earlier.0.keys().filter(|thread| !self.0.contains_key(*thread)).count();
        let living = self.0.iter().map(|(thread, now)| now - earlier.0.get(thread).unwrap_or(&0));
        ended as u64 + living.sum::<u64>()
    }
}
