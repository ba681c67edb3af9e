//! macOS's threads, through their Mach ports. Nothing here allocates.

use std::mem;

/// A thread of this process. Asking about one that has ended is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OsThread(libc::mach_port_t);

impl OsThread {
    pub fn current() -> Self {
        // SAFETY: the thread is alive. Unlike `mach_thread_self`, this takes no reference to the port.
        Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    /// Always `None`. The kernel starts threads for Grand Central Dispatch as they are needed, so no
    /// list holds every thread that could wake a G.
    pub fn all() -> Option<Vec<Self>> {
        None
    }

    /// Whether it sleeps in the kernel. A thread that waits for a core does not.
    pub fn is_asleep(self) -> bool {
        self.info().is_some_and(|info| {
            matches!(info.run_state, libc::TH_STATE_WAITING | libc::TH_STATE_UNINTERRUPTIBLE)
        })
    }

    /// The CPU time that it has used, in nanoseconds.
    pub fn cpu_time(self) -> Option<u64> {
        let nanos = |time: libc::time_value_t| {
            time.seconds as u64 * 1_000_000_000 + time.microseconds as u64 * 1_000
        };
        self.info().map(|info| nanos(info.user_time) + nanos(info.system_time))
    }

    fn info(self) -> Option<libc::thread_basic_info> {
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: the struct is plain numbers, `count` is its size, and a bad port gives an error.
        unsafe {
            let mut info: libc::thread_basic_info = mem::zeroed();
            let status = libc::thread_info(self.0, flavor, (&raw mut info).cast(), &mut count);
            (status == libc::KERN_SUCCESS).then_some(info)
        }
    }
}

/// A thread's end does nothing to the processes that it has started.
pub(crate) fn has_live_children() -> bool {
    false
}
