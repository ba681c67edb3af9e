//! Waiting on many descriptors: edge-triggered epoll.

use super::thread_settings::sleep_precisely;
use crate::sys::posix::poller::{Creator, PollEvent, is_readable};
use crate::sys::seccomp::allows_optional_calls;
use gmp_core::tuning::POLL_BATCH;
use rustix::event::EventfdFlags;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, ptr, slice};

/// Tokens from here up are the selector's own.
const ALARM: u64 = u64::MAX - 1;
const INTERRUPT: u64 = u64::MAX;

/// Room for one batch of events.
pub(crate) struct PollEvents {
    slots: [MaybeUninit<libc::epoll_event>; POLL_BATCH],
    len: usize,
}

impl PollEvents {
    pub fn new() -> Self {
        Self { slots: [MaybeUninit::uninit(); POLL_BATCH], len: 0 }
    }

    /// The events of the descriptors that were added.
    pub fn iter(&self) -> impl Iterator<Item = PollEvent> {
        self.raw().iter().filter(|raw| raw.u64 < ALARM).map(|raw| {
            let has = |flags: libc::c_int| raw.events & flags as u32 != 0;
            let broken = has(libc::EPOLLHUP | libc::EPOLLERR);
            PollEvent {
                token: raw.u64,
                readable: broken || has(libc::EPOLLIN | libc::EPOLLRDHUP | libc::EPOLLPRI),
                writable: broken || has(libc::EPOLLOUT),
                irregular: broken || has(libc::EPOLLRDHUP | libc::EPOLLPRI),
                read_closed: has(libc::EPOLLHUP | libc::EPOLLRDHUP),
            }
        })
    }

    /// Whether an interrupt was among them.
    pub fn interrupted(&self) -> bool {
        self.raw().iter().any(|raw| raw.u64 == INTERRUPT)
    }

    fn raw(&self) -> &[libc::epoll_event] {
        // SAFETY: the kernel has filled the first `len` slots.
        unsafe { slice::from_raw_parts(self.slots.as_ptr().cast(), self.len) }
    }
}

#[derive(Debug)]
pub(crate) struct Selector {
    epoll: OwnedFd,
    /// For `interrupt`. It is level-triggered, so that a `poll` cannot swallow what was meant for a `wait`.
    eventfd: OwnedFd,
    /// A timerfd, once `epoll_pwait2` has proved to be missing or forbidden.
    alarm: OnceLock<OwnedFd>,
    creator: Creator,
}

impl AsRawFd for Selector {
    fn as_raw_fd(&self) -> libc::c_int {
        self.epoll.as_raw_fd()
    }
}

impl Selector {
    pub fn new() -> io::Result<Self> {
        let (epoll, eventfd) = (epoll::create(epoll::CreateFlags::CLOEXEC)?, eventfd()?);
        epoll::add(&epoll, &eventfd, EventData::new_u64(INTERRUPT), EventFlags::IN)?;
        Ok(Self { epoll, eventfd, alarm: OnceLock::new(), creator: Creator::current() })
    }

    /// Reports what `fd` can do now, and from then on each change.
    pub fn add(&self, fd: BorrowedFd<'_>, token: u64) -> io::Result<()> {
        self.creator.check()?;
        let interest = EventFlags::IN | EventFlags::OUT | EventFlags::RDHUP | EventFlags::PRI;
        Ok(epoll::add(&self.epoll, fd, EventData::new_u64(token), interest | EventFlags::ET)?)
    }

    /// Events that have already been collected may still name `fd`'s token. The selector must not be
    /// [inherited](Self::is_inherited), or this would remove the parent's interest.
    pub fn remove(&self, fd: BorrowedFd<'_>) {
        // It fails only if there is nothing to remove.
        let _ = epoll::delete(&self.epoll, fd);
    }

    /// Whether this process is a fork of the one that made the selector.
    pub fn is_inherited(&self) -> bool {
        self.creator.check().is_err()
    }

    /// Whether `poll` would find anything. It takes no event, and no lock of ours.
    pub fn has_events(&self) -> bool {
        is_readable(self.epoll.as_fd())
    }

    /// Collects the events that are there now.
    pub fn poll(&self, events: &mut PollEvents) {
        self.wait_millis(events, 0);
    }

    /// Blocks until an event, an interrupt, a signal or the timeout. One thread at a time may do so.
    pub fn wait(&self, events: &mut PollEvents, timeout: Option<Duration>) {
        let timeout = match timeout {
            None => return self.wait_millis(events, -1),
            Some(Duration::ZERO) => return self.poll(events),
            Some(timeout) => timeout,
        };
        if !allows_optional_calls() {
            return self.wait_coarsely(events, timeout);
        }
        // epoll's slack is at least a thousandth of the timeout.
        let wait = |timeout| self.wait_nanos(events, timeout);
        if self.alarm.get().is_none() && sleep_precisely(timeout, timeout / 1000, wait) {
            return;
        }
        match self.alarm() {
            Ok(alarm) => {
                set_alarm(alarm, timeout);
                self.wait_millis(events, -1);
                set_alarm(alarm, Duration::ZERO);
            }
            // With no descriptor to spare, timers are coarse until there is one.
            Err(_) => self.wait_coarsely(events, timeout),
        }
    }

    /// Ends up to a millisecond late.
    fn wait_coarsely(&self, events: &mut PollEvents, timeout: Duration) {
        let millis = timeout.as_nanos().div_ceil(1_000_000);
        self.wait_millis(events, millis.try_into().unwrap_or(i32::MAX));
    }

    fn wait_millis(&self, events: &mut PollEvents, millis: i32) {
        let slots = events.slots.as_mut_ptr().cast();
        // SAFETY: there is room for `POLL_BATCH` events.
        let count =
            unsafe { libc::epoll_wait(self.epoll.as_raw_fd(), slots, POLL_BATCH as i32, millis) };
        // The error is `EINTR`. The caller works out a new timeout and comes back.
        events.len = count.try_into().unwrap_or(0);
    }

    /// Returns whether the kernel allowed the call.
    fn wait_nanos(&self, events: &mut PollEvents, timeout: Duration) -> bool {
        // The kernel's own timespec, which has 64-bit fields on every target.
        let timeout: [i64; 2] =
            [timeout.as_secs().try_into().unwrap_or(i64::MAX), timeout.subsec_nanos().into()];
        let (epoll, slots) = (self.epoll.as_raw_fd(), events.slots.as_mut_ptr());
        let no_mask = ptr::null::<libc::sigset_t>();
        // SAFETY: there is room for `POLL_BATCH` events, and `timeout` outlives the call.
        let count = unsafe {
            libc::syscall(
                libc::SYS_epoll_pwait2,
                epoll,
                slots,
                POLL_BATCH,
                &timeout,
                no_mask,
                0usize,
            )
        };
        events.len = count.try_into().unwrap_or(0);
        count >= 0 || io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    }

    fn alarm(&self) -> io::Result<&OwnedFd> {
        if let Some(alarm) = self.alarm.get() {
            return Ok(alarm);
        }
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let alarm = rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?;
        epoll::add(&self.epoll, &alarm, EventData::new_u64(ALARM), EventFlags::IN)?;
        Ok(self.alarm.get_or_init(|| alarm))
    }

    /// Ends every `wait` until `clear_interrupt`. A signal handler may call this.
    pub fn interrupt(&self) {
        let _ = rustix::io::write(&self.eventfd, &1u64.to_ne_bytes());
    }

    pub fn clear_interrupt(&self) {
        let _ = rustix::io::read(&self.eventfd, &mut [0; 8]);
    }
}

pub(crate) fn eventfd() -> io::Result<OwnedFd> {
    Ok(rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?)
}

/// Zero turns it off. Either way, an earlier expiry is forgotten.
fn set_alarm(alarm: &OwnedFd, after: Duration) {
    let it_value = after.try_into().unwrap_or_default();
    let setting = Itimerspec { it_interval: Default::default(), it_value };
    let _ = rustix::time::timerfd_settime(alarm, TimerfdTimerFlags::empty(), &setting);
}
