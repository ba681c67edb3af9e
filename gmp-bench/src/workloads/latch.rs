//! A countdown that works on every runtime, so that the spawn rows measure only the scheduler.

use std::future::poll_fn;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Poll;

use atomic_waker::AtomicWaker;

/// Aligned so that it shares no cache line with a runtime's own data.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Latch {
    remaining: AtomicU64,
    waiter: AtomicWaker,
}

impl Latch {
    /// A latch that Gs can share without counting references.
    pub(super) fn leak() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Call this before spawning the Gs that count down.
    pub(super) fn expect(&self, count: u64) {
        assert_eq!(self.remaining.swap(count, Relaxed), 0, "the last countdown ended at zero");
    }

    #[inline]
    pub(super) fn count_down(&self) {
        if self.remaining.fetch_sub(1, AcqRel) == 1 {
            self.waiter.wake();
        }
    }

    /// Ends only at exactly zero, so a G that is lost or run twice shows as a hang or a panic.
    pub(super) async fn wait(&self) {
        poll_fn(|cx| {
            self.waiter.register(cx.waker());
            if self.remaining.load(Acquire) == 0 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}
