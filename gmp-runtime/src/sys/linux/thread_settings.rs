//! Asking the kernel to run our threads promptly.
//!
//! A thread passes its timer slack and its slice on to the threads and processes that it starts. The
//! flag that prevents the second can be cleared only with privileges. So a thread that runs a user's
//! code is tuned only while it sleeps, and has all its own settings back before it goes on.

use crate::sys::seccomp::allows_optional_calls;
use rustix::thread::{current_timer_slack, set_current_timer_slack};
use std::mem;
use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How late the kernel lets a timeout be, in nanoseconds: its default, or the most that one of our
/// threads has inherited. On a thread with less, a sleep ends early and is repeated.
static SLACK: AtomicU64 = AtomicU64::new(50_000);

/// Gives the calling thread turns on a core of that many nanoseconds, until the result is dropped.
/// From Linux 6.12, a thread that wakes goes ahead of one with longer turns. A thread with an unusual
/// policy is left alone.
pub(crate) fn shorten_slice(nanos: u64) -> impl Sized {
    // The rest is read again, since another thread may have changed this one's priority.
    let restore = |before: libc::sched_attr| _ = change_slice(before.sched_runtime);
    change_slice(nanos).map(|before| scopeguard::guard(before, restore))
}

/// Returns the attributes from before, if it has changed them.
fn change_slice(nanos: u64) -> Option<libc::sched_attr> {
    // SAFETY: the struct is plain numbers.
    let mut before: libc::sched_attr = unsafe { mem::zeroed() };
    let size = mem::size_of_val(&before);
    // SAFETY: the first call writes at most `size` bytes, and the second reads as many as that says.
    let is_changed = allows_optional_calls()
        && unsafe {
            libc::syscall(libc::SYS_sched_getattr, 0, &raw mut before, size, 0) == 0
                && before.sched_policy == libc::SCHED_OTHER as u32
                && {
                    let after = libc::sched_attr { sched_runtime: nanos, ..before };
                    libc::syscall(libc::SYS_sched_setattr, 0, &raw const after, 0) == 0
                }
        };
    is_changed.then_some(before)
}

/// Notes the calling thread's timer slack, for `sleep_precisely`.
pub(crate) fn note_timer_slack() {
    SLACK.fetch_max(timer_slack().unwrap_or(0), Relaxed);
}

fn timer_slack() -> Option<u64> {
    allows_optional_calls().then(current_timer_slack)?.ok()
}

/// Calls `sleep` with the timeout that makes it end after `timeout`, or else earlier. `timeout` is not zero.
///
/// The kernel ends a sleep up to its slack late, and unless another timer comes first, exactly that
/// late. The slack is the thread's, or `least_slack` if that is more.
pub(super) fn sleep_precisely<R>(
    timeout: Duration,
    least_slack: Duration,
    sleep: impl FnOnce(Duration) -> R,
) -> R {
    let slack = Duration::from_nanos(SLACK.load(Relaxed)).max(least_slack);
    if timeout > slack {
        return sleep(timeout - slack);
    }
    let Some(own) = timer_slack() else { return sleep(timeout) };
    let set_slack = |nanos| _ = set_current_timer_slack(NonZero::new(nanos));
    set_slack(1000);
    let result = sleep(timeout);
    set_slack(own);
    result
}
