//! Guard pages under stacks, and the report when one is hit.

use super::Mapping;
use super::handler::{Chained, HandlerStack, install_chained};
use crate::sys::platform::{FAULT_SIGNALS, GUARD_LIMIT, mark_guard};
use gmp_core::tuning::SIGNAL_STACK;
use libc::{c_int, c_void};
use std::io;
use std::ptr::{self, NonNull};
use std::sync::{Once, OnceLock};

type OnFault = fn(usize);

static PREVIOUS: [OnceLock<Chained<OnFault>>; FAULT_SIGNALS.len()] =
    [const { OnceLock::new() }; FAULT_SIGNALS.len()];

/// Makes every access to these pages fault.
///
/// # Safety
/// They are in a `Mapping`, and hold nothing that is in use.
pub(crate) unsafe fn install_guard(start: NonNull<u8>, len: usize) -> io::Result<()> {
    // SAFETY: as the caller promises.
    let installed = unsafe {
        mark_guard(start, len) || libc::mprotect(start.as_ptr().cast(), len, libc::PROT_NONE) == 0
    };
    if installed {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    Err(io::Error::new(error.kind(), format!("cannot protect its guard: {error}; {GUARD_LIMIT}")))
}

/// Has `on_fault` called with the address of any bad access, on the thread's stack for signals. If it
/// returns, the fault goes to the handler that was there before.
pub(crate) fn watch_faults(on_fault: OnFault) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        for (signal, previous) in FAULT_SIGNALS.into_iter().zip(&PREVIOUS) {
            install_chained(signal, handle, HandlerStack::Own, previous, on_fault);
        }
    });
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let at = FAULT_SIGNALS.iter().position(|&fault| fault == signal);
    let Some(previous) = at.and_then(|at| PREVIOUS[at].get()) else { return };
    // SAFETY: these are the kernel's arguments for this signal. With the default action back, the
    // signal that is raised here ends the process once this returns.
    unsafe {
        (previous.ours)((*info).si_addr().addr());
        if !previous.forward(signal, info, context) {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// This thread's stack for signals. It is large enough for ours, which `std`'s may not be.
pub(crate) struct SignalStack(Mapping);

impl SignalStack {
    /// The thread must drop the result itself, as it ends.
    pub fn install() -> Option<Self> {
        let stack = Self(Mapping::new(SIGNAL_STACK).ok()?);
        stack.set(0).then_some(stack)
    }

    /// macOS checks the size even of a stack that is being disabled.
    fn set(&self, ss_flags: c_int) -> bool {
        let ss_sp = self.0.start().as_ptr().cast();
        let stack = libc::stack_t { ss_sp, ss_flags, ss_size: SIGNAL_STACK };
        // SAFETY: the memory stays until `drop` has disabled the stack.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) == 0 }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // The one that it replaced is not put back: the thread is ending, and `std` may have freed it.
        self.set(libc::SS_DISABLE);
    }
}
