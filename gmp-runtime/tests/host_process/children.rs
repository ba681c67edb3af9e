//! Processes and threads that Gs start.

use crate::common::probes::{Gate, threads_named};
use crate::common::{eventually, in_g, join_all, spawn_many};
use crate::{assert_succeeds, beside_hogs};
use gmp_runtime::{Runtime, blocking, time};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, mem};

fn cat_that_dies_with_its_parent() -> Child {
    let mut cat = Command::new("cat");
    // SAFETY: the call takes only numbers, and is allowed after a fork.
    unsafe {
        cat.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
    cat.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn assert_alive(cat: &mut Child) {
    cat.stdin.as_mut().unwrap().write_all(b"?").expect("the child was killed");
    cat.stdout.as_mut().unwrap().read_exact(&mut [0]).expect("the child was killed");
}

#[test]
fn a_thread_that_retires_or_is_shut_down_takes_no_child_with_it() {
    assert_succeeds(&["alone"], |_| {
        let builder = Runtime::builder().procs(1).thread_keep_alive(Duration::from_millis(5));
        let (rt, gate) = (builder.build().unwrap(), Gate::default());
        let starters = spawn_many(&rt, 16, |_| {
            let gate = gate.clone();
            async move { blocking(|| (gate.pass(), cat_that_dies_with_its_parent()).1) }
        });
        gate.arrivals.wait_for(16);
        gate.open();
        let mut cats = join_all(&rt, starters);
        eventually(|| rt.stats().threads <= 2);
        cats.iter_mut().for_each(assert_alive);
        drop(rt);
        cats.iter_mut().for_each(assert_alive);
        // The threads go once the children have ended, even if nobody has reaped those.
        cats.iter_mut().for_each(|cat| drop(cat.stdin.take()));
        eventually(|| threads_named("gmp-worker") == 0);
        assert!(cats.iter_mut().all(|cat| cat.wait().unwrap().success()));
    });
}

/// What a thread passes on: its timer slack, its slice and its scheduling flags.
fn inheritance() -> (String, u64, u64) {
    let slack = Command::new("cat").arg("/proc/self/timerslack_ns").output().unwrap().stdout;
    // SAFETY: the struct is plain numbers, and the call writes at most its size.
    let attr = unsafe {
        let mut attr: libc::sched_attr = mem::zeroed();
        libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size_of_val(&attr), 0);
        attr
    };
    (String::from_utf8(slack).unwrap(), attr.sched_runtime, attr.sched_flags)
}

#[test]
fn a_g_and_its_children_have_the_settings_of_the_thread_that_built_the_runtime() {
    assert_succeeds(&["alone"], |_| {
        assert!(fs::exists("/proc/self/timerslack_ns").unwrap());
        let (ours, rt) = (inheritance(), Runtime::builder().procs(1).build().unwrap());
        let after_sleeps = async || {
            for micros in [20, 60, 2000] {
                time::sleep(Duration::from_micros(micros)).await;
            }
            inheritance()
        };
        assert_eq!(in_g(&rt, after_sleeps()), ours);
        assert_eq!(beside_hogs(&rt, || in_g(&rt, after_sleeps())), ours);
        assert_eq!(in_g(&rt, after_sleeps()), ours);
    });
}

#[test]
fn a_hook_or_a_g_without_privileges_can_set_its_threads_policy() {
    fn set_policy(policy: libc::c_int) -> bool {
        // SAFETY: all zeroes is a valid `sched_param`, and it outlives the call.
        unsafe {
            libc::syscall(
                libc::SYS_sched_setscheduler,
                0,
                policy,
                &mem::zeroed::<libc::sched_param>(),
            ) == 0
        }
    }
    assert_succeeds(&["hook", "G"], |case| {
        // SAFETY: the call takes only a number. It fails if there are no privileges to give up.
        unsafe { libc::setuid(65_534) };
        let mut builder = Runtime::builder().procs(1);
        if case == "hook" {
            builder = builder.on_thread_start(|| _ = set_policy(libc::SCHED_BATCH));
        }
        let rt = builder.build().unwrap();
        let is_set = case == "G";
        let policy = async move {
            time::sleep(Duration::from_millis(1)).await;
            assert!(!is_set || set_policy(libc::SCHED_BATCH));
            // SAFETY: the call takes only a number.
            unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) }
        };
        assert_eq!(beside_hogs(&rt, || in_g(&rt, policy)), i64::from(libc::SCHED_BATCH));
    });
}
