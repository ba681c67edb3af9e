//! The runtime as a guest among the program's own signals. Each test has a process to itself.

use crate::common::{eventually, in_g, isolated};
use crate::hogs::{Hogs, with_short_slices};
use gmp_runtime::{Handle, Preemption};
use libc::{SIGURG, c_int};
use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, ptr};

fn handled_signals() -> Vec<c_int> {
    let is_handled = |&signal: &c_int| {
        // SAFETY: all zeroes is a valid `sigaction`, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_DFL
        }
    };
    (1..=libc::SIGRTMAX()).filter(is_handled).collect()
}

fn block_signal(signal: c_int) {
    // SAFETY: the set is plain bits, and outlives the calls.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
    }
}

fn suspend_a_hog(rt: &Handle) {
    let hogs = Hogs::spawn(rt, 2, |_| {});
    eventually(|| rt.stats().suspended_threads > 0);
    hogs.finish(rt);
}

#[test]
fn detach_and_off_never_install_a_handler() {
    isolated(|builder| {
        let before = handled_signals();
        for (mode, hogs) in [(Preemption::Detach, 5), (Preemption::Off, 0)] {
            let rt = with_short_slices(&builder, 1, mode);
            let sleepers = Hogs::spawn(&rt, 3, |_| std::thread::sleep(Duration::from_millis(20)));
            let hogs = Hogs::spawn(&rt, hogs, |_| {});
            hogs.wait_until_all_started();
            sleepers.wait_for_progress();
            hogs.finish(&rt);
            sleepers.finish(&rt);
        }
        assert_eq!(handled_signals(), before);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn only_the_chosen_signal_is_handled_and_only_on_first_need() {
    isolated(|builder| {
        for signal in [libc::SIGUSR2, libc::SIGRTMIN() + 3] {
            // The runtime's threads inherit this mask.
            block_signal(signal);
            let mut expected = handled_signals();
            let rt = with_short_slices(
                &builder.clone().preemption_signal(signal),
                1,
                Preemption::Suspend,
            );
            in_g(&rt, async {});
            assert_eq!(handled_signals(), expected);
            suspend_a_hog(&rt);
            expected.push(signal);
            expected.sort_unstable();
            assert_eq!(handled_signals(), expected);
        }
    });
}

#[test]
fn a_hog_that_blocks_the_signal_still_loses_its_proc() {
    isolated(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Suspend);
        let hog = Hogs::spawn(&rt, 1, |_| block_signal(SIGURG));
        (0..3).for_each(|_| hog.wait_for_progress());
        in_g(&rt, async {});
        hog.finish(&rt);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn reads_are_never_interrupted_and_the_programs_handler_still_works() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count_call(_: c_int) {
        CALLS.fetch_add(1, SeqCst);
    }
    isolated(|builder| {
        // SAFETY: the handler only adds to an atomic.
        unsafe { libc::signal(SIGURG, count_call as *const () as usize) };
        let rt = with_short_slices(&builder, 2, Preemption::Adaptive);
        // qemu-user has only 32 timers, and each hog needs one.
        let count = if cfg!(gmp_qemu) { 24 } else { 64 };
        let hogs = Hogs::spawn(&rt, count, |_| {});
        eventually(|| rt.stats().suspended_threads >= count / 2);
        in_g(&rt, async {
            // With a timeout, a signal fails the read in spite of `SA_RESTART`.
            let (mut socket, _peer) = UnixStream::pair().unwrap();
            socket.set_read_timeout(Some(Duration::from_micros(500))).unwrap();
            for round in 0..8 {
                let start = Instant::now();
                while start.elapsed() < Duration::from_micros(400 * round) {}
                assert_eq!(socket.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
            }
        });
        hogs.finish(&rt);
        assert_eq!(CALLS.load(SeqCst), 0);
        // SAFETY: the signal goes to this thread, and has a handler.
        in_g(&rt, async { unsafe { libc::raise(SIGURG) } });
        assert_eq!(CALLS.load(SeqCst), 1);
    });
}
