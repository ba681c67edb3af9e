//! Whether a signal has found a thread in code that may hold a lock of the whole process.
//!
//! That is the code of the shared objects that provide the allocator, the C library, the loader and
//! the unwinder. No address tells them from the program's own code when they are linked statically.

use super::loaded_objects;
use crate::sys::{Interruption, Registers};
use libc::c_void;
use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

/// One function from each of those objects.
const LOCKING: [&CStr; 4] = [c"malloc", c"fwrite", c"__tls_get_addr", c"_Unwind_RaiseException"];

/// Functions of the C library that take no lock and use no stack, and in which a hog may live.
const LEAVES: [&CStr; 6] = [c"memcpy", c"memmove", c"memset", c"memcmp", c"memchr", c"strlen"];

/// About the length of the longest of them. Its neighbours are functions of the same kind.
const LEAF_BYTES: usize = 2048;

static CODE: OnceLock<Code> = OnceLock::new();

struct Code {
    locking: Vec<Range<usize>>,
    leaves: [usize; LEAVES.len()],
}

/// Call this before the first alarm. It takes the loader's lock, so neither sysmon nor a handler may.
pub(crate) fn find_locking_code() {
    CODE.get_or_init(|| {
        // SAFETY: the name is a C string.
        let address =
            |name: &CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr();
        let (wanted, own) = (LOCKING.map(address), find_locking_code as fn() as usize);
        let mut locking: Vec<_> = loaded_objects().into_iter().flat_map(|it| it.code).collect();
        locking.retain(|code| wanted.iter().any(|it| code.contains(it)) && !code.contains(&own));
        Code { locking, leaves: LEAVES.map(address) }
    });
}

/// Where the signal has found the thread.
///
/// # Safety
/// `context` is the kernel's argument to the signal handler that is running.
pub(super) unsafe fn interruption(context: *mut c_void) -> Interruption {
    // SAFETY: as the caller promises.
    let registers = registers(unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext });
    let at_safe_point = CODE.get().is_none_or(|code| {
        let is_locking = |address| code.locking.iter().any(|range| range.contains(&address));
        let at = registers.instruction;
        let is_leaf = code.leaves.iter().any(|&start| at.wrapping_sub(start) < LEAF_BYTES);
        // SAFETY: this thread is in a function that uses no stack. Without a link register, the call
        // has left its return address on top.
        let on_stack =
            || unsafe { ptr::with_exposed_provenance::<usize>(registers.stack).read_volatile() };
        // A leaf is as safe as its caller, which may be `realloc`.
        !is_locking(at) || (is_leaf && !is_locking(registers.link.unwrap_or_else(on_stack)))
    });
    Interruption { registers, at_safe_point }
}

#[cfg(target_arch = "x86_64")]
fn registers(context: &libc::mcontext_t) -> Registers {
    let [instruction, stack, frame] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|it| context.gregs[it as usize] as usize);
    Registers { instruction, stack, frame: Some(frame), link: None }
}

#[cfg(target_arch = "aarch64")]
fn registers(context: &libc::mcontext_t) -> Registers {
    let [frame, link] = [29, 30].map(|it| Some(context.regs[it] as usize));
    Registers { instruction: context.pc as usize, stack: context.sp as usize, frame, link }
}
