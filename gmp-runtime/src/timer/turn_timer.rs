//! The timer that takes unused turns back. [`crate::waiters`] explains turns.

use super::wake_after;
use crate::util::lock::Lock;
use crate::waiters::Wakes;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Duration;

/// Calls `tick` on a list that is in `S`.
type TickFn<S> = fn(&mut S, &mut Wakes) -> Option<Duration>;

struct TurnTimer<S> {
    owner: Weak<Lock<S>>,
    tick: TickFn<S>,
}

/// Has `wakes` start the timer of a list that has said that it needs one.
#[cold]
pub(crate) fn start_turn_timer<S: Send + 'static>(
    owner: &Arc<Lock<S>>,
    tick: TickFn<S>,
    wakes: &mut Wakes,
) {
    wakes.add(Some(Waker::from(Arc::new(TurnTimer { owner: Arc::downgrade(owner), tick }))));
}

impl<S: Send + 'static> Wake for TurnTimer<S> {
    fn wake(self: Arc<Self>) {
        let Some(owner) = self.owner.upgrade() else { return };
        let mut wakes = Wakes::default();
        let pause = (self.tick)(&mut owner.lock(), &mut wakes);
        if let Some(pause) = pause {
            wake_after(pause, self.into());
        }
    }
}
