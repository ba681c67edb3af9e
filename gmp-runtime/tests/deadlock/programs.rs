//! Programs that end in deadlock. Each is alive until it calls `doom`.

use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, Ctx, Runtime, blocking, chan, named, net, sync, time};
use std::future::pending;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

/// Long enough for the runtime to go idle and be looked at twice.
pub const PAUSE: Duration = Duration::from_millis(400);
pub const DEADLOCK_REPORT: &str = "nothing can wake this program from here on";

pub struct Program {
    pub name: &'static str,
    pub run: fn(Builder),
    /// Parts of its report.
    pub expected: &'static [&'static str],
}

macro_rules! programs {
    ($($run:ident => $expected:expr,)*) => {
        &[$(Program { name: stringify!($run), run: $run, expected: &$expected }),*]
    };
}

pub const PROGRAMS: &[Program] = programs! {
    main_waits_alone => ["live Gs: 0", "1 waiting [another future]: in block_on"],
    gs_lock_in_opposite_orders => ["2 waiting [lock]: async", "\"left\", \"right\"", "[join]"],
    each_kind_of_g_waits => ["on its thread [channel receive]: closure", "receive]: stackful"],
    a_cancelled_timer_and_an_unused_socket_remain => ["[ctx]: in block_on"],
    signals_are_listened_for => ["live Gs: 0"],
    a_shutdown_signal_comes_first => ["live Gs: 0"],
    stalls_are_watched => ["live Gs: 0"],
    a_trace_is_being_written => ["live Gs: 0"],
    main_waits_outside_the_runtime_after_a_pause => ["\"stuck\""],
    a_timer_comes_first => ["live Gs: 0"],
    a_socket_comes_first => ["live Gs: 0"],
    blocking_calls_come_first => ["live Gs: 0"],
    a_thread_comes_first => ["live Gs: 0"],
    a_thread_ends_without_a_word => ["live Gs: 0"],
    another_runtime_comes_first => ["live Gs: 0"],
    a_stall_callback_comes_first => ["live Gs: 0"],
};

fn doom() {
    eprintln!("{DEADLOCK_REPORT}");
}

fn hang(rt: &Runtime) {
    doom();
    rt.block_on(pending::<()>());
}

fn main_waits_alone(builder: Builder) {
    hang(&builder.build().unwrap());
}

fn gs_lock_in_opposite_orders(builder: Builder) {
    doom();
    builder.build().unwrap().block_on(async {
        let locks = Arc::new([(); 2].map(sync::Mutex::new));
        let (tx, rx) = chan::bounded(0);
        let gs = [("left", 0), ("right", 1)].map(|(name, first)| {
            let (locks, tx, rx) = (Arc::clone(&locks), tx.clone(), rx.clone());
            named(name).spawn(async move {
                let _held = locks[first].lock().await;
                let _met = if first == 0 { tx.send(()).await.ok() } else { rx.recv().await };
                drop(locks[1 - first].lock().await);
            })
        });
        for g in gs {
            g.await.unwrap();
        }
    });
}

fn each_kind_of_g_waits(builder: Builder) {
    let rt = builder.build().unwrap();
    let (_tx, rx) = chan::bounded::<()>(0);
    let receive = move || rx.recv().wait();
    rt.go(receive.clone());
    // SAFETY: the closure uses no thread-local.
    unsafe { rt.go_stackful(receive) };
    hang(&rt);
}

fn a_cancelled_timer_and_an_unused_socket_remain(builder: Builder) {
    builder.build().unwrap().block_on(async {
        let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
        let accept = listener.accept().timeout(Duration::from_millis(1));
        assert!(accept.timeout(Duration::from_secs(3600)).await.unwrap().is_err());
        doom();
        Ctx::root().done().await;
    });
}

fn signals_are_listened_for(builder: Builder) {
    let _stop = Ctx::on_shutdown_signal().unwrap();
    hang(&builder.build().unwrap());
}

fn a_shutdown_signal_comes_first(builder: Builder) {
    let (rt, stop) = (builder.build().unwrap(), Ctx::on_shutdown_signal().unwrap());
    let kill = format!("sleep {}; kill {}", PAUSE.as_secs_f64(), std::process::id());
    let mut killer = std::process::Command::new("sh").args(["-c", &kill]).spawn().unwrap();
    rt.block_on(stop.child().done());
    killer.wait().unwrap();
    hang(&rt);
}

fn stalls_are_watched(builder: Builder) {
    hang(&builder.on_stall(Duration::from_millis(5), |_| {}).build().unwrap());
}

fn a_trace_is_being_written(builder: Builder) {
    let (rt, file) = (builder.build().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let _trace = rt.trace(file.path()).unwrap();
    // The program is killed, so it cannot clean up later.
    file.close().unwrap();
    hang(&rt);
}

fn main_waits_outside_the_runtime_after_a_pause(builder: Builder) {
    let rt = builder.build().unwrap();
    let stuck = rt.named("stuck").spawn(pending::<()>());
    // Until the runtime has stopped looking by itself.
    thread::sleep(Duration::from_secs(5));
    doom();
    stuck.wait().unwrap();
}

fn a_timer_comes_first(builder: Builder) {
    let rt = builder.build().unwrap();
    rt.block_on(rt.spawn(async { time::sleep(2 * PAUSE).await })).unwrap();
    hang(&rt);
}

/// Standard input is a socket, which the parent closes after a lull.
fn a_socket_comes_first(builder: Builder) {
    let rt = builder.build().unwrap();
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
    rt.block_on(async { net::UnixStream::from_std(socket).unwrap().read(&mut [0]).await.unwrap() });
    hang(&rt);
}

fn blocking_calls_come_first(builder: Builder) {
    let rt = builder.build().unwrap();
    rt.block_on(rt.go(|| blocking(|| io::stdin().read(&mut [0]).unwrap()))).unwrap();
    rt.block_on(rt.go(|| thread::sleep(PAUSE))).unwrap();
    hang(&rt);
}

/// Waits for a value that `start` has something else send after a lull.
fn outlast(rt: &Runtime, start: impl FnOnce(chan::Sender<()>)) {
    let (tx, rx) = chan::bounded(1);
    start(tx.clone());
    rt.block_on(rx.recv());
}

fn a_thread_comes_first(builder: Builder) {
    let rt = builder.build().unwrap();
    outlast(&rt, |tx| {
        let g = rt.spawn(async { time::sleep(Duration::from_millis(10)).await });
        thread::spawn(move || {
            // It has slept in a wait before, and will again.
            g.wait().unwrap();
            thread::sleep(PAUSE);
            tx.try_send(()).unwrap();
            pending::<()>().wait();
        });
    });
    hang(&rt);
}

fn a_thread_ends_without_a_word(builder: Builder) {
    let rt = builder.build().unwrap();
    thread::spawn(|| {
        thread::sleep(PAUSE);
        doom();
    });
    rt.block_on(pending::<()>());
}

fn another_runtime_comes_first(builder: Builder) {
    let (rt, other) = (builder.clone().build().unwrap(), builder.build().unwrap());
    outlast(&rt, |tx| {
        other.spawn(async move {
            time::sleep(PAUSE).await;
            tx.try_send(()).unwrap();
        });
    });
    drop(other);
    hang(&rt);
}

fn a_stall_callback_comes_first(builder: Builder) {
    let ((release, released), (tx, rx)) = (mpsc::channel(), chan::bounded(1));
    let report = move |_: &_| {
        if release.send(()).is_ok() {
            thread::sleep(PAUSE);
            tx.try_send(()).unwrap();
        }
    };
    let rt = builder.on_stall(Duration::from_millis(10), report).build().unwrap();
    rt.go(move || released.recv());
    rt.block_on(rx.recv());
    hang(&rt);
}
