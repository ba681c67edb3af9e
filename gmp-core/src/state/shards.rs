//! The global queue, as several queues that each have a lock of their own.
//!
//! A P or a thread always adds to the same shard, so its own Gs keep their order. A P prefers its own
//! shard. At some of its periodic checks it takes from the next one in turn, so that none starves.

use super::{Padded, discipline};
use crate::traits::{Discipline, GlobalQueue, Host};
use crate::tuning::GLOBAL_SHARDS;

/// Where a P begins to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FirstShard {
    /// The one that it adds to, whose Gs may still be in its cache.
    Own,
    /// The one after that which had the last turn.
    InTurn,
}

/// Their number is a power of two.
pub(crate) struct Shards<H: Host>(Box<[Padded<H::Global>]>);

impl<H: Host> Shards<H> {
    pub fn new(procs: usize) -> Self {
        // A backend with no local queue is there to show what one shared queue costs.
        let most = if discipline::<H>() == Discipline::Unqueued { 1 } else { GLOBAL_SHARDS };
        Self((0..procs.min(most).next_power_of_two()).map(|_| Padded(Default::default())).collect())
    }

    /// The shard of the P or the thread with that number.
    #[inline]
    pub fn of(&self, number: usize) -> &H::Global {
        &self.0[number & (self.0.len() - 1)]
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|shard| shard.len()).sum()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|shard| shard.is_empty())
    }

    /// Fills the empty `batch` from the first shard that has Gs, starting at `turn`, which it moves on.
    /// `count` is given that shard's length.
    pub fn pop_batch(
        &self,
        turn: &mut usize,
        count: impl Fn(usize) -> usize,
        batch: &mut Vec<H::G>,
    ) {
        for _ in 0..self.0.len() {
            self.of(*turn).pop_batch(&count, batch);
            *turn = turn.wrapping_add(1);
            if !batch.is_empty() {
                return;
            }
        }
    }
}
