//! A full queue sheds half of its items while a thief is at work.

use gmp_queues::{Global, GlobalQueue, Owner, RunQueue, Steal, Stealer};

use crate::rig::{Item, drain, exhaustive, for_backends, queue_of, with_thieves};

for_backends!([fifo_ring: FifoRing, lifo: Lifo, chase_lev: ChaseLev, global_only: GlobalOnly] [
    pushes_spill_to_the_global_queue,
]);

mod shed {
    use super::shedding_races_a_steal;

    super::for_backends!([fifo_ring: FifoRing, lifo: Lifo, chase_lev: ChaseLev] [
        shedding_races_a_steal,
    ]);
}

mod full_thief {
    use super::a_full_thief_takes_what_fits;

    super::for_backends!([fifo_ring: FifoRing, lifo: Lifo] [a_full_thief_takes_what_fits]);
}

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
            assert!(matches!(shed[..], [0, 1] | [1, 2] | [2]), "shed {shed:?}");
            owner.pop();
        });
    });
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
