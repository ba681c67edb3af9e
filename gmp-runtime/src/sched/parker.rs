//! Putting one thread to sleep until another wants it. A wake that comes first is remembered.

use crate::sys::{self, futex};
use gmp_core::Nanos;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const EMPTY: u32 = 0;
const NOTIFIED: u32 = 1;
const ON_FUTEX: u32 = 2;
const ELSEWHERE: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Parker(AtomicU32);

impl Parker {
    /// Sleeps until `unpark` or the deadline, or for less. Returns whether it was unparked.
    pub fn park(&self, until: Nanos) -> bool {
        self.sleep(ON_FUTEX, || futex::wait(&self.0, ON_FUTEX, sys::time_until(until)))
    }

    /// The same, but it sleeps in `block`, which `unpark_with` must be able to interrupt.
    pub fn park_in(&self, block: impl FnOnce()) -> bool {
        self.sleep(ELSEWHERE, block)
    }

    /// Consumes a wake that has already come, if one has.
    pub fn take_wake(&self) -> bool {
        self.0.load(Relaxed) == NOTIFIED && self.sleep(ON_FUTEX, || {})
    }

    fn sleep(&self, place: u32, block: impl FnOnce()) -> bool {
        if self.0.compare_exchange(EMPTY, place, Relaxed, Relaxed).is_ok() {
            block();
        }
        // Acquire: pairs with the swap in `unpark_with`, for whatever the wake announces.
        self.0.swap(EMPTY, Acquire) == NOTIFIED
    }

    pub fn unpark(&self) {
        self.unpark_with(|| unreachable!("this thread parks only on its futex"));
    }

    pub fn unpark_with(&self, interrupt: impl FnOnce()) {
        match self.0.swap(NOTIFIED, Release) {
            ON_FUTEX => futex::wake(&self.0),
            ELSEWHERE => interrupt(),
            _ => {}
        }
    }
}
