//! What the selectors have in common.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::os::fd::BorrowedFd;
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
    poll(&mut [PollFd::new(&queue, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}
