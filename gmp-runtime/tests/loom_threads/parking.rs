//! A thread's sleep on its futex.

use crate::harness::{Witness, bounded, exhaustive};
use crate::parker::Parker;
use crate::race;
use std::rc::Rc;

#[derive(Default)]
struct Sleeper {
    parker: Parker,
    news: [Witness; 2],
}

impl Sleeper {
    fn announce<const NEWS: usize>(&self) {
        self.news[NEWS].set();
        self.parker.unpark();
    }

    fn await_news(&self, count: usize) {
        while !self.news[..count].iter().all(Witness::is_seen) {
            self.parker.park(None);
        }
    }
}

/// Neither of two unparks in a row is lost, and the sleeper sees what each announces.
#[test]
fn no_unpark_is_lost() {
    exhaustive(|| {
        let both = |sleeper: &Sleeper| {
            sleeper.announce::<0>();
            sleeper.announce::<1>();
        };
        race(&Rc::default(), &[both], |sleeper| sleeper.await_news(2));
    });
}

/// Unparks from two threads may merge, but the sleeper sees what both announce.
#[test]
fn unparks_that_merge_lose_no_news() {
    bounded(3, || {
        let wakers = [Sleeper::announce::<0>, Sleeper::announce::<1>];
        race(&Rc::default(), &wakers, |sleeper| sleeper.await_news(2));
    });
}

/// An unpark that races a deadline is reported exactly once, by that park or afterwards.
#[test]
fn an_unpark_that_races_a_deadline_counts_once() {
    exhaustive(|| {
        let (sleeper, mut woken) = (Rc::default(), false);
        race(&sleeper, &[Sleeper::announce::<0>], |sleeper| {
            woken = sleeper.parker.park_until(1) || sleeper.parker.take_wake();
            assert!(!woken || sleeper.news[0].is_seen());
        });
        assert_ne!(woken, sleeper.parker.take_wake());
    });
}

/// The deadlock check never takes a thread's next sleep for one from which it was woken.
#[test]
fn two_sleeps_never_look_like_one() {
    exhaustive(|| {
        race(&Rc::default(), &[|sleeper: &Sleeper| sleeper.await_news(2)], |sleeper| {
            let first = sleeper.parker.current_park();
            sleeper.announce::<0>();
            assert!(first.is_none() || sleeper.parker.current_park() != first);
            sleeper.announce::<1>();
        });
    });
}
