//! A value behind the raw mutex.

use super::acquire::{Acquire, Request};
use super::raw::mutex::RawMutex;
use super::{format_as_target, format_lock};
use crate::context::ThreadContext;
use crate::current;
use crate::diagnostics::{Hold, Holder};
use crate::driver::Clock;
use crate::waiters::Ticket;
use gmp_core::tuning::MUTEX_STARVATION_LIMIT;
use gmp_core::{NEVER, Nanos};
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::task::Waker;

/// A lock that can be held across a wait. It is not reentrant.
///
/// Waiters queue in order of arrival, but a newcomer that finds the lock free takes it at once,
/// which saves a switch. Once the first waiter has been overtaken for a millisecond, the next turn
/// is kept for it, so nobody starves.
///
/// ```
/// use gmp_runtime::sync::Mutex;
///
/// static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
/// gmp_runtime::run(async { NAMES.lock().await.push("ready") });
/// assert_eq!(*NAMES.try_lock().unwrap(), ["ready"]);
/// ```
///
/// It can be shared only if its value can be sent:
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(gmp_runtime::sync::Mutex::new(std::rc::Rc::new(0)));
/// ```
pub struct Mutex<T: ?Sized> {
    raw: RawMutex,
    holder: Holder,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, which amounts to sending it between them.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex. It allocates nothing until somebody waits.
    pub const fn new(value: T) -> Self {
        Self { raw: RawMutex::new(), holder: Holder::new(), value: UnsafeCell::new(value) }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    ///
    /// ```
    /// # gmp_runtime::run(async {
    /// let count = gmp_runtime::sync::Mutex::new(0);
    /// let mut guard = count.lock().await;
    /// gmp_runtime::yield_now().await;
    /// *guard += 1;
    /// assert!(count.try_lock().is_none());
    /// drop(guard);
    /// assert_eq!(count.into_inner(), 1);
    /// # });
    /// ```
    #[inline]
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> {
        // Not an `async fn`, whose own states would cost as much as the lock.
        Acquire::new(LockRequest { mutex: self, since: NEVER })
    }

    /// Takes the lock, unless it is held or kept for a starving waiter.
    #[inline]
    #[must_use = "the lock is released as soon as the guard is dropped"]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.raw.try_lock().then(|| ThreadContext::with(|context| self.guard(context)))
    }

    /// The caller has just taken the lock.
    #[inline]
    fn guard(&self, context: &ThreadContext) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, hold: self.holder.take_on(context), _access: PhantomData }
    }

    /// The value, with no locking, since the borrow is exclusive.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        format_lock(f, "Mutex", self.try_lock())
    }
}

struct LockRequest<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    /// When it first had to wait.
    since: Nanos,
}

impl<'a, T: ?Sized> Request for LockRequest<'a, T> {
    type Grant = MutexGuard<'a, T>;

    #[inline]
    fn try_now(&self) -> bool {
        self.mutex.raw.lock_fast()
    }

    fn get_or_wait(&mut self, ticket: &mut Option<Ticket>, waker: &Waker) -> bool {
        let now = current::clock(Clock::now);
        self.since = self.since.min(now);
        self.mutex.holder.expect_waiter(|| self.mutex.raw.waiters.downgrade());
        self.mutex.raw.lock_or_wait(ticket, waker, now - self.since > MUTEX_STARVATION_LIMIT)
    }

    fn give_up(&self, ticket: Ticket) {
        self.mutex.raw.give_up(ticket);
    }

    #[inline]
    fn grant(&self, context: &ThreadContext) -> Self::Grant {
        self.mutex.guard(context)
    }
}

/// Access to a [`Mutex`]'s value. Dropping it unlocks, on any thread.
///
/// It can be sent only if the value can:
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// send(gmp_runtime::sync::Mutex::new(std::rc::Rc::new(0)).try_lock());
/// ```
///
/// And shared only if the value can:
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(gmp_runtime::sync::Mutex::new(std::cell::Cell::new(0)).try_lock());
/// ```
#[must_use = "the mutex is unlocked as soon as the guard is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    hold: Hold,
    /// Makes `Sync` depend on `T: Sync`, which the reference to the mutex does not.
    _access: PhantomData<&'a mut T>,
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a guard is made only by whoever took the lock, so this is the only one.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed exclusively.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.mutex.holder.release(self.hold);
        self.mutex.raw.unlock();
    }
}

format_as_target!(MutexGuard);
