//! A descriptor joined to a runtime's poller: the one place where an I/O call becomes a future.

use crate::context::budget;
use crate::current;
use crate::driver::{Alert, Direction, Ended, Readiness, SocketWaiter, Token};
use crate::g::{WaitReason, noted};
use crate::sched::Shared;
use crate::util::lock::Lock;
use crate::util::unwind;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

/// No descriptor number is kept here: each call borrows it from `T` afresh. So a `T` that swaps or closes
/// its descriptor can miss events, but cannot make us touch somebody else's.
pub(crate) struct Source<T: AsFd> {
    /// It is `None` only once `into_inner` has taken it.
    io: Option<T>,
    readiness: Arc<Readiness>,
    registration: OnceLock<(Arc<Shared>, Token)>,
    /// Held to set `registration` and to close, so that a closed descriptor never joins a runtime.
    registering: Lock<()>,
    /// Where the owner waits when it polls, which leaves no future to keep a `SocketWaiter` in.
    #[cfg(any(feature = "futures-io", feature = "tokio-io"))]
    own_waiters: [SocketWaiter; 2],
    /// A `Monitor` has the descriptor's number, and must be told when that is given up.
    is_monitored: bool,
}

/// Frees a future's place among the waiters when it is dropped.
pub(super) struct WaiterGuard<R: Deref<Target = Readiness>>(pub R, pub SocketWaiter);

impl<R: Deref<Target = Readiness>> Drop for WaiterGuard<R> {
    #[inline]
    fn drop(&mut self) {
        self.0.leave(&mut self.1);
    }
}

impl<T: AsFd> Source<T> {
    /// `io` must be in non-blocking mode.
    pub fn new(io: T) -> Self {
        Self {
            io: Some(io),
            readiness: Arc::new(Readiness::new()),
            registration: OnceLock::new(),
            registering: Lock::new(()),
            #[cfg(any(feature = "futures-io", feature = "tokio-io"))]
            own_waiters: [Direction::Read, Direction::Write].map(SocketWaiter::new),
            is_monitored: false,
        }
    }

    #[inline]
    pub fn get(&self) -> &T {
        self.io.as_ref().expect("only `into_inner` takes it")
    }

    /// The same, but an error after `close`.
    pub fn open(&self) -> io::Result<&T> {
        match self.readiness.check(Direction::Read) {
            Err(Ended::Closed) => Err(Ended::Closed.into()),
            _ => Ok(self.get()),
        }
    }

    pub fn into_inner(mut self) -> T {
        self.stop_polling();
        self.registration.take();
        self.io.take().expect("only `into_inner` takes it")
    }

    /// Fails every operation, waiting or to come. `release` is called before any waiter is woken.
    pub fn close(&self, release: impl FnOnce(&T)) {
        let mut wakers = Vec::new();
        {
            let _moving = self.registering.lock();
            self.readiness.end(Ended::Closed, &mut wakers);
        }
        self.deregister();
        release(self.get());
        wakers.into_iter().for_each(|waker| unwind::contain(|| waker.wake()));
    }

    /// Repeats `call` until it does not report `WouldBlock`, waiting for an edge each time it does.
    #[inline]
    pub fn run<R>(
        &self,
        direction: Direction,
        call: impl FnMut(&T) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.transfer(direction, call, |_| false)
    }

    /// `run`, for a datagram. Once reading has been shut down, Linux ends a call that blocks but tells
    /// one that does not to try again, so `at_end` supplies the result.
    pub async fn receive<R>(
        &self,
        mut call: impl FnMut(&T) -> io::Result<R>,
        at_end: impl Fn() -> io::Result<R>,
    ) -> io::Result<R> {
        self.run(Direction::Read, |io| {
            // Asked first, since a datagram that came before the shutdown is still to be received.
            let is_closed = self.readiness.is_read_closed();
            match call(io) {
                Err(error) if is_closed && error.kind() == ErrorKind::WouldBlock => at_end(),
                result => result,
            }
        })
        .await
    }

    /// `run`, where `was_short` tells from a result that the next call would block.
    #[inline]
    pub fn transfer<R>(
        &self,
        direction: Direction,
        mut call: impl FnMut(&T) -> io::Result<R>,
        was_short: impl Fn(&R) -> bool,
    ) -> impl Future<Output = io::Result<R>> {
        let mut waiter = WaiterGuard(&*self.readiness, SocketWaiter::new(direction));
        poll_fn(move |cx| {
            let waiter = &mut waiter;
            self.poll_transfer(cx, &mut waiter.1, &mut call, &was_short)
        })
    }

    /// The poll-style form of `transfer`. A caller that keeps a `SocketWaiter` for each direction for as
    /// long as the source lives need not call `Readiness::leave`.
    #[inline]
    pub fn poll_transfer<R>(
        &self,
        cx: &mut Context<'_>,
        waiter: &mut SocketWaiter,
        mut call: impl FnMut(&T) -> io::Result<R>,
        was_short: impl Fn(&R) -> bool,
    ) -> Poll<io::Result<R>> {
        loop {
            // Waiting is free, or a G that watches many idle sockets would never come to rest.
            let edges = ready!(noted(
                self.readiness.poll(waiter, cx.waker()),
                cx.waker(),
                WaitReason::Socket
            ));
            ready!(budget::spend(cx));
            let edges = edges?;
            // Until this has succeeded nothing is cleared, so nobody waits.
            self.register()?;
            match call(self.get()) {
                Ok(result) => {
                    if was_short(&result) && edges.is_regular() {
                        self.readiness.clear(waiter, edges);
                    }
                    return Poll::Ready(Ok(result));
                }
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => self.readiness.clear(waiter, edges),
                    ErrorKind::Interrupted => {}
                    _ => return Poll::Ready(Err(self.explain(error))),
                },
            }
        }
    }

    /// Makes `call` once, ready or not.
    pub async fn attempt<R>(&self, call: impl FnOnce(&T) -> io::Result<R>) -> io::Result<R> {
        poll_fn(|cx| budget::spend(cx)).await;
        self.readiness.check(Direction::Read)?;
        self.register()?;
        call(self.get()).map_err(|error| self.explain(error))
    }

    /// A call that raced with `close` fails for that reason, whatever the OS made of it.
    #[cold]
    fn explain(&self, error: io::Error) -> io::Error {
        self.open().err().unwrap_or(error)
    }

    #[inline]
    fn register(&self) -> io::Result<()> {
        if self.registration.get().is_some() { Ok(()) } else { self.join_current_runtime() }
    }

    #[cold]
    fn join_current_runtime(&self) -> io::Result<()> {
        let (runtime, fd) = (current::runtime(), self.get().as_fd());
        let registering = self.registering.lock();
        self.readiness.check(Direction::Read)?;
        if self.registration.get().is_none() {
            let (token, first) = runtime.drivers.io.register(fd, &self.readiness)?;
            let (runtime, _) = self.registration.get_or_init(|| (runtime, token));
            drop(registering);
            if first {
                runtime.alert(0);
            }
        }
        Ok(())
    }

    fn stop_polling(&mut self) {
        if std::mem::take(&mut self.is_monitored) { self.close(|_| {}) } else { self.deregister() }
    }

    fn deregister(&self) {
        if let Some((runtime, token)) = self.registration.get() {
            runtime.drivers.io.deregister(self.get().as_fd(), *token);
        }
    }
}

#[cfg(any(feature = "futures-io", feature = "tokio-io"))]
impl<T: AsFd> Source<T> {
    /// Lends the source together with its owner's `SocketWaiter`.
    #[inline]
    pub(super) fn with_own_waiter<R>(
        &mut self,
        direction: Direction,
        f: impl FnOnce(&Self, &mut SocketWaiter) -> R,
    ) -> R {
        let index = direction as usize;
        let mut waiter =
            std::mem::replace(&mut self.own_waiters[index], SocketWaiter::new(direction));
        let result = f(self, &mut waiter);
        self.own_waiters[index] = waiter;
        result
    }

    /// A place among the waiters, for someone who polls and does not own the source.
    pub(super) fn waiter(&self, direction: Direction) -> WaiterGuard<Arc<Readiness>> {
        WaiterGuard(Arc::clone(&self.readiness), SocketWaiter::new(direction))
    }

    #[cfg(feature = "hyper")]
    pub(super) fn monitor(&mut self) -> super::Monitor {
        use std::os::fd::AsRawFd;
        self.is_monitored = true;
        super::Monitor { waiter: self.waiter(Direction::Read), fd: self.get().as_fd().as_raw_fd() }
    }

    /// Whether it is closed, or its runtime has shut down.
    pub(super) fn has_ended(&self) -> bool {
        self.readiness.check(Direction::Read).is_err()
    }
}

impl<T: AsFd> Drop for Source<T> {
    fn drop(&mut self) {
        self.stop_polling();
    }
}
