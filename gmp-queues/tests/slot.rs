//! The `runnext` slot.

#![cfg(not(gmp_loom))]

use std::cell::Cell;
use std::sync::Arc;
use std::thread;

use gmp_queues::{NextSlot, Slot};

#[test]
fn a_new_item_displaces_the_old_one() {
    let slot = Slot::default();
    assert_eq!(slot.take(), None);
    assert_eq!(slot.replace(Box::new(1)), None);
    assert_eq!(slot.replace(Box::new(2)), Some(Box::new(1)));
    assert_eq!(format!("{slot:?}"), "Slot { occupied: true }");
    assert_eq!(slot.take(), Some(Box::new(2)));
    assert!(!slot.is_occupied());
}

#[test]
fn drops_what_is_left() {
    let (slot, item) = (Slot::default(), Arc::new(()));
    slot.replace(Arc::clone(&item));
    assert_eq!(Arc::strong_count(&item), 2);
    drop(slot);
    assert_eq!(Arc::strong_count(&item), 1);
}

#[test]
fn each_item_is_displaced_or_stolen_once() {
    const ITEMS: usize = 100_000;

    // A `Cell` is not `Sync`, and the slot may be shared all the same.
    let slot = Slot::<Box<Cell<usize>>>::default();
    let mut taken = Vec::new();
    thread::scope(|scope| {
        let holder = scope.spawn(|| {
            Vec::from_iter((0..ITEMS).filter_map(|n| slot.replace(Box::new(Cell::new(n)))))
        });
        while !holder.is_finished() {
            taken.extend(slot.take());
        }
        taken.extend(holder.join().unwrap());
    });
    taken.extend(slot.take());
    taken.sort_unstable();
    assert!(taken.iter().map(|item| item.get()).eq(0..ITEMS));
}
