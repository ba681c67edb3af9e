//! Waiting on many descriptors: edge-triggered epoll.

use super::timespec;
use super::tuning::sleep_precisely;
use crate::sys::posix::checked;
use crate::sys::posix::poller::{BATCH, Creator, Event, is_readable};
use crate::sys::seccomp::allows_optional_calls;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, ptr, slice};

/// Tokens from here up are the selector's own.
const ALARM: u64 = u64::MAX - 1;
const BELL: u64 = u64::MAX;

/// Room for one batch of events.
pub(crate) struct Events {
    slots: [MaybeUninit<libc::epoll_event>; BATCH],
    len: usize,
}

impl Events {
    pub fn new() -> Self {
        Self { slots: [MaybeUninit::uninit(); BATCH], len: 0 }
    }

    /// The events of the descriptors that were added.
    pub fn iter(&self) -> impl Iterator<Item = Event> {
        self.raw().iter().filter(|raw| raw.u64 < ALARM).map(|raw| {
            let has = |flags: libc::c_int| raw.events & flags as u32 != 0;
            let broken = has(libc::EPOLLHUP | libc::EPOLLERR);
            Event {
                token: raw.u64,
                readable: broken || has(libc::EPOLLIN | libc::EPOLLRDHUP | libc::EPOLLPRI),
                writable: broken || has(libc::EPOLLOUT),
                irregular: broken || has(libc::EPOLLRDHUP | libc::EPOLLPRI),
                read_closed: has(libc::EPOLLHUP | libc::EPOLLRDHUP),
            }
        })
    }

    /// Whether the bell was among them.
    pub fn rang(&self) -> bool {
        self.raw().iter().any(|raw| raw.u64 == BELL)
    }

    fn raw(&self) -> &[libc::epoll_event] {
        // SAFETY: the kernel has filled the first `len` slots.
        unsafe { slice::from_raw_parts(self.slots.as_ptr().cast(), self.len) }
    }
}

#[derive(Debug)]
pub(crate) struct Selector {
    epoll: OwnedFd,
    /// A level-triggered eventfd, so that a `poll` cannot swallow what was meant for a `wait`.
    bell: OwnedFd,
    /// A timerfd, once `epoll_pwait2` has proved to be missing or forbidden.
    alarm: OnceLock<OwnedFd>,
    creator: Creator,
}

impl Selector {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and the descriptor that it returns is ours.
        let epoll =
            unsafe { OwnedFd::from_raw_fd(checked(libc::epoll_create1(libc::EPOLL_CLOEXEC))?) };
        let this =
            Self { epoll, bell: eventfd()?, alarm: OnceLock::new(), creator: Creator::current() };
        this.control(libc::EPOLL_CTL_ADD, this.bell.as_fd(), libc::EPOLLIN, BELL)?;
        Ok(this)
    }

    /// Reports what `fd` can do now, and from then on each change.
    pub fn add(&self, fd: BorrowedFd<'_>, token: u64) -> io::Result<()> {
        self.creator.check()?;
        let interest = libc::EPOLLIN | libc::EPOLLOUT | libc::EPOLLRDHUP | libc::EPOLLPRI;
        self.control(libc::EPOLL_CTL_ADD, fd, interest | libc::EPOLLET, token)
    }

    /// Events that have already been collected may still name `fd`'s token. The selector must not be
    /// [inherited](Self::is_inherited), or this would remove the parent's interest.
    pub fn remove(&self, fd: BorrowedFd<'_>) {
        // It fails only if there is nothing to remove.
        let _ = self.control(libc::EPOLL_CTL_DEL, fd, 0, 0);
    }

    /// Whether this process is a fork of the one that made the selector.
    pub fn is_inherited(&self) -> bool {
        self.creator.check().is_err()
    }

    fn control(&self, action: i32, fd: BorrowedFd<'_>, flags: i32, token: u64) -> io::Result<()> {
        let mut event = libc::epoll_event { events: flags as u32, u64: token };
        // SAFETY: `event` outlives the call.
        checked(unsafe {
            libc::epoll_ctl(self.epoll.as_raw_fd(), action, fd.as_raw_fd(), &mut event)
        })
        .map(drop)
    }

    /// Whether `poll` would find anything. It takes no event, and no lock of ours.
    pub fn has_events(&self) -> bool {
        is_readable(self.epoll.as_fd())
    }

    /// Collects the events that are there now.
    pub fn poll(&self, events: &mut Events) {
        self.wait_millis(events, 0);
    }

    /// Blocks until an event, the bell, a signal or the timeout. One thread at a time may do so.
    pub fn wait(&self, events: &mut Events, timeout: Option<Duration>) {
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
    fn wait_coarsely(&self, events: &mut Events, timeout: Duration) {
        let millis = timeout.as_nanos().div_ceil(1_000_000);
        self.wait_millis(events, millis.try_into().unwrap_or(i32::MAX));
    }

    fn wait_millis(&self, events: &mut Events, millis: i32) {
        let slots = events.slots.as_mut_ptr().cast();
        // SAFETY: there is room for `BATCH` events.
        let count =
            unsafe { libc::epoll_wait(self.epoll.as_raw_fd(), slots, BATCH as i32, millis) };
        // The error is `EINTR`. The caller works out a new timeout and comes back.
        events.len = count.try_into().unwrap_or(0);
    }

    /// Returns whether the kernel allowed the call.
    fn wait_nanos(&self, events: &mut Events, timeout: Duration) -> bool {
        // The kernel's own timespec, which has 64-bit fields on every target.
        let timeout: [i64; 2] =
            [timeout.as_secs().try_into().unwrap_or(i64::MAX), timeout.subsec_nanos().into()];
        let (epoll, slots) = (self.epoll.as_raw_fd(), events.slots.as_mut_ptr());
        let no_mask = ptr::null::<libc::sigset_t>();
        // SAFETY: there is room for `BATCH` events, and `timeout` outlives the call.
        let count = unsafe {
            libc::syscall(libc::SYS_epoll_pwait2, epoll, slots, BATCH, &timeout, no_mask, 0usize)
        };
        events.len = count.try_into().unwrap_or(0);
        count >= 0 || io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    }

    fn alarm(&self) -> io::Result<&OwnedFd> {
        if let Some(alarm) = self.alarm.get() {
            return Ok(alarm);
        }
        let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
        // SAFETY: the call takes no pointer, and the descriptor that it returns is ours.
        let alarm = unsafe {
            OwnedFd::from_raw_fd(checked(libc::timerfd_create(libc::CLOCK_MONOTONIC, flags))?)
        };
        self.control(libc::EPOLL_CTL_ADD, alarm.as_fd(), libc::EPOLLIN, ALARM)?;
        Ok(self.alarm.get_or_init(|| alarm))
    }

    /// Ends every `wait` until `silence`. A signal handler may call this.
    pub fn ring(&self) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::eventfd_write(self.bell.as_raw_fd(), 1) };
    }

    pub fn silence(&self) {
        let mut rings = 0;
        // SAFETY: `rings` outlives the call.
        unsafe { libc::eventfd_read(self.bell.as_raw_fd(), &mut rings) };
    }
}

pub(crate) fn eventfd() -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and the descriptor that it returns is ours.
    Ok(unsafe {
        OwnedFd::from_raw_fd(checked(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK))?)
    })
}

/// Zero turns it off. Either way, an earlier expiry is forgotten.
fn set_alarm(alarm: &OwnedFd, after: Duration) {
    let setting =
        libc::itimerspec { it_interval: timespec(Duration::ZERO), it_value: timespec(after) };
    // SAFETY: `setting` outlives the call, and the old setting may be null.
    unsafe { libc::timerfd_settime(alarm.as_raw_fd(), 0, &setting, ptr::null_mut()) };
}
