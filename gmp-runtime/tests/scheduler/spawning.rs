use crate::common::{
    eventually, fewer, in_g, join_all, on_every_backend, on_every_runtime, spawn_many,
};
use crate::order::unpreempted;
use gmp_runtime::{
    Builder, Handle, JoinError, JoinHandle, Preemption, ProcStats, Runtime, ShutdownReport, Stats,
    spawn, yield_now,
};
use std::future::poll_fn;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

#[test]
fn every_g_gives_its_output_to_its_handle() {
    on_every_runtime(&[1, 2, 8], |rt| {
        let root = || async {
            let square = |n: u64| async move {
                yield_now().await;
                n * n
            };
            let handles: Vec<_> = (0..fewer(20_000) as u64).map(|n| spawn(square(n))).collect();
            for (n, handle) in (0..).zip(handles) {
                assert_eq!(handle.await.unwrap(), n * n);
            }
        };
        rt.block_on(root());
        rt.block_on(rt.spawn(root())).unwrap();
        assert!(rt.shutdown(std::time::Duration::MAX).is_clean());
    });
}

#[test]
fn many_outside_threads_can_spawn_and_join_at_once() {
    on_every_runtime(&[1, 3], |rt| {
        let round_trips = || (0..500).for_each(|n| assert_eq!(in_g(&rt, async move { n }), n));
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(round_trips)));
    });
}

#[test]
fn a_wake_from_another_thread_is_never_lost() {
    on_every_runtime(&[1, 2], |rt| {
        let (wakers, received) = mpsc::channel::<Waker>();
        let waking = thread::spawn(move || received.into_iter().map(Waker::wake).count());
        let mut left = 2_000;
        let bouncer = poll_fn(move |cx| {
            if left == 0 {
                return Poll::Ready(());
            }
            left -= 1;
            wakers.send(cx.waker().clone()).unwrap();
            Poll::Pending
        });
        in_g(&rt, bouncer);
        assert_eq!(waking.join().unwrap(), 2_000);
    });
}

#[test]
fn large_and_over_aligned_futures_keep_their_contents() {
    fn check<Align: Send + 'static, const LEN: usize>(rt: &Handle) {
        let handles = spawn_many(rt, 40, |n| {
            let value = ([n as u8; LEN], <[Align; 0]>::default());
            async move {
                let value = value;
                let before = (&raw const value).addr();
                yield_now().await;
                assert_eq!((before % align_of::<Align>(), (&raw const value).addr()), (0, before));
                value
            }
        });
        for (n, (bytes, _)) in (0..).zip(join_all(rt, handles)) {
            assert!(bytes == [n; LEN]);
        }
    }
    #[repr(align(64))]
    struct Line;
    #[repr(align(1024))]
    struct Kilobyte;
    #[repr(align(16384))]
    struct Pages;

    fn check_all(rt: &Handle) {
        check::<u8, 0>(rt);
        check::<u128, 9>(rt);
        check::<Line, 65>(rt);
        check::<Kilobyte, 1>(rt);
        check::<u8, 4_000>(rt);
        check::<u8, 20_000>(rt);
        check::<Pages, 1>(rt);
    }
    on_every_runtime(&[2], |rt| {
        check_all(&rt);
        in_g(&rt, async { check_all(&Handle::current()) });
    });
}

#[test]
fn stats_count_what_ran_and_show_what_waits() {
    on_every_backend(|builder| {
        let rt = unpreempted(builder).build().unwrap();
        let busy = in_g(&rt, async {
            (0..10).for_each(|_| _ = spawn(async {}));
            Handle::current().stats()
        });
        assert_eq!((busy.total().queued + busy.global_queue, busy.idle_procs), (10, 0));
        eventually(|| rt.stats().idle_procs == 1 && rt.stats().idle_threads == 1);
        let idle = rt.stats();
        assert_eq!((idle.total().runs, idle.total().queued, idle.global_queue), (11, 0, 0));
        assert_eq!((idle.threads, idle.spinning_threads, idle.suspended_threads), (1, 0, 0));
        let text = idle.to_string();
        assert!(text.starts_with(rt.queue_name()) && text.contains("P0: 0 queued, 11 runs"));
    });
}

#[test]
fn public_types_can_cross_threads() {
    fn shareable<T: Send + Sync + Unpin + std::fmt::Debug>() {}
    shareable::<(Runtime, Handle, Builder, Preemption)>();
    shareable::<(JoinError, JoinHandle<std::cell::Cell<u8>>)>();
    shareable::<(Stats, ProcStats, ShutdownReport)>();

    // The call is ambiguous, and so does not compile, for a type that is `Send`.
    trait NotSend<Which> {
        fn check() {}
    }
    impl<T> NotSend<()> for T {}
    impl<T: Send> NotSend<u8> for T {}
    <JoinHandle<std::rc::Rc<u8>> as NotSend<_>>::check();
}

#[test]
#[cfg_attr(gmp_asan, ignore = "the sanitizer makes frames several times larger")]
fn a_g_can_start_a_large_future_or_closure_in_every_way() {
    use gmp_runtime::{Handle, JoinHandle, go, named, spawn_blocking, sync::WaitGroup};
    use std::hint::black_box;

    // An eighth of a thread's stack, on which a debug build makes a copy for each move.
    const SIZE: usize = 256 << 10;
    async fn future() -> u8 {
        let bytes = [1; SIZE];
        gmp_runtime::yield_now().await;
        black_box(&bytes)[SIZE - 1]
    }
    fn closure() -> impl FnOnce() -> u8 {
        let bytes = [1; SIZE];
        move || black_box(&bytes)[SIZE - 1]
    }
    let ways: [fn() -> JoinHandle<u8>; 8] = [
        || gmp_runtime::spawn(future()),
        || Handle::current().spawn(future()),
        || named("large").spawn(future()),
        || WaitGroup::new().spawn(future()),
        || go(closure()),
        || named("large").go(closure()),
        || WaitGroup::new().go(closure()),
        || spawn_blocking(closure()),
    ];
    on_every_runtime(&[1], |rt| {
        for way in ways {
            assert_eq!(crate::common::in_g(&rt, async move { way().await.unwrap() }), 1);
        }
    });
}
