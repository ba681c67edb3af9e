//! Memory straight from the kernel, which gets it back on drop.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

/// Zeroed, readable and writable pages.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: NonNull<u8>,
    len: usize,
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

    /// Commits every page in one call, which is cheaper than a fault for each. Old kernels refuse.
    pub fn prefault(&self) {
        // SAFETY: the range is this mapping, and the advice changes none of its contents.
        unsafe { libc::madvise(self.start.as_ptr().cast(), self.len, libc::MADV_POPULATE_WRITE) };
    }

    /// Keeps one touched byte from costing two megabytes.
    pub fn forbid_huge_pages(&self) {
        // SAFETY: the range is this mapping, and the advice changes none of its contents.
        unsafe { libc::madvise(self.start.as_ptr().cast(), self.len, libc::MADV_NOHUGEPAGE) };
    }

    /// Gives these pages back to the kernel. They read as zeroes afterwards.
    ///
    /// # Safety
    /// They are inside the mapping, and hold nothing that is in use.
    pub unsafe fn discard(&self, bytes: Range<usize>) {
        // SAFETY: as the caller promises.
        unsafe {
            libc::madvise(
                self.start.add(bytes.start).as_ptr().cast(),
                bytes.len(),
                libc::MADV_DONTNEED,
            )
        };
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
