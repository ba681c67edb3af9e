//! The sources of wake-ups other than Gs. They hand wakers to the scheduler, which calls them.

mod netpoll;
mod timers;

pub(crate) use netpoll::Netpoll;
pub(crate) use timers::{Alert, Key as TimerKey, Timers};
