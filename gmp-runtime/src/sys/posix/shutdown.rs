//! Catching SIGINT and SIGTERM.
//!
//! The handler notes the time of the signal and opens a latch. It takes no lock and allocates nothing.

use super::handler::{Chained, HandlerStack, install_chained, keeping_errno, unblock_signal};
use crate::sys::now;
use crate::sys::platform::Latch;
use gmp_core::NEVER;
use gmp_core::tuning::SIGNALS_TOGETHER;
use libc::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::{io, process};

const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static REPLACED: [OnceLock<Chained<()>>; 2] = [const { OnceLock::new() }; 2];

/// The process that listens. A forked child inherits the handlers, but not the listening thread.
static LISTENER: AtomicU32 = AtomicU32::new(0);

static FIRST_AT: AtomicU64 = AtomicU64::new(NEVER);

static FIRST_SIGNAL: Latch = Latch::new();

/// Makes the first signal end [`await_shutdown_signal`], and a later one kill the process. Once it
/// has succeeded, calling it again in the same process does nothing. Calls must not overlap.
///
/// `listen` must start the thread that waits. If it fails, signals act as they did before.
pub(crate) fn catch_shutdown_signals(listen: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    static INSTALLED: [OnceLock<()>; 2] = [const { OnceLock::new() }; 2];

    if LISTENER.load(SeqCst) != process::id() {
        // The clock's first reading takes a lock, which the handler must not find held.
        now();
        FIRST_AT.store(NEVER, SeqCst);
        FIRST_SIGNAL.reset()?;
        listen()?;
        LISTENER.store(process::id(), SeqCst);
    }
    for (at, signal) in SIGNALS.into_iter().enumerate() {
        if INSTALLED[at].get().is_none()
            && !install_chained(signal, handle, HandlerStack::Inherited, &REPLACED[at], ())
        {
            return Err(io::Error::last_os_error());
        }
        INSTALLED[at].get_or_init(|| ());
    }
    Ok(())
}

/// Sleeps until the first signal. It is for one thread only.
pub(crate) fn await_shutdown_signal() {
    FIRST_SIGNAL.wait();
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let replaced = REPLACED[usize::from(signal == SIGNALS[1])].get();
    keeping_errno(|| {
        // The program's handler goes first, so that it runs before the program can exit.
        // SAFETY: the arguments are the kernel's.
        let forwarded = replaced.is_some_and(|it| unsafe { it.forward(signal, info, context) });
        if LISTENER.load(SeqCst) == process::id() {
            let now = now();
            match FIRST_AT.compare_exchange(NEVER, now, SeqCst, SeqCst) {
                Ok(_) => FIRST_SIGNAL.open(),
                Err(first) if now.saturating_sub(first) < SIGNALS_TOGETHER => {}
                Err(_) => die_of(signal),
            }
        } else if !forwarded {
            die_of(signal);
        }
    });
}

/// Ends the process so that its parent sees which signal did it.
pub(super) fn die_of(signal: c_int) -> ! {
    // SAFETY: these calls take only numbers, and are all allowed in a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        unblock_signal(signal);
        libc::raise(signal);
        // The first process of a container is immune to default actions.
        libc::_exit(128 + signal)
    }
}
