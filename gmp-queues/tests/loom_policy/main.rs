//! Loom models of the scheduling policy in `gmp-core`, which `cargo xtask loom` runs.
//!
//! An M's thread ends where it would park. After the race, only an M that was unparked or gave a
//! deadline is resumed, so a lost wake-up is a G that never runs. No sysmon covers for one. Each
//! P's `Local` is in a loom cell, so a P with two holders is a data race.

#![cfg(gmp_loom)]

mod handoff;
#[path = "../loom_harness/mod.rs"]
mod harness;
#[path = "../policy/host.rs"]
mod host;
mod parking;
#[path = "../policy/rig.rs"]
mod rig;

use std::cell::RefCell;
use std::rc::Rc;

use host::Backend;
use rig::{Rig, Worker};

/// Explores `model` on a new scheduler, with at most three forced thread switches.
fn model<Q: Backend>(procs: usize, model: fn(&Rc<Rig<Q>>)) {
    // The mode in which a suspended G waits for a P, and so takes part in the handshakes.
    let rig =
        move || Rig::configured(procs, |config| config.preemption = gmp_core::Preemption::Suspend);
    harness::bounded(3, move || model(&Rc::new(rig())));
}

/// Runs `rival` as the M `worker` on a thread of its own, beside `main`.
fn race<Q: Backend>(
    rig: &Rc<Rig<Q>>,
    worker: Worker,
    rival: impl FnOnce(&Rig<Q>, &mut Worker) + 'static,
    main: impl FnOnce(),
) -> Worker {
    let worker = Rc::new(RefCell::new(worker));
    let (rig, lent) = (Rc::clone(rig), Rc::clone(&worker));
    harness::race([move || rival(&rig, &mut lent.borrow_mut())], main);
    Rc::into_inner(worker).unwrap().into_inner()
}

/// Runs `worker`'s loop beside `main`, and then for as long as anything wakes it.
fn work_beside<Q: Backend>(rig: &Rc<Rig<Q>>, worker: Worker, main: impl FnOnce()) {
    let mut worker = race(rig, worker, |rig, worker| _ = rig.work(worker), main);
    rig.settle(&mut [&mut worker]);
}

/// Checks that exactly `tasks` ran, and that no P was lost and no spinner left counted.
fn assert_outcome<Q: Backend>(rig: &Rig<Q>, tasks: &[u32], idle_procs: usize) {
    let (mut ran, census) = (rig.ran(), rig.census());
    ran.sort_unstable();
    assert_eq!((&ran[..], census.idle_procs, census.spinning), (tasks, idle_procs, 0));
}
