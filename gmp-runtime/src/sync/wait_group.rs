//! Waiting for a number of Gs to end.

use super::acquire;
use super::raw::counter::Counter;
use crate::g::JoinHandle;
use crate::spawn::boxed_if_large;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// A count of unfinished work, and a way to wait until it is zero. Clones share one count.
///
/// It can be used again at once: a waiter is released by the first zero after it began to wait,
/// even if the count has risen by the time that it runs.
///
/// ```
/// use gmp_runtime::{prelude::*, sync::WaitGroup};
///
/// let group = WaitGroup::new();
/// group.spawn(async { println!("an async G") });
/// group.go(|| println!("a closure"));
/// group.join().wait();
/// assert_eq!(group.count(), 0);
/// ```
#[derive(Clone)]
pub struct WaitGroup(Arc<Counter>);

impl WaitGroup {
    /// A group whose count is zero.
    #[must_use]
    pub fn new() -> Self {
        Self(Arc::new(Counter::new()))
    }

    /// [`spawn`](crate::spawn), counted until `future` has been dropped: after it ends, panics, is
    /// aborted or is cancelled by shutdown. A panic goes to the handle, and not to the group.
    ///
    /// # Panics
    /// As [`Handle::current`](crate::Handle::current) does.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        boxed_if_large!(future: F, Box::pin, crate::spawn(self.counted(future)))
    }

    /// [`go`](crate::go), counted until `f` returns, panics or is dropped without having started.
    ///
    /// # Panics
    /// As [`Handle::current`](crate::Handle::current) does.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.start_closure(f)
    }

    #[track_caller]
    fn start_closure<F, T>(&self, f: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        boxed_if_large!(f: F, Box::new, {
            let counted = self.counted(f);
            crate::go(move || counted.call())
        })
    }

    #[track_caller]
    fn counted<W>(&self, work: W) -> Counted<W> {
        self.add(1);
        Counted { work, member: Member(self.clone()) }
    }

    /// Adds `count` pieces of work, each of which must call [`done`](Self::done).
    ///
    /// ```
    /// use gmp_runtime::{prelude::*, sync::WaitGroup};
    ///
    /// let group = WaitGroup::new();
    /// group.add(1);
    /// let member = group.clone();
    /// std::thread::spawn(move || member.done());
    /// group.join().wait();
    /// assert_eq!(group.count(), 0);
    /// ```
    ///
    /// # Panics
    /// If the count would overflow. Then it is unchanged.
    #[track_caller]
    pub fn add(&self, count: usize) {
        assert!(self.0.add(count), "adding {count} would overflow the WaitGroup's count");
    }

    /// Ends one piece of work.
    ///
    /// # Panics
    /// If the count is zero. Then it stays so.
    #[track_caller]
    pub fn done(&self) {
        assert!(self.0.count_down(), "WaitGroup::done was called more often than work was added");
    }

    /// How many pieces of work are unfinished.
    pub fn count(&self) -> usize {
        self.0.get()
    }

    /// Waits until the count is zero. The future borrows nothing.
    pub fn join(&self) -> impl Future<Output = ()> + Send + Sync + use<> {
        let counter = Arc::clone(&self.0);
        async move { acquire::zero(&counter).await }
    }
}

impl Default for WaitGroup {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WaitGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitGroup").field("count", &self.count()).finish()
    }
}

/// One in the count, for as long as it lives.
struct Member(WaitGroup);

impl Drop for Member {
    fn drop(&mut self) {
        // A stray `done` may have taken our place. A second panic would abort the process.
        if std::thread::panicking() {
            self.0.0.count_down();
        } else {
            self.0.done();
        }
    }
}

pin_project! {
    struct Counted<W> {
        // Declared first, so that all that it owns is dropped before a joiner can go on.
        #[pin]
        work: W,
        member: Member,
    }
}

impl<T, W: FnOnce() -> T> Counted<W> {
    fn call(self) -> T {
        let Self { work, member: _member } = self;
        work()
    }
}

impl<W: Future> Future for Counted<W> {
    type Output = W::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<W::Output> {
        self.project().work.poll(cx)
    }
}
