//! A pool of permits with guards.

use super::acquire;
use super::raw::permits::{self, Permits};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, mem};

/// Limits how many may do something at once.
///
/// It is served strictly in order of arrival: a waiter that wants many permits holds up those behind
/// it, and so never starves. One that wants more than exist waits until they are added.
///
/// ```
/// use gmp_runtime::sync::{Semaphore, WaitGroup};
/// use std::sync::Arc;
///
/// let (slots, group) = (Arc::new(Semaphore::new(3)), WaitGroup::new());
/// gmp_runtime::run(async {
///     for _ in 0..100 {
///         let permit = Arc::clone(&slots).acquire_owned().await;
///         group.spawn(async move {
///             // At most three Gs are here at once.
///             drop(permit);
///         });
///     }
///     group.join().await;
/// });
/// assert_eq!(slots.available_permits(), 3);
/// ```
pub struct Semaphore {
    pool: Permits,
    /// Free and held together. With this bounded, giving a permit back can never overflow.
    total: AtomicUsize,
}

impl Semaphore {
    /// The most permits that one semaphore can have, free and held together.
    pub const MAX_PERMITS: usize = permits::MAX_PERMITS;

    /// A semaphore with `permits` free.
    ///
    /// # Panics
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub const fn new(permits: usize) -> Self {
        check_limit(permits);
        Self { pool: Permits::new(permits), total: AtomicUsize::new(permits) }
    }

    /// How many permits nobody holds. A waiter that wants more may be keeping them from others.
    pub fn available_permits(&self) -> usize {
        self.pool.available()
    }

    /// Creates `count` more permits.
    ///
    /// # Panics
    /// If there would be more than [`MAX_PERMITS`](Self::MAX_PERMITS). Then none is added.
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        let add = |total: usize| total.checked_add(count).filter(|&sum| sum <= Self::MAX_PERMITS);
        if let Err(total) = self.total.fetch_update(Relaxed, Relaxed, add) {
            panic!("adding {count} permits to {total} would exceed Semaphore::MAX_PERMITS");
        }
        self.pool.release(count);
    }

    /// Waits for one permit.
    #[inline]
    pub fn acquire(&self) -> impl Future<Output = SemaphorePermit<'_>> {
        self.acquire_many(1)
    }

    /// Waits for `count` permits, and takes them all at once. For zero it does not queue.
    ///
    /// ```
    /// # gmp_runtime::run(async {
    /// let megabytes = gmp_runtime::sync::Semaphore::new(100);
    /// let buffer = megabytes.acquire_many(60).await;
    /// assert!(megabytes.try_acquire_many(60).is_none());
    /// drop(buffer);
    /// assert_eq!(megabytes.available_permits(), 100);
    /// # });
    /// ```
    ///
    /// # Panics
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[inline]
    pub async fn acquire_many(&self, count: usize) -> SemaphorePermit<'_> {
        check_limit(count);
        acquire::permits(&self.pool, count).await;
        SemaphorePermit { semaphore: self, count }
    }

    /// Takes a permit, if one is free and nobody waits.
    #[inline]
    #[must_use = "permits go back as soon as they are dropped"]
    pub fn try_acquire(&self) -> Option<SemaphorePermit<'_>> {
        self.try_acquire_many(1)
    }

    /// Takes `count` permits, if they are free and nobody waits.
    #[inline]
    #[must_use = "permits go back as soon as they are dropped"]
    pub fn try_acquire_many(&self, count: usize) -> Option<SemaphorePermit<'_>> {
        self.pool.try_acquire(count).then(|| SemaphorePermit { semaphore: self, count })
    }

    /// [`acquire`](Self::acquire), for a permit that can move into another G.
    pub fn acquire_owned(self: Arc<Self>) -> impl Future<Output = OwnedSemaphorePermit> {
        self.acquire_many_owned(1)
    }

    /// [`acquire_many`](Self::acquire_many), for permits that can move into another G.
    ///
    /// # Panics
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    pub async fn acquire_many_owned(self: Arc<Self>, count: usize) -> OwnedSemaphorePermit {
        mem::forget(self.acquire_many(count).await);
        OwnedSemaphorePermit { semaphore: self, count }
    }

    /// [`try_acquire`](Self::try_acquire), for a permit that can move into another G.
    #[must_use = "permits go back as soon as they are dropped"]
    pub fn try_acquire_owned(self: Arc<Self>) -> Option<OwnedSemaphorePermit> {
        self.try_acquire_many_owned(1)
    }

    /// [`try_acquire_many`](Self::try_acquire_many), for permits that can move into another G.
    #[must_use = "permits go back as soon as they are dropped"]
    pub fn try_acquire_many_owned(self: Arc<Self>, count: usize) -> Option<OwnedSemaphorePermit> {
        self.pool.try_acquire(count).then(|| OwnedSemaphorePermit { semaphore: self, count })
    }
}

#[inline]
#[track_caller]
const fn check_limit(permits: usize) {
    assert!(permits <= Semaphore::MAX_PERMITS, "more permits than Semaphore::MAX_PERMITS");
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available", &self.available_permits()).finish()
    }
}

/// Permits from a [`Semaphore`]. Dropping this gives them back.
///
/// ```
/// let tokens = gmp_runtime::sync::Semaphore::new(2);
/// drop(tokens.try_acquire().unwrap()); // returned
/// tokens.try_acquire().unwrap().forget(); // spent
/// assert_eq!(tokens.available_permits(), 1);
/// ```
#[derive(Debug)]
#[must_use = "the permits go back as soon as this is dropped"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

/// Permits that keep their [`Semaphore`] alive. Dropping this gives them back.
#[derive(Debug)]
#[must_use = "the permits go back as soon as this is dropped"]
pub struct OwnedSemaphorePermit {
    semaphore: Arc<Semaphore>,
    count: usize,
}

macro_rules! impl_permit {
    ($permit:ty) => {
        impl $permit {
            /// How many permits this holds.
            pub fn count(&self) -> usize {
                self.count
            }

            /// Destroys the permits, so that the semaphore has fewer from now on.
            pub fn forget(mut self) {
                self.semaphore.total.fetch_sub(mem::take(&mut self.count), Relaxed);
            }
        }

        impl Drop for $permit {
            #[inline]
            fn drop(&mut self) {
                self.semaphore.pool.release(self.count);
            }
        }
    };
}

impl_permit!(SemaphorePermit<'_>);
impl_permit!(OwnedSemaphorePermit);
