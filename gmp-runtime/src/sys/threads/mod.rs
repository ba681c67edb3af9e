//! Looking at the process's threads. POSIX cannot say whether one is asleep, so each kernel has its
//! own way, which both platforms use.

#[cfg(target_os = "macos")]
mod mach;
#[cfg(target_os = "linux")]
mod procfs;

#[cfg(target_os = "macos")]
pub(crate) use mach::{OsThread, has_live_children};
#[cfg(target_os = "linux")]
pub(crate) use procfs::{OsThread, has_live_children};

/// The length of a thread's turns on a core, in nanoseconds. From Linux 6.12, a thread that wakes
/// goes ahead of one with longer turns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slice {
    /// The least that the kernel grants.
    Shortest = 100_000,
    Short = 300_000,
}
