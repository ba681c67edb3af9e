//! What the policy needs from the world that it runs in.

use crate::{GlobalQueue, NextSlot, RunQueue, Tenure};
use std::sync::atomic::Ordering;

/// A duration, or a time on the host's monotonic clock, in nanoseconds.
pub type Nanos = u64;

/// A deadline that does not come.
pub const NEVER: Nanos = Nanos::MAX;

/// A P's number, from zero.
pub type ProcId = usize;

/// An M's number, from zero. The number of a retired M is used again.
pub type MachineId = usize;

/// A G, as it stands in a queue: the right to run it once.
pub trait Goroutine: Sized {
    /// Stands for the G that is stopped in mid-run on `machine`, waiting for a P.
    fn pinned(machine: MachineId) -> Self;

    /// The M that alone can run this G, if there is one. Go: `g.lockedm`.
    fn pinned_to(&self) -> Option<MachineId>;
}

/// The host's part of a P: its kind of queue, its timers and its books.
pub trait Processor<G> {
    /// The local queue.
    type Queue: RunQueue<G>;

    /// The `runnext` slot.
    type Slot: NextSlot<G>;

    /// A time no later than this P's earliest timer, or [`NEVER`].
    fn next_timer(&self) -> Nanos;

    /// Notes what happened to this P. Only the P's holder calls this.
    fn record(&self, event: Event);
}

/// Something that happened to a P.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// It picked a G.
    Ran,
    /// It took Gs from another P.
    Stole {
        /// That P.
        victim: ProcId,
        /// How many it took.
        count: usize,
    },
    /// Its queue was full, and half went to the global queue.
    Overflowed,
    /// It found no work and went idle.
    Parked,
    /// It left an M that was blocked, or about to block.
    HandedOff,
    /// It left an M whose G had used up its time slice.
    Preempted,
}

/// The Ms: the threads that carry out the policy, with their atomics and their clock.
///
/// No method may block, allocate or run a user's code, because sysmon and a signal handler call
/// them too.
pub trait Machine: Sized {
    /// The Gs that they run.
    type G: Goroutine;
    /// The Ps that they hold.
    type P: Processor<Self::G>;
    /// The global queue.
    type Global: GlobalQueue<Self::G>;
    /// An atomic 64-bit word.
    type Word: AtomicWord;
    /// A mutex.
    type Lock<T>: Lock<T>;

    /// A sequentially consistent fence.
    fn fence();

    /// The time.
    fn now(&self) -> Nanos;

    /// Ends `machine`'s current park, or else its next one.
    fn unpark(&self, machine: MachineId);

    /// Asks for new Ms, for as long as [`Scheduler::hiring`](crate::Scheduler::hiring) says.
    fn request_machines(&self);

    /// Ends sysmon's current sleep, or else its next one.
    fn wake_sysmon(&self);

    /// Whether any socket is open, so that polling the network could find work.
    fn has_sockets(&self) -> bool;
}

/// Ms that sysmon can inspect and interrupt.
pub trait Monitored: Machine {
    /// The word through which `machine` holds its P.
    fn tenure(&self, machine: MachineId) -> &Tenure<Self::Word>;

    /// Whether `machine` is asleep in the kernel, as opposed to running or waiting for a core.
    fn is_asleep(&self, machine: MachineId) -> bool;

    /// The CPU time that `machine` has used, if the host can tell. Asking should be cheap.
    fn cpu_time(&self, _machine: MachineId) -> Option<Nanos> {
        None
    }

    /// Arranges that `machine` calls [`Scheduler::suspend`](crate::Scheduler::suspend) once it has
    /// used `after` more CPU time. Returns `false` if that cannot be done.
    fn interrupt(&self, machine: MachineId, after: Nanos) -> bool;

    /// Notes that `machine` runs a G that hogs the CPU.
    fn mark_hog(&self, machine: MachineId);

    /// Whether polling the network now would find an event. It consumes none.
    fn network_ready(&self) -> bool;
}

/// An atomic `u64`, with the meanings of [`std::sync::atomic::AtomicU64`].
pub trait AtomicWord {
    /// A word that holds `value`.
    fn new(value: u64) -> Self;
    /// Reads the word.
    fn load(&self, order: Ordering) -> u64;
    /// Writes the word.
    fn store(&self, value: u64, order: Ordering);
    /// Adds, wrapping, and returns the earlier value.
    fn fetch_add(&self, value: u64, order: Ordering) -> u64;
    /// Subtracts, wrapping, and returns the earlier value.
    fn fetch_sub(&self, value: u64, order: Ordering) -> u64;
    /// A strong compare-and-swap that says whether it stored. A failure is relaxed.
    fn compare_and_set(&self, current: u64, new: u64, order: Ordering) -> bool;
}

/// Implements [`AtomicWord`] for a type with the methods of `AtomicU64`, or a newtype around one.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_atomic_word {
    ($word:ty, $new:expr $(, $field:tt)?) => {
        impl $crate::AtomicWord for $word {
            #[inline]
            fn new(value: u64) -> Self {
                $new(value)
            }
            #[inline]
            fn load(&self, order: ::std::sync::atomic::Ordering) -> u64 {
                self$(.$field)?.load(order)
            }
            #[inline]
            fn store(&self, value: u64, order: ::std::sync::atomic::Ordering) {
                self$(.$field)?.store(value, order);
            }
            #[inline]
            fn fetch_add(&self, value: u64, order: ::std::sync::atomic::Ordering) -> u64 {
                self$(.$field)?.fetch_add(value, order)
            }
            #[inline]
            fn fetch_sub(&self, value: u64, order: ::std::sync::atomic::Ordering) -> u64 {
                self$(.$field)?.fetch_sub(value, order)
            }
            #[inline]
            fn compare_and_set(&self, old: u64, new: u64, order: ::std::sync::atomic::Ordering) -> bool {
                let failure = ::std::sync::atomic::Ordering::Relaxed;
                self$(.$field)?.compare_exchange(old, new, order, failure).is_ok()
            }
        }
    };
}

impl_atomic_word!(std::sync::atomic::AtomicU64, std::sync::atomic::AtomicU64::new);

/// A mutex that is held only for a few steps, none of which allocates.
pub trait Lock<T> {
    /// Wraps `value`.
    fn new(value: T) -> Self;

    /// Runs `f` with the lock held.
    fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R;
}
