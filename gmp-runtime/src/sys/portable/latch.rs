//! Waking a thread from a signal handler, where no lock may be taken.

use std::io;
use std::os::fd::IntoRawFd;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

/// A pipe, which is never closed, since a handler may be about to write to it.
pub(crate) struct Latch {
    reader: AtomicI32,
    writer: AtomicI32,
}

impl Latch {
    pub const fn new() -> Self {
        Self { reader: AtomicI32::new(-1), writer: AtomicI32::new(-1) }
    }

    /// Call this first, and again in a forked child, which must not share its parent's pipe.
    pub fn reset(&self) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        self.reader.store(reader.into_raw_fd(), SeqCst);
        self.writer.store(writer.into_raw_fd(), SeqCst);
        Ok(())
    }

    pub fn wait(&self) {
        let mut byte = 0u8;
        // SAFETY: there is room for the one byte.
        while unsafe { libc::read(self.reader.load(SeqCst), (&raw mut byte).cast(), 1) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
    }

    pub fn open(&self) {
        // SAFETY: there is one byte to read.
        unsafe { libc::write(self.writer.load(SeqCst), b"!".as_ptr().cast(), 1) };
    }
}
