use crate::harness::{bounded, exhaustive};
use crate::mutex::RawMutex;
use crate::{AtomicUsize, Waiter, race, timer, wait_list};
use loom::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

struct Guarded {
    mutex: RawMutex,
    turns: Cell<usize>,
    /// Whether a waiter starves as soon as it has lost once.
    impatient: bool,
}

impl Guarded {
    fn new(impatient: bool) -> Rc<Self> {
        let mutex = RawMutex { state: AtomicUsize::new(0), waiters: wait_list() };
        Rc::new(Self { mutex, turns: Cell::new(0), impatient })
    }

    fn held(impatient: bool) -> Rc<Self> {
        let guarded = Self::new(impatient);
        assert!(guarded.mutex.try_lock());
        guarded
    }

    /// A waiter that has found the mutex held.
    fn queue(&self) -> Waiter {
        let mut waiter = Waiter::new();
        let starving = self.impatient;
        assert!(!waiter.poll(|ticket, waker| self.mutex.lock_or_wait(ticket, waker, starving)));
        waiter
    }

    fn take_turn(&self) {
        if self.mutex.lock_fast() { self.end_turn() } else { self.take_turn_as(Waiter::new()) }
    }

    fn take_turn_as(&self, waiter: Waiter) {
        waiter.finish(|ticket, waker| {
            let starving = self.impatient && ticket.is_some();
            self.mutex.lock_or_wait(ticket, waker, starving)
        });
        self.end_turn();
    }

    fn end_turn(&self) {
        self.turns.set(self.turns.get() + 1);
        self.mutex.unlock();
    }

    fn assert_idle_after(&self, turns: usize) {
        assert_eq!((self.turns.get(), self.mutex.state.load(Relaxed)), (turns, 0));
        assert!(self.mutex.waiters.lock().list.is_empty());
    }
}

/// The mutex excludes, and wakes its waiter, though the holder locks again at once.
#[test]
fn a_waiter_races_a_holder_that_relocks() {
    for impatient in [false, true] {
        exhaustive(move || {
            let guarded = Guarded::held(impatient);
            race(&guarded, vec![Box::new(Guarded::take_turn)], |guarded| {
                guarded.end_turn();
                guarded.take_turn();
            });
            guarded.assert_idle_after(3);
        });
    }
}

/// Three threads each hold the mutex once, one at a time.
#[test]
fn three_threads_each_get_a_turn() {
    for impatient in [false, true] {
        bounded(2, move || {
            let guarded = Guarded::new(impatient);
            let rival = Box::new(Guarded::take_turn);
            race(&guarded, vec![rival.clone(), rival], Guarded::take_turn);
            guarded.assert_idle_after(3);
        });
    }
}

/// A waiter that gives up on the mutex passes its wake and reservation to the next.
#[test]
fn a_waiter_that_gives_up_passes_on_its_wake_and_reservation() {
    for impatient in [false, true] {
        bounded(3, move || {
            let guarded = Guarded::held(impatient);
            let (quitter, patient) = (guarded.queue(), guarded.queue());
            let quit = move |guarded: &Guarded| {
                guarded.mutex.give_up(quitter.ticket.unwrap());
                guarded.take_turn_as(patient);
            };
            race(&guarded, vec![Box::new(quit)], |guarded| {
                guarded.end_turn();
                guarded.take_turn();
            });
            guarded.assert_idle_after(3);
        });
    }
}

/// Nobody takes the mutex ahead of a starving waiter.
#[test]
fn nobody_overtakes_a_starving_waiter() {
    exhaustive(|| {
        let guarded = Guarded::held(true);
        let starving = guarded.queue();
        race(&guarded, vec![Box::new(|guarded| guarded.take_turn_as(starving))], |guarded| {
            guarded.mutex.unlock();
            if guarded.mutex.try_lock() {
                assert_eq!(guarded.turns.get(), 1);
                guarded.mutex.unlock();
            }
        });
        guarded.assert_idle_after(1);
    });
}

/// The mutex reaches a waiter that is polled, though a starving one ahead of it is never polled again.
#[test]
fn the_mutex_passes_a_waiter_that_is_no_longer_polled() {
    bounded(3, || {
        let guarded = Guarded::held(true);
        let (dead, live) = (guarded.queue(), guarded.queue());
        race(&guarded, vec![Box::new(|_| timer::run_out())], Guarded::end_turn);
        live.finish_in_time(|ticket, waker| guarded.mutex.lock_or_wait(ticket, waker, false));
        guarded.end_turn();
        guarded.mutex.give_up(dead.ticket.unwrap());
        guarded.assert_idle_after(2);
    });
}

/// A waiter that comes back just as its turn is taken from it shares the mutex with nobody.
#[test]
fn a_waiter_that_races_the_end_of_its_turn_is_still_excluded() {
    bounded(3, || {
        let guarded = Guarded::held(true);
        let late = guarded.queue();
        guarded.end_turn();
        assert!(!guarded.mutex.try_lock());
        let overtake = |guarded: &Guarded| {
            timer::run_out();
            guarded.take_turn();
        };
        race(&guarded, vec![Box::new(overtake)], |guarded| guarded.take_turn_as(late));
        guarded.assert_idle_after(3);
    });
}
