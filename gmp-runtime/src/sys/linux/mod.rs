//! Linux, through libc.

mod cpus;
mod epoll;
pub(crate) mod futex;
mod guard;
mod handler;
mod memory;
mod process;
mod shutdown;
mod signal;
pub(crate) mod socket;
mod thread;
mod ticks;

pub(crate) use cpus::usable_cpus;
pub(crate) use epoll::{Events, Selector};
pub(crate) use guard::{install_guard, page_size, watch_faults};
pub(crate) use memory::Mapping;
pub(crate) use process::{at_exit, try_lock_file, unlock_file};
pub(crate) use shutdown::{await_shutdown_signal, catch_shutdown_signals};
pub(crate) use signal::{CpuAlarm, DEFAULT_SIGNAL, is_usable_signal, unblock_signal};
pub(crate) use thread::{OsThread, Slice, tighten_timer_slack};
pub(crate) use ticks::{Ticks, choose_ticks, ticks};

use std::io::{Cursor, Write};
use std::time::Duration;

/// Prints a warning without `std`'s lock on standard error, which a suspended thread may hold. It
/// does not allocate, so a signal handler can call it, and it cuts a line at a kilobyte.
pub(crate) fn warn(message: std::fmt::Arguments<'_>) {
    let mut buffer = Cursor::new([b'\n'; 1024]);
    let _ = write!(buffer, "gmp: {message}");
    let line = &buffer.get_ref()[..1024.min(buffer.position() as usize + 1)];
    // SAFETY: the pointer and length are those of `line`.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Prints text of any length, likewise without `std`'s lock. What cannot be written is dropped.
pub(crate) fn print_to_stderr(text: &str) {
    let mut left = text.as_bytes();
    while !left.is_empty() {
        // SAFETY: the pointer and length are those of `left`.
        match unsafe { libc::write(libc::STDERR_FILENO, left.as_ptr().cast(), left.len()) } {
            written @ 1.. => left = &left[written as usize..],
            -1 if std::io::Error::last_os_error().raw_os_error() == Some(libc::EINTR) => {}
            _ => return,
        }
    }
}

/// The result of a call that returns -1 and sets `errno` when it fails.
fn checked(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result < 0 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec {
        tv_sec: duration.as_secs().try_into().unwrap_or(libc::time_t::MAX),
        tv_nsec: duration.subsec_nanos() as _,
    }
}
