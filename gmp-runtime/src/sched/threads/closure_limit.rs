//! The limit on how many closures and blocking jobs may have started. Here both are *closures*.
//!
//! A closure that waits or blocks keeps its thread. So one starts only if that leaves threads for the
//! Ps, among those that exist already. The others wait in a queue, holding no thread, while the
//! spawner makes more. When `max_threads` or the OS stops that, they start as others end.

use super::Threads;
use crate::util::lock::{Guard, Lock};
use crate::util::unwind;
use gmp_core::most_gs_keeping_machines;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

pub(crate) struct ClosureLimit {
    procs: usize,
    threads: Arc<Threads>,
    closures: Lock<Closures>,
}

#[derive(Default)]
struct Closures {
    limit: usize,
    started: usize,
    /// Those of them that have left the queue, and are yet to run.
    woken: usize,
    /// Those that wait to start, by their numbers.
    queue: BTreeMap<u64, Waker>,
    last_number: u64,
}

impl ClosureLimit {
    /// For a runtime that has one M.
    pub fn new(threads: Arc<Threads>, max_threads: usize, procs: usize) -> Self {
        let limit = most_gs_keeping_machines(1, max_threads, procs);
        Self { procs, threads, closures: Lock::new(Closures { limit, ..Closures::default() }) }
    }

    /// Counts a closure as started, or else queues it and returns its number. `waker` is called when
    /// it has left the queue, and is then counted too.
    #[inline]
    pub fn try_start(&self, waker: &Waker) -> Result<(), u64> {
        let mut closures = self.closures.lock();
        if closures.started < closures.limit && closures.queue.is_empty() {
            closures.started += 1;
            return Ok(());
        }
        closures.last_number += 1;
        let number = closures.last_number;
        closures.queue.insert(number, waker.clone());
        if closures.queue.len() == 1 {
            drop(closures);
            self.threads.wake_spawner();
        }
        Err(number)
    }

    /// Whether a closure that had to queue may start now. Once it may, it must call `end`.
    pub fn try_start_queued(&self, number: u64) -> bool {
        let mut closures = self.closures.lock();
        if closures.queue.contains_key(&number) {
            return false;
        }
        closures.woken -= 1;
        if !closures.queue.is_empty() {
            drop(closures);
            self.threads.wake_spawner();
        }
        true
    }

    /// Forgets a closure that had to queue, and will not start from there.
    pub fn cancel_queued(&self, number: u64) {
        let waker = self.closures.lock().queue.remove(&number);
        if waker.is_none() && self.try_start_queued(number) {
            self.end();
        }
    }

    /// Uncounts a started closure, and lets the first in the queue start.
    #[inline]
    pub fn end(&self) {
        let mut closures = self.closures.lock();
        closures.started -= 1;
        if !closures.queue.is_empty() {
            wake_first(closures);
        }
    }

    /// Follows a change in the number of Ms that are `alive`, or in the `most` that there can be.
    pub(super) fn set_threads(&self, alive: usize, most: usize) {
        self.closures.lock().limit = most_gs_keeping_machines(alive, most, self.procs);
        while wake_first(self.closures.lock()) {}
    }

    /// Whether another thread would be of use. Sysmon cannot see this queue, so one closure for each P
    /// has to wait in the run queues, or it would never take a P from a blocker or a hog for them.
    pub(super) fn wants_thread(&self) -> bool {
        let closures = self.closures.lock();
        !closures.queue.is_empty() && closures.woken < self.procs
    }

    /// How many wait to start.
    pub fn queued(&self) -> usize {
        self.closures.lock().queue.len()
    }
}

/// Lets the first in the queue start, if there is room. Returns whether it did.
fn wake_first(mut closures: Guard<'_, Closures>) -> bool {
    if closures.started >= closures.limit {
        return false;
    }
    let Some((_, waker)) = closures.queue.pop_first() else { return false };
    closures.started += 1;
    closures.woken += 1;
    drop(closures);
    unwind::contain(|| waker.wake());
    true
}
