//! Asking the kernel to run our threads promptly.
//!
//! A thread passes its timer slack and its slice on to the threads and processes that it starts. The
//! flag that prevents the second can be cleared only with privileges. So a thread that runs a user's
//! code is tuned only while it sleeps, and has all its own settings back before it goes on.

use crate::sys::Slice;
use crate::sys::seccomp::allows_optional_calls;
use std::cell::Cell;
use std::mem;
use std::time::Duration;

/// How late the kernel lets a thread's timeouts be, unless it has been told otherwise.
const USUAL_SLACK: Duration = Duration::from_micros(50);

thread_local! {
    /// This thread's slack when it was last read.
    static SLACK: Cell<Duration> = const { Cell::new(USUAL_SLACK) };
}

/// Gives the calling thread slices of this length until the result is dropped. A thread with an unusual
/// policy is left alone.
pub(crate) fn shorten_slice(slice: Slice) -> impl Sized {
    struct Restore(Option<libc::sched_attr>);
    impl Drop for Restore {
        fn drop(&mut self) {
            // The rest is read again, since another thread may have changed this one's priority.
            self.0.inspect(|before| _ = change_slice(before.sched_runtime));
        }
    }
    Restore(change_slice(slice as u64))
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
    if let Some(nanos) = timer_slack() {
        SLACK.set(Duration::from_nanos(nanos));
    }
}

fn timer_slack() -> Option<u64> {
    // SAFETY: the call takes only numbers.
    allows_optional_calls()
        .then(|| unsafe { libc::prctl(libc::PR_GET_TIMERSLACK) })?
        .try_into()
        .ok()
}

/// Calls `sleep` with the timeout that makes it end after `timeout`, or else earlier.
///
/// The kernel ends a sleep up to its slack late, and unless another timer comes first, exactly that
/// late. The slack is the thread's, or `least_slack` if that is more.
pub(super) fn sleep_precisely<R>(
    timeout: Duration,
    least_slack: Duration,
    sleep: impl FnOnce(Duration) -> R,
) -> R {
    let slack = SLACK.get().max(least_slack);
    if timeout > slack {
        return sleep(timeout - slack);
    }
    let Some(own) = (!timeout.is_zero()).then(timer_slack).flatten() else { return sleep(timeout) };
    // SAFETY: the call takes only numbers.
    let set_slack = |nanos: u64| unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, nanos) };
    set_slack(1000);
    let result = sleep(timeout);
    set_slack(own);
    result
}
