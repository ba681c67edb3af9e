//! Noticing when it is worth looking for a deadlock: no P is busy, no timer or socket is waited on,
//! and some thread has just gone to sleep. These are hints. The keeper does the proving.

use super::Handle;
use super::engine::{Engine, Shared};
use crate::lock::Lock;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// For a thread that works for no runtime, and so does not know whom to tell.
static RUNTIMES: Lock<Vec<Weak<dyn Engine>>> = Lock::new(Vec::new());
/// Whether the next such thread to sleep should tell them. It keeps the others off the lock.
static NEWS_WANTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Default)]
pub(crate) struct Lull {
    /// Sysmon sleeps, and deadlocks are to be reported.
    idle: AtomicBool,
    look_wanted: AtomicBool,
}

impl Lull {
    pub fn is_look_wanted(&self) -> bool {
        self.look_wanted.load(Relaxed)
    }

    /// From here on, a thread that goes to sleep asks for another look.
    pub fn begin_look(&self) -> bool {
        NEWS_WANTED.store(true, Relaxed);
        self.look_wanted.swap(false, Relaxed)
    }
}

impl Shared {
    /// Sysmon calls this as it goes to sleep and wakes.
    pub(super) fn set_idle(&self, idle: bool) {
        // Every park reads the flag, so it is written only when it changes.
        if self.settings.deadlock_report && (idle || self.lull.idle.load(Relaxed)) {
            self.lull.idle.store(idle, Relaxed);
            if idle {
                NEWS_WANTED.store(true, Relaxed);
                self.suspect_deadlock();
            }
        }
    }

    /// Says that the calling thread is about to sleep.
    #[inline]
    pub(super) fn suspect_deadlock(&self) {
        if self.lull.idle.load(Relaxed) && !self.lull.is_look_wanted() && !self.awaits_events() {
            self.lull.look_wanted.store(true, Relaxed);
            self.threads.keeper.unpark();
        }
    }

    /// Whether a timer or a socket could call a waker. It does not allocate.
    pub fn awaits_events(&self) -> bool {
        self.timers.iter().any(|timers| timers.will_fire()) || self.netpoll.has_waiters()
    }
}

pub(super) fn list_runtime(handle: &Handle) {
    RUNTIMES.lock().push(Arc::downgrade(&handle.0));
}

/// Even a weak reference would keep the runtime's own allocation.
pub(super) fn unlist_runtime(handle: &Handle) {
    let mut runtimes = RUNTIMES.lock();
    runtimes.retain(|runtime| !ptr::addr_eq(runtime.as_ptr(), Arc::as_ptr(&handle.0)));
    // A stale pointer in the spare room would hide the runtime's leaks from a leak checker.
    runtimes.shrink_to_fit();
}

/// [`Shared::suspect_deadlock`], for a thread that works for no runtime.
pub(super) fn suspect_deadlock_anywhere() {
    if NEWS_WANTED.load(Relaxed) && NEWS_WANTED.swap(false, Relaxed) {
        let runtimes: Vec<_> = RUNTIMES.lock().iter().filter_map(Weak::upgrade).collect();
        runtimes.iter().for_each(|runtime| runtime.shared().suspect_deadlock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_is_listed_until_it_shuts_down() {
        let runtime = crate::Runtime::builder().procs(1).build().unwrap();
        let own = Arc::downgrade(&runtime.handle().0);
        let is_listed = || RUNTIMES.lock().iter().any(|listed| listed.ptr_eq(&own));
        assert!(is_listed());
        drop(runtime);
        assert!(!is_listed());
    }
}
