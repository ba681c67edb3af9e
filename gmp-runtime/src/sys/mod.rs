//! The calls to the operating system that `std` and `socket2` lack.
//!
//! `linux` and `portable` offer the same names, and one of them is the `platform`. What POSIX gives
//! to both is in `posix`.

mod clock;
#[cfg(all(target_os = "linux", not(gmp_portable)))]
mod linux;
#[cfg(any(gmp_portable, not(target_os = "linux")))]
mod portable;
mod posix;
mod registers;
mod seccomp;
mod threads;
mod types;

#[cfg(all(target_os = "linux", not(gmp_portable)))]
use linux as platform;
#[cfg(any(gmp_portable, not(target_os = "linux")))]
use portable as platform;

pub(crate) use clock::*;
pub(crate) use platform::{
    CpuAlarm, CpuLimits, Memory, PollEvents, Selector, WakeTimer, allowed_cpus, choose_ticks,
    exit_descriptor, find_locking_code, futex, loaded_objects, note_timer_slack, shorten_slice,
    sleeping_registers, ticks,
};
pub(crate) use posix::*;
pub(crate) use registers::{Registers, stack_pointer};
pub(crate) use seccomp::assess_seccomp;
pub(crate) use threads::{OsThread, has_live_children};
pub(crate) use types::{Cpus, Interruption, LoadedObject};
