//! A workload gives no figure for a queue that gets the wrong result.

use std::panic::catch_unwind;

use gmp_bench::queues::{self, Deque};

/// A stack with no thieves, which silently drops the item `LOST`.
struct Loses<const LOST: usize>;

impl<const LOST: usize> Deque for Loses<LOST> {
    type Owner = Vec<usize>;
    type Stealer = ();

    fn queue() -> (Vec<usize>, ()) {
        (Vec::new(), ())
    }

    fn push(owner: &mut Vec<usize>, item: usize) -> bool {
        owner.extend((item != LOST).then_some(item));
        true
    }

    fn pop(owner: &mut Vec<usize>) -> Option<usize> {
        owner.pop()
    }

    fn steal_half((): &(), _: &mut Vec<usize>) -> Option<usize> {
        None
    }
}

#[test]
fn one_lost_item_fails_the_sample() {
    assert!(queues::run::<Loses<0>>("queue:no_thief", 1000).is_ok(), "items start at 1");
    assert!(catch_unwind(|| queues::run::<Loses<700>>("queue:no_thief", 1000)).is_err());
}
