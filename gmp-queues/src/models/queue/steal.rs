//! An owner's pushes and pops against thieves, on every backend that has a local queue.

use gmp_queues::{Owner, RunQueue, Steal, Stealer};

use super::harness::race;
use super::rig::{Item, bounded, drain, exhaustive, push, queue_of, with_thieves};
use super::{IS_BUILT_IN, on_backends};

on_backends! { all: [] queued: [
    a_push_publishes_its_item,
    the_last_item_goes_to_one_taker,
    pops_race_a_batch_steal,
    pop_oldest_races_a_steal,
    a_pop_and_a_push_do_not_fool_a_thief,
    a_refilled_slot_is_published_though_a_pop_follows,
    slots_are_reused_after_wrapping_around,
    two_thieves_share_a_queue,
    two_thieves_race_the_owner,
    loot_can_be_stolen_again,
    owners_steal_from_each_other,
    a_queue_that_holds_an_item_never_looks_empty,
]}

/// Starts with `len` items, runs `act` beside one thief, and drains what is left.
fn against_a_thief<Q: RunQueue<Item>>(len: usize, act: fn(&mut Q::Owner)) {
    exhaustive(move || {
        let (mut owner, stealer) = queue_of::<Q>(len);
        with_thieves::<Q>(1, &stealer, || act(&mut owner));
        assert!(drain(&mut owner).is_sorted());
        assert!(stealer.is_empty(), "a drained queue looks as if it held items");
    });
}

/// A thief sees the contents of an item that was pushed during its steal.
fn a_push_publishes_its_item<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(0, |owner| {
        push(owner, 2);
        owner.pop();
    });
}

/// The last item goes to the owner or the thief, never both.
fn the_last_item_goes_to_one_taker<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(1, |owner| {
        owner.pop();
        assert!(owner.is_empty());
        push(owner, 1);
    });
}

/// Pops and a batch steal never take the same item.
fn pops_race_a_batch_steal<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(3, |owner| {
        owner.pop();
        owner.pop();
    });
}

/// Pops from both ends find an item that a thief leaves, and never one that it takes.
fn pop_oldest_races_a_steal<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(3, |owner| {
        assert!(owner.pop_oldest().is_some() || !IS_BUILT_IN, "a thief takes two of three at most");
        owner.pop_newest().or_else(|| owner.pop());
        owner.pop_oldest();
    });
}

/// A thief never takes an item that was popped, though pushes have filled its place.
///
/// The queue gets back to the same length and positions, with other items.
fn a_pop_and_a_push_do_not_fool_a_thief<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(2, |owner| {
        owner.pop();
        owner.pop();
        push(owner, 2);
    });
}

/// A thief sees the contents of items that were pushed between two pops.
///
/// In the middle of a batch, a thief may learn of new items only from what the last pop wrote.
fn a_refilled_slot_is_published_though_a_pop_follows<Q: RunQueue<Item>>() {
    bounded(2, || {
        let (mut owner, stealer) = queue_of::<Q>(3);
        with_thieves::<Q>(1, &stealer, || {
            owner.pop();
            owner.pop();
            push(&mut owner, 2);
            owner.pop();
        });
    });
}

/// Each item is taken once while slots are reused under a thief.
///
/// The counters wrap, and the owner refills the very slots that a thief is reading.
fn slots_are_reused_after_wrapping_around<Q: RunQueue<Item>>() {
    against_a_thief::<Q>(4, |owner| {
        for _ in 0..2 {
            owner.pop_oldest();
            push(owner, 1);
        }
    });
}

/// Of two thieves at least one wins, and they take the oldest items once each.
fn two_thieves_share_a_queue<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut owner, stealer) = queue_of::<Q>(4);
        with_thieves::<Q>(2, &stealer, || ());
        let left = drain(&mut owner);
        assert!(left.len() < 4, "one of the thieves must win");
        assert_eq!(left, Vec::from_iter(4 - left.len()..4));
    });
}

/// Each item is taken once when two thieves race a pop and a push.
fn two_thieves_race_the_owner<Q: RunQueue<Item>>() {
    bounded(2, || {
        let (mut owner, stealer) = queue_of::<Q>(2);
        with_thieves::<Q>(2, &stealer, || {
            owner.pop();
            push(&mut owner, 1);
        });
    });
}

/// Stolen items can be stolen again at once, and each is still taken once.
fn loot_can_be_stolen_again<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut first, first_stealer) = queue_of::<Q>(0);
        let (mut second, second_stealer) = queue_of::<Q>(0);
        with_thieves::<Q>(1, &second_stealer, || {
            push(&mut first, 4);
            let stolen = first_stealer.steal_half(&mut second);
            assert!(matches!(stolen, Steal::Taken { count, .. } if count == 2 || !IS_BUILT_IN));
            second.pop();
        });
        assert!(drain(&mut first) == [2, 3] || !IS_BUILT_IN);
    });
}

/// Two owners that steal from each other lose and duplicate nothing.
fn owners_steal_from_each_other<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut left, left_stealer) = queue_of::<Q>(3);
        let (mut right, right_stealer) = queue_of::<Q>(3);
        race([move || drop(left_stealer.steal_half(&mut right))], || {
            drop(right_stealer.steal_half(&mut left));
        });
    });
}

/// A queue that always holds some item never looks empty to another thread.
fn a_queue_that_holds_an_item_never_looks_empty<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut owner, stealer) = queue_of::<Q>(1);
        race([move || assert!(!stealer.is_empty())], || {
            push(&mut owner, 1);
            owner.pop_oldest();
            push(&mut owner, 1);
            owner.pop();
        });
    });
}
