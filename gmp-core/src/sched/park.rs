//! What an M does while it has no P. Go: the end of `findRunnable`, and `stopm`.
//!
//! The M lists itself as idle first and checks for work afterwards. If it finds some, it wakes a
//! spinner like anybody else, and that spinner is itself.

use super::wake::Unattended;
use super::{LoopState, Scheduler};
use crate::state::{IdleLists, IdleRole, Runnext};
use crate::traits::{Event, Host};
use crate::tuning::{FIRST_WATCH, LONG_SLEEP, LONGEST_WATCH, TIMER_LEAD};
use crate::units::{MachineId, NEVER, Nanos, ProcId};
use std::mem;

/// How an M comes to [`Scheduler::idle_step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// It has this P, on which it was told to give up.
    GivingUp(ProcId),
    /// It has no P: it is new, has lost one, or has come out of a park.
    Empty,
    /// It has no P, and would like one on which to call the wakers of sockets.
    WithWakers,
}

/// What an M that holds no P is to do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum WithoutProc {
    /// Run Gs on this P, which it now holds.
    Resume(ProcId),
    /// Park, and ask again. Waking early is harmless.
    Park {
        /// The deadline, or [`NEVER`].
        until: Nanos,
        /// Whether this M is the poller, which network events must wake too.
        poll: bool,
    },
    /// End the thread: it is a spare, or the scheduler has stopped.
    Exit,
}

/// What an M remembers from one park to the next.
#[derive(Debug, Default)]
pub(super) struct Parking {
    /// How long it parks between looks, while it is the watcher.
    watch_interval: Option<Nanos>,
    /// When it ends, while it is a spare.
    retire_at: Option<Nanos>,
    /// When it first parked, since it last had a P.
    since: Option<Nanos>,
}

impl<H: Host> Scheduler<H> {
    /// The step that finds an M a P, or else lists it as idle and says how to park.
    pub fn idle_step(
        &self,
        state: &mut LoopState,
        arrival: Arrival,
        may_retire: bool,
    ) -> WithoutProc {
        let LoopState { id, search, parking } = state;
        let mut given_up = if let Arrival::GivingUp(proc) = arrival { Some(proc) } else { None };
        let mut wants_proc = arrival == Arrival::WithWakers;
        // A spinner can arrive empty too, if it lost its P while it called wakers.
        let mut was_spinning = search.take_spinning();
        let mut must_check_queues = was_spinning || given_up.is_some();
        if let Some(proc) = given_up {
            self.proc(proc).record(Event::Parked);
            self.proc(proc).set_holder(None);
        }
        loop {
            let expired = may_retire && parking.retire_at.is_some_and(|at| at <= self.host.now());
            let role =
                self.list(*id, given_up.take(), mem::take(&mut was_spinning), wants_proc, expired);
            match role {
                IdleRole::Granted(grant) => {
                    search.restart(grant.spinning);
                    let now = self.host.now();
                    if parking.since.take().is_some_and(|since| now - since >= LONG_SLEEP) {
                        search.note_long_sleep(now);
                    }
                    // A spinner checks the queues when it stops.
                    if (parking.end(self) || must_check_queues) && !grant.spinning {
                        self.wake_if_unattended();
                    }
                    self.proc(grant.proc).set_holder(Some(*id));
                    return WithoutProc::Resume(grant.proc);
                }
                IdleRole::Exit => {
                    if parking.end(self) || must_check_queues {
                        self.wake_if_unattended();
                    }
                    return WithoutProc::Exit;
                }
                IdleRole::Poller | IdleRole::Idle | IdleRole::Spare => {}
            }
            if role == IdleRole::Poller && arrival != Arrival::Empty && search.is_light(self) {
                // Waking sysmon would cost as much as this M's own wake did.
                self.with_idle(IdleLists::try_sleep_sysmon);
            }
            let since = *parking.since.get_or_insert_with(|| self.host.now());
            let next_look = parking.last_check(self, *id);
            must_check_queues = false;
            let until =
                next_look.min(parking.retirement(self, role == IdleRole::Spare && may_retire));
            if role != IdleRole::Poller {
                return WithoutProc::Park { until, poll: false };
            }
            let (timer, _) = self.earliest_timer();
            wants_proc = timer != NEVER && timer <= self.host.now() + TIMER_LEAD;
            if !wants_proc {
                self.idle.set_poll_until(Some(timer));
                let lead = if timer == NEVER || timer.saturating_sub(since) >= LONG_SLEEP {
                    0
                } else {
                    TIMER_LEAD
                };
                let wake_at = timer - lead;
                return WithoutProc::Park { until: until.min(wake_at), poll: true };
            }
        }
    }

    /// The first step of the spinning protocol, and the choice of the M's role, under one lock.
    fn list(
        &self,
        machine: MachineId,
        given_up: Option<ProcId>,
        was_spinning: bool,
        wants_proc: bool,
        expired: bool,
    ) -> IdleRole {
        self.with_idle(|lists| {
            given_up.into_iter().for_each(|proc| lists.put_proc(proc));
            if was_spinning {
                self.spinning.remove();
            }
            let was_poller = lists.poller() == Some(machine);
            let role = lists.list(machine, wants_proc, expired);
            if role == IdleRole::Poller {
                // Until it has read the timers, every new one must alert it.
                self.idle.set_poll_until(Some(NEVER));
            } else if was_poller {
                self.idle.set_poll_until(None);
            }
            role
        })
    }
}

impl Parking {
    /// The last check before parking. Returns when to look at the `runnext` slots again.
    fn last_check<H: Host>(&mut self, scheduler: &Scheduler<H>, machine: MachineId) -> Nanos {
        loop {
            let worth_watching = match scheduler.check_run_queues() {
                Unattended::Work => {
                    scheduler.wake_proc(Some(machine));
                    false
                }
                Unattended::AtMost(slot) => slot != Runnext::Unused,
            };
            let interval = match self.watch_interval {
                Some(interval) if worth_watching => LONGEST_WATCH.min(2 * interval),
                Some(_) => {
                    // A producer may have counted on this watcher, so the queues are checked again.
                    self.stop_watching(scheduler);
                    continue;
                }
                None if worth_watching && scheduler.spinning.try_watch() => FIRST_WATCH,
                None => return NEVER,
            };
            self.watch_interval = Some(interval);
            return scheduler.host.now() + interval;
        }
    }

    /// Only spares park with a timeout, so an idle scheduler comes to wake nobody at all.
    fn retirement<H: Host>(&mut self, scheduler: &Scheduler<H>, is_spare: bool) -> Nanos {
        let from_now = || scheduler.host.now().saturating_add(scheduler.config.keep_alive);
        self.retire_at = is_spare.then(|| self.retire_at.unwrap_or_else(from_now));
        self.retire_at.unwrap_or(NEVER)
    }

    /// The M is idle no longer. Returns whether it was the watcher.
    fn end<H: Host>(&mut self, scheduler: &Scheduler<H>) -> bool {
        self.retire_at = None;
        self.stop_watching(scheduler)
    }

    fn stop_watching<H: Host>(&mut self, scheduler: &Scheduler<H>) -> bool {
        self.watch_interval.take().inspect(|_| scheduler.spinning.stop_watching()).is_some()
    }
}
