//! Listening for signals. Each test that sends one has a process to itself.

use crate::common::{eventually, in_children};
use gmp_runtime::prelude::*;
use gmp_runtime::signal::{self, SIGHUP, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGWINCH, Signals};
use gmp_runtime::{Ctx, Preemption, Runtime};
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// The handler has run when this returns.
fn raise(signal: i32) {
    // SAFETY: it takes only a number.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

fn alone(test: impl FnOnce()) -> ExitStatus {
    let output = in_children(&["signals"], |_, _| {}, |_| test()).remove(0);
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    output.status
}

fn has_none(signals: &Signals) -> bool {
    signals.recv().timeout(Duration::ZERO).wait().is_err()
}

#[test]
fn each_listener_gets_its_own_signals_and_repeats_count_once() {
    let status = alone(|| {
        let (both, one) =
            (signal::listen([SIGHUP, SIGUSR1]).unwrap(), signal::listen([SIGUSR1]).unwrap());
        assert!(has_none(&both));
        (0..1000).for_each(|_| raise(SIGHUP));
        raise(SIGUSR1);
        assert_eq!(
            [&both, &both, &one].map(|it| it.recv().wait().unwrap()),
            [SIGHUP, SIGUSR1, SIGUSR1]
        );
        assert!(has_none(&both) && has_none(&one));

        raise(SIGUSR1);
        drop(both);
        assert!(has_none(&signal::listen([SIGUSR1]).unwrap()), "it came before `listen`");
    });
    assert!(status.success());
}

#[test]
fn a_waiting_g_holds_no_thread() {
    let status = alone(|| {
        let rt = Runtime::builder().procs(1).max_threads(1).build().unwrap();
        let signals = signal::listen([SIGUSR2]).unwrap();
        let waiter = rt.spawn(async move { signals.recv().await.unwrap() });
        eventually(|| rt.dump().to_string().contains("waiting [socket]"));
        rt.spawn(async { raise(SIGUSR2) });
        assert_eq!(waiter.wait().unwrap(), SIGUSR2);
    });
    assert!(status.success());
}

#[test]
fn with_no_listener_left_a_signal_acts_as_it_did() {
    let status = alone(|| {
        // SAFETY: it installs no handler. Under `nohup`, the signal would be ignored.
        unsafe { libc::signal(SIGHUP, libc::SIG_DFL) };
        drop(signal::listen([SIGWINCH, signal::SIGPIPE, SIGHUP]));
        [SIGWINCH, signal::SIGPIPE, SIGHUP].into_iter().for_each(raise);
    });
    assert_eq!(status.signal(), Some(SIGHUP));
}

#[test]
fn a_shutdown_context_shares_its_signals_with_listeners() {
    let status = alone(|| {
        drop(signal::listen([SIGTERM]));
        let stop = Ctx::on_shutdown_signal().unwrap();
        raise(SIGTERM);
        stop.done().wait();
    });
    assert!(status.success());
}

#[test]
fn preemption_is_not_heard_and_still_works() {
    static STOP: AtomicBool = AtomicBool::new(false);
    let status = alone(|| {
        let rt = Runtime::builder().procs(1).preemption(Preemption::Suspend).build().unwrap();
        let preempt_a_hog = || {
            STOP.store(false, SeqCst);
            let hog = rt.spawn(async {
                gmp_runtime::spawn(async { STOP.store(true, SeqCst) });
                while !STOP.load(SeqCst) {
                    std::hint::spin_loop();
                }
            });
            hog.wait().unwrap();
        };
        preempt_a_hog();
        let signals = signal::listen([SIGURG]).unwrap();
        preempt_a_hog();
        assert!(has_none(&signals));
        raise(SIGURG);
        assert_eq!(signals.recv().wait().unwrap(), SIGURG);
    });
    assert!(status.success());
}

#[test]
fn a_signal_that_cannot_be_waited_for_is_refused_by_number() {
    for bad in [libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, 0, -1, 65] {
        let error = signal::listen([bad]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().starts_with(&format!("signal {bad} ")), "{error}");
    }
    assert_eq!(signal::listen([]).unwrap_err().kind(), ErrorKind::InvalidInput);
}
