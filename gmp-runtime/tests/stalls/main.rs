//! No G can stall the others, whether it blocks or spins, on every backend.

#[path = "../common/mod.rs"]
mod common;

mod blocking;
mod bursts;
mod hogs;
mod preemption;
#[cfg(not(any(gmp_portable, gmp_asan, target_os = "macos")))]
mod safe_points;
mod signals;
mod stress;
mod threads;
