//! What becomes of the other Gs while some hold on to their threads.

use std::fs::File;
use std::hint::black_box;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::fanout::compute;
use super::sum_joined;
use super::time_limit::{self, Stop};
use crate::contender::{AsyncRuntime, block};
use crate::measure::{Metrics, Outcome, lateness_of};

const TICK: Duration = Duration::from_millis(1);

/// A sleeping neighbour looks at the stop flag this often, and never yields in between.
const SLEEP: Duration = Duration::from_millis(10);

const BURST_SLEEP: Duration = Duration::from_millis(100);

/// A runtime that needs longer than this to get each of a burst's sleeps going has starved them.
const BURST_PATIENCE_EACH: Duration = Duration::from_millis(10);

/// What the ticker allocates on each tick, beside hogs that allocate.
const TICK_BYTES: usize = 16 << 10;

/// About 10 µs of work between the lines that a hog prints.
const ROUNDS_PER_LINE: u64 = 5_000;

/// The jobs of a flood, for each tick of the ticker beside it.
const JOBS_PER_TICK: u64 = 10;

/// How a G beside the ticker holds its thread.
#[derive(Clone, Copy)]
pub(super) enum Neighbour {
    Spins,
    Allocates,
    Prints,
    Sleeps,
    DeclaresItsSleep,
}

impl Neighbour {
    async fn hold<R: AsyncRuntime>(self, stop: Stop) -> u64 {
        let sleep = |stop: Stop| {
            while !stop.is_raised() {
                thread::sleep(SLEEP);
            }
        };
        match self {
            // No `spin_loop` hint, at which a hypervisor may take the CPU away.
            Self::Spins => while !stop.is_raised() {},
            Self::Allocates => {
                while !stop.is_raised() {
                    parse_and_format();
                }
            }
            Self::Prints => {
                while !stop.is_raised() {
                    println!("{}", compute(1, ROUNDS_PER_LINE));
                }
            }
            Self::Sleeps => block::<R>(move || sleep(stop)).await,
            Self::DeclaresItsSleep => R::blocking(move || sleep(stop)).await,
        }
        1
    }

    /// What the ticker does on each tick. It needs the lock that these neighbours use.
    fn work_of_tick(self) {
        match self {
            Self::Allocates => drop(black_box(vec![1u8; TICK_BYTES])),
            Self::Prints => println!("tick"),
            Self::Spins | Self::Sleeps | Self::DeclaresItsSleep => {}
        }
    }
}

fn parse_and_format() {
    let line = |number: usize| format!("{number} {}", "x".repeat(number * 40));
    let fields = |line: String| line.split(' ').map(String::from).collect::<Vec<_>>();
    let records: Vec<_> = (0..50).map(line).map(fields).collect();
    assert_eq!(black_box(records)[49][0].parse(), Ok(49));
}

/// Runs `f` with standard output going nowhere, since the sample's figures go there.
pub(super) fn without_stdout<T>(f: impl FnOnce() -> T) -> io::Result<T> {
    let send_to = |file: BorrowedFd<'_>| {
        // SAFETY: the call takes only numbers, and standard output stays open throughout.
        let status = unsafe { libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO) };
        if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    send_to(File::options().write(true).open("/dev/null")?.as_fd())?;
    let output = f();
    send_to(real.as_fd()).map(|()| output)
}

/// Starts 32 hogs that allocate and 100 Gs that block. It returns what stops them.
pub(crate) fn hogs_and_blockers<R: AsyncRuntime>(runtime: &R) -> impl FnOnce() {
    let stop = Stop::default();
    for kind in [Neighbour::Allocates; 32].into_iter().chain([Neighbour::Sleeps; 100]) {
        let neighbour = kind.hold::<R>(stop.clone());
        runtime.detach_from_outside(async { _ = neighbour.await });
    }
    move || stop.raise()
}

/// The ticker is starved if it has not ended after twice the time that its ticks span.
pub(super) fn ticker<R: AsyncRuntime>(
    runtime: &R,
    kind: Neighbour,
    count: u64,
    ticks: u64,
) -> Outcome {
    let (stop, ticks) = (Stop::default(), ticks as u32);
    let shared = stop.clone();
    let ((lateness, neighbours), in_time) =
        time_limit::run(runtime, TICK * ticks * 2, &stop, async move {
            // The clock starts first, so that a stall in the midst of spawning counts too.
            let start = Instant::now();
            let neighbours: Vec<_> =
                (0..count).map(|_| R::spawn(kind.hold::<R>(shared.clone()))).collect();
            (tick::<R>(start, ticks, kind).await, neighbours)
        });
    assert_eq!(runtime.block_on(sum_joined::<R>(neighbours)), count);
    if in_time { Outcome::Measured(Metrics::of_lateness(lateness)) } else { Outcome::Starved }
}

/// Every deadline gets a figure, even one that passed during a stall, so a stall counts in full.
async fn tick<R: AsyncRuntime>(start: Instant, ticks: u32, beside: Neighbour) -> Vec<Duration> {
    let mut lateness = Vec::with_capacity(ticks as usize);
    let mut woke = start;
    for deadline in (1..=ticks).map(|tick| start + TICK * tick) {
        if woke < deadline {
            R::sleep_until(deadline).await;
            beside.work_of_tick();
            woke = Instant::now();
        }
        lateness.push(lateness_of(woke, deadline));
    }
    lateness
}

/// Each job sleeps for half of the ticker's span, unless the ticker has ended before it starts.
pub(super) fn flood<R: AsyncRuntime>(runtime: &R, jobs: u64) -> Metrics {
    let (stop, ticks) = (Stop::default(), jobs.div_ceil(JOBS_PER_TICK) as u32);
    let (start, (ended, endings)) = (Instant::now(), mpsc::channel());
    let ((ticked, lateness), stop_at_end) = (mpsc::channel(), stop.clone());
    runtime.detach_from_outside(async move {
        let lateness = tick::<R>(start, ticks, Neighbour::DeclaresItsSleep).await;
        stop_at_end.raise();
        ticked.send(lateness).expect("the caller waits");
    });
    runtime.block_on(async move {
        for (stop, ended) in (0..jobs).map(|_| (stop.clone(), ended.clone())) {
            R::detach_blocking(move || {
                if !stop.is_raised() {
                    thread::sleep(TICK * ticks / 2);
                }
                ended.send(()).expect("the caller waits");
            });
        }
    });
    let lateness = lateness.recv().expect("the ticker ends");
    assert_eq!(endings.iter().count() as u64, jobs);
    Metrics::of_lateness(lateness)
}

pub(super) fn burst<R: AsyncRuntime>(runtime: &R, sleeps: u64) -> Outcome {
    let stop = Stop::default();
    let shared = stop.clone();
    let time_limit = BURST_SLEEP * 2 + BURST_PATIENCE_EACH * sleeps as u32;
    let ((slept, elapsed), in_time) = time_limit::run(runtime, time_limit, &stop, async move {
        let start = Instant::now();
        let sleepers: Vec<_> =
            (0..sleeps).map(|_| R::spawn(sleep_once::<R>(shared.clone()))).collect();
        (sum_joined::<R>(sleepers).await, start.elapsed())
    });
    if !in_time {
        return Outcome::Starved;
    }
    assert_eq!(slept, sleeps);
    Outcome::Measured(Metrics::default().with("total_time", elapsed.as_nanos() as f64))
}

async fn sleep_once<R: AsyncRuntime>(stop: Stop) -> u64 {
    if stop.is_raised() {
        return 0;
    }
    block::<R>(|| thread::sleep(BURST_SLEEP)).await;
    1
}
