//! Each case runs in a child process, which signals only itself.

use crate::common::probes::descriptors_after_exec;
use crate::common::{backends, in_children};
use crate::support::{join_all, start_mixed};
use gmp_runtime::prelude::*;
use gmp_runtime::{CancelCause, Ctx};
use libc::{SIGINT, SIGTERM, c_int};
use std::os::unix::process::ExitStatusExt;
use std::process::Output;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{fs, thread};

/// Returns once the handler has run, on this thread.
fn raise(signal: c_int) {
    // SAFETY: the call takes only a number.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

fn named(name: &str) -> c_int {
    if name == "INT" { SIGINT } else { SIGTERM }
}

fn children(cases: &[&str], body: impl FnOnce(&str)) -> Vec<Output> {
    in_children(cases, |_, _| {}, body)
}

fn assert_succeeds(cases: &[&str], body: impl FnOnce(&str)) {
    children(cases, body).iter().for_each(|child| assert!(child.status.success(), "{child:?}"));
}

#[test]
fn one_signal_cancels_every_context_on_every_backend() {
    assert_succeeds(&["INT", "TERM"], |case| {
        let callers = [(); 4].map(|()| thread::spawn(Ctx::on_shutdown_signal));
        let stops = callers.map(|caller| caller.join().unwrap().unwrap());
        Ctx::on_shutdown_signal().unwrap().cancel();
        assert!(!stops.iter().any(Ctx::is_cancelled));

        let runtimes = backends().map(|(_, builder)| builder.procs(2).build().unwrap());
        let wait_on = |(rt, stop)| {
            start_mixed(rt, 5, stop, |stop: Ctx, _| async move {
                stop.child().done().await;
                assert_eq!(stop.cause(), Some(CancelCause::ShutdownSignal));
            })
        };
        let waiters = runtimes.iter().zip(&stops).flat_map(wait_on).collect();
        // SAFETY: the calls take only numbers. Unlike `raise`, this lets the kernel pick the thread.
        assert_eq!(unsafe { libc::kill(libc::getpid(), named(case)) }, 0);
        join_all(waiters);
        assert_eq!(Ctx::on_shutdown_signal().unwrap().cause(), Some(CancelCause::ShutdownSignal));
    });
}

#[test]
fn a_second_signal_kills() {
    let outputs = children(&["INT INT", "INT TERM", "TERM INT", "TERM TERM"], |case| {
        let (first, second) = case.split_once(' ').unwrap();
        let stop = Ctx::on_shutdown_signal().unwrap();
        raise(named(first));
        stop.done().wait();
        let _again = Ctx::on_shutdown_signal().unwrap();
        // Any sooner, and the two would count as one.
        thread::sleep(std::time::Duration::from_millis(250));
        println!("survived the first");
        raise(named(second));
    });
    for (child, signal) in outputs.iter().zip([SIGINT, SIGTERM, SIGINT, SIGTERM]) {
        assert!(String::from_utf8_lossy(&child.stdout).contains("survived the first"), "{child:?}");
        assert_eq!(child.status.signal(), Some(signal));
    }
}

#[test]
fn signals_that_arrive_together_count_as_one() {
    assert_succeeds(&["TERM TERM", "INT TERM"], |case| {
        let stop = Ctx::on_shutdown_signal().unwrap();
        case.split(' ').map(named).for_each(raise);
        stop.done().wait();
    });
}

#[test]
fn an_earlier_handler_still_runs_once() {
    static SEEN: AtomicI32 = AtomicI32::new(0);
    extern "C" fn note(signal: c_int) {
        SEEN.fetch_add(signal, SeqCst);
    }
    assert_succeeds(&["INT", "TERM"], |case| {
        // SAFETY: the handler only adds to an atomic.
        unsafe { libc::signal(named(case), note as *const () as usize) };
        let stops = [(); 3].map(|()| Ctx::on_shutdown_signal().unwrap());
        raise(named(case));
        stops.iter().for_each(|stop| stop.done().wait());
        assert_eq!(SEEN.load(SeqCst), named(case));
    });
}

#[test]
fn no_descriptor_is_opened_for_exec_to_inherit() {
    assert_succeeds(&["alone"], |_| {
        let before = descriptors_after_exec();
        let _stop = Ctx::on_shutdown_signal().unwrap();
        assert_eq!(descriptors_after_exec(), before);
    });
}

#[test]
fn a_forked_child_dies_of_its_signal() {
    signal_a_forked_child("dies");
}

#[test]
#[cfg_attr(gmp_qemu, ignore = "qemu-user cannot start a thread after fork")]
fn a_forked_child_can_ask_for_its_own_signal() {
    signal_a_forked_child("asks");
}

fn signal_a_forked_child(case: &str) {
    assert_succeeds(&[case], |case| {
        let stop = Ctx::on_shutdown_signal().unwrap();
        // A thread that is still starting may hold a lock that the forked child would need.
        crate::common::eventually(others_sleep);
        let mut status = 0;
        // SAFETY: no other thread holds a lock, the child never returns, and `status` is writable.
        unsafe {
            let pid = libc::fork();
            if pid == 0 {
                let own = (case == "asks").then(|| Ctx::on_shutdown_signal().unwrap());
                raise(SIGTERM);
                own.inspect(|own| own.done().wait());
                libc::_exit(7);
            }
            assert_eq!(libc::waitpid(pid, &mut status, 0), pid);
        }
        let status = std::process::ExitStatus::from_raw(status);
        let expected = if case == "asks" { (Some(7), None) } else { (None, Some(SIGTERM)) };
        assert_eq!((status.code(), status.signal()), expected);
        assert!(!stop.is_cancelled());
    });
}

fn others_sleep() -> bool {
    let stat = |task: std::io::Result<fs::DirEntry>| fs::read_to_string(task?.path().join("stat"));
    let stats = fs::read_dir("/proc/self/task").unwrap().flat_map(stat);
    stats.filter(|stat| !stat.contains(") S ")).count() == 1
}
