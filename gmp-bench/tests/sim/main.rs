//! The simulator, and the policy as the simulator sees it.

mod command;
mod invariants;
mod scaling;
