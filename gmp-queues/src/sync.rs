//! Atomics and a mutex that are `std`'s, or loom's in a build with `--cfg gmp_loom`.
//!
//! The models see only what is taken from here. So a backend of your own uses these, and calls
//! [`spin_loop`] in any loop that waits for another thread. [`RING_SLOTS`] is 4 under loom, so a queue of
//! that capacity overflows and wraps around in the models.

#![allow(missing_docs, reason = "each name means what it does in `std` or loom")]

pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

#[cfg(gmp_loom)]
pub use model::*;
#[cfg(not(gmp_loom))]
pub use native::*;

#[cfg(not(gmp_loom))]
mod native {
    pub use gmp_core::tuning::RING_SLOTS;
    #[doc(hidden)]
    pub use gmp_core::tuning::RING_SLOTS as MIN_BUFFER_SLOTS;
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{
        AtomicBool, AtomicI64, AtomicIsize, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64,
        AtomicUsize, fence,
    };
    pub use std::sync::{Mutex, MutexGuard};
    #[doc(hidden)]
    pub use std::{sync::OnceLock, sync::atomic::AtomicU64 as MixedAtomicU64, thread_local};

    /// Declares a static that is built on first use.
    macro_rules! lazy_static {
        (static ref $name:ident: $type:ty = $value:expr;) => {
            static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);
        };
    }
    pub(crate) use lazy_static;

    /// Passes a `const fn` through.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __const_fn {
        ($function:item) => {
            $function
        };
    }
    #[doc(hidden)]
    pub use __const_fn as const_fn;

    /// Stands for plain memory beside it. Call `read` and `write` where that is used, and a model fails if
    /// two uses race. Outside loom it does nothing.
    #[derive(Debug, Default)]
    pub struct Canary(());

    impl Canary {
        #[inline]
        pub fn read(&self) {}

        #[inline]
        pub fn write(&self) {}
    }
}

#[cfg(gmp_loom)]
mod model {
    use std::sync::atomic::Ordering::{self, Acquire, Release};

    pub use loom::hint::spin_loop;
    pub(crate) use loom::lazy_static;
    pub use loom::sync::atomic::{
        AtomicBool, AtomicI64, AtomicIsize, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64,
        AtomicUsize, fence,
    };
    pub use loom::sync::{Mutex, MutexGuard};

    // Small, so that short models reach overflow, growth and wrap-around.
    pub const RING_SLOTS: usize = 4;
    pub const MIN_BUFFER_SLOTS: usize = 2;

    /// Loom's, which does not know `const` blocks.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __thread_local {
        (static $name:ident: $type:ty = const $value:block;) => {
            ::loom::thread_local!(static $name: $type = $value;);
        };
        ($($other:tt)*) => { ::loom::thread_local!($($other)*); };
    }
    pub use __thread_local as thread_local;

    /// Drops the `const`, since loom's types cannot be made at compile time.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __const_fn {
        ($visibility:vis const $($function:tt)*) => { $visibility $($function)* };
    }
    pub use __const_fn as const_fn;

    /// Stands for plain memory beside it, which loom does not watch. The model fails if a `write`,
    /// or the drop, races with any other use.
    #[derive(Debug, Default)]
    pub struct Canary(loom::cell::UnsafeCell<()>);

    // SAFETY: the cell holds no data.
    unsafe impl Sync for Canary {}

    impl Canary {
        pub fn read(&self) {
            self.0.with(|_| ());
        }

        pub fn write(&self) {
            self.0.with_mut(|_| ());
        }
    }

    impl Drop for Canary {
        fn drop(&mut self) {
            self.write();
        }
    }

    /// For a word on which plain stores race with read-modify-writes. Loom leaves those unordered,
    /// so the storing thread could go on to read a value that it had overwritten.
    #[derive(Debug)]
    pub struct MixedAtomicU64(AtomicU64);

    impl MixedAtomicU64 {
        pub fn new(value: u64) -> Self {
            Self(AtomicU64::new(value))
        }

        pub fn store(&self, value: u64, order: Ordering) {
            self.0.swap(value, order);
        }
    }

    impl std::ops::Deref for MixedAtomicU64 {
        type Target = AtomicU64;

        fn deref(&self) -> &AtomicU64 {
            &self.0
        }
    }

    /// A thread may find it empty until something orders that thread after the filling. The caller
    /// keeps two from filling it at once.
    #[derive(Debug)]
    pub struct OnceLock<T>(std::sync::OnceLock<T>, AtomicBool);

    impl<T> OnceLock<T> {
        pub fn get(&self) -> Option<&T> {
            self.1.load(Acquire).then(|| self.0.get())?
        }

        pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
            let value = self.0.get_or_init(make);
            self.1.store(true, Release);
            value
        }
    }

    impl<T> Default for OnceLock<T> {
        fn default() -> Self {
            Self(Default::default(), Default::default())
        }
    }
}
