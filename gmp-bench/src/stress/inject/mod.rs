//! Delays and faults, injected from outside the runtime.
//!
//! All of this can run in a signal handler or on a stackful G, so it takes no lock, allocates
//! nothing and has no thread-local.

mod queue;
mod signal_delay;
mod symbols;

pub use queue::Delayed;
pub use signal_delay::{install_handler, maybe_delay_by_signal};
pub use symbols::mapped_bytes;

use fastrand::Rng;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::{Duration, Instant};
use std::{fmt, hint, thread};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    CallDelay,
    QueueDelay,
    SignalDelay,
    Interrupt,
    NoThread,
    NoStack,
    NoEpoll,
    NoPwait2,
    NoAlarm,
}

pub const FAULTS: [Fault; 9] = {
    use Fault::*;
    [CallDelay, QueueDelay, SignalDelay, Interrupt, NoThread, NoStack, NoEpoll, NoPwait2, NoAlarm]
};

static RATES: [AtomicU8; FAULTS.len()] = [const { AtomicU8::new(0) }; FAULTS.len()];
static STRUCK: [AtomicU64; FAULTS.len()] = [const { AtomicU64::new(0) }; FAULTS.len()];
static THREADS_LEFT: AtomicU64 = AtomicU64::new(u64::MAX);
static DICE: AtomicU64 = AtomicU64::new(0);

/// How often each fault strikes, in 256ths of its chances.
#[derive(Clone, Copy, Default)]
pub struct Rates([u8; FAULTS.len()]);

impl Rates {
    pub fn new(rate: impl FnMut(Fault) -> u8) -> Self {
        Self(FAULTS.map(rate))
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.0[fault as usize] > 0
    }

    pub fn apply(self, seed: u64) {
        DICE.store(seed, Relaxed);
        RATES.iter().zip(self.0).for_each(|(shared, rate)| shared.store(rate, Relaxed));
    }
}

impl fmt::Debug for Rates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(FAULTS.iter().zip(self.0).filter(|(_, rate)| *rate > 0)).finish()
    }
}

/// Makes the OS refuse every thread after that many more.
pub fn limit_threads(more: Option<usize>) {
    THREADS_LEFT.store(more.map_or(u64::MAX, |more| more as u64), Relaxed);
}

fn refuses_thread() -> bool {
    let is_spent = THREADS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err();
    STRUCK[Fault::NoThread as usize].fetch_add(is_spent.into(), Relaxed);
    is_spent || strikes(Fault::NoThread)
}

/// How many times each fault has struck since the last call.
pub fn take_counts() -> impl Iterator<Item = u64> {
    STRUCK.iter().map(|count| count.swap(0, Relaxed))
}

/// Threads may draw the same number. An atomic update would be a fence, and hide missing ones.
fn roll(sides: u64) -> u64 {
    let mut rng = Rng::with_seed(DICE.load(Relaxed));
    let number = rng.u64(..sides);
    DICE.store(rng.get_seed(), Relaxed);
    number
}

fn strikes(fault: Fault) -> bool {
    let rate = RATES[fault as usize].load(Relaxed);
    let struck = rate > 0 && roll(256) < rate.into();
    if struck {
        STRUCK[fault as usize].fetch_add(1, Relaxed);
    }
    struck
}

fn maybe_delay(fault: Fault) {
    if strikes(fault) {
        delay();
    }
}

fn delay() {
    match roll(256) {
        // Long enough for sysmon to take the thread for blocked.
        0 => thread::sleep(Duration::from_micros(roll(4000))),
        1..32 => thread::sleep(Duration::from_micros(roll(100))),
        32..48 => thread::yield_now(),
        _ => spin(Duration::from_nanos(roll(20_000))),
    }
}

pub fn spin(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        hint::spin_loop();
    }
}
