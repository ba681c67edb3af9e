//! The sources of wake-ups other than Gs. They hand wakers to the scheduler, which calls them.

mod netpoll;
mod timers;

pub(crate) use netpoll::{Direction, Ended, Netpoll, Place, Readiness, Token};
pub(crate) use timers::{Alert, Key as TimerKey, Timers};
