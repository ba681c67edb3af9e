//! The limit on how many `go` closures and blocking jobs may have started. Here both are *closures*.
//!
//! A closure that waits or blocks keeps its thread. So one starts only if that leaves threads for the
//! Ps, among those that exist already. The others wait in a queue, holding no thread, while the
//! spawner makes more. When `max_threads` or the OS stops that, they start as others end.
//!
//! Either kind may wait for the other, so neither can shut the other out: jobs leave some of the
//! limit to `go`, and one of each kind can always start.
//!
//! They start oldest first. But while threads are being added, those ahead may be a burst of hogs, so
//! each new thread gives the other end of the queue of `go` closures a turn.

use super::Threads;
use crate::util::lock::{Guard, Lock};
use crate::util::unwind;
use crossbeam_utils::CachePadded;
use gmp_core::most_gs_keeping_machines;
use gmp_core::tuning::NEWEST_CLOSURES;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClosureKind {
    Go,
    Job,
}

/// Orders closures by when they were spawned, since the Ps come to those of a burst in no order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SpawnOrder(u64);

impl SpawnOrder {
    /// Threads that spawn at once may get the same number, or set the count back. That only disturbs the
    /// order for a while, and saves each closure an atomic addition.
    #[inline]
    pub fn next() -> Self {
        static LAST: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
        let next = LAST.load(Relaxed) + 1;
        LAST.store(next, Relaxed);
        Self(next)
    }
}

/// A place in the queue.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(ClosureKind, Number);

/// The second part makes it unique.
type Number = (SpawnOrder, u64);

pub(crate) struct ClosureLimit {
    threads: Arc<Threads>,
    closures: CachePadded<Lock<Closures>>,
}

/// Every closure uses the first three fields, so they share the lock's cache line.
#[derive(Default)]
#[repr(C)]
struct Closures {
    /// The most that may have started, with the threads that there are now.
    limit: usize,
    /// How many of each kind have been allowed to start, and have not ended.
    started: [usize; 2],
    /// The length of both queues together.
    queued: usize,
    procs: usize,
    /// How many of the started have come from a queue, and are yet to run.
    woken: usize,
    /// Those of each kind that wait to start, by their tickets' numbers.
    queues: [BTreeMap<Number, Waker>; 2],
    last_number: u64,
    /// How many more `go` closures start newest first.
    newest_turns: u32,
}

impl Closures {
    #[inline]
    fn has_room(&self, kind: ClosureKind) -> bool {
        let [gos, jobs] = self.started;
        let has_share =
            kind == ClosureKind::Go || jobs < self.limit - self.procs.min(self.limit / 2);
        self.started[kind as usize] == 0 || (gos + jobs < self.limit && has_share)
    }

    fn dequeue(&mut self, Ticket(kind, number): Ticket) -> Option<Waker> {
        self.queues[kind as usize].remove(&number).inspect(|_| self.queued -= 1)
    }
}

impl ClosureLimit {
    /// For a runtime that has one M.
    pub fn new(threads: Arc<Threads>, max_threads: usize, procs: usize) -> Self {
        let limit = most_gs_keeping_machines(1, max_threads, procs);
        let closures = Lock::new(Closures { procs, limit, ..Closures::default() });
        Self { threads, closures: CachePadded::new(closures) }
    }

    /// Counts a closure as started, or else queues it. `waker` is called when it has left the queue,
    /// and it is then counted too.
    #[inline(always)]
    pub fn try_start(
        &self,
        kind: ClosureKind,
        order: SpawnOrder,
        waker: &Waker,
    ) -> Result<(), Ticket> {
        let mut closures = self.closures.lock();
        let is_first = closures.queued == 0 || closures.queues[kind as usize].is_empty();
        if is_first && closures.has_room(kind) {
            closures.started[kind as usize] += 1;
            return Ok(());
        }
        Err(self.enqueue(closures, kind, order, waker))
    }

    #[cold]
    fn enqueue(
        &self,
        mut closures: Guard<'_, Closures>,
        kind: ClosureKind,
        order: SpawnOrder,
        waker: &Waker,
    ) -> Ticket {
        let is_first = closures.queues[kind as usize].is_empty();
        closures.queued += 1;
        closures.last_number += 1;
        let number = (order, closures.last_number);
        closures.queues[kind as usize].insert(number, waker.clone());
        drop(closures);
        if is_first {
            self.threads.wake_spawner();
        }
        Ticket(kind, number)
    }

    /// Whether a closure that had to queue may start now. Once it may, it must call `end`.
    pub fn try_start_queued(&self, Ticket(kind, number): Ticket) -> bool {
        let mut closures = self.closures.lock();
        if closures.queues[kind as usize].contains_key(&number) {
            return false;
        }
        closures.woken -= 1;
        if closures.queued > 0 {
            drop(closures);
            self.threads.wake_spawner();
        }
        true
    }

    /// Forgets a closure that had to queue, and will not start from there.
    pub fn cancel_queued(&self, ticket @ Ticket(kind, _): Ticket) {
        let waker = self.closures.lock().dequeue(ticket);
        if waker.is_none() && self.try_start_queued(ticket) {
            self.end(kind);
        }
    }

    /// Uncounts a started closure, and lets those start for which that makes room.
    #[inline]
    pub fn end(&self, kind: ClosureKind) {
        let mut closures = self.closures.lock();
        closures.started[kind as usize] -= 1;
        if closures.queued > 0 {
            self.wake_while_room(closures);
        }
    }

    /// The limit follows at the next `set_threads`.
    pub fn set_procs(&self, procs: usize) {
        self.closures.lock().procs = procs;
    }

    /// Follows a change in the number of Ms that are `alive`, or in the `most` that there can be.
    pub(super) fn set_threads(&self, alive: usize, most: usize) {
        let mut closures = self.closures.lock();
        let limit = most_gs_keeping_machines(alive, most, closures.procs);
        let has_grown = limit > mem::replace(&mut closures.limit, limit);
        if has_grown || alive >= most {
            let is_newests_turn =
                closures.newest_turns == 0 && alive < most && closures.queued > closures.procs;
            closures.newest_turns = if is_newests_turn { NEWEST_CLOSURES } else { 0 };
        }
        self.wake_while_room(closures);
    }

    /// Lets closures start.
    #[cold]
    fn wake_while_room<'a>(&'a self, mut closures: Guard<'a, Closures>) {
        loop {
            let first = |kind: ClosureKind| {
                let mut numbers = closures.queues[kind as usize].keys();
                let is_newest = kind == ClosureKind::Go && closures.newest_turns > 0;
                let &number = if is_newest { numbers.next_back() } else { numbers.next() }?;
                closures.has_room(kind).then_some(Ticket(kind, number))
            };
            let firsts = [ClosureKind::Go, ClosureKind::Job].into_iter().filter_map(first);
            let Some(ticket) = firsts.min_by_key(|ticket| ticket.1) else { return };
            let waker = closures.dequeue(ticket);
            closures.started[ticket.0 as usize] += 1;
            closures.woken += 1;
            closures.newest_turns = closures.newest_turns.saturating_sub(1);
            drop(closures);
            unwind::contain(|| waker.into_iter().for_each(Waker::wake));
            closures = self.closures.lock();
        }
    }

    /// Whether another thread would be of use.
    ///
    /// Sysmon takes a P from a blocker or a hog only for work that it sees, and it cannot see these
    /// queues. So threads are added until a woken closure waits in the run queues for each P.
    pub(super) fn wants_thread(&self) -> bool {
        let closures = self.closures.lock();
        closures.queued > 0 && closures.woken < closures.procs
    }

    /// How many wait to start.
    pub fn queued(&self) -> usize {
        self.closures.lock().queued
    }
}
