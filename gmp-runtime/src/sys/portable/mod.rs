//! The portable path, on mio and `std`. It serves macOS, and `--cfg gmp_portable` selects it on Linux.
//!
//! It never suspends a thread. So no handler here enters the scheduler, and no thread stops while it
//! holds a lock that sysmon needs, the allocator's included.

pub(crate) mod futex;
mod latch;
mod selector;
pub(super) mod socket;

pub(crate) use super::now as ticks;
pub(super) use latch::Latch;
pub(crate) use selector::{PollEvents, Selector};

use super::{Mapping, OsThread};
use libc::c_int;
use std::ptr::NonNull;
use std::time::Duration;

/// What touching a guard raises. On macOS it is the second.
pub(super) const FAULT_SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// Why a guard may be refused.
pub(super) const GUARD_LIMIT: &str =
    "each stack takes two of the process's mappings, which Linux limits by vm.max_map_count";

/// There is no alarm to be had, and sysmon detaches a hog that it cannot interrupt.
#[derive(Debug)]
pub(crate) enum CpuAlarm {}

impl CpuAlarm {
    pub fn new(_: OsThread, _signal: c_int, _on_alarm: fn(super::Interruption)) -> Option<Self> {
        None
    }

    pub fn set(&self, _after: Duration) -> bool {
        match *self {}
    }

    pub fn cancel(&self) {
        match *self {}
    }
}

/// There is none, so a sleeper is woken at once.
#[derive(Debug)]
pub(crate) enum WakeTimer {}

impl WakeTimer {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn is_usable(&self) -> bool {
        match *self {}
    }

    pub fn wait(&self) {
        match *self {}
    }

    pub fn interrupt(&self) {
        match *self {}
    }

    pub fn set(&self, _after: Option<Duration>) -> bool {
        match *self {}
    }
}

pub(crate) fn find_locking_code() {}

/// `std` knows of every limit here, and none changes.
#[derive(Clone, Debug)]
pub(crate) struct CpuLimits;

impl CpuLimits {
    pub fn find(_root: &std::path::Path) -> Self {
        Self
    }

    pub fn usable(&self) -> usize {
        allowed_cpus()
    }

    pub fn read_again(&self) -> Option<super::Cpus> {
        None
    }
}

pub(crate) fn allowed_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

// The rest is tuning that only Linux offers.

pub(super) unsafe fn mark_guard(_start: NonNull<u8>, _len: usize) -> bool {
    false
}

pub(crate) fn choose_ticks() {}

pub(crate) fn note_timer_slack() {}

pub(crate) fn shorten_slice(_nanos: u64) -> impl Sized {}

impl Mapping {
    pub fn prefault(&self) {}

    pub fn forbid_huge_pages(&self) {}
}

/// Only Linux lets a process look into itself.
#[derive(Debug)]
pub(crate) enum Memory {}

impl Memory {
    pub fn open() -> Option<Self> {
        None
    }

    pub fn read(&self, _address: usize, _bytes: &mut [u8]) -> usize {
        match *self {}
    }
}

pub(crate) fn sleeping_registers(_: OsThread) -> Option<super::Registers> {
    None
}

pub(crate) fn loaded_objects() -> Vec<super::LoadedObject> {
    Vec::new()
}

/// A child's end is then learnt from `SIGCHLD`.
pub(crate) fn exit_descriptor(_: &std::process::Child) -> Option<std::os::fd::OwnedFd> {
    None
}

/// There are no alarms here.
///
/// # Safety
/// It is unsafe only to match the other platform.
pub(super) unsafe fn is_alarm(_: *mut libc::siginfo_t) -> bool {
    false
}
