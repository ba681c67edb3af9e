//! Asking the kernel about a connection that other code owns, such as a TLS stream inside hyper.

use super::source::WaiterGuard;
use crate::driver::Readiness;
use crate::sys;
use socket2::SockRef;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

/// It keeps nothing open, and does nothing once the socket is gone.
#[allow(missing_debug_implementations, reason = "it is public only to a sealed trait")]
pub struct Monitor {
    pub(super) waiter: WaiterGuard<Arc<Readiness>>,
    /// Its source ends the readiness before it closes this or gives it up.
    pub(super) fd: RawFd,
}

impl Monitor {
    /// Ready once the peer has ended its writing or the connection has failed, even if what the peer
    /// sent before is still unread.
    pub(crate) fn poll_hung_up(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.waiter.0.poll_read_closed(&mut self.waiter.1, cx.waker())
    }

    /// How much of what has been written the peer's kernel has yet to accept.
    pub(crate) fn undelivered(&self) -> usize {
        self.with_fd(sys::socket::undelivered).and_then(Result::ok).unwrap_or(0)
    }

    /// Makes the close discard what is undelivered, which the kernel would otherwise keep for minutes.
    pub(crate) fn reset_on_close(&self) {
        self.with_fd(|fd| SockRef::from(&fd).set_linger(Some(Duration::ZERO)));
    }

    fn with_fd<R>(&self, call: impl FnOnce(BorrowedFd<'_>) -> R) -> Option<R> {
        // SAFETY: the descriptor is open until the readiness ends, which it cannot during the call.
        self.waiter.0.unless_ended(|| call(unsafe { BorrowedFd::borrow_raw(self.fd) }))
    }
}
