//! A sleep that another thread can end after a delay, and then change its mind.

use crate::sys::seccomp::allows_optional_calls;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::io::{read, write};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};
use std::os::fd::OwnedFd;
use std::time::Duration;

#[derive(Debug)]
pub(crate) struct WakeTimer {
    timer: OwnedFd,
    /// A seccomp filter that comes later may forbid setting the timer, but not a write to this.
    event: OwnedFd,
}

impl WakeTimer {
    pub fn new() -> Option<Self> {
        allows_optional_calls().then_some(())?;
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        Some(Self {
            timer: timerfd_create(TimerfdClockId::Monotonic, flags).ok()?,
            event: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).ok()?,
        })
    }

    /// Whether `wait` may be called.
    pub fn is_usable(&self) -> bool {
        allows_optional_calls()
    }

    /// Sleeps until the timer goes off or `interrupt` is called, or for less.
    pub fn wait(&self) {
        let mut sources = [&self.timer, &self.event].map(|fd| PollFd::new(fd, PollFlags::IN));
        _ = poll(&mut sources, None);
        sources
            .iter()
            .filter(|it| !it.revents().is_empty())
            .for_each(|it| _ = read(it, &mut [0; 8]));
    }

    pub fn interrupt(&self) {
        _ = write(&self.event, &1u64.to_ne_bytes());
    }

    /// Sets the timer, or cancels it for `None`. Returns whether that could be done.
    pub fn set(&self, after: Option<Duration>) -> bool {
        let it_interval = Timespec::default();
        let it_value = after.and_then(|it| it.try_into().ok()).unwrap_or(it_interval);
        let times = Itimerspec { it_interval, it_value };
        allows_optional_calls()
            && timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &times).is_ok()
    }
}
