//! Watching a child process.

use crate::sys::seccomp::allows_optional_calls;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use std::os::fd::OwnedFd;
use std::process::Child;

/// A descriptor that becomes readable when `child` ends, which must not have been reaped. `None` before
/// Linux 5.3, or if the call is refused.
pub(crate) fn exit_descriptor(child: &Child) -> Option<OwnedFd> {
    allows_optional_calls().then(|| pidfd_open(Pid::from_child(child), PidfdFlags::empty()).ok())?
}
