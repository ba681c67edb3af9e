//! The sources of wake-ups other than Gs: time and I/O. They hand wakers to the scheduler, which
//! calls them.

mod clock;
mod netpoll;
mod readiness;
mod timers;
#[cfg(feature = "tokio")]
mod tokio_driver;

pub(crate) use clock::Clock;
pub(crate) use netpoll::Netpoll;
pub(crate) use readiness::{Direction, Ended, Readiness, SocketWaiter};
pub(crate) use timers::{Alert, TimerKey, Timers};
#[cfg(feature = "tokio")]
pub(crate) use tokio_driver::TokioDriver;

use gmp_core::ProcTable;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

/// Waits for I/O on behalf of a runtime's Ms. The scheduler and the sockets know it only by this
/// trait. [`Netpoll`] is the usual one, on epoll or kqueue. A driver may call wakers itself, in place
/// of appending them.
pub(crate) trait Driver: Send + Sync {
    /// Sends `fd`'s events to `readiness`. It also returns whether that made the driver active, in
    /// which case the caller must alert the poller.
    fn register(&self, fd: BorrowedFd<'_>, readiness: &Arc<Readiness>)
    -> io::Result<(Token, bool)>;

    /// Undoes `register`, before `fd` is closed. A second call with the same token does nothing.
    fn deregister(&self, fd: BorrowedFd<'_>, token: Token);

    /// Whether it has anything to watch. If not, no M polls it. This takes no lock.
    fn is_active(&self) -> bool;

    /// Whether an event could wake anything. It does not allocate.
    fn has_waiters(&self) -> bool;

    /// Whether `poll` would find an event. Sysmon calls this, so it neither locks nor allocates.
    fn has_events(&self) -> bool;

    /// Whether `has_events` cannot tell until some thread has polled. Sysmon calls this.
    fn needs_polling(&self) -> bool {
        false
    }

    /// Says that such a poll has woken Gs, which makes `has_events` true until the next.
    fn note_events(&self) {}

    /// Whether a poll or wait has been asleep on a lock since the last call. Sysmon calls this.
    fn is_stuck(&self) -> bool {
        false
    }

    /// Appends the wakers of what is ready now. Several threads may call this at once.
    fn poll(&self, wakers: &mut Vec<Waker>);

    /// The same, but it first blocks until an event, `interrupt` or the timeout, or for less. One
    /// thread at a time calls this, and only after `is_active` was true.
    fn wait(&self, timeout: Option<Duration>, wakers: &mut Vec<Waker>);

    /// Ends the current `wait`, or else the next. A signal handler may call this.
    fn interrupt(&self);

    /// Does now whatever the calling thread's first `interrupt` would allocate for.
    fn prepare_to_interrupt(&self) {}

    /// Appends the wakers of all waiters. I/O fails from now on.
    fn close(&self, wakers: &mut Vec<Waker>);
}

/// What a driver knows one registration by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(pub u64);

/// One runtime's clock, timers and I/O driver.
pub(crate) struct Drivers {
    pub clock: Clock,
    /// One set for each P.
    pub timers: ProcTable<Arc<Timers>>,
    pub io: Arc<dyn Driver>,
    alert: Weak<dyn Alert>,
}

impl Drivers {
    /// It has no timers yet.
    pub fn new(
        most_procs: usize,
        clock: Clock,
        io: Arc<dyn Driver>,
        alert: Weak<dyn Alert>,
    ) -> Self {
        Self { timers: ProcTable::with_capacity(most_procs), clock, io, alert }
    }

    /// Sees that there are timers for `procs` Ps.
    pub fn grow_to(&self, procs: usize) {
        self.timers
            .grow_to(procs, |_| Arc::new(Timers::new(self.clock.clone(), self.alert.clone())));
    }

    /// Whether a timer or a socket could call a waker. It does not allocate.
    pub fn may_wake(&self) -> bool {
        self.timers.iter().any(|timers| timers.will_fire()) || self.io.has_waiters()
    }
}
