//! What every suite has in place of the runtime's `util`.

#![allow(dead_code, reason = "each suite uses a part")]

/// Loom's mutex, which costs far fewer executions. The shipped lock has models of its own.
pub mod lock {
    use crate::context::NoPreemptGuard;
    use loom::sync::{Mutex, MutexGuard};
    use std::cell::{RefCell, RefMut};
    use std::sync::Arc;

    pub type Guard<'a, T> = MutexGuard<'a, T>;

    #[derive(Default)]
    pub struct Lock<T>(Mutex<T>);

    impl<T> Lock<T> {
        pub fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }

        pub fn lock(&self) -> Guard<'_, T> {
            self.0.lock().unwrap()
        }

        pub fn try_lock(&self) -> Option<Guard<'_, T>> {
            self.0.try_lock().ok()
        }
    }

    impl<T> std::fmt::Debug for Lock<T> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("Lock")
        }
    }

    pub struct SplitLock<S, T>(Arc<Lock<S>>, RefCell<T>);

    // SAFETY: loom runs all of a model's threads on one real thread.
    unsafe impl<S, T> Sync for SplitLock<S, T> {}

    pub struct SplitGuard<'a, S, T>(RefMut<'a, T>, Guard<'a, S>);

    impl<S, T> SplitLock<S, T> {
        pub fn new(shared: S, own: T) -> Self {
            Self(Arc::new(Lock::new(shared)), RefCell::new(own))
        }

        pub fn shared(&self) -> &Arc<Lock<S>> {
            &self.0
        }

        pub fn lock(&self) -> SplitGuard<'_, S, T> {
            let shared = self.0.lock();
            SplitGuard(self.1.borrow_mut(), shared)
        }

        pub fn lock_under(&self, _: NoPreemptGuard) -> SplitGuard<'_, S, T> {
            self.lock()
        }
    }

    impl<S, T> SplitGuard<'_, S, T> {
        pub fn parts(&mut self) -> (&mut S, &mut T) {
            (&mut self.1, &mut self.0)
        }

        pub fn unlock(self) {}
    }
}

/// A panic has to reach loom.
pub mod unwind {
    pub fn contain(f: impl FnOnce()) {
        f();
    }
}
