//! The one switch between `std` and loom. Under loom the queues also shrink, so that short models
//! reach overflow, growth and wrap-around.

pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

#[cfg(not(gmp_loom))]
pub(crate) use native::*;

#[cfg(gmp_loom)]
pub(crate) use model::*;

#[cfg(not(gmp_loom))]
mod native {
    pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};
    pub(crate) use std::sync::{Mutex, MutexGuard};
    pub(crate) use std::thread_local;

    /// The slots of a bounded queue, as in Go.
    pub(crate) const RING_SLOTS: usize = 256;

    /// The smallest Chase-Lev buffer: a load that fits a ring never makes it resize.
    pub(crate) const MIN_BUFFER_SLOTS: usize = RING_SLOTS;

    /// Declares a static that is built on first use.
    macro_rules! lazy_static {
        (static ref $name:ident: $type:ty = $value:expr;) => {
            static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);
        };
    }
    pub(crate) use lazy_static;

    /// Does nothing outside loom.
    #[derive(Debug, Default)]
    pub(crate) struct Canary(());

    impl Canary {
        #[inline]
        pub(crate) fn touch(&self) {}
    }
}

#[cfg(gmp_loom)]
mod model {
    pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};
    pub(crate) use loom::sync::{Mutex, MutexGuard};
    pub(crate) use loom::{lazy_static, thread_local};

    pub(crate) const RING_SLOTS: usize = 4;
    pub(crate) const MIN_BUFFER_SLOTS: usize = 2;

    /// Fails the model unless every touch happens before the drop. Loom does not watch the
    /// allocator, so this is how it sees memory freed too early.
    #[derive(Debug, Default)]
    pub(crate) struct Canary(loom::cell::UnsafeCell<()>);

    // SAFETY: the cell holds no data.
    unsafe impl Sync for Canary {}

    impl Canary {
        pub(crate) fn touch(&self) {
            self.0.with(|_| ());
        }
    }

    impl Drop for Canary {
        fn drop(&mut self) {
            self.0.with_mut(|_| ());
        }
    }
}
