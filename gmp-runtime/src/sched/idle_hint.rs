//! Noticing when it is worth looking for a deadlock: no P is busy, no timer or socket is waited on,
//! and some thread has just gone to sleep. These are hints. The diagnostics do the proving.

use super::Shared;
use crate::util::lock::Lock;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// For a thread that works for no runtime, and so does not know whom to tell.
static RUNTIMES: Lock<Vec<Weak<Shared>>> = Lock::new(Vec::new());
/// Whether the next such thread to sleep should tell them. It keeps the others off the lock.
static TELL_RUNTIMES: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Default)]
pub(crate) struct IdleHint {
    /// Sysmon sleeps, and deadlocks are to be reported.
    idle: AtomicBool,
    look_wanted: AtomicBool,
}

impl IdleHint {
    pub fn is_look_wanted(&self) -> bool {
        self.look_wanted.load(Relaxed)
    }

    /// From here on, a thread that goes to sleep asks for another look.
    pub fn begin_look(&self) -> bool {
        TELL_RUNTIMES.store(true, Relaxed);
        self.look_wanted.swap(false, Relaxed)
    }
}

/// Sysmon calls this as it goes to sleep and wakes.
pub(super) fn set_idle(shared: &Shared, idle: bool) {
    // Every park reads the flag, so it is written only when it changes.
    if shared.settings.deadlock_report && (idle || shared.idle_hint.idle.load(Relaxed)) {
        shared.idle_hint.idle.store(idle, Relaxed);
        if idle {
            TELL_RUNTIMES.store(true, Relaxed);
            before_sleep(shared);
        }
    }
}

/// Says that the calling thread is about to sleep.
#[inline]
pub(super) fn before_sleep(shared: &Shared) {
    let hint = &shared.idle_hint;
    if hint.idle.load(Relaxed) && !hint.is_look_wanted() && !shared.drivers.may_wake() {
        hint.look_wanted.store(true, Relaxed);
        shared.threads.wake_spawner();
    }
}

/// The same, for a thread that works for no runtime.
pub(super) fn before_sleep_outside() {
    if TELL_RUNTIMES.load(Relaxed) && TELL_RUNTIMES.swap(false, Relaxed) {
        runtimes().iter().for_each(|runtime| before_sleep(runtime));
    }
}

/// Those of the process that have not shut down, oldest first.
pub(crate) fn runtimes() -> Vec<Arc<Shared>> {
    RUNTIMES.lock().iter().filter_map(Weak::upgrade).collect()
}

pub(super) fn list_runtime(shared: &Arc<Shared>) {
    RUNTIMES.lock().push(Arc::downgrade(shared));
}

/// Even a weak reference would keep the runtime's own allocation.
pub(super) fn unlist_runtime(shared: &Shared) {
    let mut runtimes = RUNTIMES.lock();
    runtimes.retain(|runtime| !ptr::eq(runtime.as_ptr(), shared));
    // A stale pointer in the spare room would hide the runtime's leaks from a leak checker.
    runtimes.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_is_listed_until_it_shuts_down() {
        let runtime = crate::Runtime::builder().procs(1).build().unwrap();
        let own = Arc::downgrade(&runtime.block_on(async { crate::current::runtime() }));
        let is_listed = || RUNTIMES.lock().iter().any(|listed| listed.ptr_eq(&own));
        assert!(is_listed());
        drop(runtime);
        assert!(!is_listed());
    }
}
