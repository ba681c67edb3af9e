//! A child process: it runs each seed that it reads, and watches the round for hangs and leaks.

use crate::plan::Plan;
use crate::resources::Resources;
use crate::world::ExpectedPanic;
use crate::{inject, ledger, round};
use anyhow::Result;
use gmp_runtime::{Handle, spawn, time};
use std::backtrace::Backtrace;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, io, panic, process, thread};

pub const FLAG: &str = "--worker";
pub const PASSED: &str = "passed:";

/// The time limit is counted in ticks, so time for which the process is stopped does not use it up.
const TICK: Duration = Duration::from_millis(1);
const PATIENCE: u32 = 8000;

/// The kernel ends a round after this long, in case the watch is stuck too.
const BACKSTOP_SECONDS: u32 = 120;

pub fn serve() -> Result<()> {
    // SAFETY: the call takes only numbers. A stopped worker must not outlive its supervisor.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    // The runtime would contain a failed assertion, so every panic that is not planned is fatal.
    panic::set_hook(Box::new(|info| {
        if !info.payload().is::<ExpectedPanic>() {
            eprintln!("{info}\n{}", Backtrace::capture());
            process::exit(1);
        }
    }));
    inject::install_handler();
    let seeds = io::stdin().lines();
    let _stdout = io::stdout();
    warm_up();
    let start = Resources::now();
    for seed in seeds {
        // SAFETY: the call takes only a number.
        unsafe { libc::alarm(BACKSTOP_SECONDS) };
        let made = ledger::made();
        watch(Plan::new(seed?.parse()?));
        await_return_to(&start);
        let counts: String = inject::take_counts().map(|count| format!(" {count}")).collect();
        println!("{PASSED} {}{counts}", ledger::made() - made);
    }
    Ok(())
}

/// Allocates what the process keeps: the default runtime, and room for its timers.
fn warm_up() {
    let sleepers: Vec<_> = (0..256).map(|_| spawn(time::sleep(20 * TICK))).collect();
    sleepers.into_iter().for_each(|sleeper| sleeper.wait().expect("it only sleeps"));
    // A thread that is being created would be miscounted.
    while let stats = Handle::current().stats()
        && stats.idle_threads < stats.threads
    {
        thread::sleep(TICK);
    }
}

fn watch(plan: Plan) {
    let (runtimes, (running, ended)) = (&Mutex::new(Vec::new()), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            round::play(plan, |handle| runtimes.lock().unwrap().push(handle.clone()));
            drop(running);
        });
        let mut detector = HangDetector::default();
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if detector.is_spent() {
                give_up("hang: the round makes no progress", &runtimes.lock().unwrap());
            }
        }
    });
    inject::Rates::default().apply(0);
}

fn await_return_to(start: &Resources) {
    let mut detector = HangDetector::default();
    while let now = Resources::now()
        && !now.is_back_to(start)
    {
        if detector.is_spent() {
            give_up(&format!("leak: the process began with {start:?}\nand now has {now:?}"), &[]);
        }
        thread::sleep(TICK);
    }
}

#[derive(Default)]
struct HangDetector {
    dropped: usize,
    still_ticks: u32,
}

impl HangDetector {
    /// Counts a tick, and starts afresh if a token has been dropped since the last.
    fn is_spent(&mut self) -> bool {
        let dropped = ledger::dropped();
        self.still_ticks = if dropped == self.dropped { self.still_ticks + 1 } else { 0 };
        self.dropped = dropped;
        self.still_ticks > PATIENCE
    }
}

fn give_up(reason: &str, runtimes: &[Handle]) -> ! {
    eprintln!("{reason}\nlive values: {:#?}", ledger::alive());
    for thread in fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        let read = |file| fs::read_to_string(thread.path().join(file)).unwrap_or_default();
        eprintln!("thread {} waits in {}", read("comm").trim(), read("wchan"));
    }
    for runtime in runtimes {
        eprintln!("{}\n{}", runtime.dump(), runtime.stats());
    }
    process::exit(1)
}
