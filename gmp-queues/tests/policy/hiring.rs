//! When the host is told to make an M.

use gmp_core::{Claim, Headcount, Hiring, most_keeping_machines};
use gmp_queues::FifoRing;

use crate::host::task;
use crate::rig::Rig;

const ONE_OF_FOUR: Headcount = Headcount { alive: 1, starting: 0, waiting: 0, limit: 4 };

/// One P has work, and no M is idle.
fn short_handed() -> Rig<FifoRing> {
    let rig = Rig::new(1);
    rig.ready_global(task(1));
    rig
}

#[test]
fn one_m_is_made_for_each_p_that_waits() {
    assert_eq!(Rig::<FifoRing>::new(1).hiring(ONE_OF_FOUR), Hiring::Enough);
    let rig = short_handed();
    assert_eq!(rig.hiring(ONE_OF_FOUR), Hiring::Needed);
    assert_eq!(rig.hiring(Headcount { starting: 1, ..ONE_OF_FOUR }), Hiring::Enough);
}

#[test]
fn the_limit_gives_way_by_one_only_when_every_m_waits() {
    let rig = short_handed();
    let with = |alive, waiting| rig.hiring(Headcount { alive, waiting, ..ONE_OF_FOUR });
    assert_eq!(with(4, 3), Hiring::AtLimit);
    assert_eq!(with(4, 4), Hiring::Needed);
    assert_eq!(with(5, 4), Hiring::AtLimit);
}

#[test]
fn spares_follow_the_number_of_hogs_up_to_the_limit() {
    let rig = Rig::<FifoRing>::new(1);
    let with = |alive, limit| rig.spares_wanted(Headcount { alive, limit, ..ONE_OF_FOUR });
    assert_eq!([with(1, 100), with(3, 100), with(50, 100), with(3, 4)], [0, 2, 8, 1]);
    let hog = rig.holder();
    assert_eq!(rig.suspend(hog.id, hog.proc), Claim::Wait);
    assert_eq!(with(1, 100), 8);
}

#[test]
fn gs_that_keep_their_ms_leave_one_for_each_p_yet_one_can_always_start() {
    assert_eq!([10, 5, 4, 1].map(|limit| most_keeping_machines(limit, 4)), [6, 1, 1, 1]);
}
