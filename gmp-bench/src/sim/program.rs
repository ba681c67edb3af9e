//! What a G does, as data, so that the simulator and the real runtime run the same thing.

use std::sync::Arc;

use gmp_core::{Nanos, Priority};

/// The steps of one G.
pub(super) type Program = Arc<[Op]>;

/// The number of a channel, which holds any number of messages and has one receiver.
pub(super) type ChannelId = usize;

#[derive(Clone, Debug)]
pub(super) enum Op {
    Compute(Nanos),
    Yield,
    /// Waits on a timer.
    Sleep(Nanos),
    /// Puts the thread to sleep, inside `blocking` if it is `declared`.
    Block {
        time: Nanos,
        declared: bool,
    },
    Spawn(Program),
    /// The same, but the G does not inherit its priority.
    SpawnWith(Priority, Program),
    /// Spawns a G that nobody joins, and that repeats its program until the root G ends.
    Background(Program),
    /// Waits for each G that this one has spawned, in order.
    Join,
    Send(ChannelId),
    Receive(ChannelId),
}

/// A whole program: its time is that of the root G.
#[derive(Clone, Debug)]
pub struct Script {
    pub(super) root: Program,
    pub(super) channels: usize,
}

/// A program that spawns a G for each of `children` and joins them.
pub(super) fn fork_and_join(children: impl IntoIterator<Item = Program>) -> Program {
    children.into_iter().map(Op::Spawn).chain([Op::Join]).collect()
}
