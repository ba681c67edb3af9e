//! Times, and the numbers of Ps and Ms.

/// A duration, or a time on the host's monotonic clock, in nanoseconds.
pub type Nanos = u64;

/// A deadline that does not come.
pub const NEVER: Nanos = Nanos::MAX;

/// A P's number, from zero.
pub type ProcId = usize;

/// An M's number, from zero. The number of a retired M is used again.
pub type MachineId = usize;
