//! The life of an M: it asks the policy what to do, and does it. Go: `mstart` and `schedule`.

use super::Worker;
use super::core::Core;
use super::engine::Engine;
use super::machine::Machine;
use super::worker::Delivery;
use crate::driver::trace::Chore;
use crate::g::{Phase, Runnable, ThreadState, unwind};
use crate::sys;
use gmp_core::{Arrival, Nanos, Next, ProcId, Rest, RunQueue, Seeker, Status};
use std::hint;
use std::task::Waker;

pub(super) struct RunLoop<'a, Q: RunQueue<Runnable>> {
    core: &'a Core<Q>,
    worker: &'a Worker<'a>,
    thread: &'a ThreadState,
    seeker: Seeker,
    /// The wakers of timers and sockets that have fired, and are yet to be called.
    events: Vec<Waker>,
}

impl<'a, Q: RunQueue<Runnable>> RunLoop<'a, Q> {
    pub fn new(core: &'a Core<Q>, worker: &'a Worker<'a>, thread: &'a ThreadState) -> Self {
        Self { core, worker, thread, seeker: Seeker::new(worker.id), events: Vec::new() }
    }

    /// Works until the M retires or the scheduler stops. Between Ps it counts as in user code.
    pub fn run(mut self) {
        let scheduler = &self.core.scheduler;
        let mut rest = scheduler.rest(&mut self.seeker, Arrival::Empty);
        self.worker.shared.threads.arrived();
        loop {
            let arrival = match rest {
                Rest::Resume(proc) => self.serve(proc),
                // There was no P to deliver them on, so their Gs go to the global queue.
                _ if !self.events.is_empty() => {
                    // The roster lists this M as idle, so a waker that waits must not ask for a P.
                    self.worker.without_proc(|| self.wake_events());
                    Arrival::Empty
                }
                Rest::Park { until, poll } => self.park(until, poll),
                Rest::Exit => return,
            };
            if rest == Rest::Exit {
                return;
            }
            rest = scheduler.rest(&mut self.seeker, arrival);
        }
    }

    fn park(&mut self, until: Nanos, poll: bool) -> Arrival {
        let (parker, netpoll) = (&self.worker.machine.parker, &self.worker.shared.netpoll);
        self.worker.shared.suspect_deadlock();
        let _short = self.worker.shared.shorten_slice_beside_hogs();
        if poll && netpoll.has_sockets() {
            parker.park_in(|| netpoll.wait(until, &mut self.events));
        } else {
            parker.park(until);
        }
        if self.events.is_empty() { Arrival::Empty } else { Arrival::WithEvents }
    }

    /// Runs Gs for as long as the M has a P and the P has work.
    fn serve(&mut self, proc: ProcId) -> Arrival {
        let (machine, scheduler) = (self.worker.machine, &self.core.scheduler);
        let entered = machine.tenure.enter().with_proc(Some(proc));
        let core = self.core;
        let begin = |proc, chore| core.trace_chore(Some(proc), chore);
        begin(proc, if self.events.is_empty() { Chore::Spinning } else { Chore::Netpoll });
        let mut status = self.deliver(entered, |_| {});
        let last = loop {
            let Some(proc) = status.proc() else { break None };
            let Some(next) = self.run_gs(proc, &mut status) else { continue };
            match next {
                Next::Run(g) => {
                    core.trace_run(proc, self.worker.id, &g);
                    core.shared().latencies.arrive(&g);
                    let (thread, phase) = (self.thread, core.shared().phase());
                    let run = || g.run(thread, &machine.doing, phase);
                    let (after, again) = in_user_code(machine, status.next_run(), run);
                    status = self.requeue(after, again.map(|g| self.worker.sample(g)));
                }
                Next::RunTimers(owner) => {
                    begin(proc, Chore::Timers);
                    let timers = &self.worker.shared.timers[owner];
                    status = self.deliver(status, |events| timers.take_due(sys::now(), events));
                }
                Next::PollNetwork => {
                    begin(proc, Chore::Netpoll);
                    let netpoll = &self.worker.shared.netpoll;
                    status = self.deliver(status, |events| netpoll.poll(events));
                }
                Next::Pause(nanos) => {
                    begin(proc, Chore::Spinning);
                    pause(nanos);
                }
                Next::HandOver(target) => {
                    begin(proc, Chore::HandOver);
                    if scheduler.hand_over(proc, target) {
                        break None;
                    }
                }
                Next::GiveUp => {
                    gmp_queues::flush_deferred();
                    break Some(proc);
                }
            }
        };
        // However the P went, this M may now park for good.
        self.worker.release_stacks(0);
        machine.tenure.leave(status.next_run().with_proc(None));
        if self.worker.ran_stackful.get() {
            self.seeker.never_retire();
        }
        last.map_or(Arrival::Empty, Arrival::GivingUp)
    }

    /// The loop that nearly every G runs from, kept apart so that it has the registers to itself.
    /// It returns any other step, and every step while the runtime is closing, tracing or sampling.
    /// `None` means that the P may have changed.
    #[inline(never)]
    fn run_gs(&mut self, proc: ProcId, latest: &mut Status) -> Option<Next<Runnable>> {
        let (core, machine, mut status) = (self.core, self.worker.machine, *latest);
        let (scheduler, local) = (&core.scheduler, core.local(proc));
        loop {
            // SAFETY: we are in the scheduler, and `status`, which names this P, is from our entry.
            let g = match scheduler.find_runnable(&mut self.seeker, unsafe { local.get() }) {
                Next::Run(g) if !core.shared().is_unusual() => g,
                next => {
                    *latest = status;
                    return Some(next);
                }
            };
            status = status.next_run();
            let (after, again) = in_user_code(
                machine,
                status,
                #[inline(always)]
                || g.run(self.thread, &machine.doing, Phase::Open),
            );
            if after != status {
                *latest = self.requeue(after, again);
                return None;
            }
            if let Some(g) = again {
                // SAFETY: we have entered the scheduler again, and found nothing changed.
                scheduler.ready_last(unsafe { local.get() }, g);
            }
        }
    }

    /// Queues a G that was woken as it ran. The M entered the scheduler at `status`.
    #[inline(never)]
    fn requeue(&self, status: Status, again: Option<Runnable>) -> Status {
        let (core, Some(g)) = (self.core, again) else { return status };
        let Some(proc) = status.proc() else {
            return in_user_code(self.worker.machine, status.next_run(), || core.enqueue_global(g))
                .0;
        };
        // SAFETY: we are in the scheduler, and `status` says that we hold `proc`.
        core.scheduler.ready_last(unsafe { core.local(proc).get() }, g);
        status
    }

    /// Calls the wakers that `collect` finds, and any that the last park found, as one batch.
    fn deliver(&mut self, status: Status, collect: impl FnOnce(&mut Vec<Waker>)) -> Status {
        let (status, delivered) = in_user_code(self.worker.machine, status.next_run(), || {
            collect(&mut self.events);
            if self.events.is_empty() {
                return false;
            }
            // A foreign waker may block, and no P is woken while this M counts as spinning.
            self.core.scheduler.end_search(&mut self.seeker);
            self.worker.delivery.set(Delivery::First);
            self.wake_events();
            self.worker.delivery.replace(Delivery::No) == Delivery::Later
        });
        if delivered && let Some(proc) = status.proc() {
            // SAFETY: we have just entered the scheduler, and found that we hold `proc`.
            self.core.scheduler.end_events(unsafe { self.core.local(proc).get() });
        }
        status
    }

    fn wake_events(&mut self) {
        self.events.drain(..).for_each(|waker| unwind::contain(|| waker.wake()));
    }
}

/// Leaves the scheduler for the `run` of user code. The P may be gone afterwards, or be another.
#[inline(always)]
fn in_user_code<R>(machine: &Machine, run: Status, f: impl FnOnce() -> R) -> (Status, R) {
    machine.tenure.leave(run);
    let result = f();
    let status = machine.tenure.enter();
    machine.settle();
    (status, result)
}

fn pause(nanos: Nanos) {
    let until = sys::now() + nanos;
    while sys::now() < until {
        hint::spin_loop();
    }
}
