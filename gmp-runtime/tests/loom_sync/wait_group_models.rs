use crate::counter::Counter;
use crate::harness::{bounded, exhaustive};
use crate::{AtomicUsize, Rival, Waiter, race, wait_list};
use loom::cell::Cell;
use std::rc::Rc;

fn counter(count: usize) -> Counter {
    Counter { state: AtomicUsize::new(count), waiters: wait_list() }
}

/// A joiner that a wait group releases sees the work of every member.
#[test]
fn a_joiner_sees_all_the_work() {
    type Group = (Counter, [Cell<bool>; 2]);
    bounded(4, || {
        let group = Rc::new((counter(2), [Cell::new(false), Cell::new(false)]));
        let worker = |at: usize| -> Rival<Group> {
            Box::new(move |(counter, work)| {
                work[at].set(true);
                assert!(counter.count_down());
            })
        };
        race(&group, vec![worker(0), worker(1)], |(counter, work)| {
            if counter.get() != 0 {
                Waiter::new().finish(|ticket, waker| counter.pass_or_wait(ticket, waker));
            }
            assert!(work.iter().all(Cell::get));
        });
    });
}

/// A joiner is released by a count of zero, however soon it rises again.
#[test]
fn a_joiner_is_released_though_the_count_rises_again() {
    exhaustive(|| {
        let counter = Rc::new(counter(1));
        let [quitter, joiner] = [Waiter::new(), Waiter::new()].map(|mut waiter| {
            assert!(!waiter.poll(|ticket, waker| counter.pass_or_wait(ticket, waker)));
            waiter
        });
        let reuse = |counter: &Counter| assert!(counter.count_down() && counter.add(1));
        race(&counter, vec![Box::new(reuse)], |counter| {
            counter.give_up(quitter.ticket.unwrap());
            joiner.finish(|ticket, waker| counter.pass_or_wait(ticket, waker));
        });
        assert_eq!(counter.get(), 1);
    });
}
