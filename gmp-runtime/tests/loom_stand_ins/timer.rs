//! The shipped turn timer, on a clock that moves only when a model says so.

#![allow(dead_code, reason = "each suite uses a part")]

#[path = "../../src/timer/turn_timer.rs"]
mod turn_timer;

pub(crate) use turn_timer::start_turn_timer;

use std::cell::RefCell;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

std::thread_local! {
    // Loom runs all of a model's threads on one real thread, so they share this. What an earlier
    // execution has left in it finds its list gone, and does nothing.
    static ARMED: RefCell<Vec<Waker>> = const { RefCell::new(Vec::new()) };
}

fn wake_after(_: Duration, waker: Waker) {
    let mut armed = ARMED.take();
    // Those of earlier executions would pile up.
    armed.drain(..armed.len().saturating_sub(8));
    armed.push(waker);
    ARMED.set(armed);
}

/// Fires every timer that is armed, and returns whether there was one.
pub fn tick() -> bool {
    let armed = ARMED.take();
    let any = !armed.is_empty();
    armed.into_iter().for_each(Waker::wake);
    any
}

/// Lets time pass until no timer is armed.
pub fn run_out() {
    while tick() {}
}

/// A select's pause, which here never ends by itself: a model hangs if it has to.
#[derive(Debug)]
pub struct Timer;

impl Timer {
    pub fn after(_: Duration) -> Self {
        Self
    }

    pub fn poll_elapsed(&mut self, _: &Context<'_>) -> Poll<()> {
        Poll::Pending
    }
}
