//! The buffers into which the scheduler records a trace.

mod track;

pub(crate) use track::Track;

use crate::g::{GId, Label};
use crate::sys::Ticks;
use gmp_core::{Event, MachineId};
use std::sync::Arc;

/// One event of a trace.
#[derive(Debug)]
pub(crate) struct Record {
    pub at: Ticks,
    pub what: What,
}

/// What happened. Most of these begin a slice, which lasts until the track's next one, so a switch
/// between Gs reads the clock once.
#[derive(Debug)]
pub(crate) enum What {
    Run {
        g: GId,
        label: Label,
        name: Option<Arc<str>>,
        machine: u32,
        /// The lengths of the P's queue and the global one.
        queued: [u32; 2],
    },
    /// A thread got a P in the middle of a G, or of a waker if there is none. The G's name is left
    /// out, since a signal handler cannot look it up.
    Resume {
        g: Option<(GId, Label)>,
        machine: MachineId,
    },
    Chore(Chore),
    /// A G was spawned or woken.
    Wake(GId),
    Policy(Event),
    /// The buffer was full from here to the next [`What::Recovered`].
    Dropped(u64),
    Recovered,
}

/// What a P does when it is neither idle nor running a G.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Chore {
    Spinning,
    Timers,
    Netpoll,
    /// It is on its way to a thread that waits in the middle of a G.
    HandOver,
    /// A caller of `block_on` has borrowed it.
    Guest,
}

/// The tracks of one runtime.
#[derive(Debug)]
pub(crate) struct Tracks {
    pub procs: Box<[Arc<Track>]>,
    /// For threads that hold no P.
    pub outside: Track,
}

impl Tracks {
    pub fn new(procs: usize) -> Self {
        Self { procs: (0..procs).map(|_| Arc::default()).collect(), outside: Track::default() }
    }

    /// Each P's track, in order, and then the one for threads with no P.
    pub fn all(&self) -> impl Iterator<Item = &Track> {
        self.procs.iter().map(|track| &**track).chain([&self.outside])
    }
}
