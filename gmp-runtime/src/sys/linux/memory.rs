//! Advice on memory that only Linux takes.

use crate::sys::seccomp::allows_optional_calls;
use crate::sys::{Mapping, page_size};
use libc::c_int;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;
use std::sync::OnceLock;

/// What touching a guard raises.
pub(crate) const FAULT_SIGNALS: [c_int; 1] = [libc::SIGSEGV];

/// Why a guard may be refused.
pub(crate) const GUARD_LIMIT: &str =
    "without Linux 6.13's guard markers, vm.max_map_count allows about 32,000 stacks";

/// Linux 6.13's guard markers, which live in the page table and so split no mapping.
const MADV_GUARD_INSTALL: c_int = 102;

impl Mapping {
    /// Commits every page in one call, which is cheaper than a fault for each. Old kernels refuse.
    pub fn prefault(&self) {
        self.advise(libc::MADV_POPULATE_WRITE);
    }

    /// Keeps one touched byte from costing two megabytes.
    pub fn forbid_huge_pages(&self) {
        self.advise(libc::MADV_NOHUGEPAGE);
    }

    fn advise(&self, advice: c_int) {
        if allows_optional_calls() {
            // SAFETY: the range is this mapping, and neither advice changes its contents.
            unsafe { libc::madvise(self.start().as_ptr().cast(), self.len, advice) };
        }
    }
}

/// Guards these pages with markers, if it can. They are refused in locked memory, for one.
///
/// # Safety
/// The pages are in a `Mapping`, and hold nothing that is in use.
pub(crate) unsafe fn mark_guard(start: NonNull<u8>, len: usize) -> bool {
    // SAFETY: as the caller promises.
    allows_optional_calls()
        && markers_hold()
        && unsafe { libc::madvise(start.as_ptr().cast(), len, MADV_GUARD_INSTALL) == 0 }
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
