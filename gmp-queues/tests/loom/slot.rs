//! The `runnext` slot.

use std::sync::Arc;

use gmp_queues::{NextSlot, Slot};
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;

use crate::harness::{Item, exhaustive, race};

/// Runs `holder` beside `count` thieves, each of which empties the slot once.
fn with_takers(count: usize, holder: fn(&Slot<Item>)) {
    exhaustive(move || {
        let slot = Arc::new(Slot::default());
        let thief = |slot: Arc<Slot<Item>>| move || drop(slot.take());
        race(vec![Arc::clone(&slot); count].into_iter().map(thief), || holder(&slot));
    });
}

#[test]
fn each_item_is_displaced_taken_or_stolen_once() {
    with_takers(1, |slot| {
        slot.replace(Item::new());
        slot.replace(Item::new());
        slot.take();
        assert!(slot.replace(Item::new()).is_none());
    });
}

#[test]
fn two_thieves_race_a_displacement() {
    with_takers(2, |slot| {
        slot.replace(Item::new());
        slot.replace(Item::new());
    });
}

#[test]
fn seeing_it_emptied_shows_what_the_holder_did_before() {
    exhaustive(|| {
        let shared = Arc::new((Slot::default(), AtomicBool::new(false)));
        shared.0.replace(Item::new());
        let watched = Arc::clone(&shared);
        let watcher = move || {
            let (slot, earlier) = &*watched;
            assert!(slot.is_occupied() || earlier.load(Relaxed));
        };
        let (slot, earlier) = &*shared;
        race([watcher], || {
            earlier.store(true, Relaxed);
            slot.take();
        });
    });
}
