//! Whether a signal has found a thread in code that may hold a lock of the whole process.
//!
//! That is the code of the shared objects that provide the allocator, the C library, the loader and
//! the unwinder. No address tells them from the program's own code when they are linked statically.

use libc::{c_int, c_void};
use std::ffi::CStr;
use std::ops::Range;
use std::slice;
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
        let mut locking = loaded_code();
        locking.retain(|code| wanted.iter().any(|it| code.contains(it)) && !code.contains(&own));
        Code { locking, leaves: LEAVES.map(address) }
    });
}

/// The executable segments of every loaded object.
fn loaded_code() -> Vec<Range<usize>> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader describes one object, and `list` is the vector below.
        let (base, headers, list) = unsafe {
            let headers = slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            ((*info).dlpi_addr, headers, &mut *list.cast::<Vec<Range<usize>>>())
        };
        for header in headers {
            if header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0 {
                let start = base.wrapping_add(header.p_vaddr) as usize;
                list.push(start..start + header.p_memsz as usize);
            }
        }
        0
    }
    let mut list = Vec::new();
    // SAFETY: `add` is given the vector that it expects, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}

/// Whether the interrupted thread is outside that code.
///
/// # Safety
/// `context` is the kernel's argument to the signal handler that is running.
pub(super) unsafe fn is_safe_point(context: *mut c_void) -> bool {
    let Some(code) = CODE.get() else { return true };
    let is_locking = |address| code.locking.iter().any(|range| range.contains(&address));
    // SAFETY: as the caller promises.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    let at = instruction(registers);
    let is_leaf = code.leaves.iter().any(|&start| at.wrapping_sub(start) < LEAF_BYTES);
    // A leaf is as safe as its caller, which may be `realloc`.
    // SAFETY: they are the registers of this thread, in a function of the C library.
    !is_locking(at) || (is_leaf && !is_locking(unsafe { caller_of_leaf(registers) }))
}

#[cfg(target_arch = "x86_64")]
fn instruction(registers: &libc::mcontext_t) -> usize {
    registers.gregs[libc::REG_RIP as usize] as usize
}

/// # Safety
/// The stack pointer among `registers` is that of a function which has been called.
#[cfg(target_arch = "x86_64")]
unsafe fn caller_of_leaf(registers: &libc::mcontext_t) -> usize {
    let top = registers.gregs[libc::REG_RSP as usize] as usize;
    // SAFETY: a call leaves its return address on top of the stack.
    unsafe { std::ptr::with_exposed_provenance::<usize>(top).read_volatile() }
}

#[cfg(target_arch = "aarch64")]
fn instruction(registers: &libc::mcontext_t) -> usize {
    registers.pc as usize
}

/// # Safety
/// There is nothing to promise here, since a call leaves its return address in a register.
#[cfg(target_arch = "aarch64")]
unsafe fn caller_of_leaf(registers: &libc::mcontext_t) -> usize {
    registers.regs[30] as usize
}
