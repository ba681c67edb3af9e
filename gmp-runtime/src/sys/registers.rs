//! Reading the processor's registers.

use std::arch::asm;

/// The address of a local would not do, since a sanitizer may keep locals elsewhere.
#[inline]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only copies a register.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}

/// What unwinding another thread's stack starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Registers {
    pub instruction: usize,
    pub stack: usize,
    /// The kernel does not tell these of a thread that sleeps.
    pub frame: Option<usize>,
    pub link: Option<usize>,
}
