//! The usual driver: the network poller. Go: `netpoll.go`.

mod table;
#[cfg(test)]
mod tests;

use super::{Driver, Ended, Readiness, Token};
use crate::sys::{PollEvents, Selector};
use crate::util::lock::Lock;
use gmp_core::tuning::{LONG_POLL, LONG_POLL_DIVISOR};
use gmp_queues::sync::{AtomicU8, AtomicUsize, OnceLock};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;
use std::time::Duration;
use table::Table;

/// The states of the poller. Only an interrupt that finds it `BLOCKED` costs a system call.
const AWAKE: u8 = 0;
const BLOCKED: u8 = 1;
const INTERRUPTED: u8 = 2;

#[derive(Default)]
pub(crate) struct Netpoll {
    /// Made for the first descriptor, so a runtime without sockets opens nothing.
    selector: OnceLock<Selector>,
    creating: Lock<()>,
    table: Table,
    registered: AtomicUsize,
    poller: AtomicU8,
}

impl From<Ended> for io::Error {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Closed => Self::new(io::ErrorKind::NotConnected, "the socket has been closed"),
            Ended::ShutDown => Self::other("the runtime that the socket belongs to has shut down"),
        }
    }
}

impl Netpoll {
    fn selector(&self) -> io::Result<&Selector> {
        let _creating = self.selector.get().is_none().then(|| self.creating.lock());
        match self.selector.get() {
            Some(selector) => Ok(selector),
            None => Selector::new().map(|selector| self.selector.get_or_init(|| selector)),
        }
    }

    /// A descriptor that is readable when `poll` would find an event.
    #[cfg(feature = "tokio")]
    pub fn descriptor(&self) -> io::Result<std::os::fd::RawFd> {
        self.selector().map(AsRawFd::as_raw_fd)
    }

    fn dispatch(&self, events: &PollEvents, wakers: &mut Vec<Waker>) {
        for event in events.iter() {
            // So that the usual event allocates nothing under a lock.
            wakers.reserve(2);
            self.table.with(Token(event.token), |readiness| {
                readiness.set([event.readable, event.writable], event.irregular, wakers);
                if event.read_closed {
                    readiness.close_reading(wakers);
                }
            });
        }
    }
}

impl Driver for Netpoll {
    fn register(
        &self,
        fd: BorrowedFd<'_>,
        readiness: &Arc<Readiness>,
    ) -> io::Result<(Token, bool)> {
        // Descriptors in use have neighbouring numbers, which spreads them evenly.
        let token = self.table.insert(fd.as_raw_fd() as usize, readiness)?;
        let added = self.selector().and_then(|selector| selector.add(fd, token.0));
        added.inspect_err(|_| drop(self.table.remove(token)))?;
        // Release: whoever sees a socket sees the selector.
        Ok((token, self.registered.fetch_add(1, Release) == 0))
    }

    fn deregister(&self, fd: BorrowedFd<'_>, token: Token) {
        // A forked child may have inherited the table locked, by a thread that it does not have.
        let Some(selector) = self.selector.get().filter(|it| !it.is_inherited()) else { return };
        if self.table.remove(token).is_some() {
            selector.remove(fd);
            self.registered.fetch_sub(1, Relaxed);
        }
    }

    fn is_active(&self) -> bool {
        self.registered.load(Acquire) != 0
    }

    fn has_waiters(&self) -> bool {
        self.is_active() && self.table.any(Readiness::has_waiters)
    }

    fn has_events(&self) -> bool {
        self.is_active() && self.selector.get().is_some_and(Selector::has_events)
    }

    fn poll(&self, wakers: &mut Vec<Waker>) {
        let Some(selector) = self.selector.get() else { return };
        let mut events = PollEvents::new();
        selector.poll(&mut events);
        self.dispatch(&events, wakers);
    }

    fn wait(&self, timeout: Option<Duration>, wakers: &mut Vec<Waker>) {
        let Some(selector) = self.selector.get() else { return };
        let mut events = PollEvents::new();
        // Release: an `interrupt` that finds us blocked finds the selector too.
        let blocks = self.poller.compare_exchange(AWAKE, BLOCKED, Release, Relaxed).is_ok();
        if blocks {
            // epoll may end a wait late by a thousandth of it, and by five if the thread is niced. So a
            // long one ends early, and the caller comes back for the rest.
            let shorten = |time: Duration| {
                if time > LONG_POLL { time - time / LONG_POLL_DIVISOR } else { time }
            };
            selector.wait(&mut events, timeout.map(shorten));
        }
        // An interrupt that comes too late for this ends the next wait, which clears it.
        let interrupted = self.poller.swap(AWAKE, Acquire) == INTERRUPTED;
        if (blocks && interrupted) || events.interrupted() {
            selector.clear_interrupt();
        }
        self.dispatch(&events, wakers);
    }

    fn interrupt(&self) {
        if self.poller.swap(INTERRUPTED, AcqRel) == BLOCKED
            && let Some(selector) = self.selector.get()
        {
            selector.interrupt();
        }
    }

    fn close(&self, wakers: &mut Vec<Waker>) {
        self.table.close(wakers);
    }
}
