//! Sleeping on a word.

use super::timespec;
use super::tuning::sleep_precisely;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, ptr};

/// Sleeps while `word` holds `expected`, for at most `timeout`. It may return early.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    match timeout {
        Some(timeout) => sleep_precisely(timeout, Duration::ZERO, |it| {
            sleep(word, expected, Some(&timespec(it)))
        }),
        None => sleep(word, expected, None),
    }
}

fn sleep(word: &AtomicU32, expected: u32, timeout: Option<&libc::timespec>) {
    let timeout = timeout.map_or(ptr::null(), ptr::from_ref);
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word and the timeout outlive the call, which only reads them.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
}

/// Wakes one thread that sleeps on `word`.
pub(crate) fn wake(word: &AtomicU32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel uses the address only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, 1) };
}

/// Lets a signal handler wake one thread, with no descriptor.
pub(crate) struct Latch(AtomicU32);

impl Latch {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn reset(&self) -> io::Result<()> {
        self.0.store(0, SeqCst);
        Ok(())
    }

    pub fn wait(&self) {
        while self.0.load(SeqCst) == 0 {
            wait(&self.0, 0, None);
        }
    }

    pub fn open(&self) {
        self.0.store(1, SeqCst);
        wake(&self.0);
    }
}
