//! Spawning from threads that do not work for the runtime.
//!
//! Such a thread cannot keep cells of its own, since nothing would make it give them back when the runtime
//! ends. So the runtime has some caches, and each thread uses the one that its number picks.

use crate::context::ThreadContext;
use crate::g::{CellCache, GPool};
use crate::util::lock::{Guard, Lock};
use crossbeam_utils::CachePadded;
use gmp_core::tuning::OUTSIDE_CACHES;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Outside([CachePadded<Shard>; OUTSIDE_CACHES]);

#[derive(Default)]
struct Shard {
    cache: Lock<Cache>,
    spawned: AtomicU64,
}

#[derive(Default)]
enum Cache {
    #[default]
    Unused,
    Open(Box<CellCache>),
    Closed,
}

/// A cache, unless that is in use or the runtime has stopped. Drop it before the G is queued.
pub(crate) struct LentCache<'a>(Option<Guard<'a, Cache>>);

impl LentCache<'_> {
    #[inline]
    pub fn get(&self) -> Option<&CellCache> {
        if let Some(Cache::Open(cache)) = self.0.as_deref() { Some(cache) } else { None }
    }
}

impl Outside {
    /// Counts a spawn, and lends a cache of `pool`'s cells for it.
    #[inline]
    pub fn begin_spawn(&self, pool: &GPool) -> LentCache<'_> {
        let shard = &self.0[ThreadContext::number() % OUTSIDE_CACHES];
        shard.spawned.fetch_add(1, Relaxed);
        let mut cache = shard.cache.try_lock();
        if let Some(unused @ Cache::Unused) = cache.as_deref_mut() {
            *unused = Cache::Open(Box::new(pool.new_cache()));
        }
        LentCache(cache)
    }

    /// How many Gs such threads have spawned.
    pub fn spawned(&self) -> u64 {
        self.0.iter().map(|shard| shard.spawned.load(Relaxed)).sum()
    }

    /// A cache keeps its runtime allocated, so shutdown has to call this.
    pub(super) fn close(&self) {
        self.0.iter().for_each(|shard| *shard.cache.lock() = Cache::Closed);
    }
}
