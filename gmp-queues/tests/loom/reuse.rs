//! The built-in backends reuse a slot as soon as a thief has claimed its item.

use std::rc::Rc;

use gmp_queues::{Owner, RunQueue, Steal, Stealer, on_backends};

use crate::harness::{Witness, race};
use crate::rig::{Item, drain, exhaustive, queue_of, steal, with_thieves};

on_backends! {
    all: []
    queued: [an_owner_that_notices_a_steal_comes_after_it, a_full_thief_takes_what_fits]
}

/// An owner that learns of a steal comes after all that the thief did before it, so it may reuse
/// the slots.
fn an_owner_that_notices_a_steal_comes_after_it<Q: RunQueue<Item>>() {
    let ways_to_notice: [fn(&mut Q::Owner) -> bool; 2] =
        [|owner| owner.len() < 2, |owner| owner.pop_oldest().unwrap().run() == 1];
    for notices in ways_to_notice {
        exhaustive(move || {
            let (mut owner, stealer) = queue_of::<Q>(2);
            let earlier = Rc::new(Witness::default());
            let thiefs = Rc::clone(&earlier);
            let thief = move || {
                thiefs.set();
                steal::<Q>(&stealer, &mut Q::queue().0);
            };
            race([thief], || assert!(!notices(&mut owner) || earlier.is_seen()));
        });
    }
}

/// A thief with a full queue overwrites none of its items, even while it is robbed itself.
///
/// The thief's room depends on a steal from its own queue, whose slots it then reuses.
fn a_full_thief_takes_what_fits<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut thief, thief_stealer) = queue_of::<Q>(4);
        let (_victim, victim_stealer) = queue_of::<Q>(4);
        with_thieves::<Q>(1, &thief_stealer, || {
            let stolen = victim_stealer.steal_half(&mut thief);
            assert!(matches!(stolen, Steal::Taken { count: 1 | 2, .. }), "{stolen:?}");
        });
        assert!(drain(&mut thief).is_sorted());
    });
}
