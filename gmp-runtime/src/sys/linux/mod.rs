//! The tuned path, on what only Linux has.

mod child;
mod cpus;
mod epoll;
pub(crate) mod futex;
mod inspect;
mod memory;
mod safe_point;
mod signal;
pub(super) mod socket;
mod thread_settings;
mod ticks;
mod wake_timer;

pub(crate) use child::exit_descriptor;
pub(crate) use cpus::{CpuLimits, allowed_cpus};
pub(crate) use epoll::{PollEvents, Selector};
pub(super) use futex::Latch;
pub(crate) use inspect::{Memory, loaded_objects, sleeping_registers};
pub(super) use memory::{FAULT_SIGNALS, GUARD_LIMIT, mark_guard};
pub(crate) use safe_point::find_locking_code;
pub(crate) use signal::CpuAlarm;
pub(super) use signal::is_alarm;
pub(crate) use thread_settings::{note_timer_slack, shorten_slice};
pub(crate) use ticks::{choose_ticks, ticks};
pub(crate) use wake_timer::WakeTimer;
