//! The `runnext` slot.

use std::sync::Arc;

use gmp_queues::{NextSlot, Slot};

use crate::harness::{Witness, race};
use crate::rig::{Item, exhaustive};

/// Runs `holder` beside `count` thieves, each of which empties the slot once.
fn with_takers(count: usize, holder: fn(&Slot<Item>)) {
    exhaustive(move || {
        let slot = Arc::new(Slot::default());
        let thief = |slot: Arc<Slot<Item>>| move || drop(slot.take());
        race(vec![Arc::clone(&slot); count].into_iter().map(thief), || holder(&slot));
    });
}

/// Each item in `runnext` is displaced, taken or stolen exactly once.
#[test]
fn each_item_is_displaced_taken_or_stolen_once() {
    with_takers(1, |slot| {
        slot.replace(Item::new());
        slot.replace(Item::new());
        slot.take();
        assert!(slot.replace(Item::new()).is_none());
    });
}

/// Two thieves and a displacement never get the same item from `runnext`.
#[test]
fn two_thieves_race_a_displacement() {
    with_takers(2, |slot| {
        slot.replace(Item::new());
        slot.replace(Item::new());
    });
}

/// A thread that finds `runnext` emptied sees all that the holder did before.
#[test]
fn seeing_it_emptied_shows_what_the_holder_did_before() {
    let looks: [fn(&Slot<Item>) -> bool; 2] = [Slot::is_occupied, |slot| slot.take().is_some()];
    for finds_an_item in looks {
        exhaustive(move || {
            let shared = Arc::new((Slot::default(), Witness::default()));
            shared.0.replace(Item::new());
            let watched = Arc::clone(&shared);
            race([move || assert!(finds_an_item(&watched.0) || watched.1.is_seen())], || {
                shared.1.set();
                shared.0.take();
            });
        });
    }
}

/// A thief sees an item's latest contents, though it left the slot and came back during the theft.
#[test]
fn an_item_that_comes_back_is_published_again() {
    with_takers(1, |slot| {
        slot.replace(Item::new());
        if let Some(item) = slot.take() {
            item.touch();
            slot.replace(item);
        }
    });
}

/// Even two threads that fill the slot at once, as safe code can, see the items that they displace.
#[test]
fn two_fillers_displace_each_other() {
    exhaustive(|| {
        let slot = Arc::new(Slot::default());
        slot.replace(Item::new());
        let fill = move || drop(slot.replace(Item::new()));
        race([fill.clone()], &fill);
    });
}
