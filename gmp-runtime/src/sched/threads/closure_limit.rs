//! The limit on how many closures may have started.
//!
//! A closure that waits keeps its thread. So that some threads are always left to wake them, only
//! `max_threads - procs` closures may have started at once. The others wait in a queue.

use crate::sys;
use crate::util::lock::Lock;
use crate::util::unwind;
use std::collections::BTreeMap;
use std::sync::Once;
use std::task::Waker;

pub(crate) struct ClosureLimit {
    max_threads: usize,
    limit: usize,
    closures: Lock<Closures>,
    warning: Once,
}

#[derive(Default)]
struct Closures {
    started: usize,
    /// Those that wait to start, by their numbers.
    queue: BTreeMap<u64, Waker>,
    last_number: u64,
}

impl ClosureLimit {
    pub fn new(max_threads: usize, procs: usize) -> Self {
        let limit = gmp_core::most_gs_keeping_machines(max_threads, procs);
        Self { max_threads, limit, closures: Lock::default(), warning: Once::new() }
    }

    /// Counts a closure as started, or else queues it and returns its number. `waker` is called when
    /// it has left the queue, and is then counted too.
    #[inline]
    pub fn try_start(&self, waker: &Waker) -> Result<(), u64> {
        let mut closures = self.closures.lock();
        if closures.started < self.limit {
            closures.started += 1;
            return Ok(());
        }
        closures.last_number += 1;
        let number = closures.last_number;
        closures.queue.insert(number, waker.clone());
        drop(closures);
        self.warn();
        Err(number)
    }

    #[cold]
    fn warn(&self) {
        let Self { max_threads, limit, .. } = self;
        self.warning.call_once(|| {
            sys::warn(format_args!(
                "{limit} closures have started, which is all that max_threads ({max_threads}) \
                 allows; more start as those end"
            ));
        });
    }

    pub fn is_queued(&self, number: u64) -> bool {
        self.closures.lock().queue.contains_key(&number)
    }

    /// Uncounts a closure that had to queue, whether or not it still does.
    pub fn end_queued(&self, number: u64) {
        let waker = self.closures.lock().queue.remove(&number);
        if waker.is_none() {
            self.end();
        }
    }

    /// Uncounts a started closure, and lets the first in the queue start.
    pub fn end(&self) {
        let mut closures = self.closures.lock();
        let next = closures.queue.pop_first();
        closures.started -= usize::from(next.is_none());
        drop(closures);
        if let Some((_, waker)) = next {
            unwind::contain(|| waker.wake());
        }
    }
}
