//! The bound that a P's timers publish.

use crate::driver::{Alert, Clock, Timers};
use crate::harness::bounded;
use crate::race;
use gmp_core::{NEVER, Nanos};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

/// The earliest deadline that the scheduler was told of. Loom does not see it.
struct Alerted(std::sync::Mutex<Nanos>);

impl Alert for Alerted {
    fn alert(&self, deadline: Nanos) {
        let mut earliest = self.0.lock().unwrap();
        *earliest = deadline.min(*earliest);
    }
}

fn arm<const DEADLINE: Nanos>(timers: &Timers) {
    timers.arm(DEADLINE, Waker::noop().clone()).unwrap();
}

/// When timers are armed while others fire, the published bound ends at the earliest, and the
/// thread that fired them has either read that bound or been alerted to it.
#[test]
fn the_bound_covers_timers_armed_during_firing() {
    bounded(2, || {
        let alerted = Arc::new(Alerted(NEVER.into()));
        let timers = Rc::new(Timers::new(Clock::default(), Arc::<Alerted>::downgrade(&alerted)));
        arm::<1>(&timers);
        *alerted.0.lock().unwrap() = NEVER;
        let (mut fired, mut sleeps_until) = (Vec::new(), NEVER);
        race(&timers, &[arm::<3>, arm::<2>], |timers| {
            timers.take_due(1, &mut fired);
            sleeps_until = timers.next_deadline();
        });
        assert_eq!((fired.len(), timers.next_deadline()), (1, 2));
        assert_eq!(sleeps_until.min(*alerted.0.lock().unwrap()), 2);
    });
}
