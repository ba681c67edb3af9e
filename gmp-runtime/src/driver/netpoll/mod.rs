//! The network poller.

use gmp_core::Nanos;
use std::task::Waker;

#[derive(Debug, Default)]
pub(crate) struct Netpoll {}

impl Netpoll {
    /// Whether any descriptor is registered. It takes no lock.
    #[inline]
    pub fn has_sockets(&self) -> bool {
        false
    }

    /// Whether `poll` would find an event. Sysmon calls this, so it neither locks nor allocates.
    pub fn is_ready(&self) -> bool {
        false
    }

    /// Appends the wakers of the sockets that are ready now. Several threads may call this at once.
    pub fn poll(&self, _wakers: &mut Vec<Waker>) {}

    /// The same, but it first blocks until an event, `interrupt` or the deadline. Only the poller
    /// calls this, and only after `has_sockets` was true.
    pub fn wait(&self, _until: Nanos, _wakers: &mut Vec<Waker>) {}

    /// Ends the current `wait`, or else the next. A signal handler may call this.
    pub fn interrupt(&self) {}

    /// Appends the wakers of all waiters. I/O fails from now on.
    pub fn close(&self, _wakers: &mut Vec<Waker>) {}
}
