//! Whether the runtime may make the system calls that it can do without.
//!
//! A seccomp filter can kill the process for a call that it does not expect, and no process can read
//! its own filter. So under one, the runtime keeps to the calls that any threaded server makes.
//!
//! The exception is a container's own filter. That is written for any program at all, refuses with an
//! error, and is on nearly every container.

use std::fs;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// No filter has been seen. One can be installed at any time, so each caller asks the kernel again.
const UNFILTERED: u8 = 0;
const TRUSTED: u8 = 1;
const RESTRICTED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(UNFILTERED);

/// Looks at the calling thread's filters, as a runtime starts. The user's word on them comes first.
pub(crate) fn assess_seccomp(is_trusted: Option<bool>) {
    let status = |process| fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status("thread-self");
    if is_trusted == Some(true) {
        STATE.store(TRUSTED, Relaxed);
    } else if is_trusted.is_none() && field(&own, "Seccomp:") == Some(2) {
        let is_containers =
            [own, status("1")].iter().all(|it| field(it, "Seccomp_filters:") == Some(1));
        STATE.fetch_max(if is_containers { TRUSTED } else { RESTRICTED }, Relaxed);
    }
}

fn field(status: &[u8], name: &str) -> Option<u32> {
    String::from_utf8_lossy(status)
        .lines()
        .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

/// Ask this before each optional call. It neither locks nor allocates.
#[cfg(target_os = "linux")]
pub(super) fn allows_optional_calls() -> bool {
    use rustix::thread::{SecureComputingMode, secure_computing_mode};
    // That is a `prctl`, which `std` calls too, to name a thread.
    if STATE.load(Relaxed) == UNFILTERED
        && secure_computing_mode() == Ok(SecureComputingMode::Filter)
    {
        STATE.store(RESTRICTED, Relaxed);
    }
    STATE.load(Relaxed) != RESTRICTED
}
