//! Loom models of a G's cell, which `cargo xtask loom` runs.
//!
//! They run all of the shipped `g` module. Its canaries make loom report a race on the future, the
//! output, the joiner's waker or the cell's memory.
//!
//! Two threads are searched with any number of preemptions, and three with at most two. Each
//! model ends with the cell freed exactly once, after its future, output and joiner are gone.

#![cfg(gmp_loom)]

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/context/mod.rs"]
mod context;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/g/mod.rs"]
mod g;
#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;
mod rig;
#[allow(
    dead_code,
    clippy::duplicate_mod,
    reason = "two models use the word alone, which `g` hides"
)]
#[path = "../../src/g/state.rs"]
mod state;
mod sys;
#[path = "../loom_stand_ins/util.rs"]
mod util;

use harness::Witness;
use rig::{G, Output};
use std::rc::Rc;

type Side = fn(&G);

/// Races `sides` on the G that `make` returns, and then calls `after`. Loom can miss orders, so
/// each side gets to go first.
fn model<const N: usize>(make: fn() -> G, mut sides: [Side; N], after: Side) {
    for _ in 0..N {
        sides.rotate_left(1);
        harness::search((N > 2).then_some(2), &[false], move || {
            let g = Rc::new(make());
            let bind = |&side: &Side| {
                let g = Rc::clone(&g);
                move || side(&g)
            };
            harness::race(sides[1..].iter().map(bind), || sides[0](&g));
            after(&g);
            g.assert_freed();
        });
    }
}

fn detached(events: usize, wakers: usize) -> G {
    let g = G::spawn(events, wakers);
    g.drop_handle();
    g
}

fn polled(g: G) -> G {
    g.run();
    g
}

fn nothing(_: &G) {}

/// A wake during a poll leads to another poll, which sees what the waker did.
#[test]
fn a_wake_during_a_poll_is_not_lost() {
    model(|| detached(1, 1), [G::run, |g| g.wake(0)], nothing);
    model(|| detached(1, 1), [G::run, |g| g.wake_from_outside(0)], nothing);
}

/// Two racing wakes never have a G polled by two threads at once, and neither is lost.
#[test]
fn two_wakes_never_run_the_g_twice_at_once() {
    model(|| polled(detached(2, 2)), [|g| g.wake(0), |g| g.wake_from_outside(1)], nothing);
    model(|| detached(2, 2), [G::run, |g| g.wake(0), |g| g.wake(1)], nothing);
}

/// The last of the runner, the handle and a waker frees the cell, after the others' uses.
#[test]
fn the_last_holder_frees_the_cell() {
    model(|| G::spawn(0, 1), [G::run, G::drop_handle, G::drop_waker], nothing);
    model(|| G::spawn(0, 1), [G::run, G::drop_handle, |g| g.wake(0)], nothing);
}

/// A cloned waker keeps the cell alive after the original is dropped.
#[test]
fn a_cloned_waker_holds_the_cell() {
    let clone_and_drop: Side = |g| {
        g.replace_waker();
        g.wake(0);
    };
    model(|| detached(0, 1), [G::run, clone_and_drop], nothing);
}

/// A join gets the output, or is woken through the last waker that it gave.
#[test]
fn a_pending_join_is_woken_through_its_latest_waker() {
    let join_twice: Side = |g| {
        if let Some(output) = g.join(1).or_else(|| g.join(2)) {
            return assert_eq!(output, Output::Returned);
        }
        while g.woken().is_none() {
            loom::thread::yield_now();
        }
        assert_eq!(g.woken(), Some(2));
        // A real wake orders the next poll after the finish, which that flag does not.
        while g.join(2).is_none() {
            loom::thread::yield_now();
        }
    };
    model(|| G::spawn(0, 0), [G::run, join_twice], nothing);
}

/// Dropping a handle in mid-join drops the output and the waker once each.
#[test]
fn a_handle_can_be_dropped_while_it_joins() {
    let join_and_drop: Side = |g| {
        if g.join(1).is_none() {
            g.drop_handle();
        }
    };
    model(|| G::spawn(0, 0), [G::run, join_and_drop], nothing);
    model(|| G::spawn(0, 1), [G::run, join_and_drop, G::drop_waker], nothing);
}

/// A future that its handle takes is polled by one thread at a time, and dropped once.
#[test]
fn a_handle_can_take_the_future_from_any_runner() {
    model(|| G::spawn(0, 0), [G::run, G::run_in_place], nothing);
    let end: Side = |g| g.scan();
    model(|| G::spawn(1, 1), [G::run, G::run_in_place, G::drop_waker], end);
    model(|| polled(G::spawn(1, 1)), [|g| g.wake(0), G::run_in_place], nothing);
    model(|| polled(G::spawn(1, 0)), [G::scan, G::run_in_place], nothing);
}

/// An abort cancels a G that would otherwise wait for ever.
#[test]
fn an_abort_ends_a_g_that_would_wait_for_ever() {
    let is_cancelled: Side = |g| assert_eq!(g.join(1), Some(Output::Cancelled));
    model(|| G::spawn(1, 0), [G::run, G::abort], is_cancelled);
    model(|| G::spawn(2, 1), [G::run, G::abort, |g| g.wake(0)], is_cancelled);
}

/// An abort that races the finish leaves the G ended and freed once.
#[test]
fn an_abort_can_race_with_the_finish() {
    let abort_and_drop: Side = |g| {
        g.abort();
        g.drop_handle();
    };
    model(|| G::spawn(0, 0), [G::run, abort_and_drop], nothing);
    model(|| polled(G::spawn(1, 1)), [|g| g.wake(0), abort_and_drop], nothing);
}

/// Shutdown's scan, repeated, ends a G that nobody holds.
#[test]
fn a_repeated_scan_ends_a_g_that_nobody_holds() {
    model(|| polled(detached(1, 1)), [G::drop_waker, G::scan], nothing);
    model(|| G::spawn(1, 0), [G::run, G::scan], |g| assert_eq!(g.join(1), Some(Output::Cancelled)));
    model(|| detached(1, 0), [G::run, G::scan], G::scan);
}

/// Shutdown's scan never revives a cell that is being freed.
#[test]
fn a_scan_leaves_a_freed_cell_alone() {
    model(|| detached(0, 0), [G::run, G::scan], nothing);
    model(|| G::spawn(0, 0), [G::run, G::drop_handle, G::scan], nothing);
}

/// A scan that finds a new G live sees what its spawner put in the cell.
#[test]
fn a_spawn_publishes_the_cell_to_a_scan() {
    harness::exhaustive(|| {
        let cell = Rc::new((state::StateWord::vacant(), Witness::default()));
        let scanned = Rc::clone(&cell);
        let scan = move || assert!(scanned.0.run_state().is_none() || scanned.1.is_seen());
        harness::race([scan], || {
            cell.1.set();
            cell.0.spawn();
        });
    });
}

/// A G that is dropped for an abort sees all that the aborter did before.
#[test]
fn an_abort_publishes_what_led_to_it() {
    harness::exhaustive(|| {
        let cell = Rc::new((state::StateWord::vacant(), Witness::default()));
        cell.0.spawn();
        let run = Rc::clone(&cell);
        harness::race([move || assert!(!run.0.start() || run.1.is_seen())], || {
            cell.1.set();
            assert_eq!(cell.0.abort(), state::NextAction::Nothing);
        });
    });
}
