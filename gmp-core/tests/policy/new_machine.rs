//! When the host is told to make an M.

use gmp_core::{NewMachine, ProcWait, ThreadCounts, most_gs_keeping_machines};
use gmp_queues::FifoRing;

use crate::host::task;
use crate::rig::Rig;

const ONE_OF_FOUR: ThreadCounts = ThreadCounts { alive: 1, starting: 0, waiting: 0, limit: 4 };

/// One P has work, and no M is idle.
fn with_unserved_proc() -> Rig<FifoRing> {
    let rig = Rig::new(1);
    rig.ready_global(task(1));
    rig
}

#[test]
fn one_m_is_made_for_each_p_that_waits() {
    assert_eq!(Rig::<FifoRing>::new(1).needs_new_machine(ONE_OF_FOUR), NewMachine::NotNeeded);
    let rig = with_unserved_proc();
    assert_eq!(rig.needs_new_machine(ONE_OF_FOUR), NewMachine::Needed);
    assert_eq!(
        rig.needs_new_machine(ThreadCounts { starting: 1, ..ONE_OF_FOUR }),
        NewMachine::NotNeeded
    );
}

#[test]
fn the_limit_gives_way_by_one_only_when_every_m_waits() {
    let rig = with_unserved_proc();
    let with =
        |alive, waiting| rig.needs_new_machine(ThreadCounts { alive, waiting, ..ONE_OF_FOUR });
    assert_eq!(with(4, 3), NewMachine::AtLimit);
    assert_eq!(with(4, 4), NewMachine::Needed);
    assert_eq!(with(5, 4), NewMachine::AtLimit);
}

#[test]
fn spares_follow_the_number_of_hogs_up_to_the_limit() {
    let rig = Rig::<FifoRing>::new(1);
    let with = |alive, limit| rig.spares_wanted(ThreadCounts { alive, limit, ..ONE_OF_FOUR });
    assert_eq!([with(1, 100), with(3, 100), with(50, 100), with(3, 4)], [0, 2, 8, 1]);
    let hog = rig.holder();
    assert_eq!(rig.suspend(hog.id, hog.proc), ProcWait::Waiting);
    assert_eq!(with(1, 100), 8);
}

#[test]
fn gs_that_keep_their_ms_leave_one_for_each_p_yet_one_can_always_start() {
    assert_eq!([10, 5, 4, 1].map(|limit| most_gs_keeping_machines(limit, limit, 4)), [6, 1, 1, 1]);
}

#[test]
fn gs_that_keep_their_ms_count_only_on_those_that_exist() {
    let with = |alive| most_gs_keeping_machines(alive, 100, 4);
    assert_eq!([1, 2, 3, 8, 9, 99].map(with), [0, 1, 1, 4, 5, 95]);
}
