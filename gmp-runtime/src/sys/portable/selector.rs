//! Waiting on many descriptors, through mio.

use crate::sys::posix::poller::{Creator, PollEvent, is_readable};
use gmp_core::tuning::POLL_BATCH;
use mio::unix::SourceFd;
use mio::{Interest, Poll, Registry, Token};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const INTERRUPT: Token = Token(usize::MAX);

/// Room for one batch of events.
pub(crate) struct PollEvents {
    slots: [PollEvent; POLL_BATCH],
    len: usize,
    interrupted: bool,
}

impl PollEvents {
    pub fn new() -> Self {
        let blank = PollEvent {
            token: 0,
            readable: false,
            writable: false,
            irregular: false,
            read_closed: false,
        };
        Self { slots: [blank; POLL_BATCH], len: 0, interrupted: false }
    }

    /// The events of the descriptors that were added.
    pub fn iter(&self) -> impl Iterator<Item = PollEvent> {
        self.slots[..self.len].iter().copied()
    }

    /// Whether an interrupt was among them.
    pub fn interrupted(&self) -> bool {
        self.interrupted
    }

    fn push(&mut self, event: &mio::event::Event) {
        self.slots[self.len] = PollEvent {
            token: event.token().0 as u64,
            readable: event.is_readable() || event.is_read_closed() || event.is_error(),
            writable: event.is_writable() || event.is_write_closed() || event.is_error(),
            // A kqueue does not report urgent data, so a short transfer never proves anything.
            irregular: true,
            read_closed: event.is_read_closed(),
        };
        self.len += 1;
    }
}

#[derive(Debug)]
pub(crate) struct Selector {
    /// mio lets one thread collect at a time.
    collector: Mutex<(Poll, mio::Events)>,
    registry: Registry,
    /// Written at one end and watched at the other. mio's own waker cannot be cleared.
    pair: (UnixStream, UnixStream),
    /// Set before the pair is written, since a `poll` may take the edge that was meant for a `wait`.
    is_interrupted: AtomicBool,
    creator: Creator,
}

impl AsRawFd for Selector {
    fn as_raw_fd(&self) -> libc::c_int {
        self.registry.as_raw_fd()
    }
}

impl Selector {
    pub fn new() -> io::Result<Self> {
        let (poll, pair) = (Poll::new()?, UnixStream::pair()?);
        pair.0.set_nonblocking(true)?;
        pair.1.set_nonblocking(true)?;
        let registry = poll.registry().try_clone()?;
        registry.register(&mut SourceFd(&pair.1.as_raw_fd()), INTERRUPT, Interest::READABLE)?;
        let collector = Mutex::new((poll, mio::Events::with_capacity(POLL_BATCH)));
        let (is_interrupted, creator) = (AtomicBool::new(false), Creator::current());
        Ok(Self { collector, registry, pair, is_interrupted, creator })
    }

    /// Reports what `fd` can do now, and from then on each change.
    pub fn add(&self, fd: BorrowedFd<'_>, token: u64) -> io::Result<()> {
        self.creator.check()?;
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.registry.register(&mut SourceFd(&fd.as_raw_fd()), Token(token as usize), interest)
    }

    /// Events that have already been collected may still name `fd`'s token. The selector must not be
    /// [inherited](Self::is_inherited), or this would remove the parent's interest.
    pub fn remove(&self, fd: BorrowedFd<'_>) {
        // It fails only if there is nothing to remove.
        let _ = self.registry.deregister(&mut SourceFd(&fd.as_raw_fd()));
    }

    /// Whether this process is a fork of the one that made the selector.
    pub fn is_inherited(&self) -> bool {
        self.creator.check().is_err()
    }

    /// Whether `poll` would find anything. It takes no event, and no lock of ours.
    pub fn has_events(&self) -> bool {
        is_readable(self.registry.as_fd())
    }

    /// Collects the events that are there now, unless another thread is collecting them.
    pub fn poll(&self, events: &mut PollEvents) {
        (events.len, events.interrupted) = (0, false);
        if let Ok(mut collector) = self.collector.try_lock() {
            collect(&mut collector, events, Some(Duration::ZERO));
        }
    }

    /// Blocks until an event, an interrupt, a signal or the timeout. One thread at a time may do so.
    pub fn wait(&self, events: &mut PollEvents, timeout: Option<Duration>) {
        /// A kqueue refuses a timeout of years. The caller comes back for the rest.
        const LONGEST: Duration = Duration::from_secs(24 * 3600);

        let mut collector = self.collector.lock().unwrap_or_else(PoisonError::into_inner);
        (events.len, events.interrupted) = (0, self.is_interrupted.load(SeqCst));
        let timeout = if events.interrupted { Some(Duration::ZERO) } else { timeout };
        collect(&mut collector, events, timeout.map(|timeout| timeout.min(LONGEST)));
    }

    /// Ends every `wait` until `clear_interrupt`.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, SeqCst);
        // Each interrupt is cleared, so there is always room.
        let _ = (&self.pair.0).write(&[0]);
    }

    pub fn clear_interrupt(&self) {
        self.is_interrupted.store(false, SeqCst);
        let _ = (&self.pair.1).read(&mut [0; 64]);
    }
}

fn collect(
    (poll, raw): &mut (Poll, mio::Events),
    events: &mut PollEvents,
    timeout: Option<Duration>,
) {
    // The error is `EINTR`. The caller works out a new timeout and comes back.
    if poll.poll(raw, timeout).is_ok() {
        for event in raw.iter() {
            if event.token() == INTERRUPT { events.interrupted = true } else { events.push(event) }
        }
    }
}
