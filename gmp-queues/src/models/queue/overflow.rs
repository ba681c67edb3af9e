//! A full queue sheds half of its items while a thief is at work.

use gmp_queues::{Global, GlobalQueue, Owner, RunQueue};

use super::rig::{Item, drain, exhaustive, queue_of, with_thieves};
use super::{IS_BUILT_IN, on_backends};

on_backends! { all: [pushes_spill_to_the_global_queue] queued: [shedding_races_a_steal] }

/// Items that overflow to the global queue beside a thief stay in order, and none is lost.
fn pushes_spill_to_the_global_queue<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut owner, stealer) = queue_of::<Q>(0);
        let global = Global::default();
        let mut put = || {
            if let Err(item) = owner.push(Item::new()) {
                let mut overflow = Vec::new();
                owner.shed_half(&mut overflow);
                overflow.push(item);
                global.push_all(&mut overflow);
            }
        };
        (0..3).for_each(|_| put());
        with_thieves::<Q>(1, &stealer, || (0..3).for_each(|_| put()));

        let mut spilled = Vec::new();
        global.pop_batch(|len| len, &mut spilled);
        assert!(spilled.into_iter().map(Item::run).is_sorted());
        assert!(drain(&mut owner).is_sorted());
    });
}

/// Shedding half of a queue and a steal never take the same item.
fn shedding_races_a_steal<Q: RunQueue<Item>>() {
    exhaustive(|| {
        let (mut owner, stealer) = queue_of::<Q>(4);
        with_thieves::<Q>(1, &stealer, || {
            let mut overflow = Vec::new();
            owner.shed_half(&mut overflow);
            let shed = Vec::from_iter(overflow.into_iter().map(Item::run));
            let is_half = matches!(shed[..], [0, 1] | [1, 2] | [2]);
            assert!(shed.is_sorted() && (is_half || !IS_BUILT_IN), "shed {shed:?}");
            owner.pop();
        });
    });
}
