use crate::common::{eventually, fewer, on_every_backend, on_every_runtime, watched};
use crate::{await_state, blocker, hog, join};
use WaitReason::{Join, Lock, Receive, Select, Socket, Timer, WaitGroup};
use gmp_runtime::diagnostics::{GKind, GState, WaitReason};
use gmp_runtime::prelude::*;
use gmp_runtime::{
    Ctx, Handle, Preemption, Runtime, blocking, chan, named, net, select, sync, time,
};
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

#[track_caller]
fn assert_waits_on(rt: &Handle, reasons: &[WaitReason], g: impl Future + Send + 'static) {
    let g = rt.named("waiter").spawn(async { drop(g.await) });
    assert_eq!(await_state(rt, "waiter", GState::Waiting).waits_on, reasons);
    g.abort();
    assert!(rt.block_on(g).unwrap_err().is_cancelled());
}

#[test]
fn each_future_says_what_it_waits_on() {
    on_every_runtime(&[2], |rt| {
        let channel = || chan::bounded::<u8>(0);
        assert_waits_on(&rt, &[], pending::<()>());
        assert_waits_on(&rt, &[Timer], time::sleep(HOUR));
        assert_waits_on(&rt, &[WaitReason::Ctx], async { Ctx::root().done().await });
        assert_waits_on(&rt, &[Join], rt.spawn(pending::<()>()));
        assert_waits_on(&rt, &[Receive], async move { channel().1.recv().await });
        assert_waits_on(&rt, &[WaitReason::Send], async move { channel().0.send(1).await });
        assert_waits_on(
            &rt,
            &[Receive, Timer],
            async move { channel().1.recv().timeout(HOUR).await },
        );
        assert_waits_on(&rt, &[Select, Timer], async move {
            let (_tx, rx) = channel();
            select! { _ = rx.recv() => {}, _ = time::sleep(HOUR) => {} }
        });
        let then_hang = |rx: chan::Receiver<u8>| async move {
            assert!(rx.recv().timeout(Duration::ZERO).await.is_err());
            select! { _ = time::sleep(HOUR) => {}, default => {} }
            pending::<()>().await;
        };
        let (_tx, rx) = channel();
        assert_waits_on(&rt, &[], then_hang(rx));
        assert_waits_on(&rt, &[Lock], async {
            let mutex = sync::Mutex::new(());
            drop((mutex.lock().await, mutex.lock().await));
        });
        assert_waits_on(&rt, &[WaitGroup], async {
            let group = sync::WaitGroup::new();
            group.spawn(pending::<()>());
            group.join().await;
        });
        assert_waits_on(&rt, &[Socket], async {
            net::TcpListener::bind("127.0.0.1:0").unwrap().accept().await.map(drop)
        });
    });
}

#[test]
fn an_earlier_wait_is_forgotten_in_each_kind_of_g() {
    on_every_runtime(&[1], |rt| {
        let (tx, rx) = chan::bounded::<()>(0);
        let stop = Ctx::root();
        let script = || {
            let (rx, stop) = (rx.clone(), stop.clone());
            async move {
                rx.recv().await;
                stop.done().await;
            }
        };
        let (for_closure, for_stack) = (script(), script());
        rt.named("async").spawn(script());
        rt.named("closure").go(|| for_closure.wait());
        // SAFETY: the closure uses no thread-local.
        unsafe { rt.named("stackful").go_stackful(|| for_stack.wait()) };
        let kinds = [
            ("async", GKind::Async, GState::Waiting),
            ("closure", GKind::Closure, GState::WaitingOnThread),
            ("stackful", GKind::Stackful, GState::Waiting),
        ];
        for (name, kind, state) in kinds {
            let group = await_state(&rt, name, state);
            assert_eq!((group.kind, &group.waits_on[..]), (kind, &[Receive][..]));
        }
        drop(tx);
        eventually(|| {
            rt.dump().groups.iter().filter(|group| group.waits_on == [WaitReason::Ctx]).count() == 3
        });
        stop.cancel();
        eventually(|| rt.dump().total() == 0);
    });
}

#[test]
fn a_caller_of_block_on_is_listed() {
    on_every_runtime(&[1], |rt| {
        let (tx, rx) = chan::bounded::<()>(0);
        thread::scope(|s| {
            s.spawn(|| rt.block_on(rx.recv()));
            eventually(|| matches!(&rt.dump().callers[..], [only] if only.waits_on == [Receive]));
            assert!(rt.dump().to_string().ends_with("1 waiting [channel receive]: in block_on"));
            drop(tx);
        });
        assert_eq!(rt.dump().to_string(), "live Gs: 0");
    });
}

#[test]
fn a_dump_works_while_every_p_is_stuck() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let ((_blocked, block), (_declared, declare), (_hog, spin)) = (blocker(), blocker(), hog());
        rt.named("blocked").go(block);
        await_state(&rt, "blocked", GState::Blocked);
        rt.named("declared").go(|| blocking(declare));
        await_state(&rt, "declared", GState::Blocking);
        let (_, line) = (rt.named("hog").go(spin), line!());
        let group = await_state(&rt, "hog", GState::Running);
        assert_eq!((group.site.file(), group.site.line()), (file!(), line));
        rt.named("queued").spawn(async {});
        let states: Vec<_> = rt.dump().groups.iter().map(|group| group.state).collect();
        assert_eq!(states, [GState::Running, GState::Blocked, GState::Blocking, GState::Runnable]);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn a_suspended_hog_is_shown_as_that() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Suspend).build().unwrap();
        let _holds = ["one", "two"].map(|name| {
            let (hold, spin) = hog();
            rt.named(name).go(spin);
            hold
        });
        assert_eq!(await_state(&rt, "one", GState::Suspended).kind, GKind::Closure);
    });
}

#[test]
fn a_million_gs_with_a_name_each_fill_three_lines() {
    const GS: usize = fewer(fewer(1_000_000));
    watched("the default backend", || {
        let rt = Runtime::builder().procs(2).build().unwrap();
        let start_all = || {
            for n in 0..GS {
                named(format!("g{n:06}")).spawn(pending::<()>());
            }
        };
        join(&rt, rt.go(start_all));
        eventually(|| rt.stats().idle_procs == 2);
        let dump = rt.dump();
        assert_eq!((dump.total(), dump.groups[0].named), (GS, GS));
        let text = dump.to_string();
        assert_eq!(text.lines().count(), 3, "{text}");
        assert!(text.ends_with(&format!(r#""g000006", "g000007" and {} more"#, GS - 8)), "{text}");
        assert!(rt.shutdown(Duration::from_secs(50)).is_clean());
    });
}

#[test]
fn gs_too_large_for_the_pool_are_each_counted_once() {
    on_every_runtime(&[1], |rt| {
        for _ in 0..5000 {
            let ballast = [0u8; 9000];
            rt.named("large").spawn(async move { (pending::<()>().await, ballast) });
        }
        eventually(|| rt.dump().groups.iter().all(|group| group.state == GState::Waiting));
        assert_eq!(rt.dump().groups[0].names, [("large".into(), 5000)]);
    });
}

#[test]
fn a_name_stays_text_and_ends_with_its_g() {
    on_every_runtime(&[1], |rt| {
        let name: Arc<str> = format!("a\n\x1b[2J\"\u{202e}{}", "é".repeat(500)).into();
        let g = rt.named(Arc::clone(&name)).spawn(pending::<()>());
        await_state(&rt, &name, GState::Waiting);
        let text = rt.dump().to_string();
        assert!(text.contains(r#"named "a\n\u{1b}[2J\"\u{202e}éé"#) && text.ends_with("é\"..."));
        assert_eq!(text.lines().count(), 3, "{text}");
        g.abort();
        assert!(rt.block_on(g).is_err());
        assert_eq!(Arc::strong_count(&name), 1);
    });
}

#[test]
fn a_g_that_stays_is_in_every_dump_while_others_come_and_go() {
    on_every_runtime(&[2], |rt| {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let churn = rt.named("stays").spawn(async move {
            while !stopped.load(Relaxed) {
                let batch: Vec<_> =
                    (0..fewer(2000)).map(|_| named("brief").spawn(async {})).collect();
                batch.into_iter().last().unwrap().await.unwrap();
            }
        });
        for _ in 0..fewer(100) {
            let names = rt.dump().groups.into_iter().flat_map(|group| group.names);
            assert_eq!(names.filter(|name| *name == ("stays".into(), 1)).count(), 1);
        }
        stop.store(true, Relaxed);
        join(&rt, churn);
    });
}

#[test]
fn a_group_says_how_long_its_oldest_g_has_waited() {
    use gmp_runtime::time::sleep;
    use std::time::Duration;
    let rt = gmp_runtime::Runtime::builder().deterministic(0).build().unwrap();
    let dump = rt.block_on(async {
        let (_tx, rx) = gmp_runtime::chan::bounded::<()>(0);
        for seconds in [3600, 60] {
            let (rx, other) = (rx.clone(), rx.clone());
            gmp_runtime::spawn(async move { rx.recv().await });
            // Its wait starts again when it runs.
            gmp_runtime::spawn(async move {
                (sleep(Duration::from_secs(seconds - 9)).await, other.recv().await)
            });
            sleep(Duration::from_secs(seconds)).await;
        }
        rt.dump()
    });
    let mut waited: Vec<_> = dump.groups.iter().map(|it| it.waited.as_secs_f64().round()).collect();
    waited.sort_by(f64::total_cmp);
    assert_eq!(waited, [69.0, 3660.0], "{dump}");
    assert!(dump.to_string().contains("), for up to 3659 s"), "{dump}");
}
