//! A value behind a pool of permits: a reader takes one, and a writer takes them all.

use super::raw::permits::{MAX_PERMITS, Permits};
use super::{acquire, format_as_target, format_lock};
use crate::diagnostics::{Hold, Holder};
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::{fmt, mem};

/// A lock for many readers or one writer, which can be held across a wait.
///
/// It is served in order of arrival, so a waiting writer blocks new readers and neither side
/// starves. For that reason a reader that reads again can deadlock, as in Go.
///
/// ```
/// let limit = gmp_runtime::sync::RwLock::new(5);
/// gmp_runtime::run(async {
///     *limit.write().await += 1;
///     let reader = limit.read().await;
///     assert_eq!(*reader, 6);
///     assert!(limit.try_read().is_some() && limit.try_write().is_none());
/// });
/// ```
///
/// It can be shared only if its value can be both shared and sent:
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(gmp_runtime::sync::RwLock::new(std::cell::Cell::new(0)));
/// ```
///
/// ```compile_fail,E0277
/// fn share<T: Sync>() {}
/// share::<gmp_runtime::sync::RwLock<std::sync::MutexGuard<'static, u8>>>();
/// ```
pub struct RwLock<T: ?Sized> {
    permits: Permits,
    holder: Holder,
    value: UnsafeCell<T>,
}

// SAFETY: readers share the value between threads, and a writer can move it to its own.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

impl<T> RwLock<T> {
    /// An unlocked lock. It allocates nothing until somebody waits.
    pub const fn new(value: T) -> Self {
        Self {
            permits: Permits::new(MAX_PERMITS),
            holder: Holder::new(),
            value: UnsafeCell::new(value),
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access.
    #[inline]
    pub async fn read(&self) -> RwLockReadGuard<'_, T> {
        acquire::lock_permits(&self.permits, 1, &self.holder).await;
        RwLockReadGuard(self, self.holder.share())
    }

    /// Waits for exclusive access.
    #[inline]
    pub async fn write(&self) -> RwLockWriteGuard<'_, T> {
        acquire::lock_permits(&self.permits, MAX_PERMITS, &self.holder).await;
        RwLockWriteGuard(self, self.holder.take())
    }

    /// Takes shared access, unless a writer holds the lock or waits for it.
    #[inline]
    #[must_use = "the lock is released as soon as the guard is dropped"]
    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        self.permits.try_acquire(1).then(|| RwLockReadGuard(self, self.holder.share()))
    }

    /// Takes exclusive access, unless anyone holds the lock.
    #[inline]
    #[must_use = "the lock is released as soon as the guard is dropped"]
    pub fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        self.permits.try_acquire(MAX_PERMITS).then(|| RwLockWriteGuard(self, self.holder.take()))
    }

    /// The value, with no locking, since the borrow is exclusive.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        T::default().into()
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        format_lock(f, "RwLock", self.try_read())
    }
}

/// Shared access to a [`RwLock`]'s value. It can be sent or shared if the lock can be shared:
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// send(gmp_runtime::sync::RwLock::new(std::cell::Cell::new(0)).try_read());
/// ```
#[must_use = "the lock is released as soon as the guard is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized>(&'a RwLock<T>, Hold);

impl<T: ?Sized> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds a permit, so no writer has them all.
        unsafe { &*self.0.value.get() }
    }
}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.release(self.1);
        self.0.permits.release(1);
    }
}

/// Exclusive access to a [`RwLock`]'s value. It can be sent or shared if the lock can be shared:
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// send(gmp_runtime::sync::RwLock::new(std::rc::Rc::new(0)).try_write());
/// ```
#[must_use = "the lock is released as soon as the guard is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized>(&'a RwLock<T>, Hold);

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Becomes a reader, with no other writer in between.
    ///
    /// ```
    /// use gmp_runtime::{prelude::*, sync::{RwLock, RwLockWriteGuard}};
    ///
    /// let lock = RwLock::new(0);
    /// let mut writer = lock.write().wait();
    /// *writer = 1;
    /// let reader = RwLockWriteGuard::downgrade(writer);
    /// assert_eq!((*reader, *lock.read().wait()), (1, 1));
    /// ```
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let lock = guard.0;
        mem::forget(guard);
        let hold = lock.holder.share();
        lock.permits.release(MAX_PERMITS - 1);
        RwLockReadGuard(lock, hold)
    }
}

impl<T: ?Sized> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds every permit, so there is no other.
        unsafe { &*self.0.value.get() }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds every permit, and it is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.release(self.1);
        self.0.permits.release(MAX_PERMITS);
    }
}

format_as_target!(RwLockReadGuard);
format_as_target!(RwLockWriteGuard);
