//! qemu-user tells a sleeping thread's registers as the emulator's own, so only hogs are tested there.

use crate::common::{eventually, watched};
use crate::{await_state, blocker, hog, join};
use gmp_runtime::diagnostics::{GState, Stack};
use gmp_runtime::prelude::*;
use gmp_runtime::{Handle, Preemption, Runtime, blocking, chan};
use std::hint::black_box;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[inline(never)]
fn outer(stall: impl FnOnce()) {
    inner(black_box(stall));
    black_box(());
}

#[inline(never)]
fn inner(stall: impl FnOnce()) {
    // Its frames stay behind on the stack, and must not be taken for live ones.
    finished_earlier(20);
    stall();
    black_box(());
}

#[inline(never)]
fn finished_earlier(depth: u32) {
    if black_box(depth) > 0 {
        finished_earlier(depth - 1);
    }
    black_box(());
}

/// This file's functions in `stack`, without its closures.
fn own_functions(stack: &Stack) -> Vec<String> {
    let names = stack.frames().into_iter().map(|frame| frame.function);
    let own = names.filter_map(|name| Some(name.strip_prefix("diagnostics::stacks::")?.to_owned()));
    // Newer compilers put a function's type arguments in its name.
    let plain = own.map(|name| {
        name.split("::<").next().unwrap().to_owned()
            + if name.ends_with('}') { "{closure}" } else { "" }
    });
    plain.filter(|name| !name.contains("closure")).collect()
}

/// The stack of the G of that name, once it is in that state and inside `inner`.
fn assert_stack(rt: &Handle, name: &str, state: GState) {
    let mut found = None;
    eventually(|| {
        let mut gs = rt.dump().on_threads.into_iter();
        found = gs.find(|g| g.name.as_deref() == Some(name) && g.state == state);
        found
            .as_ref()
            .is_some_and(|g| own_functions(&g.stack).first().is_some_and(|it| it == "inner"))
    });
    let stack = found.unwrap().stack;
    assert_eq!(own_functions(&stack), ["inner", "outer"], "{name}:\n{stack}");
}

#[test]
#[cfg_attr(gmp_qemu, ignore = "see the top of the file")]
fn each_way_to_block_shows_its_callers() {
    watched("blockers", || {
        let rt = Runtime::builder().procs(1).build().unwrap();
        let ((_one, block), (_two, declared), (_three, switched)) =
            (blocker(), blocker(), blocker());
        let (_tx, rx) = chan::bounded::<()>(0);
        rt.named("futex").spawn(async { outer(block) });
        rt.named("declared").go(|| outer(|| blocking(declared)));
        rt.named("wait").go(move || outer(|| _ = rx.recv().wait()));
        // SAFETY: it never switches stacks.
        unsafe { rt.named("stackful").go_stackful(|| outer(switched)) };
        rt.named("sleep").go(|| outer(|| thread::sleep(Duration::from_secs(3600))));
        for name in ["futex", "stackful", "sleep"] {
            assert_stack(&rt, name, GState::Blocked);
        }
        assert_stack(&rt, "declared", GState::Blocking);
        assert_stack(&rt, "wait", GState::WaitingOnThread);
        let dump = rt.dump();
        assert!(
            format!("{dump:#}").contains("stacks::inner") && !dump.to_string().contains("inner")
        );
    });
}

#[test]
fn hogs_show_their_callers_whether_they_run_or_are_suspended() {
    watched("hogs", || {
        let rt = Runtime::builder().procs(1).preemption(Preemption::Suspend).build().unwrap();
        let ((_one, first), (_two, second)) = (hog(), hog());
        rt.named("first").go(|| outer(first));
        assert_stack(&rt, "first", GState::Running);
        rt.named("second").spawn(async { outer(second) });
        assert_stack(&rt, "second", GState::Suspended);
    });
}

#[test]
fn a_g_that_takes_the_dump_is_in_it() {
    let rt = Runtime::new().unwrap();
    let (tx, dumps) = mpsc::channel();
    rt.go(move || outer(|| tx.send(Handle::current().dump()).unwrap()));
    assert_eq!(own_functions(&dumps.recv().unwrap().on_threads[0].stack), ["inner", "outer"]);
}

#[test]
fn a_stall_has_the_stack_and_prints_it_only_if_asked() {
    watched("a stall", || {
        let ((tx, stalls), (_hold, spin)) = (mpsc::channel(), hog());
        let report = move |stall: &_| _ = tx.send(Clone::clone(stall));
        let rt = Runtime::builder().on_stall(Duration::from_millis(20), report).build().unwrap();
        rt.go(|| outer(spin));
        let stall = stalls.iter().find(|it| !it.stack.frames().is_empty()).unwrap();
        assert_eq!(own_functions(&stall.stack), ["inner", "outer"], "{stall:#}");
        assert_eq!(stall.to_string().lines().count(), 1);
        assert_eq!(format!("{stall:#}"), format!("{stall}\n{}", stall.stack));
        assert!(!format!("{stall:#}").contains("run_machine"), "{stall:#}");
    });
}

#[test]
fn a_runtime_that_sends_no_signals_says_why_a_hog_has_no_stack() {
    watched("a hog", || {
        let rt = Runtime::builder().preemption(Preemption::Detach).build().unwrap();
        let (_hold, spin) = hog();
        rt.named("hog").go(spin);
        eventually(|| format!("{:#}", rt.dump()).contains("no stack: it computes"));
    });
}

/// Any signal would fail a read that has a timeout, whatever the handler's flags.
#[test]
fn taking_stacks_interrupts_no_system_call() {
    watched("a reader", || {
        let (rt, (mut ours, mut theirs)) = (Runtime::new().unwrap(), UnixStream::pair().unwrap());
        theirs.set_read_timeout(Some(Duration::from_secs(3600))).unwrap();
        let reader = rt.named("reader").go(move || {
            while theirs.read(&mut [0]).unwrap() == 1 {
                (0..100_000).for_each(|it| _ = black_box(it));
            }
        });
        await_state(&rt, "reader", GState::Blocked);
        for _ in 0..200 {
            ours.write_all(&[0]).unwrap();
            assert_eq!(rt.dump().on_threads.len(), 1);
        }
        drop(ours);
        join(&rt, reader);
    });
}
