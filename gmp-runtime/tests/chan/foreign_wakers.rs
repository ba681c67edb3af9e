//! Wakers that run a user's code when they are cloned or dropped.

use crate::common::probes::panic_quietly;
use crate::common::{in_g, on_every_runtime, watched};
use gmp_runtime::sync::{Mutex, RwLock, Semaphore, WaitGroup};
use gmp_runtime::{Ctx, chan, select};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Wake, Waker};

type Hook = Arc<dyn Fn() + Send + Sync>;

/// A waker that calls `hook` whenever it is cloned or dropped. No two are alike.
fn hooked(hook: Hook) -> Waker {
    static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, release, |_| {}, release);

    fn raw(hook: Hook) -> RawWaker {
        RawWaker::new(Box::into_raw(Box::new(hook)).cast(), &VTABLE)
    }

    unsafe fn clone(data: *const ()) -> RawWaker {
        // SAFETY: the data is a box from `raw`, which its waker still owns.
        let hook = unsafe { &*data.cast::<Hook>() };
        hook();
        raw(Arc::clone(hook))
    }

    unsafe fn release(data: *const ()) {
        // SAFETY: the data is a box from `raw`, which its waker gives up.
        let hook = unsafe { Box::from_raw(data.cast::<Hook>().cast_mut()) };
        hook();
    }

    // SAFETY: each waker owns a box, whose contents are `Send` and `Sync`.
    unsafe { Waker::from_raw(raw(hook)) }
}

fn poll_with<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

/// Stores a hooked waker, replaces it with another, and gives up.
fn wait_twice(future: impl Future, hook: impl Fn() + Send + Sync + 'static) {
    let (mut future, waker) = (pin!(future), hooked(Arc::new(hook)));
    for _ in 0..2 {
        assert!(poll_with(future.as_mut(), &waker).is_pending());
    }
}

fn reenter_a_channel() {
    let (tx, rx) = chan::bounded(0);
    let lock_it = {
        let rx = rx.clone();
        move || assert!(rx.is_empty())
    };
    wait_twice(rx.recv(), lock_it.clone());
    wait_twice(tx.send(1), lock_it.clone());
    let either = async {
        select! {
            _ = rx.recv() => {}
            _ = tx.send(2) => {}
        }
    };
    wait_twice(either, lock_it);
}

#[test]
fn a_waker_may_use_the_channel_as_it_is_cloned_or_dropped() {
    watched("this thread", reenter_a_channel);
    on_every_runtime(&[1], |rt| in_g(&rt, async { reenter_a_channel() }));
}

#[test]
fn a_value_that_is_sent_while_the_waker_is_cloned_is_received() {
    watched("this thread", || {
        for is_queued in [false, true] {
            let (tx, rx) = chan::bounded(1);
            let mut receive = pin!(rx.recv());
            assert!(!is_queued || poll_with(receive.as_mut(), Waker::noop()).is_pending());
            let waker = hooked(Arc::new(move || _ = tx.try_send(7)));
            assert_eq!(poll_with(receive, &waker), Poll::Ready(Some(7)));
        }
    });
}

#[test]
fn a_waker_whose_destructor_panics_costs_no_value() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {}
    }
    impl Drop for Faulty {
        fn drop(&mut self) {
            panic_quietly("a faulty waker");
        }
    }
    let (tx, rx) = chan::bounded(0);
    let mut slot = Some(1);
    {
        let mut send = pin!(tx.send_from(&mut slot));
        for _ in 0..2 {
            assert!(poll_with(send.as_mut(), &Arc::new(Faulty).into()).is_pending());
        }
    }
    assert_eq!((slot, rx.len()), (Some(1), 0));
}

#[test]
fn a_waker_may_use_a_lock_or_context_as_it_is_cloned_or_dropped() {
    /// Each poll and drop of a waiter opens its list.
    fn reenter<T: Send + Sync + 'static>(shared: &Arc<T>, wait: fn(&T) -> Waiter<'_>) {
        let again = Arc::clone(shared);
        wait_twice(wait(shared), move || _ = poll_with(pin!(wait(&again)), Waker::noop()));
    }
    type Waiter<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

    watched("this thread", || {
        let (mutex, lock) = (Arc::new(Mutex::new(())), Arc::new(RwLock::new(())));
        let _held = (mutex.try_lock(), lock.try_write());
        reenter(&mutex, |mutex| Box::pin(async { drop(mutex.lock().await) }));
        reenter(&lock, |lock| Box::pin(async { drop(lock.read().await) }));
        reenter(&Arc::new(Semaphore::new(0)), |it| Box::pin(async { drop(it.acquire().await) }));
        let group = WaitGroup::new();
        group.add(1);
        reenter(&Arc::new(group), |group| Box::pin(group.join()));
        reenter(&Arc::new(Ctx::root()), |ctx| Box::pin(ctx.done()));
    });
}
