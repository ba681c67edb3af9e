//! What must be `Send` and `Sync`. The opposite cases are compile-fail examples on the types.

use gmp_runtime::diagnostics::{Dump, Stall};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use gmp_runtime::{Cancelled, Ctx, Stats, Trace, TraceSummary, chan, time};
use std::cell::Cell;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::sync::Arc;

#[test]
fn guards_and_futures_cross_threads_wherever_that_is_sound() {
    fn send<T: Send>(_: T) {}
    fn share<T: Send + Sync>(_: T) {}
    fn own<T: Send + Sync + 'static>(_: T) {}

    let unshareable = Mutex::new(Cell::new(0));
    share(&unshareable);
    send((unshareable.lock(), unshareable.try_lock()));
    let (mutex, lock, semaphore) = (Mutex::new(0), RwLock::new(0), Arc::new(Semaphore::new(1)));
    share((mutex.lock(), mutex.try_lock()));
    share((lock.read(), lock.write(), lock.try_read(), lock.try_write()));
    share((semaphore.acquire(), semaphore.try_acquire()));
    own((Arc::clone(&semaphore).try_acquire_owned(), semaphore.acquire_owned()));
    let (group, ctx) = (WaitGroup::new(), Ctx::root());
    own((group.join().until(&ctx), ctx.done(), ctx.check(), group, ctx));
}

#[test]
fn public_types_have_the_usual_traits_whatever_they_carry() {
    fn usual<T: Debug + Send + Sync + Unpin>() {}
    fn report<T: Clone + Debug + Display + Send + Sync + 'static>() {}
    fn error<T: Error + Send + Sync + 'static>() {}
    struct Opaque;

    usual::<(chan::Sender<Cell<u8>>, chan::Receiver<Cell<u8>>)>();
    usual::<(chan::Sender<Opaque>, chan::Iter<'_, Opaque>, chan::IntoIter<Opaque>)>();
    usual::<(chan::SendFuture<'_, Opaque>, chan::RecvFuture<'_, Opaque>)>();
    usual::<(time::Sleep, time::Ticker, Trace)>();
    report::<Stats>();
    report::<Dump>();
    report::<Stall>();
    report::<TraceSummary>();
    error::<chan::SendError<Opaque>>();
    error::<chan::TrySendError<Opaque>>();
    error::<chan::TryRecvError>();
    error::<time::TimedOut>();
    error::<Cancelled>();
    let refused = chan::TrySendError::from(chan::SendError(1));
    assert_eq!(refused, chan::TrySendError::Closed(1));
}
