//! Memory straight from the kernel, which gets it back on drop.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

pub(crate) fn page_size() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// On macOS, `MADV_DONTNEED` keeps the contents, and so frees nothing.
const DISCARD: libc::c_int =
    if cfg!(target_os = "macos") { libc::MADV_FREE } else { libc::MADV_DONTNEED };

/// Zeroed, readable and writable pages.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: NonNull<u8>,
    pub(in crate::sys) len: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread, and this type never reads it.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps `len` bytes at a multiple of `len`, which is a power of two and at least a page.
    pub fn aligned(len: usize) -> io::Result<Self> {
        // The kernel usually places a mapping right below the last, so this tends to be aligned.
        let mapping = Self::new(len)?;
        if mapping.start.addr().get() % len == 0 {
            return Ok(mapping);
        }
        drop(mapping);
        let mut mapping = Self::new(2 * len)?;
        let before = len - mapping.start.addr().get() % len;
        drop(mapping.split_off(before + len));
        Ok(mapping.split_off(before))
    }

    /// Maps `len` bytes, a multiple of the page size. They cost nothing until they are touched.
    pub fn new(len: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Self { start: start.ok_or_else(io::Error::last_os_error)?, len })
    }

    fn split_off(&mut self, at: usize) -> Self {
        let len = self.len.checked_sub(at).expect("the split is inside the mapping");
        self.len = at;
        // SAFETY: `at` is inside the mapping, or at its end.
        Self { start: unsafe { self.start.add(at) }, len }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// Gives these pages back to the kernel. They can be used again.
    ///
    /// # Safety
    /// They are inside the mapping, and hold nothing that is in use.
    pub unsafe fn discard(&self, bytes: Range<usize>) {
        // SAFETY: as the caller promises.
        unsafe { libc::madvise(self.start.add(bytes.start).as_ptr().cast(), bytes.len(), DISCARD) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: this value owns the range.
            unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
        }
    }
}
