use crate::common::probes::{Count, panic_quietly};
use crate::common::{fewer, in_g, on_every_backend, on_every_runtime};
use crate::{stackful, this_thread};
use gmp_runtime::prelude::*;
use gmp_runtime::{Preemption, blocking, scope, spawn, time};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(1);

#[test]
fn children_that_wait_write_to_a_borrowed_slice() {
    on_every_runtime(&[1, 2], |rt| {
        let squares = || {
            let (mut squares, before) = ([0; 40], this_thread());
            scope(|s| {
                for (n, square) in squares.iter_mut().enumerate() {
                    s.go(move || {
                        time::sleep(BRIEF).wait();
                        *square = n * n;
                    });
                }
            });
            assert_eq!(this_thread(), before);
            squares
        };
        let expected = std::array::from_fn(|n| n * n);
        assert_eq!(rt.go(squares).wait().unwrap(), expected);
        assert_eq!(stackful(&rt, squares).wait().unwrap(), expected);
        assert_eq!(rt.block_on(async { squares() }), expected);
    });
}

#[test]
fn children_start_siblings_and_return_borrows() {
    on_every_runtime(&[1, 2], |rt| {
        let (text, count) = (String::from("borrowed"), AtomicUsize::new(0));
        let tail = rt.block_on(async {
            scope(|s| {
                s.go(|| (0..100).for_each(|_| drop(s.go(|| count.fetch_add(1, SeqCst)))));
                s.go(|| &text[6..]).join().unwrap()
            })
        });
        assert_eq!((tail, count.into_inner()), ("ed", 100));
    });
}

#[test]
fn a_panic_is_raised_only_after_every_child_has_ended() {
    on_every_runtime(&[1, 2], |rt| {
        for culprit in ["parent", "child"] {
            let ended = AtomicUsize::new(0);
            let fail = |who| assert!(who != culprit || panic::resume_unwind(Box::new(who)));
            let parent = || {
                scope(|s| {
                    for _ in 0..10 {
                        s.go(|| {
                            time::sleep(BRIEF).wait();
                            ended.fetch_add(1, SeqCst);
                        });
                    }
                    s.go(|| fail("child"));
                    fail("parent");
                });
            };
            let raised = rt.block_on(async { panic::catch_unwind(AssertUnwindSafe(parent)) });
            assert_eq!(raised.unwrap_err().downcast_ref(), Some(&culprit));
            assert_eq!(ended.into_inner(), 10);
        }
    });
}

#[test]
fn a_joined_panic_is_not_raised_again() {
    on_every_runtime(&[1], |rt| {
        let child = || -> () { panic::resume_unwind(Box::new(7)) };
        let error = rt.block_on(async { scope(|s| s.go(child).join().unwrap_err()) });
        assert_eq!(error.into_panic().downcast_ref(), Some(&7));
    });
}

#[test]
fn nested_scopes_are_only_as_deep_as_the_program() {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    fn nested(f: impl FnOnce()) {
        assert!(DEPTH.replace(DEPTH.get() + 1) < 2, "unrelated work ran inside a scope");
        f();
        DEPTH.set(DEPTH.get() - 1);
    }
    on_every_runtime(&[2], |rt| {
        let count = AtomicUsize::new(0);
        let leaf = || nested(|| _ = count.fetch_add(1, SeqCst));
        let child = || nested(|| scope(|s| drop(s.go(leaf))));
        rt.block_on(async { scope(|s| (0..fewer(100_000)).for_each(|_| drop(s.go(child)))) });
        assert_eq!(count.into_inner(), fewer(100_000));
    });
}

#[test]
fn scopes_opened_under_one_std_mutex_all_finish() {
    on_every_runtime(&[1, 2], |rt| {
        let total = Mutex::new(0);
        let child = || {
            let count = &mut *total.lock().unwrap();
            scope(|s| drop(s.go(|| *count += 1)));
        };
        rt.block_on(async { scope(|s| (0..1000).for_each(|_| drop(s.go(child)))) });
        assert_eq!(total.into_inner().unwrap(), 1000);
    });
}

#[test]
fn a_parent_with_the_only_thread_runs_its_children_and_nothing_else() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(1).preemption(Preemption::Off).build().unwrap();
        let parent = || {
            let (unrelated, mut ran_on) = (spawn(async {}), None);
            scope(|s| drop(s.go(|| ran_on = Some(this_thread()))));
            assert_eq!(ran_on, Some(this_thread()));
            assert!(!unrelated.is_finished());
        };
        rt.go(parent).wait().unwrap();
    });
}

#[test]
fn a_parent_on_the_last_thread_does_not_strand_a_child_that_waits() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(2).preemption(Preemption::Off).build().unwrap();
        let parent = async {
            let started = Count::default();
            scope(|s| {
                let child = s.go(|| {
                    started.add();
                    time::sleep(BRIEF).wait();
                });
                // This gets the only P back once the child waits.
                blocking(|| started.wait_for(1));
                child.join()
            })
        };
        // If the child was held up, its own wait is the last one.
        if let Err(error) = in_g(&rt, parent) {
            assert!(error.to_string().contains("max_threads (2)"), "{error}");
        }
    });
}

#[test]
fn children_still_run_after_shutdown() {
    on_every_runtime(&[1], |rt| {
        let (handle, mut ran) = (rt.handle().clone(), false);
        drop(rt);
        handle.block_on(async { scope(|s| drop(s.go(|| ran = true))) });
        assert!(ran);
    });
}

#[test]
fn a_panic_is_raised_though_its_handle_was_leaked() {
    on_every_runtime(&[1, 2], |rt| {
        let leak = || scope(|s| std::mem::forget(s.go(|| -> () { panic_quietly(7) })));
        let payload = rt.go(leak).wait().unwrap_err().into_panic();
        assert_eq!(payload.downcast_ref(), Some(&7));
    });
}
