//! From an event's token to the descriptor's readiness.

use crate::driver::{Ended, Readiness, Token};
use crate::util::lock::Lock;
use gmp_core::tuning::SHARDS;
use slab::Slab;
use std::sync::Arc;
use std::task::Waker;

/// Here a token is a slot and its generation. An event can outlive its descriptor, and then matches nothing.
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
#[repr(align(128))]
struct Shard {
    /// Each with the generation of its token.
    entries: Slab<(u32, Arc<Readiness>)>,
    generation: u32,
    closed: bool,
}

impl Shard {
    fn get(&self, token: Token) -> Option<&Readiness> {
        let (generation, readiness) = self.entries.get(token.index())?;
        (*generation == token.generation()).then_some(readiness)
    }

    fn all(&self) -> impl Iterator<Item = &Readiness> {
        self.entries.iter().map(|(_, (_, readiness))| &**readiness)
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
        let generation = shard.generation.wrapping_add(1);
        shard.generation = generation;
        let index = shard.entries.insert((generation, Arc::clone(readiness)));
        Ok(Token::new(spread % SHARDS, index, generation))
    }

    /// The readiness is returned so that it is dropped, with any wakers, outside the lock.
    pub fn remove(&self, token: Token) -> Option<Arc<Readiness>> {
        let mut shard = self.0[token.shard()].lock();
        shard.get(token)?;
        Some(shard.entries.remove(token.index()).1)
    }

    /// Calls `f` under the shard's lock, unless the token is out of date.
    pub fn with(&self, token: Token, f: impl FnOnce(&Readiness)) {
        self.0[token.shard()].lock().get(token).map(f);
    }

    pub fn any(&self, test: impl Fn(&Readiness) -> bool) -> bool {
        self.0.iter().any(|shard| shard.lock().all().any(&test))
    }

    pub fn close(&self, wakers: &mut Vec<Waker>) {
        for shard in &self.0 {
            let mut shard = shard.lock();
            shard.closed = true;
            shard.all().for_each(|readiness| readiness.end(Ended::ShutDown, wakers));
        }
    }
}
