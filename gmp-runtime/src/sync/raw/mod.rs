//! The protocols under the public types, with no data, no futures and no `unsafe`.
//!
//! The loom models include the other files here, with their own items under the names below.

pub(super) mod counter;
pub(super) mod mutex;
pub(super) mod permits;
pub(crate) mod wait_list;

use crate::g::WakerId;
use crate::g::unwind::contain;
use crate::lock::{Guard, Lock};
use std::sync::atomic::AtomicUsize;
use wait_list::{Queue, WaitList};

// The constructors are here because loom's types cannot be made in a `const fn`.

impl<T> WaitList<T> {
    pub const fn new() -> Self {
        Self(Lock::new(Queue::new()))
    }
}

impl mutex::RawMutex {
    pub const fn new() -> Self {
        Self { state: AtomicUsize::new(0), waiters: WaitList::new() }
    }
}

impl permits::Permits {
    pub const fn new(count: usize) -> Self {
        Self { state: AtomicUsize::new(count), waiters: WaitList::new() }
    }
}

impl counter::Counter {
    pub const fn new() -> Self {
        Self { state: AtomicUsize::new(0), waiters: WaitList::new() }
    }
}
