//! Timers fire whatever the other Gs are doing.

use crate::common::on_every_backend;
use crate::support::{HOUR, MS, poll_with, reporting_waker};
use gmp_runtime::Preemption::{self, Adaptive, Detach, Off, Suspend};
use gmp_runtime::{Runtime, blocking, time, yield_now};
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};
use std::task::Poll;
use std::time::{Duration, Instant};

const MODES: [Preemption; 4] = [Adaptive, Detach, Suspend, Off];

fn in_modes(modes: &[Preemption], procs: usize, mut test: impl FnMut(Runtime)) {
    on_every_backend(|builder| {
        for &mode in modes {
            println!("with {mode:?}");
            test(builder.clone().procs(procs).preemption(mode).build().unwrap());
        }
    });
}

/// On one P, `step` is awaited in a loop until a sleeper has woken.
fn sleeper_wakes_beside<F: Future<Output: Send> + Send + 'static>(step: fn() -> F) {
    in_modes(&[Adaptive, Off], 1, |rt| {
        let (send, receive) = mpsc::channel();
        let looper = rt.spawn(async move {
            while receive.try_recv().is_err() {
                step().await;
            }
        });
        let began = Instant::now();
        rt.spawn(async move {
            time::sleep(10 * MS).await;
            send.send(()).unwrap();
        });
        rt.block_on(looper).unwrap();
        assert!(began.elapsed() >= 10 * MS);
    });
}

#[test]
fn a_sleeper_wakes_beside_a_g_that_tries_and_yields() {
    sleeper_wakes_beside(yield_now);
}

#[test]
fn a_sleeper_wakes_beside_a_loop_of_elapsed_sleeps() {
    sleeper_wakes_beside(|| time::sleep(Duration::ZERO));
}

#[test]
fn a_sleeper_wakes_beside_a_loop_of_due_ticks() {
    sleeper_wakes_beside(|| async { time::ticker(Duration::ZERO).tick().await });
}

#[test]
fn a_sleeper_wakes_beside_a_loop_of_tiny_sleeps() {
    sleeper_wakes_beside(|| time::sleep(Duration::from_micros(2)));
}

#[test]
fn a_sleeper_wakes_beside_a_future_that_wakes_itself_for_ever() {
    in_modes(&MODES, 1, |rt| {
        let restless = rt.spawn(poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        rt.block_on(rt.spawn(async { time::sleep(5 * MS).await })).unwrap();
        restless.abort();
        assert!(rt.block_on(restless).unwrap_err().is_cancelled());
    });
}

/// A way to wait for a wake without yielding.
type Stall = fn(Receiver<Instant>) -> Instant;

const HOG: Stall = |wakes| loop {
    if let Ok(at) = wakes.try_recv() {
        return at;
    }
};
const BLOCK: Stall = |wakes| wakes.recv().unwrap();
const DECLARE: Stall = |wakes| blocking(|| wakes.recv().unwrap());

/// A G arms a timer on its own P, then stalls there until the timer has fired.
fn fires_behind(rt: &Runtime, stall: Stall) {
    let stalled = rt.spawn(async move {
        let (mut sleep, (waker, wakes)) = (time::sleep(HOUR), reporting_waker());
        assert!(poll_with(&mut sleep, &waker).is_pending());
        sleep.reset(Instant::now() + 2 * MS);
        assert!(stall(wakes) >= sleep.deadline());
    });
    rt.block_on(stalled).unwrap();
}

#[test]
fn an_idle_p_fires_the_timers_of_a_stalled_one() {
    in_modes(&MODES, 2, |rt| [HOG, BLOCK, DECLARE].into_iter().for_each(|s| fires_behind(&rt, s)));
}

#[test]
fn a_busy_p_fires_the_timers_of_a_stalled_one() {
    in_modes(&MODES, 2, |rt| {
        let done = Arc::new(AtomicBool::new(false));
        let yielder = |done: Arc<AtomicBool>| async move {
            while !done.load(Relaxed) {
                yield_now().await;
            }
        };
        let busy = [(); 4].map(|()| rt.spawn(yielder(Arc::clone(&done))));
        [HOG, BLOCK, DECLARE].into_iter().for_each(|stall| fires_behind(&rt, stall));
        done.store(true, Relaxed);
        busy.into_iter().for_each(|g| rt.block_on(g).unwrap());
    });
}

#[test]
fn the_only_p_is_taken_from_a_hog_for_its_timers() {
    in_modes(&[Adaptive, Detach, Suspend], 1, |rt| fires_behind(&rt, HOG));
}

#[test]
fn the_only_p_is_taken_from_a_blocked_g_for_its_timers() {
    in_modes(&MODES, 1, |rt| [BLOCK, DECLARE].into_iter().for_each(|s| fires_behind(&rt, s)));
}
