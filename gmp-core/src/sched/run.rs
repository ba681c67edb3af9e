//! The M loop. The runtime, the loom models and the simulator all run this one.
//! Go: `mstart` and `schedule`.
//!
//! ```text
//!                   WithoutProc::Resume
//!   idle_step  ───────────────────────────▶  find_runnable ──▶ run a G, fire timers,
//!     │   ▲    ◀───────────────────────────        ▲           poll the network, or pause
//!     ▼   │     no work, or the P has gone         └───────────────────┘
//!     park
//! ```
//!
//! An M is either *in the scheduler*, where its P cannot be taken, or *in user code*, where sysmon
//! may take it. Gs and wakers run in user code, so the M checks its status after each.

use super::park::{Arrival, Parking, WithoutProc};
use super::steal::Search;
use super::{Next, Scheduler};
use crate::primitives::Exclusive;
use crate::status::Status;
use crate::traits::{Batch, Cause, Event, Goroutine, Host, Machine, ProcActivity, Processor};
use crate::units::{MachineId, ProcId};

/// What an M's loop remembers from one step to the next.
#[derive(Debug)]
pub struct LoopState {
    pub(super) id: MachineId,
    pub(super) search: Search,
    pub(super) parking: Parking,
}

impl LoopState {
    /// The state of the new M that [`Scheduler::add_machine`] numbered `id`.
    pub fn new(id: MachineId) -> Self {
        Self { id, search: Search::default(), parking: Parking::default() }
    }
}

struct Loop<'a, 'thread, H: Host> {
    scheduler: &'a Scheduler<H>,
    machine: &'a H::M<'thread>,
    state: &'a mut LoopState,
    /// The wakers of fired timers and ready sockets, not yet called.
    wakers: Vec<H::Waker>,
}

impl<H: Host> Scheduler<H> {
    /// Runs Gs on `machine` until it retires or the scheduler stops. It starts with `proc`, if it
    /// holds one. Its status must be "in user code", as it is again afterwards.
    pub fn run(&self, machine: &H::M<'_>, state: &mut LoopState, proc: Option<ProcId>) {
        let mut this = Loop { scheduler: self, machine, state, wakers: Vec::new() };
        let arrival = proc.map_or(Arrival::Empty, |proc| this.use_proc(proc));
        let mut step = this.idle_step(arrival);
        machine.on_started();
        while let Some(arrival) = this.carry_out(step) {
            step = this.idle_step(arrival);
        }
    }
}

impl<H: Host> Loop<'_, '_, H> {
    fn idle_step(&mut self, arrival: Arrival) -> WithoutProc {
        self.scheduler.idle_step(self.state, arrival, self.machine.may_retire())
    }

    /// Returns how the M comes to its next idle step, or `None` if the loop is to end.
    fn carry_out(&mut self, step: WithoutProc) -> Option<Arrival> {
        if !matches!(step, WithoutProc::Resume(_)) && !self.wakers.is_empty() {
            // No P was free for these, so their Gs go to the global queue. This M is listed as
            // idle, so a waker that waits must not ask for a P.
            self.machine.local().without_proc(|| self.call_wakers());
            return (step != WithoutProc::Exit).then_some(Arrival::Empty);
        }
        match step {
            WithoutProc::Resume(proc) => Some(self.use_proc(proc)),
            WithoutProc::Park { until, poll } => {
                self.machine.park(until, poll.then_some(&mut self.wakers)).continue_value()?;
                Some(if self.wakers.is_empty() { Arrival::Empty } else { Arrival::WithWakers })
            }
            WithoutProc::Exit => None,
        }
    }

    /// Works for as long as the M has a P and the P has work.
    fn use_proc(&mut self, proc: ProcId) -> Arrival {
        let (scheduler, machine) = (self.scheduler, self.machine);
        let begin = |proc, activity| scheduler.proc(proc).record(Event::Began(activity));
        let entered = machine.status().enter().with_proc(Some(proc));
        begin(
            proc,
            if self.wakers.is_empty() { ProcActivity::Spinning } else { ProcActivity::Netpoll },
        );
        let mut status = self.wake_batch(entered, |_| {});
        let arrival = loop {
            let Some(proc) = status.proc() else { break Arrival::Empty };
            let Some(next) = self.run_gs(proc, &mut status) else { continue };
            match next {
                Next::Run(mut g) => {
                    machine.on_run(proc, &mut g);
                    let (after, again) = in_user_code::<H, _>(machine, status, || g.run(machine));
                    status = self.requeue(after, again);
                }
                Next::RunTimers(owner) => {
                    begin(proc, ProcActivity::Timers);
                    let (owner, host) = (scheduler.processor(owner), scheduler.host());
                    status = self.wake_batch(status, |due| owner.take_due_timers(host.now(), due));
                }
                Next::PollNetwork => {
                    begin(proc, ProcActivity::Netpoll);
                    status = self.wake_batch(status, |ready| machine.poll_network(ready));
                }
                Next::Pause(time) => {
                    begin(proc, ProcActivity::Spinning);
                    machine.pause(time, self.state.search.is_spinning());
                }
                Next::HandOver(target) => {
                    begin(proc, ProcActivity::HandOver);
                    if scheduler.hand_over(proc, target) {
                        break Arrival::Empty;
                    }
                }
                Next::GiveUp => break Arrival::GivingUp(proc),
            }
        };
        machine.on_idle();
        machine.status().leave(status.next_run().with_proc(None));
        arrival
    }

    /// Runs one G after another. Nearly every G runs from here, so it is a function of its own,
    /// which has the registers to itself.
    ///
    /// It returns any other step, and any G while the M is instrumented. `None` means that the status has
    /// changed, so the P may have.
    #[inline(never)]
    fn run_gs(&mut self, proc: ProcId, latest: &mut Status) -> Option<Next<H::G>> {
        let (scheduler, machine, mut status) = (self.scheduler, self.machine, *latest);
        let (search, held) = (&mut self.state.search, scheduler.held(proc));
        loop {
            let g = match held.with(
                #[inline(always)]
                |held| scheduler.next_step(search, held),
            ) {
                Next::Run(g) if !machine.is_instrumented() => g,
                next => {
                    *latest = status;
                    return Some(next);
                }
            };
            let (after, again) = in_user_code::<H, _>(
                machine,
                status,
                #[inline(always)]
                || g.run(machine),
            );
            status = status.next_run();
            if after != status {
                *latest = self.requeue(after, again);
                return None;
            }
            if let Some(g) = again {
                held.with(
                    #[inline(always)]
                    |held| scheduler.put(&mut held.local, g, Cause::Yield),
                );
            }
        }
    }

    /// Queues a G that was woken as it ran. The M has entered the scheduler at `status`.
    #[inline(never)]
    fn requeue(&self, status: Status, again: Option<H::G>) -> Status {
        let (machine, Some(mut g)) = (self.machine, again) else { return status };
        let Some(proc) = status.proc() else {
            return in_user_code::<H, _>(machine, status, || machine.queue_without_proc(g)).0;
        };
        if machine.is_instrumented() {
            machine.on_ready(proc, &mut g, Cause::Yield);
        }
        if let Some(g) = self.scheduler.ready_by_priority(g) {
            self.scheduler.ready_on(proc, g, Cause::Yield);
        }
        status
    }

    /// Calls the wakers that `collect` finds, and any that the last park found, as one batch.
    fn wake_batch(&mut self, status: Status, collect: impl FnOnce(&mut Vec<H::Waker>)) -> Status {
        let (scheduler, machine) = (self.scheduler, self.machine);
        let (status, batch) = in_user_code::<H, _>(machine, status, || {
            collect(&mut self.wakers);
            if !self.wakers.is_empty() {
                // A waker may block, and no P is woken while this M counts as spinning.
                scheduler.end_search(self.state);
                machine.local().batch().set(Batch::Begun);
                self.call_wakers();
            }
            machine.local().batch().replace(Batch::None)
        });
        if let (Batch::HasGs, Some(proc)) = (batch, status.proc()) {
            scheduler.end_batch(proc);
        }
        status
    }

    fn call_wakers(&mut self) {
        self.wakers.drain(..).for_each(|waker| self.machine.wake(waker));
    }
}

/// Leaves the scheduler for a new run of user code. The P may be gone afterwards, or be another.
#[inline(always)]
fn in_user_code<H: Host, R>(
    machine: &H::M<'_>,
    status: Status,
    f: impl FnOnce() -> R,
) -> (Status, R) {
    let (word, run) = (machine.status(), status.next_run());
    word.leave(run);
    let result = f();
    let status = word.enter();
    // Sysmon changes the status of an M that it interrupts.
    if status != run {
        machine.cancel_interrupt();
    }
    (status, result)
}
