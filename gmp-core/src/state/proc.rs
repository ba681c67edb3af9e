//! The part of a P that every thread can reach.

use super::{OwnerOf, Padded, StealerOf};
use crate::primitives::AtomicWord;
use crate::traits::{Event, Host, NextSlot, Processor, Steal, Stealer};
use crate::tuning::{RUNNEXT_GRACE, RUNNEXT_WATCHED_FOR};
use crate::units::{MachineId, Nanos, ProcId};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Its words are grouped on cache lines by who writes them.
pub(crate) struct Proc<H: Host> {
    processor: Padded<H::P>,
    stealer: StealerOf<H>,
    hot: Padded<ReadByEachPick<H>>,
    seen: Padded<LastLook<H::Word>>,
    /// The number of the M that has this P plus one, or zero while it is idle or on its way.
    holder: H::Word,
}

struct ReadByEachPick<H: Host> {
    runnext: <H::P as Processor<H>>::Slot,
    /// How many times `runnext` has been filled, so that another M can tell one G from the next.
    fills: H::Word,
    /// Zero, or an encoded [`Tick`].
    tick: H::Word,
}

/// The last value of `fills` that another M saw, and when it first saw it.
struct LastLook<W> {
    fills: W,
    since: W,
}

/// Sysmon's request, about once a millisecond, for the checks that go by time. It spares each pick
/// from reading a clock.
#[derive(Clone, Copy)]
pub(crate) struct Tick {
    /// A P whose timers or Gs wait, and which cannot see to them itself.
    pub stuck: Option<ProcId>,
    /// Suspended hogs get no turns, since the Ps use all the CPU time that `procs` allows.
    pub hogs_wait: bool,
}

/// What another M finds in a `runnext` slot, from least to most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runnext {
    Unused,
    UsedLately,
    /// It holds a G that its P may be about to run.
    Fresh,
    /// It holds a G that its P has left waiting, and which may be stolen.
    Stale,
}

impl<H: Host> Proc<H> {
    pub fn new(processor: H::P, stealer: StealerOf<H>) -> Self {
        let zero = || H::Word::new(0);
        Self {
            processor: Padded(processor),
            stealer,
            hot: Padded(ReadByEachPick {
                runnext: Default::default(),
                fills: zero(),
                tick: zero(),
            }),
            seen: Padded(LastLook { fills: zero(), since: zero() }),
            holder: zero(),
        }
    }

    #[inline]
    pub fn processor(&self) -> &H::P {
        &self.processor
    }

    #[inline]
    pub fn record(&self, event: Event) {
        self.processor.record(event);
    }

    pub fn next_timer(&self) -> Nanos {
        self.processor.next_timer()
    }

    /// An M's status may go on naming a P that it has lost, so sysmon goes by this.
    pub fn holder(&self) -> Option<MachineId> {
        (self.holder.load(Relaxed) as MachineId).checked_sub(1)
    }

    pub fn set_holder(&self, machine: Option<MachineId>) {
        self.holder.store(machine.map_or(0, |id| id as u64 + 1), Relaxed);
    }

    /// How many Gs wait here, `runnext` included, as an estimate.
    pub fn queued(&self) -> usize {
        // Acquire: keeps the reads below after this one.
        let fills = self.hot.fills.load(Acquire);
        // The slot comes first: a G that it displaces is on its way to the queue.
        match usize::from(self.has_runnext()) + self.stealer.len() {
            // The holder may have filled the slot and emptied the queue between the two reads.
            0 => usize::from(self.hot.fills.load(Relaxed) != fills),
            count => count,
        }
    }

    /// A number that changes when the holder spawns or wakes a G.
    pub fn fills(&self) -> u64 {
        self.hot.fills.load(Relaxed)
    }

    pub fn queue_is_empty(&self) -> bool {
        self.stealer.is_empty()
    }

    pub fn steal_half(&self, thief: &mut OwnerOf<H>) -> Steal<H::G> {
        self.stealer.steal_half(thief)
    }

    #[inline]
    pub fn has_runnext(&self) -> bool {
        self.hot.runnext.is_occupied()
    }

    #[inline]
    pub fn take_runnext(&self) -> Option<H::G> {
        self.hot.runnext.take()
    }

    /// The holder's `count`th filling of `runnext`. Returns the G that it displaces.
    #[inline(always)]
    pub(super) fn fill_runnext(&self, g: H::G, count: u64) -> Option<H::G> {
        let displaced = self.hot.runnext.replace(g);
        // Release: whoever sees this count in `queued` sees the fill.
        self.hot.fills.store(count, Release);
        displaced
    }

    /// Several Ms may look at once and overwrite each other's notes, which at worst moves a steal
    /// by one look.
    pub fn look_at_runnext(&self, now: Nanos) -> Runnext {
        let occupied = self.has_runnext();
        let fills = self.hot.fills.load(Relaxed);
        let unchanged_for = if self.seen.fills.load(Relaxed) == fills {
            now.saturating_sub(self.seen.since.load(Relaxed))
        } else {
            self.seen.since.store(now, Relaxed);
            self.seen.fills.store(fills, Relaxed);
            0
        };
        match occupied {
            true if unchanged_for >= RUNNEXT_GRACE => Runnext::Stale,
            true => Runnext::Fresh,
            false if fills != 0 && unchanged_for < RUNNEXT_WATCHED_FOR => Runnext::UsedLately,
            false => Runnext::Unused,
        }
    }

    pub fn send_tick(&self, tick: Tick) {
        let stuck = tick.stuck.map_or(0, |proc| proc as u64 + 1);
        self.hot.tick.store(1 + (stuck << 1 | u64::from(tick.hogs_wait)), Relaxed);
    }

    #[inline]
    pub fn has_tick(&self) -> bool {
        self.hot.tick.load(Relaxed) != 0
    }

    pub fn take_tick(&self) -> Option<Tick> {
        let word = self.hot.tick.load(Relaxed).checked_sub(1)?;
        // This may overwrite a newer tick, but sysmon sends another a millisecond later.
        self.hot.tick.store(0, Relaxed);
        Some(Tick { stuck: ((word >> 1) as ProcId).checked_sub(1), hogs_wait: word & 1 == 1 })
    }
}
