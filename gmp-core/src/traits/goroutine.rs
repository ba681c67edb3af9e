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

    /// How urgent it is. A host in which this can be other than `Normal` must have Ms that are
    /// [instrumented](crate::Machine::is_instrumented).
    fn priority(&self) -> Priority {
        Priority::Normal
    }
}

/// Which Gs run first when more are ready than there are Ps. None of them starves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// Ahead of all others. If such Gs keep a P busy, the others still get about a tenth of its time.
    High,
    /// The default.
    #[default]
    Normal,
    /// When nothing else is ready, and otherwise for about a twentieth of a P's time.
    Low,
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
