//! The sources of wake-ups other than Gs. They hand wakers to the scheduler, which calls them.
//! The buffers of a trace are here too, since each P has one beside its timers.

mod netpoll;
mod timers;
pub(crate) mod trace;

pub(crate) use netpoll::{Direction, Ended, Netpoll, Place, Readiness, Token};
pub(crate) use timers::{Alert, Key as TimerKey, Timers};
