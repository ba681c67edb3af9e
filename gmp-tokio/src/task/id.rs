//! Telling tasks apart.

use crate::runtime::context;
use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The real tokio counts from 1, so in a log these do not meet its numbers for a long time.
const FIRST_NUMBER: u64 = 1_000_000_000_000;

/// The numbers that a thread takes at once, so that threads seldom share the counter.
const BATCH: u64 = 1000;

/// What tells a task from every other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(super) Owner);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Owner {
    Real(real::task::Id),
    G(NonZeroU64),
}

impl Id {
    #[inline]
    pub(super) fn next_number() -> NonZeroU64 {
        static UNTAKEN: AtomicU64 = AtomicU64::new(FIRST_NUMBER);
        thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
        let number = match NEXT.get() {
            next if next.is_multiple_of(BATCH) => UNTAKEN.fetch_add(BATCH, Relaxed),
            next => next,
        };
        NEXT.set(number + 1);
        NonZeroU64::new(number).expect("the numbers never run out")
    }
}

/// The id of the calling task. It panics outside one.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("Can't get a task id when not inside a task")
}

/// The id of the calling task, if there is one.
pub fn try_id() -> Option<Id> {
    // A G can run real tasks, in a `LocalSet` or a runtime of its own, and not the other way round.
    real::task::try_id().map(Owner::Real).or_else(|| context::task().map(Owner::G)).map(Id)
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Owner::Real(id) => fmt::Display::fmt(&id, f),
            Owner::G(number) => fmt::Display::fmt(&number, f),
        }
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Id({self})")
    }
}
