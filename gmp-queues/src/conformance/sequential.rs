//! Fixed scenarios on one thread.

use std::iter;

use gmp_core::{Discipline, Owner, RunQueue, Stealer};

use super::{Item, Ledger, capacity, fill, steal_alone};

/// Calls `scenario` with a queue of each length up to 256 that fits, holding items from zero up.
fn for_each_length<Q: RunQueue<Item>>(scenario: impl Fn(usize, Q::Owner, Q::Stealer)) {
    for len in 0..=capacity::<Q>().min(256) {
        let mut ledger = Ledger::new(len);
        let (mut owner, stealer) = Q::queue();
        fill(&mut owner, &mut ledger, len);
        assert_eq!((owner.len(), stealer.len()), (len, len), "length after {len} pushes");
        scenario(len, owner, stealer);
    }
}

/// Pops until the queue is empty, and checks that it held `oldest_first`.
fn expect_drain<Q: RunQueue<Item>>(
    owner: &mut Q::Owner,
    oldest_first: impl Iterator<Item = usize>,
) {
    let oldest_first = Vec::from_iter(oldest_first);
    let popped = iter::from_fn(|| owner.pop()).take(oldest_first.len() + 1);
    let mut ids: Vec<_> = popped.map(|item| item.id()).collect();
    if Q::DISCIPLINE == Discipline::Lifo {
        ids.reverse();
    }
    assert_eq!(ids, oldest_first, "wrong items or order for {:?}", Q::DISCIPLINE);
    assert!(owner.is_empty(), "not empty after it was drained");
}

/// At every length up to 256, `pop` yields the items in the backend's order and then nothing.
pub fn drains_in_order<Q: RunQueue<Item>>() {
    assert_eq!(
        capacity::<Q>() == 0,
        Q::DISCIPLINE == Discipline::Unqueued,
        "a backend must be `Unqueued` if it holds nothing, and only then"
    );
    for_each_length::<Q>(|len, mut owner, stealer| {
        expect_drain::<Q>(&mut owner, 0..len);
        assert!(stealer.is_empty(), "thieves see items in a drained queue");
    });
}

/// At every length up to 256, a thief gets one or more of the oldest items. It is handed one of those, and
/// the others join its queue in order.
pub fn steals_the_oldest_items<Q: RunQueue<Item>>() {
    for_each_length::<Q>(|len, mut owner, stealer| {
        let (mut thief, _thief_stealer) = Q::queue();
        let Some((id, count)) = steal_alone(&stealer, &mut thief) else {
            return assert_eq!(len, 0, "a thief got nothing from a queue that holds items");
        };
        assert!(id < count && count <= len, "a thief got item {id} as one of the oldest {count}");
        expect_drain::<Q>(&mut thief, (0..count).filter(|&other| other != id));
        expect_drain::<Q>(&mut owner, count..len);
    });
}

/// At every length up to 256, a thief gets the oldest half, rounded up, and runs the newest of it. The
/// built-in backends promise this. The scheduler does not need it, so it is not part of the suite.
pub fn steals_the_oldest_half<Q: RunQueue<Item>>() {
    for_each_length::<Q>(|len, mut owner, stealer| {
        let (mut thief, _thief_stealer) = Q::queue();
        let half = len.div_ceil(2);
        let expected = half.checked_sub(1).map(|newest| (newest, half));
        assert_eq!(steal_alone(&stealer, &mut thief), expected, "(item, count) out of {len}");
        expect_drain::<Q>(&mut thief, 0..half.saturating_sub(1));
        expect_drain::<Q>(&mut owner, half..len);
    });
}

/// Items left in a queue live as long as either handle does, and are then dropped once.
pub fn drops_leftovers_with_the_last_handle<Q: RunQueue<Item>>() {
    let len = capacity::<Q>().min(600);
    for owner_goes_first in [true, false] {
        let mut ledger = Ledger::new(len);
        let (mut owner, stealer) = Q::queue();
        fill(&mut owner, &mut ledger, len);
        let (mut owner, mut stealer) = (Some(owner), Some(stealer));
        if owner_goes_first {
            owner = None;
        } else {
            stealer = None;
        }
        assert_eq!(ledger.drops(), 0, "items were dropped while a handle remained");
        drop((owner, stealer));
    }
}
