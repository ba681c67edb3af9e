//! What a file that is written in the background needs: a lock, and a call at exit.

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use std::fs::File;

/// Has `hook` called when `main` returns or `process::exit` is called.
pub(crate) fn at_exit(hook: extern "C" fn()) {
    // SAFETY: `hook` is a safe function. This fails only for want of memory, and is then a no-op.
    unsafe { libc::atexit(hook) };
}

/// Takes the advisory lock on `file`, unless another has it. Where the file system has no locks,
/// this says that it succeeded.
pub(crate) fn try_lock_file(file: &File) -> bool {
    flock(file, FlockOperation::NonBlockingLockExclusive) != Err(Errno::WOULDBLOCK)
}

/// Closing the file is not enough while a child that has yet to `exec` shares it.
pub(crate) fn unlock_file(file: &File) {
    let _ = flock(file, FlockOperation::Unlock);
}

/// The size beyond which a write raises `SIGXFSZ`, which by default kills the process.
pub(crate) fn longest_file() -> u64 {
    // Not `rustix`, which takes the call to be infallible: a seccomp filter can refuse it.
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` outlives the call, and is left as it is if that fails.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
