//! Waiting on many descriptors, through mio.

use crate::sys::posix::poller::{BATCH, Creator, Event, is_readable};
use mio::unix::SourceFd;
use mio::{Interest, Poll, Registry, Token};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const BELL: Token = Token(usize::MAX);

/// Room for one batch of events.
pub(crate) struct Events {
    slots: [Event; BATCH],
    len: usize,
    rang: bool,
}

impl Events {
    pub fn new() -> Self {
        let blank = Event {
            token: 0,
            readable: false,
            writable: false,
            irregular: false,
            read_closed: false,
        };
        Self { slots: [blank; BATCH], len: 0, rang: false }
    }

    /// The events of the descriptors that were added.
    pub fn iter(&self) -> impl Iterator<Item = Event> {
        self.slots[..self.len].iter().copied()
    }

    /// Whether the bell was among them.
    pub fn rang(&self) -> bool {
        self.rang
    }

    fn push(&mut self, event: &mio::event::Event) {
        self.slots[self.len] = Event {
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
    /// Written at one end and watched at the other. mio's own waker cannot be silenced.
    bell: (UnixStream, UnixStream),
    /// Set before the bell is written, since a `poll` may take the edge that was meant for a `wait`.
    ringing: AtomicBool,
    creator: Creator,
}

impl Selector {
    pub fn new() -> io::Result<Self> {
        let (poll, bell) = (Poll::new()?, UnixStream::pair()?);
        bell.0.set_nonblocking(true)?;
        bell.1.set_nonblocking(true)?;
        let registry = poll.registry().try_clone()?;
        registry.register(&mut SourceFd(&bell.1.as_raw_fd()), BELL, Interest::READABLE)?;
        let collector = Mutex::new((poll, mio::Events::with_capacity(BATCH)));
        let (ringing, creator) = (AtomicBool::new(false), Creator::current());
        Ok(Self { collector, registry, bell, ringing, creator })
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
    pub fn poll(&self, events: &mut Events) {
        (events.len, events.rang) = (0, false);
        if let Ok(mut collector) = self.collector.try_lock() {
            collect(&mut collector, events, Some(Duration::ZERO));
        }
    }

    /// Blocks until an event, the bell, a signal or the timeout. One thread at a time may do so.
    pub fn wait(&self, events: &mut Events, timeout: Option<Duration>) {
        /// A kqueue refuses a timeout of years. The caller comes back for the rest.
        const LONGEST: Duration = Duration::from_secs(24 * 3600);

        let mut collector = self.collector.lock().unwrap_or_else(PoisonError::into_inner);
        (events.len, events.rang) = (0, self.ringing.load(SeqCst));
        let timeout = if events.rang { Some(Duration::ZERO) } else { timeout };
        collect(&mut collector, events, timeout.map(|timeout| timeout.min(LONGEST)));
    }

    /// Ends every `wait` until `silence`.
    pub fn ring(&self) {
        self.ringing.store(true, SeqCst);
        // Each ring is silenced, so there is always room.
        let _ = (&self.bell.0).write(&[0]);
    }

    pub fn silence(&self) {
        self.ringing.store(false, SeqCst);
        let _ = (&self.bell.1).read(&mut [0; 64]);
    }
}

fn collect((poll, raw): &mut (Poll, mio::Events), events: &mut Events, timeout: Option<Duration>) {
    // The error is `EINTR`. The caller works out a new timeout and comes back.
    if poll.poll(raw, timeout).is_ok() {
        for event in raw.iter() {
            if event.token() == BELL { events.rang = true } else { events.push(event) }
        }
    }
}
