//! Loom models of the scheduler and its M loop.
//!
//! An M's thread ends where it would park. After the race, only an M that was unparked or gave a
//! deadline is resumed, so a lost wake-up is a G that never runs. No sysmon covers for one. Loom
//! watches each P's private part, so a P with two holders is a data race.

pub(super) mod adaptive;
pub(super) mod handoff;
pub(super) mod host;
pub(super) mod parking;
pub(super) mod resize;
mod rig;

use std::cell::RefCell;
use std::rc::Rc;

use super::{IS_BUILT_IN, harness, on_backends};
use gmp_core::{Config, Preemption, Sysmon};
use host::Backend;
use rig::{Rig, Worker};

/// [`model_in`] the mode in which a suspended G waits for a P, and so takes part in the handshakes.
fn model<Q: Backend>(procs: usize, model: fn(&Rc<Rig<Q>>)) {
    model_in(Preemption::Suspend, procs, model);
}

/// Explores `model` on a new scheduler, with at most three forced thread switches.
fn model_in<Q: Backend>(mode: Preemption, procs: usize, model: fn(&Rc<Rig<Q>>)) {
    let adjust = move |config: &mut Config| (config.preemption, config.spin_passes) = (mode, 1);
    harness::bounded(3, move || model(&Rc::new(Rig::configured(procs, adjust))));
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

/// Makes a round, and then uses the P if it was passed on, so that loom checks the order of its holders.
fn round_and_work<Q: Backend>(mut sysmon: Sysmon) -> impl FnOnce(&Rig<Q>, &mut Worker) {
    move |rig, taker| {
        sysmon.round(rig);
        let _ = rig.work(taker);
    }
}

/// Runs `worker`'s loop beside `main`, and then for as long as anything wakes it.
fn work_beside<Q: Backend>(rig: &Rc<Rig<Q>>, worker: Worker, main: impl FnOnce()) {
    let mut worker = race(rig, worker, |rig, worker| _ = rig.work(worker), main);
    rig.run_until_idle(&mut [&mut worker]);
}

/// Checks that exactly `tasks` ran, and that no P was lost and no spinner left counted.
fn assert_outcome<Q: Backend>(rig: &Rig<Q>, tasks: &[u32], idle_procs: usize) {
    let (mut ran, counts) = (rig.ran(), rig.counts());
    ran.sort_unstable();
    assert_eq!((&ran[..], counts.idle_procs, counts.spinning), (tasks, idle_procs, 0));
}
