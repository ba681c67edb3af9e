//! What must be `Send` and `Sync`. The opposite cases are compile-fail examples on the types.

use gmp_runtime::Ctx;
use gmp_runtime::prelude::*;
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use std::cell::Cell;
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
