//! Futures that are dropped, leaked or given up on.

use crate::common::probes::panic_quietly;
use crate::common::{on_every_runtime, watched};
use crate::support::*;
use gmp_runtime::chan::{self, Receiver, TryRecvError};
use gmp_runtime::{Ctx, select};
use std::future::pending;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

#[test]
fn a_dropped_receive_passes_on_its_turn() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        let [first, second] = [(); 2].map(|()| Manual::waiting(rx.recv()));
        tx.try_send(1).unwrap();
        tx.close();
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty), "the value is reserved");
        drop(first);
        assert_eq!((second.finish(), rx.try_recv()), (Some(1), Err(TryRecvError::Closed)));
    });
}

#[test]
fn values_keep_their_order_however_their_receives_are_dropped() {
    with_timers_stopped(|| {
        for (capacity, reversed) in [0, 1, 2].into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let (tx, rx) = chan::bounded(capacity);
            let mut receives = [(); 2].map(|()| Manual::waiting(rx.recv()));
            (1..=2).for_each(|n| tx.try_send(n).unwrap());
            if reversed {
                receives.reverse();
            }
            drop(receives);
            assert_eq!(drain(&rx), [1, 2]);
        }
    });
}

#[test]
fn a_send_that_was_woken_and_then_dropped_has_delivered_nothing() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(1);
        tx.try_send(1).unwrap();
        let [dropped, next] = [2, 3].map(|n| Manual::waiting(tx.send(n)));
        assert_eq!(drain(&rx), [1]);
        assert!(dropped.is_woken() && !next.is_woken());
        drop(dropped);
        assert_eq!((next.finish(), drain(&rx)), (Ok(()), vec![3]));
    });
}

#[test]
fn a_rendezvous_send_ends_only_once_a_receive_has_returned_its_value() {
    with_timers_stopped(|| {
        let (tx, rx) = chan::bounded(0);
        let [dropped, next] = [(); 2].map(|()| Manual::waiting(rx.recv()));
        let mut send = Manual::waiting(tx.send(1));
        drop(dropped);
        assert!(send.poll().is_pending());
        assert_eq!((next.finish(), send.finish()), (Some(1), Ok(())));
    });
}

/// A send and a receive are polled in turn, up to twice each, and are dropped in either order.
#[test]
fn a_value_is_in_one_place_wherever_its_futures_are_dropped() {
    with_timers_stopped(|| {
        for case in 0..2 * 2 * 2 * 2 * 2 * 5 {
            let [buffered, send_selects, recv_selects, send_first, send_dropped_first] =
                [0, 1, 2, 3, 4].map(|bit| case >> bit & 1 == 1);
            let polls = case >> 5;
            let value = Arc::new(());
            let (tx, rx) = chan::bounded(usize::from(buffered));
            let (mut slot, mut received) = (Some(Arc::clone(&value)), None);
            let send = Manual::new(async {
                match send_selects {
                    true => {
                        select! { sent = tx.send_from(&mut slot) => sent.unwrap(), () = pending() => {} }
                    }
                    false => tx.send_from(&mut slot).await.unwrap(),
                }
                pending().await
            });
            let receive = Manual::<()>::new(async {
                received = match recv_selects {
                    true => select! { value = rx.recv() => value, () = pending() => None },
                    false => rx.recv().await,
                };
                pending().await
            });
            let mut futures = [send, receive];
            for poll in 0..polls {
                assert!(futures[(poll + usize::from(send_first)) % 2].poll().is_pending());
            }
            if !send_dropped_first {
                futures.reverse();
            }
            drop(futures);
            let places = [slot.iter().len(), received.iter().len(), rx.len()];
            assert_eq!(
                (places.iter().sum(), Arc::strong_count(&value)),
                (1, 2),
                "{case}: {places:?}"
            );
            drop((slot, received, rx));
            assert_eq!(Arc::strong_count(&value), 1, "{case}");
        }
    });
}

#[test]
fn a_dropped_send_drops_its_value_once() {
    with_timers_stopped(|| {
        let (value, (tx, rx)) = (Arc::new(()), chan::bounded(0));
        drop(tx.send(Arc::clone(&value)));
        drop(Manual::waiting(tx.send(Arc::clone(&value))));
        assert_eq!((Arc::strong_count(&value), rx.try_recv()), (1, Err(TryRecvError::Empty)));
    });
}

#[test]
fn leaked_futures_leave_a_working_channel() {
    with_timers_stopped(|| {
        fn leak(mut future: impl Future + Unpin) {
            assert!(
                Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop())).is_pending()
            );
            mem::forget(future);
        }
        let (value, (tx, rx)) = (Arc::new(()), chan::bounded(0));
        leak(rx.recv());
        tx.try_send(Arc::clone(&value)).unwrap();
        leak(tx.send_from(&mut Box::new(Some(Arc::clone(&value)))));
        assert_eq!(drain(&rx).len(), 1, "the other is reserved");
        drop((tx, rx));
        assert_eq!(Arc::strong_count(&value), 1);
    });
}

/// Takes the channel's lock when it is woken or dropped.
struct ReentrantWaker(Receiver<Arc<ReentrantWaker>>);

impl Wake for ReentrantWaker {
    fn wake(self: Arc<Self>) {
        self.0.len();
    }
}

impl Drop for ReentrantWaker {
    fn drop(&mut self) {
        self.0.len();
    }
}

#[test]
fn wakers_and_destructors_may_use_the_channel() {
    watched("this thread", || {
        let (tx, rx) = chan::bounded(0);
        let reentrant = || Arc::new(ReentrantWaker(rx.clone()));
        let begin_twice = |mut future: Pin<&mut dyn Future<Output = ()>>| {
            for _ in 0..2 {
                assert!(
                    future
                        .as_mut()
                        .poll(&mut Context::from_waker(&reentrant().into()))
                        .is_pending()
                );
            }
        };
        let receive = || Box::pin(async { drop(rx.recv().await) });
        let send = || Box::pin(async { drop(tx.send(reentrant()).await) });
        begin_twice(receive().as_mut());
        begin_twice(send().as_mut());
        let mut receives = [receive(), receive()];
        receives.iter_mut().for_each(|receive| begin_twice(receive.as_mut()));
        tx.try_send(reentrant()).unwrap();
        drop(receives);
        let mut blocked = send();
        begin_twice(blocked.as_mut());
        assert!(tx.close() && drain(&rx).len() == 1);
    });
}

#[test]
fn an_operation_that_completed_is_reported_despite_its_limit() {
    with_timers_stopped(|| {
        let (ctx, (tx, rx)) = (Ctx::root(), chan::bounded(0));
        let mut slot = Some(2);
        let delivered = Manual::waiting(tx.send(1).until(&ctx));
        let undelivered = Manual::waiting(tx.send_from(&mut slot).until(&ctx));
        assert_eq!(rx.try_recv(), Ok(1));
        ctx.cancel();
        assert_eq!(delivered.finish(), Ok(Ok(())));
        assert!(undelivered.finish().is_err());
        assert_eq!((slot, rx.try_recv()), (Some(2), Err(TryRecvError::Empty)));
    });
}

#[test]
fn a_ready_operation_beats_a_zero_timeout_but_not_an_ended_ctx() {
    on_every_runtime(&[1], |rt| {
        let (ctx, (tx, rx)) = (Ctx::root(), chan::unbounded());
        ctx.cancel();
        let checks = rt.spawn(async move {
            // Several budgets' worth.
            for n in 0..1000 {
                assert_eq!(tx.send(n).timeout(Duration::ZERO).await, Ok(Ok(())));
                assert!(rx.recv().until(&ctx).await.is_err());
                assert_eq!(rx.recv().timeout(Duration::ZERO).await, Ok(Some(n)));
            }
            assert!(rx.recv().timeout(Duration::from_millis(1)).await.is_err());
        });
        checks.wait().unwrap();
    });
}

#[test]
fn timeouts_on_both_sides_agree_on_what_was_sent() {
    for_every_kind(|rt, kind| {
        let (tx, rx) = chan::bounded(0);
        let sent = kind.start(rt, async move {
            let mut sent = Vec::new();
            for n in 0..300 {
                if tx.send(n).timeout(Duration::from_micros(n % 30)).await.is_ok() {
                    sent.push(n);
                }
            }
            sent
        });
        let received = kind.start(rt, async move {
            let mut received = Vec::new();
            loop {
                match rx.recv().timeout(Duration::from_micros(5)).await {
                    Ok(None) => return received,
                    value => received.extend(value.ok().flatten()),
                }
            }
        });
        assert_eq!(sent(), received());
    });
}

#[test]
fn receivers_that_keep_giving_up_lose_nothing() {
    on_every_runtime(&[1, 2], |rt| {
        let (tx, rx) = chan::bounded(0);
        let fickle = |rx: Receiver<usize>| async move {
            let mut received = Vec::new();
            loop {
                let mut receive = rx.recv();
                match futures_lite::future::poll_once(&mut receive).await {
                    Some(None) => return received,
                    Some(value) => received.extend(value),
                    None => gmp_runtime::yield_now().await,
                }
            }
        };
        let receivers =
            [rt.spawn(fickle(rx.clone())), rt.spawn(fickle(rx.clone())), rt.spawn(collect(rx))];
        rt.spawn(send_all(tx, 0..5000));
        assert_each_once(receivers.into_iter().flat_map(|got| got.wait().unwrap()), 5000);
    });
}

#[test]
fn a_waker_that_panics_costs_nobody_else_a_value_or_a_wake() {
    with_timers_stopped(|| {
        struct Panics;
        impl Wake for Panics {
            fn wake(self: Arc<Self>) {
                panic_quietly("a faulty waker");
            }
        }
        let waker = Waker::from(Arc::new(Panics));
        let cx = &mut Context::from_waker(&waker);
        let (tx, rx) = chan::bounded(0);
        let mut send = tx.send(1);
        assert!(Pin::new(&mut send).poll(cx).is_pending());
        assert_eq!(rx.try_recv(), Ok(1));

        let mut first = rx.recv();
        assert!(Pin::new(&mut first).poll(cx).is_pending());
        let second = Manual::waiting(rx.recv());
        tx.close();
        assert_eq!(second.finish(), None);
    });
}
