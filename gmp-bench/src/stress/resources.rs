//! What the process holds, which each round must give back.

use crate::{inject, ledger};
use gmp_queues::{ChaseLev, Owner, RunQueue, flush_deferred};
use gmp_runtime::Handle;
use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

/// The default runtime outlives the rounds, and adopts the timers of Gs that shutdown leaves behind.
/// This is what each of its threads may hold. It is not renewed, so a small leak adds up to it.
const HEAP_SLACK: isize = 8 << 10;
const MAPPED_SLACK: isize = 32 << 10;

static HEAP: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        inject::maybe_delay_by_signal();
        HEAP.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Resources {
    tokens: usize,
    /// Not counting the default runtime's Ms.
    threads: usize,
    default_threads: usize,
    descriptors: usize,
    heap_bytes: isize,
    mapped_bytes: isize,
}

impl Resources {
    pub fn now() -> Self {
        sweep_epochs();
        let count = |path| fs::read_dir(path).expect("/proc is mounted").count();
        let (default_threads, dropped) = (Handle::current().stats().threads, ledger::dropped());
        Self {
            tokens: ledger::made() - dropped,
            threads: count("/proc/self/task").saturating_sub(default_threads),
            default_threads,
            descriptors: count("/proc/self/fd"),
            heap_bytes: HEAP.load(Relaxed),
            mapped_bytes: inject::mapped_bytes(),
        }
    }

    pub fn is_back_to(&self, start: &Self) -> bool {
        let shares = self.default_threads as isize;
        (self.tokens, self.threads, self.descriptors) == (0, start.threads, start.descriptors)
            && self.heap_bytes <= start.heap_bytes + shares * HEAP_SLACK
            && self.mapped_bytes <= start.mapped_bytes + shares * MAPPED_SLACK
    }
}

/// The records that `ChaseLev`'s thieves leave in its collector are freed only as that is used again.
fn sweep_epochs() {
    for _ in 0..3 {
        let (mut owner, _) = <ChaseLev as RunQueue<Box<u8>>>::queue();
        (0..300).for_each(|_| owner.push(Box::new(0)).expect("it grows"));
        flush_deferred();
    }
}
