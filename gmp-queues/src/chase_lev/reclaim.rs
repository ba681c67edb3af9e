//! Frees the buffers that a deque has replaced, once no thief can be reading them.

use std::ptr::NonNull;
use std::sync::Arc;

use crossbeam_epoch::{Collector, Guard, LocalHandle};

use super::buffer::Buffer;
use crate::sync::{lazy_static, thread_local};

/// A way to keep replaced buffers alive for thieves. Each deque holds one value of it.
pub trait Reclaim: Default + Send + Sync + 'static {
    /// While this lives, no buffer that was current at any time since `protect` is freed.
    type Guard;

    /// Starts a thief's access to buffers.
    fn protect(&self) -> Self::Guard;

    /// Frees `buffer` when no guard covers it.
    ///
    /// # Safety
    ///
    /// `buffer` must be a leaked box, retired only once, that its deque no longer points to.
    unsafe fn retire(&self, buffer: NonNull<Buffer>);
}

/// Our own collector. The default one would run other crates' destructors inside the scheduler,
/// and their pins would hold up our frees.
#[derive(Default)]
struct Domain {
    collector: Collector,
    /// Cloned for each buffer that waits to be freed.
    ticket: Arc<()>,
}

lazy_static! {
    static ref DOMAIN: Domain = Domain::default();
}

thread_local! {
    static PARTICIPANT: LocalHandle = DOMAIN.collector.register();
}

#[inline]
fn pin() -> Guard {
    // A thread that is exiting may have lost its handle already.
    PARTICIPANT.try_with(LocalHandle::pin).unwrap_or_else(|_| DOMAIN.collector.register().pin())
}

/// Reclamation by crossbeam-epoch.
#[derive(Debug, Default)]
pub struct Epoch;

impl Reclaim for Epoch {
    type Guard = Guard;

    #[inline]
    fn protect(&self) -> Guard {
        pin()
    }

    unsafe fn retire(&self, buffer: NonNull<Buffer>) {
        let ticket = Arc::clone(&DOMAIN.ticket);
        let guard = pin();
        // SAFETY: the box is ours, and only thieves that are pinned now can still reach it. The
        // closure runs after they unpin, and any thread may drop what it holds.
        unsafe { guard.defer_unchecked(move || drop((Box::from_raw(buffer.as_ptr()), ticket))) };
        // Hand it to the collector at once, so that any idle thread can free it.
        guard.flush();
    }
}

/// How many retired buffers have not been freed yet.
pub(super) fn waiting() -> usize {
    Arc::strong_count(&DOMAIN.ticket) - 1
}

/// Frees the buffers that [`ChaseLev`](super::ChaseLev) queues have replaced, as far as no thief
/// is in the middle of a steal. Call it on a thread that is about to sleep.
///
/// It never blocks and runs no foreign code. With nothing to free, it only reads a counter.
pub fn flush_deferred() {
    /// A flush advances the epoch by one step, and a buffer must be two steps old.
    const FLUSHES: u32 = 3;

    let (mut fewest, mut fruitless) = (waiting(), 0);
    while fewest > 0 && fruitless < FLUSHES {
        pin().flush();
        match waiting() {
            left if left < fewest => (fewest, fruitless) = (left, 0),
            _ => fruitless += 1,
        }
    }
}

/// Keeps every buffer until the deque is dropped. It adds no states to a model, whereas epochs
/// multiply them.
#[cfg(gmp_loom)]
#[derive(Debug, Default)]
pub struct KeepUntilDrop(std::sync::Mutex<Vec<std::sync::atomic::AtomicPtr<Buffer>>>);

#[cfg(gmp_loom)]
impl Reclaim for KeepUntilDrop {
    type Guard = std::marker::PhantomData<()>;

    fn protect(&self) -> Self::Guard {
        std::marker::PhantomData
    }

    unsafe fn retire(&self, buffer: NonNull<Buffer>) {
        self.0.lock().unwrap().push(buffer.as_ptr().into());
    }
}

#[cfg(gmp_loom)]
impl Drop for KeepUntilDrop {
    fn drop(&mut self) {
        for buffer in self.0.get_mut().unwrap().drain(..) {
            // SAFETY: each was a leaked box, and the deque has no handles left.
            drop(unsafe { Box::from_raw(buffer.into_inner()) });
        }
    }
}
