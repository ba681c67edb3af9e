//! What a runtime's own threads cost. A size here is the milliseconds to watch for.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::contender::AsyncRuntime;
use crate::measure::{Metrics, Outcome};
use crate::threads::{self, Switches};

const LONG_SLEEP: Duration = Duration::from_secs(60);

/// Enough that no P runs out of Gs.
const CHAINS_PER_PROC: usize = 8;

pub(super) fn idle<R: AsyncRuntime>(runtime: &R, milliseconds: u64) -> Result<Metrics> {
    let window = Duration::from_millis(milliseconds);
    let (sender, events) = mpsc::channel();
    runtime.detach_from_outside(async move {
        sender.send(()).expect("the caller waits");
        R::sleep_until(Instant::now() + window * 2 + LONG_SLEEP).await;
        drop(sender);
    });
    events.recv().expect("the sleeper starts");
    thread::sleep(window / 2);

    let before = Switches::of_other_threads()?;
    thread::sleep(window);
    let wakeups = Switches::of_other_threads()?.since(&before);
    assert_eq!(events.try_recv(), Err(TryRecvError::Empty), "the sleeper still sleeps");
    Ok(Metrics::default().with("wakeups", wakeups as f64))
}

pub(super) fn sysmon<R: AsyncRuntime>(
    runtime: &R,
    procs: usize,
    milliseconds: u64,
) -> Result<Outcome> {
    let Some(sysmon) = R::MONITOR_THREAD else { return Ok(Outcome::Unsupported) };
    // Leaked, because a count of references would be a cache line for the Ps to fight over.
    let stop: &AtomicBool = Box::leak(Box::default());
    let (sender, events) = mpsc::channel();
    let chains = procs * CHAINS_PER_PROC;
    runtime.run_as_g(async move {
        (0..chains).for_each(|_| spawn_link::<R>(stop, sender.clone()));
    });

    let (start, before) = (Instant::now(), threads::cpu_time_of(sysmon)?);
    thread::sleep(Duration::from_millis(milliseconds));
    let share = (threads::cpu_time_of(sysmon)? - before).div_duration_f64(start.elapsed());
    stop.store(true, Relaxed);
    assert_eq!(events.iter().count(), chains, "every chain ran until it was stopped");
    Ok(Outcome::Measured(Metrics::default().with("sysmon_cpu", share)))
}

fn spawn_link<R: AsyncRuntime>(stop: &'static AtomicBool, ended: Sender<()>) {
    R::detach(async move {
        if stop.load(Relaxed) {
            ended.send(()).expect("the caller waits");
        } else {
            spawn_link::<R>(stop, ended);
        }
    });
}
