//! What each P counts.

use crate::sys;
use gmp_core::Event;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// One P's counters, since the runtime started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcStats {
    /// Gs that wait on it now, `runnext` included.
    pub queued: usize,
    /// Times that it picked a G to run.
    pub runs: u64,
    /// Times that it took Gs from another P.
    pub steals: u64,
    /// Gs that it took that way.
    pub stolen: u64,
    /// Times that half of its full queue went to the global queue.
    pub overflows: u64,
    /// Times that it found no work and went idle.
    pub parks: u64,
    /// Times that it left a thread that was blocked, or about to block.
    pub handoffs: u64,
    /// Times that it left a thread whose G had outrun its time slice.
    pub preemptions: u64,
    /// The time for which it has been held, whether it ran Gs or looked for them.
    pub busy: Duration,
    /// Whether it is held now.
    pub is_busy: bool,
}

/// Only a P's holder writes these, so they need no read-modify-write.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    runs: AtomicU64,
    steals: AtomicU64,
    stolen: AtomicU64,
    overflows: AtomicU64,
    parks: AtomicU64,
    handoffs: AtomicU64,
    preemptions: AtomicU64,
    /// Even while it is idle, with twice its busy time. Otherwise odd, with twice the time at which it
    /// would have had to begin to be as busy without a break. So one load gives a consistent answer.
    busy: AtomicU64,
}

impl Counters {
    #[inline(always)]
    pub fn count(&self, event: Event) {
        let add = |counter: &AtomicU64, n| counter.store(counter.load(Relaxed) + n, Relaxed);
        match event {
            Event::Ran => add(&self.runs, 1),
            Event::Stole { count, .. } => {
                add(&self.steals, 1);
                add(&self.stolen, count as u64);
            }
            Event::Overflowed => add(&self.overflows, 1),
            Event::Parked => add(&self.parks, 1),
            Event::HandedOff => add(&self.handoffs, 1),
            Event::Preempted => add(&self.preemptions, 1),
            _ => {}
        }
        match event {
            Event::Began(_) => self.set_busy(true),
            Event::Parked | Event::HandedOff | Event::Preempted => self.set_busy(false),
            _ => {}
        }
    }

    pub fn set_busy(&self, is_busy: bool) {
        let word = self.busy.load(Relaxed);
        if (word & 1 == 1) != is_busy {
            self.busy
                .store(sys::now().saturating_sub(word >> 1) << 1 | u64::from(is_busy), Relaxed);
        }
    }

    pub fn read(&self, queued: usize) -> ProcStats {
        let word = self.busy.load(Relaxed);
        let busy = if word & 1 == 1 { sys::now().saturating_sub(word >> 1) } else { word >> 1 };
        ProcStats {
            busy: Duration::from_nanos(busy),
            is_busy: word & 1 == 1,
            queued,
            runs: self.runs.load(Relaxed),
            steals: self.steals.load(Relaxed),
            stolen: self.stolen.load(Relaxed),
            overflows: self.overflows.load(Relaxed),
            parks: self.parks.load(Relaxed),
            handoffs: self.handoffs.load(Relaxed),
            preemptions: self.preemptions.load(Relaxed),
        }
    }
}
