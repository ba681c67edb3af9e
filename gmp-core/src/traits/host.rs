//! The platform.

use super::{GlobalQueue, Goroutine, Machine, MachineHandle, Processor};
use crate::primitives::{AtomicWord, Exclusive};
use crate::units::{MachineId, Nanos};

/// What a scheduler runs on: its Gs, Ms and Ps, shared memory, a clock and a network.
///
/// No method may block, allocate or run a user's code, because sysmon and a signal handler call
/// them too.
pub trait Host: Sized {
    /// The Gs.
    type G: Goroutine<Self>;
    /// The Ms. Each lives on its own thread's stack, and may borrow from there.
    type M<'thread>: Machine<Self>;
    /// The Ps.
    type P: Processor<Self>;
    /// A shard of the global queue.
    type Global: GlobalQueue<Self::G>;
    /// What a timer or a socket gives when it is ready, for [`Machine::wake`].
    type Waker;
    /// An atomic 64-bit word.
    type Word: AtomicWord;
    /// A mutex. It is held for a few steps, in which the thread must not be suspended.
    type Lock<T>: Exclusive<T>;
    /// Holds the private part of a P. It needs no lock: the scheduler uses it only on behalf of
    /// the M that holds that P and is in the scheduler, or of sysmon once it has taken the P, and never
    /// in a nested call.
    type HolderOnly<T>: Exclusive<T>;

    /// A sequentially consistent fence.
    fn fence();

    /// The time.
    fn now(&self) -> Nanos;

    /// A number that the calling thread always gets, and that few other threads share.
    fn thread_number(&self) -> usize {
        0
    }

    /// A way to reach the M with that number from any thread.
    fn machine(&self, id: MachineId) -> impl MachineHandle<Self::Word>;

    /// Asks for new Ms, for as long as
    /// [`needs_new_machine`](crate::Scheduler::needs_new_machine) says so.
    fn request_machines(&self);

    /// How many more Ms can be made, as far as the host knows.
    fn machines_left(&self) -> usize {
        usize::MAX
    }

    /// Whether there is one M, guests aside, and no other will be made.
    fn has_only_one_machine(&self) -> bool {
        false
    }

    /// Ends sysmon's current sleep, or else its next one. It may take a fraction of a round.
    fn wake_sysmon(&self);

    /// Undoes that, if it has not taken effect.
    fn let_sysmon_sleep(&self) {}

    /// Whether any socket is open, so that polling the network could find work.
    fn has_sockets(&self) -> bool;

    /// Whether polling the network now would find an event. It consumes none.
    fn network_ready(&self) -> bool;

    /// Whether a poll has been asleep on a lock since the last call. A suspended M may hold that.
    fn poll_is_stuck(&self) -> bool {
        false
    }
}
