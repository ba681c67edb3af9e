//! An M's status: the word through which it holds its P, and through which sysmon can take that.
//!
//! The M changes the word only from inside the scheduler, which it enters with a read-modify-write
//! and leaves with a store. Sysmon changes it only by compare-and-swap from "in user code". So
//! either the M enters first and the swap fails, or it enters second and learns that the P is gone.

use crate::primitives::AtomicWord;
use crate::units::ProcId;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const IN_SCHEDULER: u64 = 1;
const SUSPEND_WANTED: u64 = 1 << 1;
const GUEST: u64 = 1 << 2;
/// The P's number plus one, or zero for none.
const PROC_SHIFT: u32 = 3;
const PROC_MASK: u64 = 0x7ff << PROC_SHIFT;
const RUN_SHIFT: u32 = 14;

/// Whether an M is in the scheduler, which P it holds, and which run of user code it is in.
#[derive(Debug)]
pub struct StatusWord<W>(W);

/// A value of the [`StatusWord`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Status(u64);

impl<W: AtomicWord> Default for StatusWord<W> {
    /// In the scheduler, with no P.
    fn default() -> Self {
        Self(W::new(IN_SCHEDULER))
    }
}

impl<W: AtomicWord> StatusWord<W> {
    /// Enters the scheduler from user code. Until [`leave`](Self::leave), the P that the result
    /// names, if any, is the caller's alone. Only the M calls this.
    #[inline]
    pub fn enter(&self) -> Status {
        // Acquire: keeps the P's accesses behind this, as a signal handler on this thread sees them,
        // and pairs with `try_meet_holder_of`.
        let status = Status(self.0.fetch_add(IN_SCHEDULER, Acquire));
        debug_assert!(!status.in_scheduler(), "the M entered the scheduler twice");
        status
    }

    /// [`enter`](Self::enter), for a call that any code on this thread can make. A backend that
    /// made one would be given the P that the scheduler, further up the stack, is still using.
    #[inline]
    pub(crate) fn enter_checked(&self) -> Status {
        assert!(!self.get().in_scheduler(), "a run queue or an allocator called the runtime");
        self.enter()
    }

    /// Returns to user code. Only the M calls this.
    #[inline]
    pub fn leave(&self, status: Status) {
        // Release: pairs with `try_change`, so whoever takes the P sees all that was done to it.
        self.0.store(status.0, Release);
    }

    /// The word as it is now. Only its M can rely on the answer, and only for `in_scheduler`.
    #[inline]
    pub fn get(&self) -> Status {
        Status(self.0.load(Relaxed))
    }

    /// Changes the word from `seen`, if that is in user code and still current.
    pub(crate) fn try_change(&self, seen: Status, new: Status) -> bool {
        // Acquire: pairs with `leave`.
        !seen.in_scheduler() && self.0.compare_and_set(seen.0, new.0, Acquire)
    }

    /// Writes the word as it is, if its M holds `proc` and is in user code.
    pub(crate) fn try_meet_holder_of(&self, proc: ProcId) -> bool {
        let seen = self.get();
        // Release: pairs with the M's next `enter`. The caller's fence then pairs with its last `leave`.
        seen.proc() == Some(proc)
            && !seen.in_scheduler()
            && self.0.compare_and_set(seen.0, seen.0, Release)
    }
}

impl Status {
    /// The first status of a thread that the host does not own. It is never suspended, and loses
    /// its P whatever the preemption mode.
    pub const GUEST: Self = Self(GUEST);

    /// The P that the M holds.
    #[inline]
    pub fn proc(self) -> Option<ProcId> {
        (((self.0 & PROC_MASK) >> PROC_SHIFT) as ProcId).checked_sub(1)
    }

    /// The same, with `proc` as its P.
    #[inline]
    pub fn with_proc(self, proc: Option<ProcId>) -> Self {
        Self(self.0 & !PROC_MASK | proc.map_or(0, |proc| proc as u64 + 1) << PROC_SHIFT)
    }

    /// The start of a new run of user code, with a new time slice.
    #[inline]
    pub fn next_run(self) -> Self {
        Self((self.0 & !SUSPEND_WANTED).wrapping_add(1 << RUN_SHIFT))
    }

    /// Whether the M is in the scheduler, where nothing can be taken from it.
    #[inline]
    pub fn in_scheduler(self) -> bool {
        self.0 & IN_SCHEDULER != 0
    }

    /// Whether sysmon has asked for this run to be suspended.
    #[inline]
    pub fn suspend_wanted(self) -> bool {
        self.0 & SUSPEND_WANTED != 0
    }

    /// Whether this descends from [`GUEST`](Self::GUEST).
    #[inline]
    pub fn is_guest(self) -> bool {
        self.0 & GUEST != 0
    }

    pub(crate) fn wanting_suspend(self) -> Self {
        Self(self.0 | SUSPEND_WANTED)
    }

    pub(crate) fn run(self) -> u64 {
        self.0 >> RUN_SHIFT
    }
}
