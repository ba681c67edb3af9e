//! Every way for a G to end, against every way to treat its handle.

use crate::common::probes::{Count, OnDrop, panic_quietly};
use crate::common::{eventually, in_g, isolated, join_all, on_every_runtime};
use crate::common::{shut_down_cleanly, spawn_many};
use gmp_runtime::{JoinHandle, Runtime, spawn, yield_now};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Body {
    Returns,
    Panics,
    Waits,
    Yields,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum HandleAction {
    Join,
    Detach,
    PollAndDetach,
    DropWhenFinished,
    JoinAfterShutdown,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    body: Body,
    action: HandleAction,
    aborted: bool,
    future_drop_panics: bool,
    /// The output, or the payload of the body's panic.
    product_drop_panics: bool,
}

#[derive(Clone, Debug, Default)]
struct Counts {
    futures_dropped: Count,
    products_made: Count,
    products_dropped: Count,
}

fn counted(drops: &Count, panics: bool) -> OnDrop {
    let drops = drops.clone();
    OnDrop::new(move || {
        drops.add();
        if panics {
            panic_quietly("in a destructor");
        }
    })
}

struct Subject {
    case: Case,
    counts: Counts,
    polls: usize,
    _guard: OnDrop,
}

impl Future for Subject {
    type Output = OnDrop;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<OnDrop> {
        self.polls += 1;
        let body = if self.polls == 1 { Body::Yields } else { self.case.body };
        let product = || {
            assert_eq!(self.counts.products_made.add(), 0, "polled after it ended");
            counted(&self.counts.products_dropped, self.case.product_drop_panics)
        };
        match body {
            Body::Returns => return Poll::Ready(product()),
            Body::Panics => panic_quietly(product()),
            Body::Yields => cx.waker().wake_by_ref(),
            Body::Waits => {}
        }
        Poll::Pending
    }
}

fn cases() -> impl Iterator<Item = Case> {
    use {Body::*, HandleAction::*};
    let treatments = [Join, Detach, PollAndDetach, DropWhenFinished, JoinAfterShutdown];
    let all = (0..4 * 5 * 8).map(move |n| Case {
        body: [Returns, Panics, Waits, Yields][n / 40],
        action: treatments[n / 8 % 5],
        aborted: n & 1 != 0,
        future_drop_panics: n & 2 != 0,
        product_drop_panics: n & 4 != 0,
    });
    all.filter(|case| {
        let ends = case.aborted || matches!(case.body, Returns | Panics);
        ends || !matches!(case.action, Join | DropWhenFinished)
    })
}

fn check_join(case: Case, counts: &Counts, result: <JoinHandle<OnDrop> as Future>::Output) {
    assert_eq!(counts.futures_dropped.get(), 1, "{case:?}: joined before the future was dropped");
    let completed = counts.products_made.get() == 1;
    assert!(completed || case.aborted || case.action == HandleAction::JoinAfterShutdown);
    let body_panicked = completed && case.body == Body::Panics;
    // The product's own panic is the joiner's business.
    let discard = |product: Box<dyn Any>| _ = catch_unwind(AssertUnwindSafe(|| drop(product)));
    match result.map_err(|error| error.try_into_panic()) {
        Ok(output) => {
            assert!(completed && !body_panicked && !case.future_drop_panics, "{case:?}");
            discard(Box::new(output));
        }
        Err(Ok(payload)) => {
            assert!(body_panicked || case.future_drop_panics, "{case:?}");
            assert_eq!(payload.is::<OnDrop>(), body_panicked, "{case:?}: not the first panic");
            discard(payload);
        }
        Err(Err(error)) => {
            assert!(error.is_cancelled() && !completed && !case.future_drop_panics, "{case:?}");
        }
    }
}

/// Spawns the case, and returns its handle if that is to outlive the runtime.
async fn play(case: Case, counts: Counts, delay: usize) -> Option<JoinHandle<OnDrop>> {
    let _guard = counted(&counts.futures_dropped, case.future_drop_panics);
    let mut handle = spawn(Subject { case, counts: counts.clone(), polls: 0, _guard });
    for _ in 0..delay {
        yield_now().await;
    }
    if case.aborted {
        handle.abort();
    }
    match case.action {
        HandleAction::Join => check_join(case, &counts, handle.await),
        HandleAction::Detach => {}
        HandleAction::PollAndDetach => {
            let polled = Pin::new(&mut handle).poll(&mut Context::from_waker(Waker::noop()));
            if let Poll::Ready(result) = polled {
                check_join(case, &counts, result);
            }
        }
        HandleAction::DropWhenFinished => {
            while !handle.is_finished() {
                yield_now().await;
            }
        }
        HandleAction::JoinAfterShutdown => return Some(handle),
    }
    None
}

#[test]
fn futures_outputs_and_payloads_are_dropped_exactly_once() {
    on_every_runtime(&[1, 2, 4], |rt| {
        let plays = cases().flat_map(|case| (0..4).map(move |delay| (case, delay)));
        let start = |(case, delay)| {
            let counts = Counts::default();
            ((case, counts.clone()), rt.spawn(play(case, counts, delay)))
        };
        let (ledger, players): (Vec<_>, Vec<_>) = plays.map(start).unzip();
        let survivors = join_all(&rt, players);
        let handle = rt.handle().clone();
        shut_down_cleanly(rt);
        for ((case, counts), survivor) in ledger.into_iter().zip(survivors) {
            if let Some(survivor) = survivor {
                check_join(case, &counts, handle.block_on(survivor));
            }
            assert_eq!(counts.futures_dropped.get(), 1, "{case:?}");
            assert_eq!(counts.products_dropped.get(), counts.products_made.get(), "{case:?}");
        }
    });
}

/// Has as many Gs as there are Ps wait for each other, and sees every P come back.
fn assert_every_proc_works(rt: &Runtime) {
    let (met, procs) = (Count::default(), rt.procs());
    let meet = |met: Count| async move {
        met.add();
        met.wait_for(procs);
        assert!(!std::thread::panicking());
    };
    join_all(rt, spawn_many(rt, procs, |_| meet(met.clone())));
    eventually(|| rt.stats().idle_procs == procs);
}

#[test]
fn every_proc_survives_panics_in_bodies_and_destructors() {
    on_every_runtime(&[1, 3], |rt| {
        let (drops, count) = (Count::default(), 10 * rt.procs());
        for _ in 0..count {
            let body = rt.spawn(async { panic_quietly(7) });
            assert_eq!(rt.block_on(body).unwrap_err().into_panic().downcast_ref(), Some(&7));
            let guard = counted(&drops, true);
            let future = rt.spawn(std::future::poll_fn(move |_| Poll::Ready(_ = &guard)));
            assert!(rt.block_on(future).unwrap_err().is_panic());
            let (output, payload) = (counted(&drops, true), counted(&drops, true));
            drop(rt.spawn(async { output }));
            drop(rt.spawn(async { panic_quietly(payload) }));
        }
        drops.wait_for(3 * count);
        assert_every_proc_works(&rt);
        shut_down_cleanly(rt);
        assert_eq!(drops.get(), 3 * count);
    });
}

#[test]
fn a_payload_that_panics_without_end_is_contained() {
    struct PanicsOnEveryDrop;
    impl Drop for PanicsOnEveryDrop {
        fn drop(&mut self) {
            panic_quietly(PanicsOnEveryDrop);
        }
    }
    on_every_runtime(&[1], |rt| {
        in_g(&rt, async { drop(spawn(async { panic_quietly(PanicsOnEveryDrop) })) });
        assert_every_proc_works(&rt);
    });
}

#[test]
fn a_joiners_waker_may_panic() {
    struct Faulty(Count);
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            self.0.add();
            panic_quietly("in a waker");
        }
    }
    on_every_runtime(&[1], |rt| {
        let (wakes, mut handle) = (Count::default(), rt.spawn(std::future::pending::<()>()));
        let waker = Waker::from(Arc::new(Faulty(wakes.clone())));
        assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&waker)).is_pending());
        handle.abort();
        wakes.wait_for(1);
        assert!(rt.block_on(handle).unwrap_err().is_cancelled());
        assert_every_proc_works(&rt);
    });
}

#[test]
fn a_panic_is_printed_whether_or_not_it_is_joined() {
    let printed = isolated(|builder| {
        let (rt, unwound) = (builder.build().unwrap(), Count::default());
        let error = rt.block_on(rt.spawn(async { panic!("joined {}", 1) })).unwrap_err();
        assert_eq!(error.to_string(), format!("the G panicked: joined 1 (id {})", error.id()));
        let guard = unwound.on_drop();
        drop(rt.spawn(async move {
            let _guard = guard;
            panic!("detached 2");
        }));
        unwound.wait_for(1);
    });
    for stderr in printed {
        assert_eq!(["joined 1", "detached 2"].map(|text| stderr.matches(text).count()), [1, 1]);
    }
}
