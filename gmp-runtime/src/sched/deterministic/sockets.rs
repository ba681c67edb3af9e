//! The usual driver, with the kernel's own timers kept out of loopback connections.
//!
//! Loopback delivers a segment within the call that sends it. But TCP may hold one back until an earlier
//! one is acknowledged, and may put that acknowledgement off for 40 ms of real time. The virtual clock
//! would not wait for that. So small writes are never held back, and acknowledgements that are owed are
//! sent before the clock moves.

use crate::driver::{Driver, Netpoll, Readiness, Token};
use crate::sys::socket::acknowledge_now;
use crate::util::lock::Lock;
use socket2::SockRef;
use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

#[derive(Default)]
pub(super) struct Sockets {
    netpoll: Netpoll,
    /// The TCP sockets, by their tokens.
    tcp: Lock<BTreeMap<u64, RawFd>>,
    /// A waiter has been woken since the last flush.
    is_in_use: AtomicBool,
}

impl Sockets {
    pub fn needs_flush(&self) -> bool {
        self.is_in_use.load(Relaxed)
    }

    /// The caller polls afterwards, for what this has let through.
    pub fn flush(&self) {
        self.is_in_use.store(false, Relaxed);
        self.tcp.lock().values().copied().for_each(acknowledge_now);
    }

    fn note_use(&self, wakers: &[Waker]) {
        self.is_in_use.fetch_or(!wakers.is_empty(), Relaxed);
    }
}

impl Driver for Sockets {
    fn register(
        &self,
        fd: BorrowedFd<'_>,
        readiness: &Arc<Readiness>,
    ) -> io::Result<(Token, bool)> {
        let (token, is_first) = self.netpoll.register(fd, readiness)?;
        // Any other kind of descriptor refuses this.
        if SockRef::from(&fd).set_tcp_nodelay(true).is_ok() {
            self.tcp.lock().insert(token.0, fd.as_raw_fd());
            self.is_in_use.store(true, Relaxed);
        }
        Ok((token, is_first))
    }

    fn deregister(&self, fd: BorrowedFd<'_>, token: Token) {
        self.tcp.lock().remove(&token.0);
        self.netpoll.deregister(fd, token);
    }

    fn is_active(&self) -> bool {
        self.netpoll.is_active()
    }

    fn has_waiters(&self) -> bool {
        self.netpoll.has_waiters()
    }

    fn has_events(&self) -> bool {
        self.netpoll.has_events()
    }

    fn poll(&self, wakers: &mut Vec<Waker>) {
        self.netpoll.poll(wakers);
        self.note_use(wakers);
    }

    fn wait(&self, timeout: Option<Duration>, wakers: &mut Vec<Waker>) {
        self.netpoll.wait(timeout, wakers);
        self.note_use(wakers);
    }

    fn interrupt(&self) {
        self.netpoll.interrupt();
    }

    fn close(&self, wakers: &mut Vec<Waker>) {
        self.tcp.lock().clear();
        self.netpoll.close(wakers);
    }
}
