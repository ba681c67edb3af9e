//! What a thread sleeps on in a wait, and what its wakers wake.
//!
//! An M has given its P up by then. If it is woken while no P is idle, it can only queue its G and sleep
//! again. So its waker queues the G in its place, and the M is not disturbed until a P is handed to it.

use crate::sched::{Shared, Worker};
use crate::util::lock::Lock;
use crate::util::{ParkId, Parker};
use gmp_core::MachineId;
use std::mem;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

#[derive(Default)]
pub(in crate::sched) struct WaitParker {
    parker: Parker,
    /// Its lock decides whether the M or its waker queues the G.
    machine: Lock<WaitingMachine>,
}

#[derive(Default)]
enum WaitingMachine {
    #[default]
    None,
    /// It sleeps on its own parker, which is the one that a hand-over wakes.
    Asleep(Arc<Shared>, MachineId),
    /// A waker has pinned it, and queues its G.
    Pinned,
}

/// How an M's sleep has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sched) enum Woken {
    /// It has to ask for a P.
    WithoutProc,
    /// Its G is queued, and it no longer counts among the threads that wait.
    Pinned,
}

impl WaitParker {
    /// Consumes a wake that has already come, if one has.
    pub fn take_wake(&self) -> bool {
        self.parker.take_wake()
    }

    /// The sleep that its thread is in, unless that has been woken.
    pub fn current_park(&self) -> Option<ParkId> {
        self.parker.current_park()
    }

    /// Sleeps until a wake, or the timeout.
    pub fn sleep(&self, timeout: Option<Duration>) {
        while !self.parker.park(timeout) && timeout.is_none() {}
    }

    /// The same, for an M that has released its P and will want another.
    pub fn sleep_as_machine(&self, worker: &Worker<'_>, timeout: Option<Duration>) -> Woken {
        *self.machine.lock() =
            WaitingMachine::Asleep(Arc::clone(worker.runtime()), worker.local().id());
        let park = || _ = worker.record().parker.park(timeout);
        // A waker that was meant for an earlier wait can pin it, and leave no wake on the parker.
        let is_pinned = || matches!(*self.machine.lock(), WaitingMachine::Pinned);
        while !self.parker.park_in(park) && timeout.is_none() && !is_pinned() {}
        match mem::take(&mut *self.machine.lock()) {
            WaitingMachine::Pinned => Woken::Pinned,
            _ => Woken::WithoutProc,
        }
    }

    /// `own` is the worker of the thread that wakes it.
    fn wake_machine(&self, own: Option<&Worker<'_>>) {
        let mut machine = self.machine.lock();
        let WaitingMachine::Asleep(runtime, id) = &*machine else { return };
        if let Some(own) = own.filter(|it| it.works_for(runtime))
            && let Some(g) = runtime.scheduler.pin_sleeper(own, *id)
        {
            runtime.threads.end_wait();
            *machine = WaitingMachine::Pinned;
            drop(machine);
            own.shared().scheduler.ready_sleeper(own, g);
        } else {
            runtime.threads.machines.get(*id).parker.unpark();
        }
    }
}

impl Wake for WaitParker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.parker.unpark_with(|| Worker::with_current(|own| self.wake_machine(own)));
    }
}
