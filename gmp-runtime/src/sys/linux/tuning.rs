//! Asking the kernel to run our threads promptly.

use crate::sys::{OsThread, Slice};
use std::mem;

impl OsThread {
    /// Asks for slices of this length. A thread with an unusual policy or a
    /// raised priority is left alone, since resetting on fork would take those from its children.
    pub fn set_slice(self, slice: Slice) {
        // SAFETY: the struct is plain numbers.
        let mut attr: libc::sched_attr = unsafe { mem::zeroed() };
        let size = mem::size_of_val(&attr);
        // SAFETY: `attr` is writable for `size` bytes.
        let read =
            unsafe { libc::syscall(libc::SYS_sched_getattr, self.0, &raw mut attr, size, 0) };
        if read != 0 || attr.sched_policy != libc::SCHED_OTHER as u32 || attr.sched_nice < 0 {
            return;
        }
        attr.sched_runtime = slice as u64;
        attr.sched_flags = libc::SCHED_FLAG_RESET_ON_FORK as u64;
        // SAFETY: `attr` is readable for the size that the kernel put in it.
        unsafe { libc::syscall(libc::SYS_sched_setattr, self.0, &raw const attr, 0) };
    }
}

/// Lets this thread's timeouts run a microsecond late, not the usual fifty.
pub(crate) fn tighten_timer_slack() {
    // SAFETY: the call takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as libc::c_ulong) };
}
