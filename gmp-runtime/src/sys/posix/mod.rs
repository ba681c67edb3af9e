//! What every supported system does the same way, or nearly.

mod guard;
pub(super) mod handler;
pub(crate) mod listeners;
mod memory;
pub(super) mod poller;
mod process;
mod shutdown;
pub(crate) mod socket;
mod stderr;
mod thread;

pub(crate) use guard::{SignalStack, install_guard, watch_faults};
pub(crate) use handler::{DEFAULT_SIGNAL, is_usable_signal, unblock_signal};
pub(crate) use memory::{Mapping, page_size};
pub(crate) use process::{at_exit, longest_file, try_lock_file, unlock_file};
pub(crate) use shutdown::{await_shutdown_signal, catch_shutdown_signals};
pub(crate) use stderr::{print_to_stderr, warn};
pub(crate) use thread::on_bare_thread;

/// The result of a call that returns -1 and sets `errno` when it fails.
pub(super) fn checked(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result < 0 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}
