//! A backend written outside the crate, in safe code. The conformance suite passes it, and catches
//! each fault that is planted in it.

#![cfg(not(gmp_loom))]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use gmp_queues::{Discipline, Owner, RunQueue, Steal, Stealer, conformance};

const NO_FAULT: u8 = 0;
const POPS_THE_WRONG_END: u8 = 1;
const ROUNDS_HALF_DOWN: u8 = 2;
const LEAKS_WHAT_IT_SHEDS: u8 = 3;
const HIDES_FROM_THIEVES: u8 = 4;

/// A queue of 100 items under a lock.
struct Locked<const FAULT: u8>;

struct Handle<T, const FAULT: u8>(Arc<Mutex<VecDeque<T>>>);

const CAPACITY: usize = 100;

impl<T: Send + 'static, const FAULT: u8> RunQueue<T> for Locked<FAULT> {
    const NAME: &'static str = "locked";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = Handle<T, FAULT>;
    type Stealer = Handle<T, FAULT>;

    fn queue() -> (Self::Owner, Self::Stealer) {
        let items = Arc::default();
        (Handle(Arc::clone(&items)), Handle(items))
    }
}

impl<T, const FAULT: u8> Handle<T, FAULT> {
    fn items(&self) -> MutexGuard<'_, VecDeque<T>> {
        self.0.lock().unwrap()
    }

    fn oldest_half(&self, most: usize) -> Vec<T> {
        let mut items = self.items();
        let half =
            if FAULT == ROUNDS_HALF_DOWN { items.len() / 2 } else { items.len().div_ceil(2) };
        items.drain(..half.min(most)).collect()
    }
}

impl<T, const FAULT: u8> Owner<T> for Handle<T, FAULT> {
    fn push(&mut self, item: T) -> Result<(), T> {
        let mut items = self.items();
        if items.len() == CAPACITY {
            return Err(item);
        }
        items.push_back(item);
        Ok(())
    }

    fn pop(&mut self) -> Option<T> {
        if FAULT == POPS_THE_WRONG_END { self.items().pop_back() } else { self.pop_oldest() }
    }

    fn pop_oldest(&mut self) -> Option<T> {
        self.items().pop_front()
    }

    fn shed_half(&mut self, overflow: &mut Vec<T>) {
        overflow.extend(self.oldest_half(CAPACITY));
        if FAULT == LEAKS_WHAT_IT_SHEDS {
            std::mem::forget(overflow.pop());
        }
    }

    fn len(&self) -> usize {
        self.items().len()
    }
}

impl<T, const FAULT: u8> Stealer<T> for Handle<T, FAULT> {
    type Owner = Self;

    fn steal_half(&self, thief: &mut Self) -> Steal<T> {
        let room = CAPACITY - Owner::len(thief);
        let mut loot = self.oldest_half(room + 1);
        let count = loot.len();
        let Some(item) = loot.pop() else { return Steal::Empty };
        thief.items().extend(loot);
        Steal::Taken { item, count }
    }

    fn len(&self) -> usize {
        self.items().len().saturating_sub(usize::from(FAULT == HIDES_FROM_THIEVES) * 2)
    }
}

gmp_queues::conformance_tests!(Locked<NO_FAULT>);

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
    catches_a_short_steal: steals_the_oldest_half, ROUNDS_HALF_DOWN, "(item, count) out of 1";
    catches_a_short_shed: agrees_with_a_sequential_model, LEAKS_WHAT_IT_SHEDS, "shed_half";
    catches_a_leak_under_thieves: thieves_take_each_item_once, LEAKS_WHAT_IT_SHEDS, "dropped 0 times";
    catches_a_leak_among_peers: peers_take_each_item_once, LEAKS_WHAT_IT_SHEDS, "dropped 0 times";
}

#[test]
#[should_panic(expected = "a scoped thread panicked")]
fn catches_a_queue_that_looks_empty() {
    conformance::never_looks_empty_while_holding_an_item::<Locked<HIDES_FROM_THIEVES>>();
}
