//! A backend written outside the crate, in safe code. The conformance suite passes it with any size of
//! steal, and catches each fault that is planted in it.

#![cfg(not(gmp_loom))]

use std::collections::VecDeque;
use std::sync::Arc;

use gmp_queues::sync::{Acquire, AtomicUsize, Mutex, Release};
use gmp_queues::{Discipline, Owner, RunQueue, Steal, Stealer, conformance};

const NO_FAULT: u8 = 0;
const POPS_THE_WRONG_END: u8 = 1;
const ROUNDS_HALF_DOWN: u8 = 2;
const LEAKS_WHAT_IT_SHEDS: u8 = 3;
const HIDES_FROM_THIEVES: u8 = 4;

const CAPACITY: usize = 100;

/// A queue under a lock. Thieves take half of it, up to `MOST` items.
struct Locked<const FAULT: u8, const MOST: usize = CAPACITY>;

struct Handle<T, const FAULT: u8, const MOST: usize>(Arc<Queue<T>>);

struct Queue<T> {
    items: Mutex<VecDeque<T>>,
    /// Sysmon reads the length, and must not wait for a lock to do so.
    len: AtomicUsize,
}

impl<T: Send + 'static, const FAULT: u8, const MOST: usize> RunQueue<T> for Locked<FAULT, MOST> {
    const NAME: &'static str = "locked";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = Handle<T, FAULT, MOST>;
    type Stealer = Handle<T, FAULT, MOST>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        let items = Mutex::new(VecDeque::with_capacity(CAPACITY));
        let queue = Arc::new(Queue { items, len: AtomicUsize::new(0) });
        (Handle(Arc::clone(&queue)), Handle(queue))
    }
}

impl<T, const FAULT: u8, const MOST: usize> Handle<T, FAULT, MOST> {
    fn change<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut items = self.0.items.lock().unwrap();
        let result = change(&mut items);
        self.0.len.store(items.len(), Release);
        result
    }

    fn oldest_half(&self, room: usize) -> Vec<T> {
        self.change(|items| {
            let half = (items.len() + usize::from(FAULT != ROUNDS_HALF_DOWN)) / 2;
            items.drain(..half.min(room).min(MOST)).collect()
        })
    }
}

impl<T, const FAULT: u8, const MOST: usize> Owner<T> for Handle<T, FAULT, MOST> {
    fn push(&mut self, item: T) -> Result<(), T> {
        if Owner::len(self) == CAPACITY {
            return Err(item);
        }
        self.change(|items| items.push_back(item));
        Ok(())
    }

    fn pop(&mut self) -> Option<T> {
        if FAULT == POPS_THE_WRONG_END {
            self.change(VecDeque::pop_back)
        } else {
            self.pop_oldest()
        }
    }

    fn pop_oldest(&mut self) -> Option<T> {
        self.change(VecDeque::pop_front)
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        overflow.extend(self.oldest_half(CAPACITY));
        if FAULT == LEAKS_WHAT_IT_SHEDS {
            std::mem::forget(overflow.pop());
        }
    }

    fn len(&self) -> usize {
        self.0.len.load(Acquire)
    }
}

impl<T, const FAULT: u8, const MOST: usize> Stealer<T> for Handle<T, FAULT, MOST> {
    type Owner = Self;

    fn steal_half(&self, thief: &mut Self) -> Steal<T> {
        let room = CAPACITY - Owner::len(thief);
        let mut loot = self.oldest_half(room + 1);
        let count = loot.len();
        let Some(item) = loot.pop() else { return Steal::Empty };
        thief.change(|items| items.extend(loot));
        Steal::Taken { item, count }
    }

    fn len(&self) -> usize {
        Owner::len(self).saturating_sub(usize::from(FAULT == HIDES_FROM_THIEVES) * 2)
    }
}

gmp_queues::conformance_tests!(Locked<NO_FAULT>);

mod steals_one {
    gmp_queues::conformance_tests!(super::Locked<{ super::NO_FAULT }, 1>);
}

mod steals_up_to_eight {
    gmp_queues::conformance_tests!(super::Locked<{ super::NO_FAULT }, 8>);
}

macro_rules! catches {
    ($($test:ident: $check:ident, $fault:ident, $message:literal;)*) => {$(
        #[test]
        #[should_panic(expected = $message)]
        fn $test() {
            conformance::$check::<Locked<$fault>>();
        }
    )*};
}

catches! {
    catches_the_wrong_order: drains_in_order, POPS_THE_WRONG_END, "wrong items or order";
    catches_a_last_item_that_cannot_be_stolen: steals_the_oldest_items, ROUNDS_HALF_DOWN, "got nothing";
    catches_a_loss_in_shedding: agrees_with_a_sequential_model, LEAKS_WHAT_IT_SHEDS, "shed_half";
    catches_a_leak_under_thieves: thieves_take_each_item_once, LEAKS_WHAT_IT_SHEDS, "dropped 0 times";
    catches_a_leak_among_peers: peers_take_each_item_once, LEAKS_WHAT_IT_SHEDS, "dropped 0 times";
}

#[test]
#[should_panic(expected = "a scoped thread panicked")]
fn catches_a_queue_that_looks_empty() {
    conformance::never_looks_empty_while_holding_an_item::<Locked<HIDES_FROM_THIEVES>>();
}
