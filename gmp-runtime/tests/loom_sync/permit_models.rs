//! A pool of two, used as a read-write lock: one permit reads and both write.

use crate::harness::{bounded, exhaustive};
use crate::permits::Permits;
use crate::{AtomicUsize, Waiter, race, timer, wait_list};
use loom::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

const READ: usize = 1;
const WRITE: usize = 2;

struct Guarded {
    pool: Permits,
    writes: Cell<usize>,
}

impl Guarded {
    fn holding(count: usize) -> Rc<Self> {
        let pool = Permits { state: AtomicUsize::new(WRITE - count), waiters: wait_list() };
        Rc::new(Self { pool, writes: Cell::new(0) })
    }

    fn queue(&self, count: usize) -> Waiter {
        let mut waiter = Waiter::new();
        assert!(!waiter.poll(|ticket, waker| self.pool.acquire_or_wait(count, ticket, waker)));
        waiter
    }

    fn access(&self, count: usize) {
        if self.pool.acquire_fast(count) || self.pool.try_acquire(count) {
            self.end_access(count);
        } else {
            self.access_as(count, Waiter::new());
        }
    }

    fn access_as(&self, count: usize, waiter: Waiter) {
        waiter.finish(|ticket, waker| self.pool.acquire_or_wait(count, ticket, waker));
        self.end_access(count);
    }

    fn end_access(&self, count: usize) {
        let writes = self.writes.get();
        if count == WRITE {
            self.writes.set(writes + 1);
        }
        self.pool.release(count);
    }

    fn assert_idle_after(&self, writes: usize) {
        assert_eq!((self.writes.get(), self.pool.available()), (writes, WRITE));
        assert_eq!(self.pool.state.load(Relaxed), WRITE);
    }
}

/// A writer that arrives as a reader releases its permit gets exclusive access.
#[test]
fn a_release_races_an_arrival() {
    exhaustive(|| {
        let guarded = Guarded::holding(READ);
        race(&guarded, vec![Box::new(|guarded| guarded.access(WRITE))], |guarded| {
            guarded.end_access(READ);
            guarded.access(READ);
        });
        guarded.assert_idle_after(1);
    });
}

/// A writer excludes two readers, and all three finish.
#[test]
fn a_writer_races_two_readers() {
    bounded(2, || {
        let guarded = Guarded::holding(0);
        let reader = Box::new(|guarded: &Guarded| guarded.access(READ));
        race(&guarded, vec![reader.clone(), reader], |guarded| guarded.access(WRITE));
        guarded.assert_idle_after(1);
    });
}

/// A waiter that gives up passes on any permits that were reserved for it.
#[test]
fn a_waiter_that_gives_up_passes_on_its_permits() {
    exhaustive(|| {
        let guarded = Guarded::holding(READ);
        let (quitter, patient) = (guarded.queue(WRITE), guarded.queue(READ));
        let quit = move |guarded: &Guarded| {
            guarded.pool.give_up(quitter.ticket.unwrap());
            guarded.access_as(READ, patient);
        };
        race(&guarded, vec![Box::new(quit)], |guarded| {
            guarded.end_access(READ);
            guarded.access(WRITE);
        });
        guarded.assert_idle_after(1);
    });
}

/// A reader gets past a writer that is never polled again, whether or not that has had its turn.
#[test]
fn permits_pass_a_waiter_that_is_no_longer_polled() {
    for is_released in [false, true] {
        bounded(3, move || {
            let guarded = Guarded::holding(READ);
            let (dead, live) = (guarded.queue(WRITE), guarded.queue(READ));
            race(&guarded, vec![Box::new(|_| (0..6).for_each(|_| _ = timer::tick()))], |guarded| {
                if is_released {
                    guarded.end_access(READ);
                }
            });
            live.finish_in_time(|ticket, waker| guarded.pool.acquire_or_wait(READ, ticket, waker));
            guarded.pool.release(if is_released { READ } else { WRITE });
            guarded.pool.give_up(dead.ticket.unwrap());
            guarded.assert_idle_after(0);
        });
    }
}
