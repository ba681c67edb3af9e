//! The M, as its own thread sees it and as the others do. Go: `m`.

use super::{Cause, Host, Priority};
use crate::status::StatusWord;
use crate::units::{MachineId, Nanos, ProcId};
use std::cell::Cell;
use std::ops::ControlFlow;

/// An M: a thread that does what the scheduler decides. Only that thread calls these methods.
///
/// The `on_` methods let a host keep its own records, and do nothing by default.
pub trait Machine<H: Host> {
    /// What the scheduler keeps for this thread.
    fn local(&self) -> &MachineLocal;

    /// Its status.
    fn status(&self) -> &StatusWord<H::Word>;

    /// Sleeps until [`MachineHandle::unpark`], the deadline or less. If it is given `network`, it is
    /// the poller: a ready socket ends the sleep too, and its waker is appended there.
    ///
    /// `Break` makes [`run`](crate::Scheduler::run) return, for a host that cannot sleep.
    fn park(&self, until: Nanos, network: Option<&mut Vec<H::Waker>>) -> ControlFlow<()>;

    /// Sleeps in the middle of a G that waits for a P, until [`MachineHandle::unpark`] or less. If
    /// the G is `suspended`, this is in a signal handler. `Break` gives up the wait.
    fn park_pinned(&self, suspended: bool) -> ControlFlow<()>;

    /// Busy-waits, with a P. It is `spinning` if it counts among the Ms that look for work.
    fn pause(&self, time: Nanos, spinning: bool);

    /// Appends the wakers of the sockets that are ready now.
    fn poll_network(&self, wakers: &mut Vec<H::Waker>);

    /// Calls a waker. It is in user code, and may make Gs [`ready`](crate::Scheduler::ready).
    fn wake(&self, waker: H::Waker);

    /// Passes `g` to [`ready_global`](crate::Scheduler::ready_global). It is in user code.
    fn queue_without_proc(&self, g: H::G);

    /// Undoes [`MachineHandle::interrupt`]. It may be called when there is nothing to undo.
    fn cancel_interrupt(&self);

    /// Whether the thread may end when it is a spare.
    fn may_retire(&self) -> bool;

    /// Whether [`on_ready`](Self::on_ready) and [`on_run`](Self::on_run) are to be called, and each
    /// G's [priority](crate::Goroutine::priority) is to be asked for.
    fn is_instrumented(&self) -> bool {
        false
    }

    /// `g` is about to be queued on `proc`, which this M holds.
    fn on_ready(&self, _proc: ProcId, _g: &mut H::G, _cause: Cause) {}

    /// `g` is about to run on `proc`.
    fn on_run(&self, _proc: ProcId, _g: &mut H::G) {}

    /// Its G is about to go on after a wait for a P, with that P or without one.
    fn on_resume(&self, _proc: Option<ProcId>) {}

    /// It has looked for a P for the first time, so it no longer counts as starting.
    fn on_started(&self) {}

    /// It has no P to run Gs on, and may now park for good.
    fn on_idle(&self) {}
}

/// What other threads can do to an M. No method may block or allocate.
pub trait MachineHandle<W> {
    /// Its status.
    fn status(&self) -> &StatusWord<W>;

    /// Ends its current park, or else its next one.
    fn unpark(&self);

    /// Whether it is asleep in the kernel, as opposed to running or waiting for a core.
    fn is_asleep(&self) -> bool;

    /// The CPU time that it has used, if the host can tell. Asking should be cheap.
    fn cpu_time(&self) -> Option<Nanos> {
        None
    }

    /// Arranges that it calls [`suspend_if_asked`](crate::Scheduler::suspend_if_asked) once it has
    /// used `after` more CPU time. Returns `false` if that cannot be done.
    fn interrupt(&self, after: Nanos) -> bool;

    /// The priority of the G that it is in the middle of, when that asks for a P. Only its own thread
    /// calls this.
    fn priority(&self) -> Priority {
        Priority::Normal
    }

    /// Notes that it runs a G that hogs the CPU.
    fn mark_hog(&self);
}

/// The scheduler's state for one M that user code on that M can reach.
#[derive(Debug)]
pub struct MachineLocal {
    id: MachineId,
    batch: Cell<Batch>,
    wants_proc: Cell<bool>,
    /// Whether it has queued a pinned G since it last released a P.
    has_queued_sleeper: Cell<bool>,
}

/// Where an M is in calling a batch of wakers from timers or sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Batch {
    None,
    /// None of them has made a G ready on its P yet.
    Begun,
    HasGs,
}

impl MachineLocal {
    /// The state of the M that [`add_machine`](crate::Scheduler::add_machine) numbered `id`.
    pub fn new(id: MachineId) -> Self {
        Self {
            id,
            batch: Cell::new(Batch::None),
            wants_proc: Cell::new(true),
            has_queued_sleeper: Cell::new(false),
        }
    }

    /// Its number.
    pub fn id(&self) -> MachineId {
        self.id
    }

    /// Runs `f`, during which the M takes no P, even if `f` waits or spawns.
    pub fn without_proc<R>(&self, f: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<bool>, bool);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _restore = Restore(&self.wants_proc, self.wants_proc.replace(false));
        f()
    }

    /// Whether it is outside [`without_proc`](Self::without_proc).
    #[inline]
    pub fn wants_proc(&self) -> bool {
        self.wants_proc.get()
    }

    pub(crate) fn has_queued_sleeper(&self) -> &Cell<bool> {
        &self.has_queued_sleeper
    }

    #[inline]
    pub(crate) fn batch(&self) -> &Cell<Batch> {
        &self.batch
    }
}
