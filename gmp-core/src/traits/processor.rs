//! The P. Go: `p`.

use super::{Host, NextSlot, RunQueue};
use crate::units::{Nanos, ProcId};

/// A P: the permit that an M needs to run Gs. It has a queue of Gs, and timers.
pub trait Processor<H: Host> {
    /// Its local queue.
    type Queue: RunQueue<H::G>;

    /// Its `runnext` slot.
    type Slot: NextSlot<H::G>;

    /// A time no later than its earliest timer, or [`NEVER`](crate::NEVER). It must not block.
    fn next_timer(&self) -> Nanos;

    /// Removes timers that are due, and appends their wakers. Any M may call this.
    fn take_due_timers(&self, now: Nanos, wakers: &mut Vec<H::Waker>);

    /// Notes what happened to it. Only its holder calls this, which may be a signal handler.
    fn record(&self, event: Event);
}

/// Something that happened to a P.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// It began to choose its next step.
    Choosing,
    /// It picked a G.
    Ran,
    /// It began to do something other than run a G.
    Began(ProcActivity),
    /// It took Gs from another P.
    Stole {
        /// That P.
        victim: ProcId,
        /// How many it took.
        count: usize,
    },
    /// Its queue was full, and half went to the global queue.
    Overflowed,
    /// It found no work and went idle.
    Parked,
    /// It left an M that was blocked, or about to block.
    HandedOff,
    /// It left an M whose G had used up its time slice.
    Preempted,
}

/// What a P does when it is neither idle nor running a G.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcActivity {
    /// It looks for work.
    Spinning,
    /// It fires timers.
    Timers,
    /// It wakes the Gs whose sockets are ready.
    Netpoll,
    /// It is on its way to an M that waits in the middle of a G.
    HandOver,
    /// A thread that the host does not own has borrowed it.
    Guest,
}
