//! The numbers that tell Gs apart for good.

use gmp_core::tuning::ID_BATCH;
use std::cell::Cell;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Set in the ids of a deterministic runtime. The bits below it number the runtime, and then the G.
const DETERMINISTIC: u64 = 1 << 63;
const NUMBER_BITS: u32 = 32;

/// Names one G. No other G of the process has had it, or ever will.
///
/// It prints as the number that [`JoinError`](crate::JoinError)s, dumps and traces show. A
/// [deterministic](crate::Builder::deterministic) runtime counts from one, so that a seed prints the
/// same numbers in every run. Its ids still differ from those of every other runtime.
///
/// ```
/// let (first, second) = (gmp_runtime::spawn(async {}), gmp_runtime::spawn(async {}));
/// assert_ne!(first.id(), second.id());
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) u64);

impl Id {
    /// The number that it prints as.
    pub(crate) fn number(self) -> u64 {
        if self.0 & DETERMINISTIC == 0 { self.0 } else { self.0 % (1 << NUMBER_BITS) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Id({self})")
    }
}

/// Where a runtime's ids come from. The default is a counter for the whole process.
#[derive(Default)]
pub(crate) struct IdSource(Option<AtomicU64>);

impl IdSource {
    pub fn deterministic() -> Self {
        static RUNTIMES: AtomicU64 = AtomicU64::new(0);
        let runtime = RUNTIMES.fetch_add(1, Relaxed) << NUMBER_BITS;
        assert!(runtime < DETERMINISTIC, "a process can build at most 2^31 deterministic runtimes");
        Self(Some(AtomicU64::new(DETERMINISTIC | runtime | 1)))
    }

    pub(super) fn take_one(&self) -> Id {
        Id(self.take(1))
    }

    /// Returns the first of `count` ids.
    fn take(&self, count: u64) -> u64 {
        static PROCESS: AtomicU64 = AtomicU64::new(1);
        let Some(own) = &self.0 else { return PROCESS.fetch_add(count, Relaxed) };
        let add = |next: u64| Some(next + count).filter(|end| (end ^ next) >> NUMBER_BITS == 0);
        own.fetch_update(Relaxed, Relaxed, add)
            .expect("a deterministic runtime can spawn at most 2^32 Gs")
    }
}

/// Ids that one thread has taken in advance, so that a spawn writes nothing shared.
/// Go: `goidcache`.
#[derive(Default)]
pub(super) struct IdCache {
    next: Cell<u64>,
    end: Cell<u64>,
}

impl IdCache {
    #[inline]
    pub fn take(&self, source: &IdSource) -> Id {
        if self.next.get() == self.end.get() {
            self.refill(source);
        }
        Id(self.next.replace(self.next.get() + 1))
    }

    #[cold]
    fn refill(&self, source: &IdSource) {
        // One at a time, a deterministic runtime's ids are in the order of the spawns.
        let count = if source.0.is_some() { 1 } else { ID_BATCH };
        self.next.set(source.take(count));
        self.end.set(self.next.get() + count);
    }
}
