use crate::closures::barrier;
use crate::common::{eventually, isolated, on_every_backend, on_every_runtime};
use crate::{stackful, this_thread};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{Handle, Preemption, blocking, spawn, time, yield_now};
use std::backtrace::Backtrace;
use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fs, panic, thread};

#[test]
fn thousands_wait_at_once_on_one_thread_and_keep_their_frames() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(1).build().unwrap();
        let everyone = WaitGroup::new();
        everyone.add(5000);
        let start = |(n, everyone): (usize, WaitGroup)| {
            stackful(&rt, move || {
                let frame = black_box([n; 64]);
                everyone.done();
                everyone.join().wait();
                black_box(frame).iter().sum::<usize>() / 64
            })
        };
        let handles: Vec<_> = vec![everyone; 5000].into_iter().enumerate().map(start).collect();
        assert!(handles.into_iter().map(|handle| handle.wait().unwrap()).eq(0..5000));
    });
}

#[test]
fn a_started_g_moves_when_its_thread_is_blocked() {
    on_every_runtime(&[1, 2], |rt| {
        let traveller = stackful(&rt, || {
            let own = this_thread();
            loop {
                let (arrived, arrival) = mpsc::channel::<()>();
                let (report, reported) = (barrier(), arrived);
                let reporter = report.clone();
                spawn(async move {
                    reporter.done();
                    if this_thread() == own {
                        _ = arrival.recv();
                    }
                });
                report.join().wait();
                drop(reported);
                if this_thread() != own {
                    return Handle::try_current().is_some();
                }
            }
        });
        assert!(traveller.wait().unwrap());
    });
}

#[test]
fn stackful_hogs_are_preempted() {
    for mode in [Preemption::Adaptive, Preemption::Detach, Preemption::Suspend] {
        on_every_backend(|builder| {
            let builder = builder.procs(1).preemption(mode);
            let rt = builder.time_slice(Duration::from_millis(1)).build().unwrap();
            let arrived = Arc::new(AtomicUsize::new(0));
            let hog = |arrived: Arc<AtomicUsize>| {
                stackful(&rt, move || {
                    arrived.fetch_add(1, SeqCst);
                    while arrived.load(SeqCst) < 5 {
                        spin_loop();
                    }
                    yield_now().wait();
                })
            };
            let hogs: Vec<_> = vec![arrived; 5].into_iter().map(hog).collect();
            assert!(hogs.into_iter().all(|hog| hog.wait().is_ok()));
        });
    }
}

#[test]
fn inside_blocking_a_wait_keeps_its_thread() {
    on_every_runtime(&[1, 2], |rt| {
        let stays = || {
            blocking(|| {
                let before = this_thread();
                time::sleep(Duration::from_millis(1)).wait();
                before == this_thread()
            })
        };
        let handles: Vec<_> = (0..20).map(|_| stackful(&rt, stays)).collect();
        assert!(handles.into_iter().all(|handle| handle.wait().unwrap()));
    });
}

#[test]
fn a_destructor_that_waits_while_unwinding_spreads_no_panic() {
    struct WaitsOnDrop(WaitGroup, WaitGroup);
    impl Drop for WaitsOnDrop {
        fn drop(&mut self) {
            self.0.done();
            self.1.join().wait();
        }
    }
    on_every_runtime(&[1, 2], |rt| {
        let (unwinding, released) = (barrier(), barrier());
        let guard = WaitsOnDrop(unwinding.clone(), released.clone());
        let failing = stackful(&rt, move || {
            let _guard = guard;
            panic::resume_unwind(Box::new("on purpose"));
        });
        let bystander = rt.spawn(async move {
            unwinding.join().await;
            let mutex = Mutex::new(());
            drop(mutex.lock());
            let affected = thread::panicking() || mutex.is_poisoned();
            released.done();
            affected
        });
        assert!(!bystander.wait().unwrap());
        assert_eq!(failing.wait().unwrap_err().into_panic().downcast_ref(), Some(&"on purpose"));
    });
}

#[test]
fn a_backtrace_shows_the_frames_on_the_gs_stack() {
    #[inline(never)]
    fn a_frame_to_look_for() -> String {
        yield_now().wait();
        Backtrace::force_capture().to_string()
    }
    on_every_runtime(&[1], |rt| {
        let trace = stackful(&rt, a_frame_to_look_for).wait().unwrap();
        assert!(trace.contains("a_frame_to_look_for"), "{trace}");
    });
}

#[test]
fn an_unstarted_g_can_be_aborted_and_a_large_closure_runs() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(1).build().unwrap();
        let parent = rt.spawn(async {
            let (rt, large) = (Handle::current(), [1u8; 20_000]);
            let aborted = stackful(&rt, || ());
            aborted.abort();
            assert!(aborted.await.unwrap_err().is_cancelled());
            stackful(&rt, move || black_box(&large).len()).await.unwrap()
        });
        assert_eq!(parent.wait().unwrap(), 20_000);
    });
}

/// Whether the page at `address` has contents. One that the kernel is moving shows as swapped out.
fn is_resident(address: usize) -> bool {
    use std::os::unix::fs::FileExt;
    // SAFETY: the call takes only a number.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut entry = [0; 8];
    let map = fs::File::open("/proc/self/pagemap").unwrap();
    map.read_exact_at(&mut entry, (address / page * 8) as u64).unwrap();
    let (present, swapped) = (1 << 63, 1 << 62);
    u64::from_ne_bytes(entry) & (present | swapped) != 0
}

#[test]
fn free_stacks_go_back_to_the_kernel_and_can_be_used_again() {
    let (_, builder) = crate::common::backends().into_iter().next().unwrap();
    let burst = |_: &str| {
        let rt = builder.procs(2).build().unwrap();
        let run = |count, release: &WaitGroup| {
            let (report, addresses) = mpsc::channel();
            for (release, report) in vec![(release.clone(), report); count] {
                stackful(&rt, move || {
                    let frame = black_box([1u8; 20_000]);
                    report.send(black_box(&frame).as_ptr().addr()).unwrap();
                    release.join().wait();
                });
            }
            addresses.iter().take(count).collect::<Vec<_>>()
        };
        // The survivor keeps the first slab mapped, so its other stacks are trimmed one by one.
        let (keep, release) = (barrier(), barrier());
        let (survivor, stacks) = (run(1, &keep)[0], run(600, &release));
        assert!(stacks.iter().all(|&stack| is_resident(stack)));
        release.done();
        eventually(|| !stacks.iter().any(|&stack| is_resident(stack)));
        assert!(is_resident(survivor));
        assert!(run(600, &keep).iter().all(|&stack| is_resident(stack)));
        keep.done();
        crate::common::shut_down_cleanly(rt);
    };
    let output = crate::common::in_children(&["one burst"], |_, _| {}, burst).remove(0);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_thread_that_has_lost_its_p_keeps_no_free_stack() {
    let lose_p = |_: &str| {
        let rt = gmp_runtime::Runtime::builder().procs(1).build().unwrap();
        let gate = crate::common::probes::Gate::default();
        let passing = gate.clone();
        let blocked = stackful(&rt, move || {
            let frame = black_box([1u8; 20_000]);
            passing.pass();
            black_box(&frame).as_ptr().addr()
        });
        gate.arrivals.wait_for(1);
        rt.spawn(async move { gate.open() });
        let stack = blocked.wait().unwrap();
        eventually(|| !is_resident(stack));
    };
    let output = crate::common::in_children(&["one G"], |_, _| {}, lose_p).remove(0);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_panic_is_printed_and_the_stack_is_used_again() {
    let logs = isolated(|builder| {
        let rt = builder.procs(1).build().unwrap();
        let error = stackful(&rt, || panic!("from a small stack")).wait().unwrap_err();
        assert!(error.is_panic());
        assert_eq!(stackful(&rt, || 1).wait().unwrap(), 1);
    });
    assert!(logs.iter().all(|log| log.contains("from a small stack")), "{logs:?}");
}
