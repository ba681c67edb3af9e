//! From an event's token to the descriptor's readiness.

use super::{Ended, Readiness};
use crate::lock::Lock;
use std::sync::Arc;
use std::task::Waker;

/// Enough that Ps which accept, close and poll at once seldom meet.
const SHARDS: usize = 16;

/// A slot and its generation. An event can outlive its descriptor, and then matches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(pub(super) u64);

impl Token {
    fn new(shard: usize, index: usize, generation: u32) -> Self {
        Self(u64::from(generation) << 32 | (index * SHARDS + shard) as u64)
    }

    fn shard(self) -> usize {
        self.0 as u32 as usize % SHARDS
    }

    fn index(self) -> usize {
        self.0 as u32 as usize / SHARDS
    }

    fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[derive(Default)]
struct Slot {
    generation: u32,
    readiness: Option<Arc<Readiness>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Shard {
    slots: Vec<Slot>,
    free: Vec<usize>,
    closed: bool,
}

impl Shard {
    fn slot(&mut self, token: Token) -> Option<&mut Slot> {
        self.slots.get_mut(token.index()).filter(|slot| slot.generation == token.generation())
    }
}

/// A shard's lock is taken before that of any readiness in it.
#[derive(Default)]
pub(super) struct Table([Lock<Shard>; SHARDS]);

impl Table {
    /// `spread` chooses the shard. It fails after `close`.
    pub fn insert(&self, spread: usize, readiness: &Arc<Readiness>) -> Result<Token, Ended> {
        let mut shard = self.0[spread % SHARDS].lock();
        if shard.closed {
            return Err(Ended::ShutDown);
        }
        let index = shard.free.pop().unwrap_or_else(|| {
            shard.slots.push(Slot::default());
            shard.slots.len() - 1
        });
        let slot = &mut shard.slots[index];
        slot.readiness = Some(Arc::clone(readiness));
        Ok(Token::new(spread % SHARDS, index, slot.generation))
    }

    /// The readiness is returned so that it is dropped, with any wakers, outside the lock.
    pub fn remove(&self, token: Token) -> Option<Arc<Readiness>> {
        let mut shard = self.0[token.shard()].lock();
        let slot = shard.slot(token)?;
        slot.generation = slot.generation.wrapping_add(1);
        let readiness = slot.readiness.take();
        shard.free.push(token.index());
        readiness
    }

    /// Calls `f` under the shard's lock, unless the token is out of date.
    pub fn with(&self, token: Token, f: impl FnOnce(&Readiness)) {
        let mut shard = self.0[token.shard()].lock();
        shard.slot(token).and_then(|slot| slot.readiness.as_deref()).map(f);
    }

    pub fn any(&self, test: impl Fn(&Readiness) -> bool) -> bool {
        let passes = |slot: &Slot| slot.readiness.as_deref().is_some_and(&test);
        self.0.iter().any(|shard| shard.lock().slots.iter().any(passes))
    }

    pub fn close(&self, wakers: &mut Vec<Waker>) {
        for shard in &self.0 {
            let mut shard = shard.lock();
            shard.closed = true;
            let live = shard.slots.iter().filter_map(|slot| slot.readiness.as_ref());
            live.for_each(|readiness| readiness.end(Ended::ShutDown, wakers));
        }
    }
}
