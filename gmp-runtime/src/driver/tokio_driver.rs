//! A driver that lets the Ms serve tokio's own sockets, timers and signals.
//!
//! Those belong to a single-threaded tokio runtime that has no tasks and no thread. Its `block_on`
//! waits for events whenever its future is pending, so a *turn* is a `block_on` whose future is
//! pending once. The M that would have polled gmp's sockets takes a turn instead, and the Gs that it
//! wakes run on that same thread. gmp's own sockets stay with [`Netpoll`], which tokio watches.

use super::{Driver, Netpoll, Readiness, Token};
use crate::context::NoPreemptGuard;
use crate::sys::{self, OsThread};
use crate::util::lock::Lock;
use crate::util::unwind;
use gmp_core::tuning::SYSMON_ROUND;
use std::future::poll_fn;
use std::os::fd::{BorrowedFd, RawFd};
use std::pin::pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;
use std::{io, mem};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) struct TokioDriver {
    /// Whoever takes a turn holds this.
    runtime: Mutex<Option<Runtime>>,
    handle: Handle,
    /// That of `block_on`'s future, which is the same in every turn.
    waker: Arc<OnceLock<Waker>>,
    is_interrupted: AtomicBool,
    turn: Lock<Option<Turn>>,
    /// When the last turn ended.
    turned_at: AtomicU64,
    has_events: AtomicBool,
    /// It comes before `netpoll`, whose descriptor it names, so that it is dropped first.
    watch: Mutex<Option<AsyncFd<RawFd>>>,
    netpoll: Netpoll,
}

struct Turn {
    thread: OsThread,
    /// Sysmon has asked for it to end.
    is_overdue: bool,
}

impl TokioDriver {
    /// Builds the runtime with every driver. `builder` is for a single thread.
    pub fn new(builder: &mut Builder) -> io::Result<Self> {
        let shared = Arc::new(OnceLock::<Waker>::new());
        let weak = Arc::downgrade(&shared);
        // Any event ends a turn, and not only one that wakes its future.
        let end_turn =
            move || _ = weak.upgrade().inspect(|it| _ = it.get().inspect(|it| it.wake_by_ref()));
        let runtime = builder.enable_all().on_thread_unpark(end_turn).build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Mutex::new(Some(runtime)),
            waker: shared,
            is_interrupted: AtomicBool::new(false),
            turn: Lock::new(None),
            turned_at: AtomicU64::new(0),
            has_events: AtomicBool::new(false),
            watch: Mutex::default(),
            netpoll: Netpoll::default(),
        })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Gives up the runtime, so that it can be shut down. No M may poll any longer.
    pub fn take_runtime(&self) -> Option<Runtime> {
        self.interrupt();
        self.lock_runtime().take()
    }

    fn lock_runtime(&self) -> MutexGuard<'_, Option<Runtime>> {
        self.runtime.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_turn(&self, runtime: &Option<Runtime>, future: impl Future<Output = ()>) {
        let Some(runtime) = runtime else { return };
        *self.turn.lock() = Some(Turn { thread: OsThread::current(), is_overdue: false });
        self.has_events.store(false, Relaxed);
        unwind::contain(|| runtime.block_on(future));
        self.turned_at.store(sys::now(), Relaxed);
        *self.turn.lock() = None;
    }

    /// Pending once, unless there has been an interrupt.
    async fn until_woken(&self, timeout: Option<Duration>) {
        let (mut timer, mut has_waited) = (pin!(timeout.map(tokio::time::sleep)), false);
        poll_fn(|cx| {
            self.waker.get_or_init(|| cx.waker().clone());
            let is_over = self.is_interrupted.swap(false, SeqCst)
                || mem::replace(&mut has_waited, true)
                || timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(cx).is_ready());
            if is_over { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    fn poll_own_sockets(&self, wakers: &mut Vec<Waker>) {
        if self.netpoll.is_active() {
            self.netpoll.poll(wakers);
        }
    }
}

impl Driver for TokioDriver {
    #[allow(deprecated, reason = "its successor is newer than the oldest tokio that we accept")]
    fn register(
        &self,
        fd: BorrowedFd<'_>,
        readiness: &Arc<Readiness>,
    ) -> io::Result<(Token, bool)> {
        let _no_preempt = NoPreemptGuard::new();
        let mut watch = self.watch.lock().unwrap_or_else(PoisonError::into_inner);
        if watch.is_none() {
            let _entered = self.handle.enter();
            *watch = Some(AsyncFd::with_interest(self.netpoll.descriptor()?, Interest::READABLE)?);
        }
        let (token, is_first) = self.netpoll.register(fd, readiness)?;
        if is_first {
            // The turn that saw its first event may have found no socket counted yet.
            self.interrupt();
        }
        Ok((token, false))
    }

    fn deregister(&self, fd: BorrowedFd<'_>, token: Token) {
        self.netpoll.deregister(fd, token);
    }

    fn is_active(&self) -> bool {
        true
    }

    fn has_waiters(&self) -> bool {
        true
    }

    fn has_events(&self) -> bool {
        self.has_events.load(Relaxed) || self.netpoll.has_events()
    }

    fn needs_polling(&self) -> bool {
        sys::now().saturating_sub(self.turned_at.load(Relaxed)) >= SYSMON_ROUND / 2
            && !self.has_events.load(Relaxed)
            && self.turn.lock().is_none()
    }

    fn note_events(&self) {
        self.has_events.store(true, Relaxed);
    }

    fn is_stuck(&self) -> bool {
        let mut turn = self.turn.lock();
        let Some(turn) = &mut *turn else { return false };
        self.interrupt();
        mem::replace(&mut turn.is_overdue, true) && turn.thread.is_asleep()
    }

    fn poll(&self, wakers: &mut Vec<Waker>) {
        let no_preempt = NoPreemptGuard::new();
        if let Ok(runtime) = self.runtime.try_lock() {
            // tokio looks for events, without blocking, before it polls a future that has yielded.
            self.take_turn(&runtime, tokio::task::yield_now());
        }
        drop(no_preempt);
        self.poll_own_sockets(wakers);
    }

    fn wait(&self, timeout: Option<Duration>, wakers: &mut Vec<Waker>) {
        let _no_preempt = NoPreemptGuard::new();
        let runtime = self.lock_runtime();
        // tokio hears only of new events, and an earlier turn may have left some.
        self.poll_own_sockets(wakers);
        if wakers.is_empty() {
            self.take_turn(&runtime, self.until_woken(timeout));
            self.poll_own_sockets(wakers);
        }
    }

    fn interrupt(&self) {
        // A turn that begins later has forgotten the wake, but finds the flag.
        self.is_interrupted.swap(true, SeqCst);
        self.waker.get().inspect(|waker| waker.wake_by_ref());
    }

    fn prepare_to_interrupt(&self) {
        // The waker reads a thread-local that has a destructor to register.
        _ = Handle::try_current();
    }

    fn close(&self, wakers: &mut Vec<Waker>) {
        self.netpoll.close(wakers);
    }
}
