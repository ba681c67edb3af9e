//! Guard pages under stacks, and the report when one is hit.

use super::Mapping;
use super::handler::{Chained, install_chained};
use libc::{c_int, c_void};
use std::cell::OnceCell;
use std::os::fd::AsRawFd;
use std::ptr::{self, NonNull};
use std::sync::{Once, OnceLock};
use std::{io, mem};

/// Linux 6.13's guard markers, which live in the page table and so split no mapping.
const MADV_GUARD_INSTALL: c_int = 102;

/// Room for the kernel's frame, with the widest vector registers, and for the report.
const SIGNAL_STACK: usize = 64 << 10;

static PREVIOUS: OnceLock<Chained<fn(usize)>> = OnceLock::new();

pub(crate) fn page_size() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Makes every access to these pages fault.
///
/// # Safety
/// They are in a `Mapping`, and hold nothing that is in use.
pub(crate) unsafe fn install_guard(start: NonNull<u8>, len: usize) -> io::Result<()> {
    let start = start.as_ptr().cast();
    // SAFETY: as the caller promises. Markers are refused in locked memory, for one.
    let installed = unsafe {
        markers_hold() && libc::madvise(start, len, MADV_GUARD_INSTALL) == 0
            || libc::mprotect(start, len, libc::PROT_NONE) == 0
    };
    if installed {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let hint = "without Linux 6.13's guard markers, vm.max_map_count allows about 32,000 stacks";
    Err(io::Error::new(error.kind(), format!("cannot protect its guard: {error}; {hint}")))
}

/// Whether a marker really faults. An emulator may accept the advice and ignore it.
fn markers_hold() -> bool {
    static HOLD: OnceLock<bool> = OnceLock::new();
    let probe = || -> io::Result<bool> {
        let (page, (_reader, writer)) = (Mapping::new(page_size())?, io::pipe()?);
        let start = page.start().as_ptr().cast();
        // SAFETY: the page is ours, and only the kernel reads it.
        Ok(unsafe {
            libc::madvise(start, page_size(), MADV_GUARD_INSTALL) == 0
                && libc::write(writer.as_raw_fd(), start, 1) < 0
                && io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
        })
    };
    // A probe that could not run, for want of a descriptor, is tried again for the next stack.
    HOLD.get().copied().or_else(|| probe().ok().map(|hold| *HOLD.get_or_init(|| hold)))
        == Some(true)
}

/// Has `on_fault` called with the address of any bad access on this thread, on a stack of its own.
/// If it returns, the fault goes to the handler that was there before.
pub(crate) fn watch_faults(on_fault: fn(usize)) {
    thread_local! {
        static OWN_STACK: OnceCell<Option<SignalStack>> = const { OnceCell::new() };
    }
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        install_chained(libc::SIGSEGV, handle, libc::SA_ONSTACK, &PREVIOUS, on_fault);
    });
    OWN_STACK.with(|stack| {
        stack.get_or_init(SignalStack::install);
    });
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(previous) = PREVIOUS.get() else { return };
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

/// This thread's alternate stack, with the one that it replaced.
struct SignalStack {
    _memory: Mapping,
    previous: libc::stack_t,
}

impl SignalStack {
    fn install() -> Option<Self> {
        let memory = Mapping::new(SIGNAL_STACK).ok()?;
        let ss_sp = memory.start().as_ptr().cast();
        let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK };
        // SAFETY: all zeroes is a valid `stack_t`, and the memory stays until `drop` removes it.
        let (installed, previous) = unsafe {
            let mut previous = mem::zeroed();
            (libc::sigaltstack(&stack, &mut previous) == 0, previous)
        };
        installed.then_some(Self { _memory: memory, previous })
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // The thread is ending, and `std` may already have freed the one that it had installed.
        self.previous.ss_flags = libc::SS_DISABLE;
        // SAFETY: disabling the stack uses no memory.
        unsafe { libc::sigaltstack(&self.previous, ptr::null_mut()) };
    }
}
