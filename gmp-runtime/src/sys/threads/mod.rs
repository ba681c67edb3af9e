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
