//! A set of tasks that are joined in the order in which they end.

use super::{AbortHandle, Id, JoinError, JoinHandle, LocalSet, boxed_if_large, coop};
use crate::runtime::Handle;
use slab::Slab;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::{fmt, panic};

/// Tasks that are joined in the order in which they end. Dropping it aborts them.
pub struct JoinSet<T> {
    members: Slab<Member<T>>,
    ended: Arc<Mutex<Ended>>,
}

enum Member<T> {
    Running(JoinHandle<T>),
    /// It had ended by the time that it was added. The mutex makes the set `Sync`.
    Ended(Mutex<Result<(Id, T), JoinError>>),
}

#[derive(Default)]
struct Ended {
    keys: VecDeque<usize>,
    joiner: Option<Waker>,
}

/// The waker of one member's handle, which is called when its task has ended.
struct OnEnd(usize, Arc<Mutex<Ended>>);

fn lock(ended: &Mutex<Ended>) -> MutexGuard<'_, Ended> {
    ended.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Wake for OnEnd {
    fn wake(self: Arc<Self>) {
        let mut ended = lock(&self.1);
        ended.keys.push_back(self.0);
        let joiner = ended.joiner.take();
        drop(ended);
        joiner.into_iter().for_each(Waker::wake);
    }
}

/// Polls `handle` whatever the budget, so that it is pending only if its task has not ended.
fn poll_handle<T>(handle: &mut JoinHandle<T>, waker: &Waker) -> Poll<Result<(Id, T), JoinError>> {
    let id = handle.id();
    let output = pin!(coop::unconstrained(handle)).poll(&mut Context::from_waker(waker));
    output.map_ok(|output| (id, output))
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self { members: Slab::new(), ended: Arc::default() }
    }

    /// How many tasks have yet to be joined.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn abort_members(&self) {
        for (_, member) in &self.members {
            if let Member::Running(handle) = member {
                handle.abort();
            }
        }
    }
}

impl<T: 'static> JoinSet<T> {
    /// Starts a task on the current runtime.
    #[track_caller]
    pub fn spawn<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(boxed_if_large!(task: F, super::spawn(task)))
    }

    /// Starts a task on that runtime.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, task: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(boxed_if_large!(task: F, handle.spawn(task)))
    }

    /// Starts a task on the current [`LocalSet`].
    #[track_caller]
    pub fn spawn_local<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.insert(super::spawn_local(task))
    }

    /// Starts a task on that one.
    #[track_caller]
    pub fn spawn_local_on<F>(&mut self, task: F, local_set: &LocalSet) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.insert(local_set.spawn_local(task))
    }

    /// Runs `f` on the current runtime's blocking pool.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, f: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.insert(super::spawn_blocking(f))
    }

    /// Runs `f` on that runtime's.
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, f: F, handle: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.insert(handle.spawn_blocking(f))
    }

    fn insert(&mut self, mut handle: JoinHandle<T>) -> AbortHandle {
        let (abort, entry) = (handle.abort_handle(), self.members.vacant_entry());
        let on_end = Waker::from(Arc::new(OnEnd(entry.key(), Arc::clone(&self.ended))));
        match poll_handle(&mut handle, &on_end) {
            Poll::Pending => _ = entry.insert(Member::Running(handle)),
            Poll::Ready(output) => {
                entry.insert(Member::Ended(Mutex::new(output)));
                on_end.wake();
            }
        }
        abort
    }

    /// Takes the first task that has ended. If none has, `joiner` is woken when one does.
    fn take_ended(&mut self, joiner: Option<&Waker>) -> Option<Result<(Id, T), JoinError>> {
        let mut ended = lock(&self.ended);
        let Some(key) = ended.keys.pop_front() else {
            let old = joiner.and_then(|joiner| ended.joiner.replace(joiner.clone()));
            // A waker's destructor may wake this set.
            drop((ended, old));
            return None;
        };
        drop(ended);
        Some(match self.members.remove(key) {
            Member::Ended(output) => output.into_inner().unwrap_or_else(PoisonError::into_inner),
            Member::Running(mut handle) => match poll_handle(&mut handle, Waker::noop()) {
                Poll::Ready(output) => output,
                Poll::Pending => unreachable!("a handle is woken only when its task has ended"),
            },
        })
    }

    /// Polls for the next task to end. `None` means that the set is empty.
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let budget = ready!(coop::poll_proceed(cx));
        let Some(output) = self.take_ended(Some(cx.waker())) else { return Poll::Pending };
        budget.made_progress();
        Poll::Ready(Some(output))
    }

    /// The same, without its id.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx).map_ok(|(_, output)| output)
    }

    /// Waits for the next task to end. `None` means that the set is empty.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// The same, without its id.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// Joins a task that has ended, if there is one.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.take_ended(None)
    }

    /// The same, without its id.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.take_ended(None).map(|output| output.map(|(_, output)| output))
    }

    /// Aborts every task, and waits until all have ended.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Every output, in the order of ending. It panics if a task has none.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(output) = self.join_next().await {
            match output.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => panic::resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    /// Aborts every task. They still have to be joined.
    pub fn abort_all(&mut self) {
        self.abort_members();
    }

    /// Empties the set, and lets its tasks run on.
    pub fn detach_all(&mut self) {
        // One that is ending now reports to the old list.
        self.ended = Arc::default();
        self.members.clear();
    }
}

impl<T> Unpin for JoinSet<T> {}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_members();
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, tasks: I) {
        for task in tasks {
            self.spawn(task);
        }
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(tasks: I) -> Self {
        let mut set = Self::new();
        set.extend(tasks);
        set
    }
}
