//! The global queue's length, which is read without its lock.

use std::sync::Arc;

use gmp_queues::{Global, GlobalQueue};

use crate::harness::{Witness, race};
use crate::rig::{Item, exhaustive};

/// The global queue's length matches its items after racing pushes and pops.
#[test]
fn the_length_agrees_with_the_items() {
    exhaustive(|| {
        let global = Arc::new(Global::default());
        let put_two_take_one = {
            let global = Arc::clone(&global);
            move || {
                global.push_all(&mut vec![Item::new(), Item::new()]);
                let mut batch = Vec::new();
                global.pop_batch(|_| 1, &mut batch);
                assert_eq!(batch.len(), 1);
            }
        };
        race([put_two_take_one.clone()], || {
            put_two_take_one();
            global.push(Item::new());
        });
        assert_eq!(global.len(), 3);
    });
}

/// A thread that sees a new length sees all that the pusher did before.
#[test]
fn the_length_shows_what_led_to_it() {
    exhaustive(|| {
        let shared = Arc::new((Global::default(), Witness::default()));
        let watched = Arc::clone(&shared);
        race([move || assert!(watched.0.is_empty() || watched.1.is_seen())], || {
            shared.1.set();
            shared.0.push(Item::new());
        });
    });
}
