//! The kernel, as far as the models need one. A lost wake-up shows as a deadlock.

use gmp_core::{NEVER, Nanos};
use loom::sync::{Condvar, Mutex};
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

pub type Ticks = ();

pub fn ticks() -> Ticks {}

pub fn now() -> Nanos {
    0
}

pub fn to_nanos(time: Duration) -> Nanos {
    time.as_nanos() as Nanos
}

/// Any deadline may come at any moment.
pub fn time_until(until: Nanos) -> Option<Duration> {
    (until != NEVER).then_some(Duration::ZERO)
}

pub mod futex {
    use super::{Condvar, Duration, Mutex};
    use loom::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::Relaxed;

    loom::lazy_static! {
        /// One queue, so a model sleeps on one word.
        static ref QUEUE: (Mutex<()>, Condvar) = Default::default();
    }

    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let queue = QUEUE.0.lock().unwrap();
        if word.load(Relaxed) == expected && timeout.is_none() {
            drop(QUEUE.1.wait(queue));
        }
    }

    pub fn wake(_: &AtomicU32) {
        let _queue = QUEUE.0.lock().unwrap();
        QUEUE.1.notify_one();
    }
}

/// A selector whose only event is its interrupt, which lasts until it is cleared.
#[derive(Default)]
pub struct Selector(Mutex<bool>, Condvar);

impl Selector {
    pub fn new() -> io::Result<Self> {
        Ok(Self::default())
    }

    pub fn add(&self, _: BorrowedFd<'_>, _: u64) -> io::Result<()> {
        Ok(())
    }

    pub fn remove(&self, _: BorrowedFd<'_>) {}

    pub fn is_inherited(&self) -> bool {
        false
    }

    pub fn has_events(&self) -> bool {
        false
    }

    pub fn poll(&self, _: &mut PollEvents) {}

    pub fn wait(&self, events: &mut PollEvents, timeout: Option<Duration>) {
        let mut interrupted = self.0.lock().unwrap();
        while !*interrupted && timeout.is_none() {
            interrupted = self.1.wait(interrupted).unwrap();
        }
        events.0 = *interrupted;
    }

    pub fn interrupt(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    pub fn clear_interrupt(&self) {
        *self.0.lock().unwrap() = false;
    }
}

pub struct PollEvents(bool);

pub struct PollEvent {
    pub token: u64,
    pub readable: bool,
    pub writable: bool,
    pub irregular: bool,
    pub read_closed: bool,
}

impl PollEvents {
    pub fn new() -> Self {
        Self(false)
    }

    pub fn interrupted(&self) -> bool {
        self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = PollEvent> {
        std::iter::empty()
    }
}

pub(crate) fn to_instant(_: gmp_core::Nanos) -> std::time::Instant {
    unreachable!("no model has a virtual clock")
}
