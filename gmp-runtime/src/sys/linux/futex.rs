//! Sleeping on a word.

use super::thread_settings::sleep_precisely;
use rustix::thread::futex::{self, Flags};
use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// Sleeps while `word` holds `expected`, for at most `timeout`. It may return early.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let sleep =
        |timeout: Option<_>| _ = futex::wait(word, Flags::PRIVATE, expected, timeout.as_ref());
    match timeout {
        // The kernel would add the thread's timer slack, and sleep for that.
        Some(Duration::ZERO) => {}
        Some(timeout) => sleep_precisely(timeout, Duration::ZERO, |it| sleep(it.try_into().ok())),
        None => sleep(None),
    }
}

/// Wakes one thread that sleeps on `word`.
pub(crate) fn wake(word: &AtomicU32) {
    let _ = futex::wake(word, Flags::PRIVATE, 1);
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    fn sleeps_so_far() -> u64 {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let count = status.lines().find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
        count.unwrap().trim().parse().unwrap()
    }

    #[test]
    fn a_wait_with_no_time_left_does_not_sleep() {
        let before = sleeps_so_far();
        (0..1_000).for_each(|_| wait(&AtomicU32::new(0), 0, Some(Duration::ZERO)));
        // Reading the count can sleep too, on a lock of the allocator's or the kernel's.
        assert!(sleeps_so_far() - before < 500);
    }
}
