//! The simulator, and the scheduler as the simulator sees it.

mod command;
mod invariants;
mod scaling;
