//! Closures that borrow from their parent's stack.
//!
//! A child is a job in its scope's list, and a G that takes it from there. The parent takes what is
//! left and runs it in place, so it waits only for children that already have threads.

use super::start::Current;
use super::start_closure;
use crate::context::NoSwitchGuard;
use crate::current;
use crate::g::{self, Id, JoinError, WaitReason};
use crate::sched::{LastThread, Shared, offer_proc, park_until};
use crate::util::lock::Lock;
use crate::util::unwind;
use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::{fmt, mem, thread};

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Calls `f` with a [`Scope`], whose children may borrow, and returns once they have all ended.
///
/// Children that have not started by then run on the calling thread. No other work does.
///
/// ```
/// let mut squares = [0; 8];
/// gmp_runtime::scope(|s| {
///     for (n, square) in squares.iter_mut().enumerate() {
///         s.go(move || *square = n * n);
///     }
/// });
/// assert_eq!(squares[7], 49);
/// ```
///
/// A child cannot borrow what ends before the scope does:
///
/// ```compile_fail,E0373
/// gmp_runtime::scope(|s| {
///     let local = 1;
///     s.go(|| println!("{local}"));
/// });
/// ```
///
/// # Panics
/// After all children have ended: with `f`'s panic, or else with that of a child that was not joined.
pub fn scope<'env, R>(f: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R) -> R {
    let _no_switch = NoSwitchGuard::new();
    let runtime = current::try_runtime();
    let scope = Scope { children: Arc::default(), runtime, lifetimes: PhantomData };
    let result = panic::catch_unwind(AssertUnwindSafe(|| f(&scope)));
    unwind::abort_on_panic(|| scope.children.finish());
    let mut panics = mem::take(&mut scope.children.0.lock().panics).into_iter();
    let unjoined = panics.next().map(|(_, payload)| payload);
    panics.for_each(|later| unwind::contain(|| drop(later)));
    match (result, unjoined) {
        (Ok(value), None) => value,
        (Ok(_), Some(payload)) => panic::resume_unwind(payload),
        (Err(payload), unjoined) => {
            unwind::contain(|| drop(unjoined));
            panic::resume_unwind(payload)
        }
    }
}

/// Starts Gs that may borrow anything that outlives the [`scope`].
pub struct Scope<'scope, 'env: 'scope> {
    children: Arc<Children>,
    /// `None` for the default runtime, which starts only if a child does.
    runtime: Option<Arc<Shared>>,
    /// Invariant in both, or a child could borrow from a shorter life.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a child, as [`go`](crate::go) does. It must be `Send`:
    ///
    /// ```compile_fail,E0277
    /// let shared = std::rc::Rc::new(1);
    /// gmp_runtime::scope(|s| drop(s.go(|| println!("{shared}"))));
    /// ```
    #[track_caller]
    pub fn go<T: Send + 'scope>(
        &'scope self,
        f: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        let children = &*self.children;
        let id = children.next_id();
        let outcome = Arc::new(ChildResult { children, id, state: Lock::new((None, None)) });
        let theirs = Arc::clone(&outcome);
        let job: Job<'scope> =
            Box::new(move || theirs.set(panic::catch_unwind(AssertUnwindSafe(f))));
        // SAFETY: `scope` neither returns nor unwinds until each job that was added has been called
        // and has returned, and `'scope` lasts until then.
        let job = unsafe { mem::transmute::<Job<'scope>, Job<'static>>(job) };
        children.update(|list| list.unstarted.insert(id, job));
        let children = Arc::clone(&self.children);
        let start = move || children.run(|jobs| jobs.remove(&id));
        let g = match &self.runtime {
            Some(runtime) => start_closure(&**runtime, start, Location::caller()),
            None => start_closure(Current, start, Location::caller()),
        };
        ScopedJoinHandle { outcome, g: g.id() }
    }
}

/// A way to get the output of a [`Scope`]'s child. Dropping it leaves the child running.
pub struct ScopedJoinHandle<'scope, T> {
    outcome: Arc<ChildResult<'scope, T>>,
    g: Id,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// The child's id.
    pub fn id(&self) -> Id {
        self.g
    }

    /// Waits for the child, or runs it here if it has not started. A panic that this returns is not
    /// raised by the scope.
    pub fn join(self) -> Result<T, JoinError> {
        let _no_switch = NoSwitchGuard::new();
        offer_proc();
        self.outcome.children.run(|jobs| jobs.remove(&self.outcome.id));
        let result = park_until(LastThread::MaySleep, |cx| {
            let mut state = self.outcome.state.lock();
            state.1 = Some(cx.waker().clone());
            g::noted(
                state.0.take().map_or(Poll::Pending, Poll::Ready),
                cx.waker(),
                WaitReason::Join,
            )
        });
        result.map_err(|Panicked| {
            let panics = &mut self.outcome.children.0.lock().panics;
            let own = panics.iter().position(|&(id, _)| id == self.outcome.id);
            JoinError::panicked(self.g, panics.remove(own.expect("only the handle takes it")).1)
        })
    }
}

/// A child's result, and who waits for it.
struct ChildResult<'scope, T> {
    children: &'scope Children,
    id: u64,
    state: Lock<(Option<Ending<T>>, Option<Waker>)>,
}

/// The scope has the payload, so that it is raised even if the handle is leaked.
struct Panicked;

type Ending<T> = Result<T, Panicked>;

impl<T> ChildResult<'_, T> {
    fn set(&self, result: thread::Result<T>) {
        let result = result.map_err(|payload| self.note_panic(payload));
        let (_, joiner) = mem::replace(&mut *self.state.lock(), (Some(result), None));
        joiner.into_iter().for_each(Waker::wake);
    }

    fn note_panic(&self, payload: Box<dyn Any + Send>) -> Panicked {
        self.children.0.lock().panics.push((self.id, payload));
        Panicked
    }
}

impl<T> Drop for ChildResult<'_, T> {
    /// An output that panics as it is dropped counts as the child's panic.
    fn drop(&mut self) {
        let (result, _) = mem::take(&mut *self.state.lock());
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| drop(result))) {
            self.note_panic(payload);
        }
    }
}

#[derive(Default)]
struct Children(Lock<ChildList>);

#[derive(Default)]
struct ChildList {
    unstarted: BTreeMap<u64, Job<'static>>,
    added: u64,
    running: usize,
    parent: Option<Waker>,
    /// Those that no `join` has returned, in order, each with its child's id.
    panics: Vec<(u64, Box<dyn Any + Send>)>,
}

impl Children {
    fn next_id(&self) -> u64 {
        let mut list = self.0.lock();
        list.added += 1;
        list.added
    }

    /// Runs the job that `choose` takes, if it takes one.
    fn run(&self, choose: impl FnOnce(&mut BTreeMap<u64, Job<'static>>) -> Option<Job<'static>>) {
        let mut list = self.0.lock();
        let Some(job) = choose(&mut list.unstarted) else { return };
        list.running += 1;
        drop(list);
        job();
        self.update(|list| list.running -= 1);
    }

    /// Wakes the parent if the change leaves it something to do.
    fn update<R>(&self, change: impl FnOnce(&mut ChildList) -> R) -> R {
        let mut list = self.0.lock();
        let result = change(&mut list);
        let needed = list.running == 0 || !list.unstarted.is_empty();
        let parent = list.parent.take_if(|_| needed);
        drop(list);
        parent.into_iter().for_each(Waker::wake);
        result
    }

    fn finish(&self) {
        let has_unstarted = || {
            park_until(LastThread::MaySleep, |cx| {
                let mut list = self.0.lock();
                if list.unstarted.is_empty() && list.running > 0 {
                    list.parent = Some(cx.waker().clone());
                    g::note_wait(cx.waker(), WaitReason::Join);
                    return Poll::Pending;
                }
                Poll::Ready(!list.unstarted.is_empty())
            })
        };
        while has_unstarted() {
            // Other Ps take the oldest Gs, so the newest is the least likely to be wanted.
            self.run(|jobs| jobs.pop_last().map(|(_, job)| job));
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle").finish_non_exhaustive()
    }
}
