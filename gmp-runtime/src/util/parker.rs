//! Putting one thread to sleep until another wants it. A wake that comes first is remembered.

use crate::sys::{self, futex};
use gmp_core::Nanos;
use gmp_queues::sync::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

const EMPTY: u32 = 0;
const NOTIFIED: u32 = 1;
const ON_FUTEX: u32 = 2;
const ELSEWHERE: u32 = 3;

#[derive(Debug, Default)]
pub(crate) struct Parker {
    state: AtomicU32,
    /// How many sleeps have ended. Only the sleeper writes it.
    parks: AtomicU32,
}

/// Tells one sleep on a parker from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParkId(usize, u32);

impl Parker {
    /// Sleeps until `unpark` or the timeout, or for less. Returns whether it was unparked.
    pub fn park(&self, timeout: Option<Duration>) -> bool {
        self.sleep(ON_FUTEX, || futex::wait(&self.state, ON_FUTEX, timeout))
    }

    /// The same, with a deadline on the system's clock.
    pub fn park_until(&self, deadline: Nanos) -> bool {
        self.park(sys::time_until(deadline))
    }

    /// The same, but it sleeps in `block`, which `unpark_with` must be able to interrupt.
    pub fn park_in(&self, block: impl FnOnce()) -> bool {
        self.sleep(ELSEWHERE, block)
    }

    /// Consumes a wake that has already come, if one has.
    pub fn take_wake(&self) -> bool {
        self.state.load(Relaxed) == NOTIFIED && self.sleep(ON_FUTEX, || {})
    }

    fn sleep(&self, place: u32, block: impl FnOnce()) -> bool {
        // Release: pairs with `current_park`, which must not give this sleep the number of the last.
        if self.state.compare_exchange(EMPTY, place, Release, Relaxed).is_ok() {
            block();
        }
        self.parks.store(self.parks.load(Relaxed).wrapping_add(1), Relaxed);
        // Acquire: pairs with the swap in `unpark_with`, for whatever the wake announces.
        self.state.swap(EMPTY, Acquire) == NOTIFIED
    }

    /// The sleep that its thread is in, unless that has been woken.
    pub fn current_park(&self) -> Option<ParkId> {
        let asleep = matches!(self.state.load(Acquire), ON_FUTEX | ELSEWHERE);
        asleep.then(|| ParkId(std::ptr::from_ref(self).addr(), self.parks.load(Relaxed)))
    }

    pub fn unpark(&self) {
        self.unpark_with(|| unreachable!("this thread parks only on its futex"));
    }

    pub fn unpark_with(&self, interrupt: impl FnOnce()) {
        match self.state.swap(NOTIFIED, Release) {
            ON_FUTEX => futex::wake(&self.state),
            ELSEWHERE => interrupt(),
            _ => {}
        }
    }
}
