//! High and Low Gs.
//!
//! They are kept out of the run queues, in two queues that all Ps share. So they work alike on every
//! backend, and a High G never waits on one P while another runs Normal Gs. A P takes a High G before its
//! own, and a Low G only after it has tried to steal. Sharing costs a lock for each such G, and nothing for
//! a program that has none.
//!
//! So that none starves, Gs that a P has passed over for a while get a turn. Turns are measured in time,
//! since a count of picks would give the most to whichever Gs run longest.

use super::Scheduler;
use crate::state::{Local, Padded};
use crate::traits::{GlobalQueue, Goroutine, Host, Priority};
use crate::tuning::{LOW_WAIT, MOST_TURN_OVERRUN, NORMAL_WAIT, PRIORITY_TURN};
use crate::units::Nanos;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct PriorityQueues<H: Host> {
    high: Padded<H::Global>,
    low: Padded<H::Global>,
    /// Set before the first push, and never cleared. It is ordered as the queues' lengths are.
    are_used: AtomicBool,
}

impl<H: Host> PriorityQueues<H> {
    pub fn new() -> Self {
        let [high, low] = [(); 2].map(|()| Padded(H::Global::default()));
        Self { high, low, are_used: AtomicBool::new(false) }
    }

    pub fn are_used(&self) -> bool {
        self.are_used.load(Relaxed)
    }

    pub fn len(&self) -> usize {
        if self.are_used() { self.high.len() + self.low.len() } else { 0 }
    }

    /// Gives the G back if it is Normal.
    pub fn push(&self, g: H::G, priority: Priority) -> Option<H::G> {
        let queue = match priority {
            Priority::High => &self.high,
            Priority::Normal => return Some(g),
            Priority::Low => &self.low,
        };
        if !self.are_used() {
            self.are_used.store(true, Relaxed);
        }
        queue.push(g);
        None
    }

    /// Appends one G, if there is any.
    pub fn drain_one(&self, batch: &mut Vec<H::G>) {
        if self.are_used() {
            let queue = if self.high.is_empty() { &self.low } else { &self.high };
            queue.pop_batch(|_| 1, batch);
        }
    }
}

/// One P's turns for the Gs that it passes over.
#[derive(Default)]
pub(super) struct Turns {
    /// Whether each pick has to come here.
    is_on: bool,
    below_high: Turn,
    low: Turn,
}

#[derive(Default)]
struct Turn {
    passed_over_since: Option<Nanos>,
    began: Option<Nanos>,
    /// How many times too long the last one was, since a G that has started runs on.
    overrun: u64,
}

impl Turn {
    /// Whether it is the turn of Gs that would otherwise be passed over, and that may be for `wait`.
    fn has_come(
        &mut self,
        are_passed_over: bool,
        wait: Nanos,
        now: impl FnOnce() -> Nanos,
    ) -> bool {
        if !are_passed_over {
            *self = Self::default();
            return false;
        }
        let now = now();
        if let Some(began) = self.began.take_if(|began| now - *began >= PRIORITY_TURN) {
            self.overrun = ((now - began) / PRIORITY_TURN).min(MOST_TURN_OVERRUN);
        }
        if self.began.is_none()
            && now - *self.passed_over_since.get_or_insert(now) >= wait * self.overrun.max(1)
        {
            (self.passed_over_since, self.began) = (None, Some(now));
        }
        self.began.is_some()
    }
}

impl Turns {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// Takes a High or Low G, if one is to go ahead of the P's Normal Gs.
    pub fn pick<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
    ) -> Option<H::G> {
        let (queues, now) = (&scheduler.priorities, || scheduler.host.now());
        self.is_on = queues.are_used();
        if !self.is_on {
            return None;
        }
        let (high, low) = (!queues.high.is_empty(), !queues.low.is_empty());
        let normal = !local.is_empty()
            || local.proc().has_runnext()
            || !scheduler.global.is_empty()
            || scheduler.has_open_backlog();
        if !self.below_high.has_come(high && (normal || low), NORMAL_WAIT, now)
            && let Some(g) = local.take_one(&queues.high)
        {
            return Some(g);
        }
        // Even with no Normal G in sight, since timers, sockets or a steal may always supply the next.
        self.low.has_come(low, LOW_WAIT, now).then(|| local.take_one(&queues.low))?
    }

    /// Takes a Low G, for a P that has found nothing else.
    pub fn pick_low<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        local: &mut Local<H>,
    ) -> Option<H::G> {
        let queues = &scheduler.priorities;
        queues
            .are_used()
            .then(|| local.take_one(&queues.low))?
            .inspect(|_| self.low = Turn::default())
    }
}

impl<H: Host> Scheduler<H> {
    /// Queues a High or Low G, for a caller that holds a P. It gives a Normal one back.
    pub(super) fn ready_by_priority(&self, g: H::G) -> Option<H::G> {
        let priority = g.priority();
        let normal = self.priorities.push(g, priority);
        if normal.is_none() {
            self.announce_work();
        }
        normal
    }

    pub(crate) fn has_high_work(&self) -> bool {
        self.priorities.are_used() && !self.priorities.high.is_empty()
    }
}
