//! The steps that a signal handler takes must not call the backend, which may allocate.

use std::cell::Cell;

use gmp_core::Preemption::{Adaptive, Suspend};
use gmp_core::{Discipline, ProcWait, RunQueue, Steal, Stealer, Sysmon};
use gmp_queues::FifoRing;

use crate::host::{G, task};
use crate::rig::Rig;

thread_local!(static IN_HANDLER: Cell<bool> = const { Cell::new(false) });

/// Only a stealer can be reached without a P's private part, which those steps are not given.
struct Checking;

type Owner = <FifoRing as RunQueue<G>>::Owner;

struct CheckingStealer(<FifoRing as RunQueue<G>>::Stealer);

impl RunQueue<G> for Checking {
    const NAME: &'static str = "checking";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = Owner;
    type Stealer = CheckingStealer;

    fn queue() -> (Owner, CheckingStealer) {
        let (owner, stealer) = FifoRing::queue();
        (owner, CheckingStealer(stealer))
    }
}

impl Stealer<G> for CheckingStealer {
    type Owner = Owner;

    fn steal_half(&self, thief: &mut Owner) -> Steal<G> {
        assert!(!IN_HANDLER.get(), "a signal handler stole");
        self.0.steal_half(thief)
    }

    fn len(&self) -> usize {
        assert!(!IN_HANDLER.get(), "a signal handler asked for a length");
        self.0.len()
    }
}

fn in_handler<R>(step: impl FnOnce() -> R) -> R {
    IN_HANDLER.set(true);
    let result = step();
    IN_HANDLER.set(false);
    result
}

#[test]
fn a_hog_gives_up_its_p_or_none_without_calling_the_backend() {
    for mode in [Adaptive, Suspend] {
        let rig = Rig::<Checking>::configured(2, |config| config.preemption = mode);
        let (holder, detached) = (rig.holder(), rig.worker());
        assert_eq!(in_handler(|| rig.suspend(holder.id, holder.proc)), ProcWait::Waiting);
        assert_eq!(in_handler(|| rig.suspend(detached.id, None)), ProcWait::Waiting);
        assert_eq!(in_handler(|| rig.check_wait(holder.id, true)), ProcWait::Released);
    }
}

#[test]
fn a_hog_that_is_given_a_spinners_p_passes_the_search_on_without_calling_the_backend() {
    let rig = Rig::<Checking>::configured(2, |config| config.preemption = Suspend);
    let (hog, first, second) = (rig.worker(), rig.holder(), rig.holder());
    assert_eq!(rig.reacquire(hog.id, None), ProcWait::Waiting);
    // Another M has picked the pinned G and has yet to hand over, so no work is in sight.
    assert!(rig.drain_one().is_some());
    [first, second].iter().for_each(|holder| rig.handoff(holder.proc.unwrap()));
    rig.ready_global(task(1));
    assert!(rig.drain_one().is_some());
    // No thread comes for the spinner's P, so sysmon gives it to the pinned M.
    rig.rounds(&mut Sysmon::new(2), 5);
    assert!(matches!(in_handler(|| rig.check_wait(hog.id, false)), ProcWait::Granted(_)));
    assert_eq!((rig.unserved(), rig.counts().spinning), (1, 1));
}
