//! Where sysmon sleeps.
//!
//! It has to watch any G that runs, but under a light load each is done long before a first round
//! could matter, and waking a second thread for it would double the cost. So a P that becomes busy
//! only sets a timer for sysmon, and cancels that if it is soon idle again.

use crate::sys::WakeTimer;
use crate::util::Parker;
use gmp_core::tuning::SYSMON_WAKE_DELAY;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[derive(Debug)]
pub(in crate::sched) struct SysmonParker {
    parker: Parker,
    timer: Option<WakeTimer>,
    /// A seccomp filter has come that may forbid waiting for the timer. Sysmon sets this before it lists
    /// itself as asleep, so whoever then takes a P from the idle lists sees it.
    has_given_up: AtomicBool,
}

impl Default for SysmonParker {
    fn default() -> Self {
        Self { parker: Parker::default(), timer: WakeTimer::new(), has_given_up: false.into() }
    }
}

impl SysmonParker {
    fn timer(&self) -> Option<&WakeTimer> {
        self.timer.as_ref().filter(|_| !self.has_given_up.load(Relaxed))
    }

    /// Sleeps for that long or less. Only a sleep with no timeout ends on `wake_soon`.
    pub fn park(&self, timeout: Option<Duration>) {
        match self.timer().filter(|_| timeout.is_none()) {
            Some(timer) if timer.is_usable() => _ = self.parker.park_in(|| timer.wait()),
            // The timer may have been set already, so it makes another round before it sleeps.
            Some(_) => self.has_given_up.store(true, Relaxed),
            None => _ = self.parker.park(timeout),
        }
    }

    pub fn wake(&self) {
        self.parker.unpark_with(|| self.timer.iter().for_each(WakeTimer::interrupt));
    }

    pub fn wake_soon(&self) {
        if !self.timer().is_some_and(|timer| timer.set(Some(SYSMON_WAKE_DELAY))) {
            self.wake();
        }
    }

    /// Undoes `wake_soon`, if there is still time.
    pub fn cancel_wake(&self) {
        self.timer().inspect(|timer| _ = timer.set(None));
    }
}
