//! The program's own signal handlers, and ours on a stack that is nearly full.

use crate::assert_succeeds;
use crate::common::probes::Count;
use crate::common::{SLOWED, eventually, in_children, in_g};
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, Preemption, Runtime};
use libc::{SA_NODEFER, SA_RESETHAND, SIGINT, SIGSEGV, c_int};
use std::hint::black_box;
use std::io::{self, ErrorKind, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{mem, ptr, thread};

fn install(signal: c_int, handler: extern "C" fn(c_int), flags: c_int) {
    // SAFETY: all zeroes is a valid `sigaction`, and these handlers make only calls that one may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, flags);
        assert_eq!(libc::sigaction(signal, &action, ptr::null_mut()), 0);
    }
}

#[test]
fn a_crash_handler_that_is_to_run_once_does_so_and_the_process_dies() {
    extern "C" fn report(_: c_int) {
        // SAFETY: the pointer and length are those of the text.
        unsafe { libc::write(2, c"crashed\n".as_ptr().cast(), 8) };
    }
    let crash = |_: &str| {
        install(SIGSEGV, report, SA_RESETHAND);
        let rt = Runtime::builder().procs(1).build().unwrap();
        // SAFETY: the closure touches no thread-local, and libc's fault ends this child process.
        unsafe {
            rt.go_stackful(|| ()).wait().unwrap();
            black_box(libc::strlen(black_box(ptr::without_provenance(8))));
        }
    };
    // AddressSanitizer would take the fault for itself.
    let stand_aside = |_: &str, child: &mut Command| _ = child.env("ASAN_OPTIONS", "handle_segv=0");
    let child = &in_children(&["a bad address"], stand_aside, crash)[0];
    assert_eq!(child.status.signal(), Some(SIGSEGV));
    assert_eq!(String::from_utf8_lossy(&child.stderr).matches("crashed").count(), 1);
}

#[test]
fn a_handler_without_restart_still_interrupts_a_read() {
    extern "C" fn ignore(_: c_int) {}
    assert_succeeds(&["alone"], |_| {
        install(SIGINT, ignore, 0);
        let _stop = Ctx::on_shutdown_signal().unwrap();
        let (mut reader, _writer) = io::pipe().unwrap();
        // SAFETY: the call has no arguments.
        let this = unsafe { libc::syscall(libc::SYS_gettid) };
        thread::spawn(move || {
            let stat = || std::fs::read_to_string(format!("/proc/self/task/{this}/wchan")).unwrap();
            eventually(|| stat().contains("pipe"));
            // SAFETY: the calls take only numbers.
            unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), this, SIGINT) };
        });
        assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::Interrupted);
    });
}

#[test]
fn a_handler_that_leaves_its_signal_unblocked_still_does() {
    static WAS_BLOCKED: AtomicBool = AtomicBool::new(true);
    extern "C" fn look(signal: c_int) {
        // SAFETY: the set is plain bits, and outlives the calls.
        unsafe {
            let mut blocked = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut blocked);
            WAS_BLOCKED.store(libc::sigismember(&blocked, signal) == 1, SeqCst);
        }
    }
    assert_succeeds(&["alone"], |_| {
        install(SIGINT, look, SA_NODEFER);
        let stop = Ctx::on_shutdown_signal().unwrap();
        // SAFETY: the call takes only a number.
        unsafe { libc::raise(SIGINT) };
        stop.done().wait();
        assert!(!WAS_BLOCKED.load(SeqCst));
    });
}

const STACK: usize = 32 << 10;
const GUARD: usize = 16 << 10;

/// Calls `f` with about 3 kB left of a stackful G's stack, whose first frame holds `top`.
#[inline(never)]
fn near_the_end(top: *const u8, f: &dyn Fn()) {
    let here = black_box([0_u8; 64]);
    if top.addr() - here.as_ptr().addr() < STACK - GUARD - 4000 {
        near_the_end(top, f)
    } else {
        f()
    }
    black_box(here);
}

fn start_nearly_full(rt: &Runtime, f: impl Fn() + Send + 'static) -> gmp_runtime::JoinHandle<()> {
    // SAFETY: nothing in there waits.
    unsafe { rt.go_stackful(move || near_the_end(&black_box(0_u8), &f)) }
}

#[test]
fn a_stackful_g_whose_stack_is_nearly_full_can_be_preempted() {
    assert_succeeds(&["alone", "with a handler of the program's"], |case| {
        extern "C" fn ignore(_: c_int) {}
        if case != "alone" {
            install(libc::SIGURG, ignore, 0);
        }
        let builder = Runtime::builder().procs(1).stack_size(STACK).preemption(Preemption::Suspend);
        let rt = builder.time_slice(Duration::from_millis(1)).build().unwrap();
        let (started, stop) = (Count::default(), Count::default());
        let (starting, stopping) = (started.clone(), stop.clone());
        let hog = start_nearly_full(&rt, move || {
            starting.add();
            stopping.spin_for(1);
        });
        started.wait_for(1);
        in_g(&rt, async move { stop.add() });
        hog.wait().unwrap();
    });
}

#[test]
fn a_stackful_g_whose_stack_is_nearly_full_can_panic_with_a_backtrace() {
    let panic = |_: &str| {
        // Slowed builds have far larger frames.
        let size = if SLOWED { 8 * STACK } else { STACK };
        let rt = Runtime::builder().procs(1).stack_size(size).build().unwrap();
        assert!(start_nearly_full(&rt, || panic!("deep")).wait().unwrap_err().is_panic());
    };
    let trace = |style: &str, child: &mut Command| _ = child.env("RUST_BACKTRACE", style);
    for child in in_children(&["1", "full"], trace, panic) {
        let log = String::from_utf8_lossy(&child.stderr);
        assert!(child.status.success() && log.contains("stack backtrace"), "{log}");
    }
}
