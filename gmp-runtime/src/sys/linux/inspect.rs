//! Looking into the process from one of its own threads, without stopping or signalling another.

use crate::sys::seccomp::allows_optional_calls;
use crate::sys::{LoadedObject, OsThread, Registers};
use libc::{c_int, c_void};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::slice;

/// The process's memory, read through the kernel. So any address is safe, whoever owns or frees it.
#[derive(Debug)]
pub(crate) struct Memory(File);

impl Memory {
    pub fn open() -> Option<Self> {
        allows_optional_calls().then(|| File::open("/proc/self/mem").ok().map(Self))?
    }

    /// Returns how much was mapped. A signal handler may call this.
    pub fn read(&self, address: usize, bytes: &mut [u8]) -> usize {
        self.0.read_at(bytes, address as u64).unwrap_or(0)
    }
}

/// `None` unless `thread` is asleep in the kernel.
pub(crate) fn sleeping_registers(thread: OsThread) -> Option<Registers> {
    // The line ends with the two, unless it is "running".
    let line = fs::read_to_string(format!("/proc/self/task/{}/syscall", thread.0)).ok()?;
    let parse = |field: &str| usize::from_str_radix(field.strip_prefix("0x")?, 16).ok();
    let mut fields = line.split_whitespace().rev().map_while(parse);
    Some(Registers { instruction: fields.next()?, stack: fields.next()?, frame: None, link: None })
}

/// It takes the loader's lock.
pub(crate) fn loaded_objects() -> Vec<LoadedObject> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader describes one object, and `list` is the vector below.
        let (base, headers, list) = unsafe {
            let headers = slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            ((*info).dlpi_addr, headers, &mut *list.cast::<Vec<LoadedObject>>())
        };
        let mut object = LoadedObject::default();
        for header in headers {
            let start = base.wrapping_add(header.p_vaddr) as usize;
            let range = start..start + header.p_memsz as usize;
            match header.p_type {
                libc::PT_LOAD => {
                    object.code.extend((header.p_flags & libc::PF_X != 0).then(|| range.clone()));
                    object.segments.push(range);
                }
                libc::PT_GNU_EH_FRAME => object.unwind_index = Some(range),
                _ => {}
            }
        }
        list.push(object);
        0
    }
    let mut list = Vec::new();
    // SAFETY: `add` is given the vector that it expects, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}
