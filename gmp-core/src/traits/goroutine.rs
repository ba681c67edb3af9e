//! The G. Go: `g`.

use super::Host;
use crate::units::MachineId;

/// A G that is ready to run. Whoever has this value may run it, once.
pub trait Goroutine<H: Host>: Sized {
    /// Runs the G on `machine` until it waits, yields or ends. It comes back if it is still ready.
    fn run(self, machine: &H::M<'_>) -> Option<Self>;

    /// Stands in a queue for the G that is stopped in mid-run on `machine`, waiting for a P.
    fn pinned(machine: MachineId) -> Self;

    /// The M that alone can go on with this G, if there is one. Go: `g.lockedm`.
    fn pinned_to(&self) -> Option<MachineId>;

    /// Where it comes from, if the host can tell.
    fn origin(&self) -> Option<Origin> {
        None
    }
}

/// Numbers that are equal for Gs which are likely to behave alike when they next run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub [usize; 3]);

/// What made a G ready, which decides where it is queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is new.
    Spawn,
    /// What it waited for has happened.
    Wake,
    /// A G that it joins has ended.
    Join,
    /// It was woken as it ran.
    Yield,
}
