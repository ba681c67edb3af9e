//! The scheduler of a deterministic runtime, in which a seed makes every choice.
//!
//! It takes the place of `gmp-core`'s behind [`AnyScheduler`], so other runtimes run none of this. The
//! Gs, timers, channels and sockets are the usual ones.
//!
//! # One P
//! There is one P, and only the thread that holds it runs the program. That is an M, or a caller of
//! `block_on`, which is a *guest*. A thread that waits keeps its stack and passes the P on. When it is
//! woken, a stand-in for it joins the ready Gs, and whoever picks that hands the P back. No thread ever
//! races with another, so the order of the picks is all that there is to choose.
//!
//! While there is no guest, nobody holds the P, or the Gs would race with the code outside. They run
//! without one only during shutdown, or once code outside has made one ready and left it for a second.
//!
//! # Where Gs interleave
//! Operations on locks, channels, sockets and timers already spend a budget, and yield when it is gone.
//! Each run gets a small random one, so a G may yield before any of them, even if it need not wait.
//!
//! # Time
//! When no G is ready, the M that holds the P moves the clock to the next timer. If there is none, that is
//! a deadlock. It unwinds every thread that waits, and the guest then panics with the dump.
//!
//! Two things could keep a test from either. Gs that poll with `yield_now` are always ready, so after many
//! yields they count as waiting. And the *upkeep* timers of a lock's waiters can tick for ever, so the clock
//! stops for only so many of them in a row.
//!
//! # Threads that block
//! A blocking call keeps the P, so what it does stays in order. But it may be waiting for another G. So a
//! watcher takes the P from a thread that sleeps for long. That thread gets it back only when no G is
//! ready, which makes the moment of its return matter little. Meanwhile the clock stands still.
//!
//! | file | what it holds |
//! |---|---|
//! | `choices.rs` | the random numbers, and the ready Gs in their random order |
//! | `state.rs` | who holds the P, and what every other thread waits for |
//! | `machine.rs` | an M's loop, with the clock and the verdict of a deadlock |
//! | `waiting.rs` | a thread that waits, and guests |
//! | `sockets.rs` | keeping the kernel's own timers out of a loopback connection |
//! | `watcher.rs` | the one thread that looks at the real time |
//! | `wind_down.rs` | the first part of shutdown |

mod choices;
mod machine;
mod sockets;
mod state;
mod waiting;
mod watcher;
mod wind_down;

pub(crate) use waiting::offer_proc;

use super::erased::AnyScheduler;
use super::threads::start_machine;
use super::{Settings, Shared, Worker};
use crate::driver::{Alert, Clock, Timers};
use crate::events::{Counters, ProcStats, RecordKind};
use crate::g::Runnable;
use crate::sys;
use crate::util::lock::{Guard, Lock};
use crate::util::unwind::abort_on_panic;
use gmp_core::{
    Counts, Event, MachineId, Nanos, NewMachine, Preemption, ProcActivity, ProcId, Sysmon,
    ThreadCounts,
};
use sockets::Sockets;
use state::{Holder, State};
use std::process;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::sync::{Arc, Weak};

/// What the builder chose.
#[derive(Clone, Copy)]
pub(crate) struct Seed {
    pub number: u64,
    /// Prints the dump, which is in a layer above this one.
    pub dump: fn(&Shared) -> String,
}

pub(crate) struct Deterministic {
    seed: Seed,
    runtime: Weak<Shared>,
    state: Lock<State>,
    sockets: Arc<Sockets>,
    /// The timers with which locks and channels look after their waiters.
    pub upkeep: Timers,
    /// Written under the lock.
    counters: Counters,
}

impl Deterministic {
    /// Also changes the `settings` that its runtime must have.
    pub(super) fn new(seed: Seed, runtime: &Weak<Shared>, settings: &mut Settings) -> Self {
        let (sockets, alert): (Arc<Sockets>, Weak<dyn Alert>) = (Arc::default(), runtime.clone());
        settings.clock = Clock::new_virtual();
        settings.driver = Some(sockets.clone());
        settings.config.preemption = Preemption::Off;
        Self {
            seed,
            runtime: runtime.clone(),
            state: Lock::new(State::new(seed.number)),
            sockets,
            upkeep: Timers::new(settings.clock.clone(), alert),
            counters: Counters::default(),
        }
    }

    pub(super) fn runtime(&self) -> Arc<Shared> {
        self.runtime.upgrade().expect("the scheduler is a part of its runtime")
    }

    /// Gives the P to whoever is next, and unlocks.
    fn pass_proc(&self, mut state: Guard<'_, State>, runtime: &Arc<Shared>) {
        // Only an M's loop calls wakers, so that none runs in the middle of a wait.
        let needs_machine = runtime.drivers.io.is_active() || self.timer_is_due(runtime);
        let next = state.pass_proc(needs_machine);
        self.record(
            runtime,
            if next == Holder::Nobody {
                Event::Parked
            } else {
                Event::Began(ProcActivity::HandOver)
            },
        );
        let starts_machine = next == Holder::NewMachine && !state.take_first_machine();
        drop(state);
        if let Holder::Thread(thread) = next {
            unpark(runtime, thread);
        } else if starts_machine && let Err(error) = start_machine(runtime) {
            let seed = self.seed.number;
            sys::warn(format_args!(
                "out of threads with seed {seed}: the OS refused one ({error})"
            ));
            process::abort();
        }
    }

    /// For a thread that stops running the program. It may have lost the P already.
    fn leave_proc(&self, mut state: Guard<'_, State>, worker: &Worker<'_>) {
        if state.is_held_by(worker.local().id()) {
            return self.pass_proc(state, worker.runtime());
        }
        state.unblock(worker.local().id());
        self.alert(state);
    }

    /// Sleeps until this thread holds the P. `None` if the scheduler stops first.
    fn await_proc(&self, worker: &Worker<'_>) -> Option<Guard<'_, State>> {
        loop {
            let state = self.state.lock();
            if state.is_stopped {
                return None;
            }
            if state.is_held_by(worker.local().id()) {
                return Some(state);
            }
            drop(state);
            worker.record().parker.park(None);
        }
    }

    /// Tells the P's holder, which may be asleep for want of work, of a change by another thread.
    fn alert(&self, state: Guard<'_, State>) {
        let holder = state.holder();
        drop(state);
        if let Holder::Thread(thread) = holder {
            unpark(&self.runtime(), thread);
        }
    }

    fn timer_is_due(&self, runtime: &Shared) -> bool {
        let next = runtime.drivers.timers[0].next_deadline().min(self.upkeep.next_deadline());
        next <= runtime.drivers.clock.now()
    }

    /// The caller has the lock.
    fn record(&self, runtime: &Shared, event: Event) {
        self.counters.count(event);
        if event != Event::Ran {
            runtime.events.proc_tracks[0].record(|| RecordKind::Proc(event));
        }
    }

    fn ready(&self, worker: &Worker<'_>, g: Runnable) {
        let mut state = self.state.lock();
        worker.shared().events.proc_tracks[0].record(|| RecordKind::Wake(g.id()));
        state.ready.push_woken(g);
        if !state.is_held_by(worker.local().id()) {
            self.alert(state);
        }
    }
}

fn unpark(runtime: &Shared, thread: MachineId) {
    runtime.threads.machines.get(thread).parker.unpark_with(|| runtime.drivers.io.interrupt());
}

impl AnyScheduler for Deterministic {
    fn deterministic(&self) -> Option<&Deterministic> {
        Some(self)
    }

    fn queue_name(&self) -> &'static str {
        "deterministic"
    }

    fn counts(&self) -> Counts {
        self.state.lock().counts()
    }

    // It has one P, whatever is asked for.
    fn wanted_procs(&self) -> usize {
        1
    }

    fn made_procs(&self) -> usize {
        1
    }

    fn idle_procs(&self) -> usize {
        self.counts().idle_procs
    }

    fn set_procs(&self, _: usize, _: &Shared) {}

    fn set_cpus(&self, _: usize) {}

    fn proc_stats(&self, _: ProcId) -> ProcStats {
        self.counters.read(self.state.lock().ready.len())
    }

    fn note_resume(&self, _: ProcId) {}

    fn queued(&self, _: ProcId) -> [usize; 2] {
        [self.state.lock().ready.len(), 0]
    }

    fn add_machine(&self) -> MachineId {
        self.state.lock().threads.insert(())
    }

    fn remove_machine(&self, machine: MachineId) {
        self.state.lock().threads.remove(machine);
    }

    // It has no spawner to ask these.
    fn needs_new_machine(&self, _: ThreadCounts) -> NewMachine {
        NewMachine::NotNeeded
    }

    fn spares_wanted(&self, _: ThreadCounts) -> usize {
        0
    }

    fn run(&self, worker: &Worker<'_>, _: MachineId) {
        abort_on_panic(|| self.run_machine(worker));
    }

    fn ready_spawned(&self, worker: &Worker<'_>, g: Runnable) {
        self.ready(worker, g);
    }

    fn ready_woken(&self, worker: &Worker<'_>, g: Runnable) {
        self.ready(worker, g);
    }

    fn ready_joiner(&self, worker: &Worker<'_>, g: Runnable) {
        self.ready(worker, g);
    }

    fn ready_global(&self, g: Runnable) {
        let mut state = self.state.lock();
        state.ready_from_outside(g);
        self.alert(state);
        // `Shared::ready_global` counts on this.
        fence(SeqCst);
    }

    fn alert_poller(&self, _: Nanos) {
        self.alert(self.state.lock());
    }

    /// A blocking call keeps the P.
    fn release_proc(&self, _: &Worker<'_>) -> Option<ProcId> {
        None
    }

    /// Its waits go through `waiting.rs`, so it has no sleeper to pin.
    fn pin_sleeper(&self, _: &Worker<'_>, _: MachineId) -> Option<Runnable> {
        None
    }

    fn ready_sleeper(&self, worker: &Worker<'_>, g: Runnable) {
        self.ready(worker, g);
    }

    fn await_hand_over(&self, worker: &Worker<'_>) {
        self.regain_proc(worker, None);
    }

    fn regain_proc(&self, worker: &Worker<'_>, _: Option<ProcId>) {
        if worker.local().wants_proc() {
            self.end_blocking(worker);
        }
    }

    // It has no sysmon, and sends no signal.
    fn suspend_if_asked(&self, _: &Worker<'_>) {}

    fn leave_proc_if_asked(&self, _: &Worker<'_>) {}

    fn round(&self, _: &mut Sysmon) -> Nanos {
        gmp_core::NEVER
    }

    fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        let threads: Vec<_> = state.threads.iter().map(|(thread, ())| thread).collect();
        drop(state);
        let runtime = self.runtime();
        threads.into_iter().for_each(|thread| unpark(&runtime, thread));
    }

    fn drain_one(&self) -> Option<Runnable> {
        self.state.lock().ready.pop()
    }
}
