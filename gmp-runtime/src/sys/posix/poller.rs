//! What the selectors have in common.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, process};

/// A change in what a descriptor can do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PollEvent {
    pub token: u64,
    pub readable: bool,
    pub writable: bool,
    /// A hang-up, an error or urgent data, each of which can cut a transfer short.
    pub irregular: bool,
    /// The peer has hung up, or reading has been shut down.
    pub read_closed: bool,
}

/// The process that made a selector. A forked child shares an epoll instance and loses a kqueue, so
/// it must leave either alone.
#[derive(Debug)]
pub(crate) struct Creator(u32);

impl Creator {
    pub fn current() -> Self {
        Self(process::id())
    }

    pub fn check(&self) -> io::Result<()> {
        if process::id() != self.0 {
            return Err(io::Error::other("a runtime cannot be used after fork; build a new one"));
        }
        Ok(())
    }
}

/// Whether an epoll instance or a kqueue has an event. It takes none.
pub(crate) fn is_readable(queue: BorrowedFd<'_>) -> bool {
    // Not `rustix`, whose `ppoll` a seccomp filter may not expect.
    let mut query = libc::pollfd { fd: queue.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the array of one outlives the call.
    unsafe { libc::poll(&mut query, 1, 0) > 0 }
}
