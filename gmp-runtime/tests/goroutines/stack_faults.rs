//! Overflow and failure to allocate, with guard markers and with the `mprotect` fallback.

use crate::closures::barrier;
use crate::common::{eventually, in_children};
use crate::stackful;
use gmp_runtime::Runtime;
use gmp_runtime::prelude::*;
use libc::{c_int, c_void};
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::{fs, ptr};

const MADV_GUARD_INSTALL: c_int = 102;

/// The kernels that `madvise` below can imitate.
const KERNELS: [&str; 3] = ["this kernel", "markers refused", "markers ignored"];
static KERNEL: AtomicU8 = AtomicU8::new(0);
static OUT_OF_MAPPINGS: AtomicBool = AtomicBool::new(false);

fn imitate(kernel: &str) {
    KERNEL.store(KERNELS.iter().position(|&known| known == kernel).unwrap() as u8, SeqCst);
}

fn fail_with(errno: c_int) -> c_int {
    // SAFETY: `errno` is this thread's.
    unsafe { *libc::__errno_location() = errno };
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madvise(start: *mut c_void, len: usize, advice: c_int) -> c_int {
    match (advice, KERNEL.load(SeqCst)) {
        (MADV_GUARD_INSTALL, 1) => fail_with(libc::EINVAL),
        (MADV_GUARD_INSTALL, 2) => 0,
        // SAFETY: this is the call that the caller asked for.
        _ => unsafe { libc::syscall(libc::SYS_madvise, start, len, advice) as c_int },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mprotect(start: *mut c_void, len: usize, access: c_int) -> c_int {
    // Only our guards: `std` aborts if it cannot protect the page of a thread that is starting.
    if access == libc::PROT_NONE && len == 16 << 10 && OUT_OF_MAPPINGS.load(SeqCst) {
        return fail_with(libc::ENOMEM);
    }
    // SAFETY: this is the call that the caller asked for.
    unsafe { libc::syscall(libc::SYS_mprotect, start, len, access) as c_int }
}

fn recurse(depth: u64) -> u64 {
    let frame = black_box([depth; 100]);
    if depth == 0 { 0 } else { recurse(depth - 1) + black_box(frame)[0] }
}

#[test]
fn overflow_names_the_spawn_site_and_aborts() {
    let overflow = |kernel: &str| {
        imitate(kernel);
        let rt = Runtime::builder().procs(1).stack_size(128 << 10).build().unwrap();
        assert_eq!(stackful(&rt, || recurse(20)).wait().unwrap(), 210);
        eprintln!("expect {}:{}:", file!(), line!() + 1);
        _ = stackful(&rt, || recurse(u64::MAX)).wait();
    };
    for output in in_children(&KERNELS, |_, _| {}, overflow) {
        let log = String::from_utf8_lossy(&output.stderr);
        let site = log.lines().find_map(|line| line.strip_prefix("expect ")).unwrap();
        assert!(log.contains(&format!("stackful G spawned at {site}")), "{log}");
        assert!(log.contains("overflowed its 128 KiB stack"), "{log}");
        assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    }
}

#[test]
fn other_faults_go_to_the_handler_that_was_there() {
    let fault = |case: &str| {
        let rt = Runtime::builder().procs(1).build().unwrap();
        stackful(&rt, || ()).wait().unwrap();
        if case == "thread overflow" {
            _ = rt.go(|| recurse(u64::MAX)).wait();
        }
        // SAFETY: libc faults on the address, which ends this child process.
        _ = stackful(&rt, || unsafe { libc::strlen(black_box(ptr::without_provenance(8))) }).wait();
    };
    // AddressSanitizer would install its handler first, and `std` then installs none.
    let stand_aside = |_: &str, child: &mut Command| {
        child
            .env("ASAN_OPTIONS", "handle_segv=0:use_sigaltstack=0:detect_stack_use_after_return=0");
    };
    let outputs = in_children(&["thread overflow", "bad address"], stand_aside, fault);
    let logs: Vec<_> = outputs.iter().map(|out| String::from_utf8_lossy(&out.stderr)).collect();
    assert!(logs[0].contains("has overflowed its stack"), "{}", logs[0]);
    assert_eq!(outputs[1].status.signal(), Some(libc::SIGSEGV), "{}", logs[1]);
    assert!(!logs.iter().any(|log| log.contains("stackful G")));
}

#[test]
#[cfg_attr(gmp_qemu, ignore = "qemu-user ignores RLIMIT_AS")]
fn a_stack_that_cannot_be_mapped_fails_only_its_g() {
    assert_only_the_g_fails_without("address space");
}

#[test]
fn a_stack_that_cannot_be_guarded_fails_only_its_g() {
    assert_only_the_g_fails_without("mappings");
}

fn assert_only_the_g_fails_without(resource: &str) {
    let run_out = |case: &str| {
        imitate("markers refused");
        let rt = Runtime::builder().procs(1).max_threads(1).stack_size(1 << 30).build().unwrap();
        let (release, started) = (barrier(), barrier());
        let (held, starting) = (release.clone(), started.clone());
        let first = stackful(&rt, move || {
            starting.done();
            held.join().wait();
        });
        started.join().wait();
        if case == "address space" {
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
            let kib: u64 = size.trim_end_matches("kB").trim().parse().unwrap();
            let limit = (kib << 10) + (512 << 20);
            let limit = libc::rlimit { rlim_cur: limit, rlim_max: limit };
            // SAFETY: `limit` outlives the call.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        } else {
            OUT_OF_MAPPINGS.store(true, SeqCst);
        }
        for _ in 0..3 {
            let error = stackful(&rt, || ()).wait().unwrap_err().to_string();
            assert!(error.contains("cannot allocate a stack"), "{error}");
            assert_eq!(error.contains("vm.max_map_count"), case == "mappings", "{error}");
        }
        OUT_OF_MAPPINGS.store(false, SeqCst);
        release.done();
        eventually(|| first.is_finished());
        assert_eq!(stackful(&rt, || 1).wait().unwrap(), 1);
    };
    for output in in_children(&[resource], |_, _| {}, run_out) {
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{log}");
        assert_eq!(log.matches("cannot allocate a stack").count(), 1, "{log}");
    }
}
