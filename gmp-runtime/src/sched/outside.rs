//! Spawning from threads that do not work for the runtime.
//!
//! Such a thread cannot keep cells of its own, since nothing would make it give them back when the runtime
//! ends. So the runtime has some caches, and each thread uses the one that its number picks.

use crate::context::ThreadContext;
use crate::g::CellCache;
use crate::util::lock::Lock;
use crossbeam_utils::CachePadded;
use gmp_core::tuning::OUTSIDE_CACHES;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Outside([CachePadded<Share>; OUTSIDE_CACHES]);

#[derive(Default)]
struct Share {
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

impl Outside {
    /// Counts a spawn, and lends `create` a cache, unless that is in use or the runtime has stopped.
    #[inline]
    pub(super) fn spawn<R>(
        &self,
        new_cache: impl FnOnce() -> CellCache,
        create: impl FnOnce(Option<&CellCache>) -> R,
    ) -> R {
        let share = &self.0[ThreadContext::number() % OUTSIDE_CACHES];
        share.spawned.fetch_add(1, Relaxed);
        let Some(mut cache) = share.cache.try_lock() else { return create(None) };
        if matches!(*cache, Cache::Unused) {
            *cache = Cache::Open(Box::new(new_cache()));
        }
        create(if let Cache::Open(cache) = &*cache { Some(cache) } else { None })
    }

    /// How many Gs such threads have spawned.
    pub fn spawned(&self) -> u64 {
        self.0.iter().map(|share| share.spawned.load(Relaxed)).sum()
    }

    /// A cache keeps its runtime allocated, so shutdown has to call this.
    pub(super) fn close(&self) {
        self.0.iter().for_each(|share| *share.cache.lock() = Cache::Closed);
    }
}
