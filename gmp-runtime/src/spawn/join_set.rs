//! A group of Gs whose outputs are taken as they come.

use super::{go, spawn, spawn_blocking};
use crate::g::{AbortHandle, Id, JoinError, JoinHandle, WaitReason, note_wait};
use crate::util::lock::Lock;
use slab::Slab;
use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::panic;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

/// Gs with one type of output, which are joined in the order in which they end.
///
/// Dropping the set [aborts](JoinHandle::abort) them. A closure that has started is not interrupted.
///
/// ```
/// let mut set = gmp_runtime::JoinSet::new();
/// set.spawn(async { 1 });
/// set.go(|| 2);
/// let sum = gmp_runtime::run(async {
///     let mut sum = 0;
///     while let Some(output) = set.join_next().await {
///         sum += output.unwrap();
///     }
///     sum
/// });
/// assert_eq!(sum, 3);
/// ```
pub struct JoinSet<T> {
    handles: Slab<JoinHandle<T>>,
    ended: Arc<Lock<Ended>>,
}

#[derive(Default)]
struct Ended {
    /// The places of the handles whose Gs have ended, oldest first.
    keys: VecDeque<usize>,
    joiner: Option<Waker>,
}

/// The waker that one G calls when it ends.
struct Member {
    key: usize,
    ended: Arc<Lock<Ended>>,
}

impl Wake for Member {
    fn wake(self: Arc<Self>) {
        let mut ended = self.ended.lock();
        ended.keys.push_back(self.key);
        let joiner = ended.joiner.take();
        drop(ended);
        joiner.into_iter().for_each(Waker::wake);
    }
}

impl<T: Send + 'static> JoinSet<T> {
    /// [`spawn`](crate::spawn()), into the set.
    #[track_caller]
    pub fn spawn(&mut self, future: impl Future<Output = T> + Send + 'static) -> AbortHandle {
        self.insert(spawn(future))
    }

    /// [`go`](crate::go), into the set.
    #[track_caller]
    pub fn go(&mut self, f: impl FnOnce() -> T + Send + 'static) -> AbortHandle {
        self.insert(go(f))
    }

    /// [`spawn_blocking`](crate::spawn_blocking), into the set.
    #[track_caller]
    pub fn spawn_blocking(&mut self, f: impl FnOnce() -> T + Send + 'static) -> AbortHandle {
        self.insert(spawn_blocking(f))
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self { handles: Slab::new(), ended: Arc::default() }
    }

    /// Adds a G that was started in any other way, such as with a name or on another runtime. The handle
    /// must not have returned its output.
    pub fn insert(&mut self, mut handle: JoinHandle<T>) -> AbortHandle {
        let (abort, place) = (handle.abort_handle(), self.handles.vacant_entry());
        let member = Member { key: place.key(), ended: Arc::clone(&self.ended) };
        let waker = Waker::from(Arc::new(member));
        let is_running = handle.try_notify(&waker);
        place.insert(handle);
        if !is_running {
            waker.wake();
        }
        abort
    }

    /// How many Gs have not been joined, whether or not they have ended.
    pub fn len(&self) -> usize {
        self.handles.len()
    }

    /// Whether every G has been joined.
    pub fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    /// Waits for the next G to end, or gives `None` if the set is empty. Dropping the future loses
    /// no output.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// [`join_next`](Self::join_next), which also says whose output it is.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_with_id(cx)).await
    }

    /// Joins a G that has already ended, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        let key = self.ended.lock().keys.front().copied()?;
        let Poll::Ready(output) = self.poll_ended(key, &mut Context::from_waker(Waker::noop()))
        else {
            unreachable!("no budget applies to that waker")
        };
        Some(output.map(|(_, value)| value))
    }

    /// [`join_next`](Self::join_next), for a future or stream that is written by hand.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_with_id(cx).map_ok(|(_, value)| value)
    }

    fn poll_with_id(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let waker = cx.waker().clone();
        let mut ended = self.ended.lock();
        let first = ended.keys.front().copied();
        let unused = if first.is_none() { ended.joiner.replace(waker) } else { Some(waker) };
        drop(ended);
        drop(unused);
        let Some(key) = first else {
            note_wait(cx.waker(), WaitReason::Join);
            return Poll::Pending;
        };
        self.poll_ended(key, cx).map(Some)
    }

    /// Joins the first G that has ended, unless the budget is spent.
    fn poll_ended(&mut self, key: usize, cx: &mut Context<'_>) -> Poll<Result<(Id, T), JoinError>> {
        let output = ready!(Pin::new(&mut self.handles[key]).poll(cx));
        self.ended.lock().keys.pop_front();
        let id = self.handles.remove(key).id();
        Poll::Ready(output.map(|value| (id, value)))
    }

    /// Waits for every G, and returns the outputs in the order in which they ended.
    ///
    /// # Panics
    /// If a G panics or is cancelled. The others are then aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(output) = self.join_next().await {
            match output.map_err(JoinError::try_into_panic) {
                Ok(value) => outputs.push(value),
                Err(Ok(payload)) => panic::resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    /// Aborts every G. They stay in the set until they are joined.
    pub fn abort_all(&mut self) {
        self.handles.iter().for_each(|(_, handle)| handle.abort());
    }

    /// Aborts every G and waits for them all. Their outputs and panics are dropped.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Empties the set, and leaves its Gs running.
    pub fn detach_all(&mut self) {
        // A G that is ending may yet list its key, which must not be taken for a later G's.
        self.ended = Arc::default();
        self.handles.clear();
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Extend<JoinHandle<T>> for JoinSet<T> {
    fn extend<I: IntoIterator<Item = JoinHandle<T>>>(&mut self, handles: I) {
        handles.into_iter().for_each(|handle| drop(self.insert(handle)));
    }
}

impl<T> FromIterator<JoinHandle<T>> for JoinSet<T> {
    fn from_iter<I: IntoIterator<Item = JoinHandle<T>>>(handles: I) -> Self {
        let mut set = Self::new();
        set.extend(handles);
        set
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}
