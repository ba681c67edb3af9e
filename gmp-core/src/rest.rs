//! What an M does while it has no P. Go: the end of `findRunnable`, and `stopm`.
//!
//! The M lists itself as idle first and checks for work afterwards. If it finds some, it wakes a
//! spinner like anybody else, and that spinner is itself.

use crate::roster::{Grant, Roster, Seat};
use crate::search::TIMER_LEAD;
use crate::wake::Outlook;
use crate::{AtomicWord, Event, Lock, Machine, NEVER, Nanos, ProcId, Processor, Scheduler, Seeker};
use std::sync::atomic::Ordering::Relaxed;

/// The watcher's first interval. It doubles with each look that finds nothing to take.
const FIRST_WATCH: Nanos = 50_000;

/// Its longest, at which a look of a few microseconds costs about 1% of a core.
const LONGEST_WATCH: Nanos = 800_000;

/// How an M comes to [`Scheduler::rest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// It has this P, on which it was told to give up.
    GivingUp(ProcId),
    /// It has no P: it is new, has lost one, or has come out of a park.
    Empty,
    /// It has no P, and would like one on which to deliver network events.
    WithEvents,
}

/// What an M that holds no P is to do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Rest {
    /// It holds this P. Call [`Scheduler::find_runnable`].
    Resume(ProcId),
    /// Park until [`Machine::unpark`] or the deadline, and ask again. Waking early is harmless.
    Park {
        /// The deadline, or [`NEVER`].
        until: Nanos,
        /// Whether this M is the poller, which network events must wake too.
        poll: bool,
    },
    /// End the thread: it is a spare, or the scheduler has stopped.
    Exit,
}

enum Listing {
    Granted(Grant),
    Poller,
    Idle { spare: bool },
    Dismissed,
}

impl<M: Machine> Scheduler<M> {
    /// Finds the M a P, or lists it as idle and says how to park.
    pub fn rest(&self, seeker: &mut Seeker, mut arrival: Arrival) -> Rest {
        let mut wants_proc = arrival == Arrival::WithEvents;
        // A spinner can arrive empty too, if it lost its P while it delivered events.
        let mut owes_survey = seeker.spinning || matches!(arrival, Arrival::GivingUp(_));
        if let Arrival::GivingUp(proc) = arrival {
            self.procs[proc].host.record(Event::Parked);
        }
        loop {
            let expired = seeker.retire_at.is_some_and(|at| at <= self.machines.now());
            let listing = self.roster.with(|roster| {
                if let Arrival::GivingUp(proc) = arrival {
                    self.put_idle(roster, proc);
                }
                if seeker.spinning {
                    self.signals.spinning.fetch_sub(1, Relaxed);
                }
                self.list(roster, seeker, wants_proc, expired)
            });
            seeker.spinning = false;
            arrival = Arrival::Empty;
            let (poll, spare) = match listing {
                Listing::Granted(grant) => {
                    seeker.restart(grant.spinning);
                    self.leave_rest(seeker, owes_survey);
                    self.set_holder(grant.proc, seeker.id);
                    return Rest::Resume(grant.proc);
                }
                Listing::Dismissed => {
                    self.leave_rest(seeker, owes_survey);
                    return Rest::Exit;
                }
                Listing::Poller => (true, false),
                Listing::Idle { spare } => (false, spare),
            };
            let mut until = self.look_again(seeker).min(self.retirement(seeker, spare));
            owes_survey = false;
            if poll {
                let timer = self.earliest_timer();
                if timer != NEVER {
                    until = until.min(timer.saturating_sub(TIMER_LEAD));
                    wants_proc = timer <= self.machines.now() + TIMER_LEAD;
                    if wants_proc {
                        continue;
                    }
                }
                self.signals.poll_until.store(timer.max(1), Relaxed);
            }
            return Rest::Park { until, poll };
        }
    }

    /// Decides the M's place in the roster, whatever it was before.
    fn list(
        &self,
        roster: &mut Roster,
        seeker: &Seeker,
        wants_proc: bool,
        expired: bool,
    ) -> Listing {
        let id = seeker.id;
        let seat = roster.machines.seats[id];
        let was_poller = roster.poller == Some(id);
        let was_stacked = seat == Seat::Idle && !was_poller;
        let spare = roster.idle_machines() + usize::from(seat != Seat::Idle) > self.procs();
        let listing = if let Seat::Granted(grant) = seat {
            Listing::Granted(grant)
        } else if roster.stopped {
            Listing::Dismissed
        } else if let Some(grant) = roster.unserved.pop_front() {
            Listing::Granted(grant)
        } else if wants_proc && let Some(proc) = self.take_idle(roster, None) {
            Listing::Granted(Grant { proc, spinning: false })
        } else if (was_poller || roster.poller.is_none()) && !roster.idle_procs.is_empty() {
            // With no idle P a poller could run nothing that it found, and busy Ps poll anyway.
            Listing::Poller
        } else if spare && expired {
            Listing::Dismissed
        } else {
            Listing::Idle { spare }
        };

        let is_poller = matches!(listing, Listing::Poller);
        let is_stacked = matches!(listing, Listing::Idle { .. });
        if is_poller || was_poller {
            roster.poller = is_poller.then_some(id);
            // Until it has read the timers, every new one must alert it.
            self.signals.poll_until.store(if is_poller { NEVER } else { 0 }, Relaxed);
        }
        match (was_stacked, is_stacked) {
            (true, false) => roster.delist(id),
            (false, true) => roster.machines.idle.push(id),
            _ => {}
        }
        roster.machines.seats[id] = if is_poller || is_stacked { Seat::Idle } else { Seat::Busy };
        listing
    }

    /// The last check before parking. Returns when to look next.
    fn look_again(&self, seeker: &mut Seeker) -> Nanos {
        loop {
            let outlook = self.survey();
            if outlook == Outlook::Work {
                self.wake_proc(Some(seeker.id));
            }
            let worth_watching = matches!(outlook, Outlook::Lively | Outlook::Occupied);
            let interval = match seeker.watch_interval {
                Some(interval) if worth_watching => LONGEST_WATCH.min(2 * interval),
                Some(_) => {
                    self.stop_watching(seeker);
                    continue;
                }
                None if worth_watching && self.signals.watched.compare_and_set(0, 1, Relaxed) => {
                    FIRST_WATCH
                }
                None => return NEVER,
            };
            seeker.watch_interval = Some(interval);
            return self.machines.now() + interval;
        }
    }

    fn stop_watching(&self, seeker: &mut Seeker) -> bool {
        let was_watching = seeker.watch_interval.take().is_some();
        if was_watching {
            self.signals.watched.store(0, Relaxed);
        }
        was_watching
    }

    fn leave_rest(&self, seeker: &mut Seeker, owes_survey: bool) {
        seeker.retire_at = None;
        // A spinner surveys when it stops.
        if (self.stop_watching(seeker) || owes_survey) && !seeker.spinning {
            self.pass_duty();
        }
    }

    /// Only spares park with a timeout, so an idle scheduler comes to wake nobody at all.
    fn retirement(&self, seeker: &mut Seeker, spare: bool) -> Nanos {
        seeker.retire_at = (spare && seeker.may_retire).then(|| {
            let from_now = || self.machines.now().saturating_add(self.config.keep_alive);
            seeker.retire_at.unwrap_or_else(from_now)
        });
        seeker.retire_at.unwrap_or(NEVER)
    }
}
