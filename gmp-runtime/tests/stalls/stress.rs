//! Hogs that are suspended while they hold the locks that everybody needs.

use crate::common::probes::{Count, Gate, holding};
use crate::common::{fewer, in_children, in_g, isolated, shut_down_cleanly};
use crate::hogs::{Hogs, with_short_slices};
use gmp_runtime::{Builder, JoinHandle, Preemption, blocking, spawn, yield_now};
use std::fs::File;
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::sync::{LazyLock, Mutex};
use std::thread;

const SETTINGS: [(usize, Preemption); 4] = [
    (2, Preemption::Adaptive),
    (2, Preemption::Suspend),
    (1, Preemption::Adaptive),
    (1, Preemption::Suspend),
];

/// Sizes past the allocator's per-thread cache, so that it takes an arena's lock.
fn allocate(n: usize) {
    black_box([2_000, 9_000 + n, 60_000].map(Vec::<u8>::with_capacity));
}

fn print(n: usize) {
    println!("hog {n}");
}

fn lock(_: usize) {
    static SHARED: Mutex<u64> = Mutex::new(0);
    let mut sum = SHARED.lock().unwrap();
    (0..200).for_each(|n| *sum = black_box(sum.wrapping_add(n)));
}

fn create_thread(_: usize) {
    thread::spawn(|| {}).join().unwrap();
}

fn spawn_g(_: usize) {
    static COUNTS: LazyLock<(Count, Count)> = LazyLock::new(Default::default);
    let (spawned, ended) = &*COUNTS;
    if spawned.get() < ended.get() + 5_000 {
        spawned.add();
        drop(spawn(std::future::ready(ended.on_drop())));
    }
}

fn everything(n: usize) {
    [allocate, print, lock, create_thread, spawn_g][n % 5](n);
}

/// Every hog starts, a G that needs the same locks finishes, and shutdown begins amid them all.
fn stress(builder: &Builder, (procs, mode): (usize, Preemption), count: usize, work: fn(usize)) {
    let null = File::create("/dev/null").unwrap();
    // SAFETY: both descriptors are open, and the process is this test's alone.
    unsafe { libc::dup2(null.as_raw_fd(), libc::STDOUT_FILENO) };
    eprintln!("{count} hogs, {procs} procs, {mode:?}");
    let rt = with_short_slices(builder, procs, mode);
    // Many hogs get their threads first: beside the hogs, creating that many takes half a minute.
    let (gate, early) = (Gate::default(), if count > 100 { count } else { 0 });
    let waits = gate.clone();
    let prelude = move || {
        if early > 0 {
            blocking(|| waits.pass());
        }
    };
    let mut hogs = Hogs::spawn_after(&rt, count, prelude, work);
    gate.arrivals.wait_for(early);
    gate.open();
    hogs.wait_until_all_started();
    in_g(&rt, async {
        for n in 0..3 {
            allocate(n);
            spawn(yield_now()).await.unwrap();
        }
    });
    let handles = hogs.take_handles();
    // Only shutdown drops this G, and only that stops the hogs.
    drop(rt.spawn(holding(hogs)));
    shut_down_cleanly(rt);
    assert!(handles.iter().all(JoinHandle::is_finished));
}

fn stress_in_every_setting(work: fn(usize)) {
    isolated(|builder| {
        for (setting, count) in SETTINGS.into_iter().zip([16, 8, 8, 4]) {
            stress(&builder, setting, count, work);
        }
    });
}

#[test]
fn hogs_inside_the_allocator() {
    stress_in_every_setting(allocate);
}

#[test]
fn hogs_inside_println() {
    stress_in_every_setting(print);
}

#[test]
fn hogs_inside_a_mutex() {
    stress_in_every_setting(lock);
}

#[test]
fn hogs_inside_thread_creation() {
    stress_in_every_setting(create_thread);
}

#[test]
fn hogs_inside_spawn() {
    stress_in_every_setting(spawn_g);
}

/// Only on the default backend and mode, since this many take seconds to start and to stop.
#[test]
fn five_hundred_hogs_of_every_kind() {
    // Where none is suspended, each hog that starts waits for a core behind all the others.
    let count = if cfg!(gmp_portable) { 50 } else { fewer(500) };
    let crowd = |_: &str| stress(&Builder::default(), SETTINGS[0], count, everything);
    let output = in_children(&["the default backend"], |_, _| {}, crowd).remove(0);
    assert!(output.status.success(), "{output:?}");
}

/// With one arena, a suspended hog holds up every allocation in the process, the runtime's too.
#[test]
fn hogs_that_share_one_allocator_lock_with_the_runtime() {
    let outputs = in_children(
        &["0", "1", "2", "3"],
        |_, command| _ = command.env("MALLOC_ARENA_MAX", "1"),
        |case| {
            let case: usize = case.parse().unwrap();
            let work = |n| if n % 4 == 3 { spawn_g(n) } else { allocate(n) };
            stress(&crate::common::backends()[case].1, SETTINGS[3 - case], 12, work);
        },
    );
    outputs.iter().for_each(|output| assert!(output.status.success(), "{output:?}"));
}
