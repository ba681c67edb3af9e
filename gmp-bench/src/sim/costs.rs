//! What the simulated machine charges.

use anyhow::{Context, Result};
use gmp_core::Nanos;
use serde::Serialize;

use crate::sample::unknown;

macro_rules! costs {
    ($(#[doc = $meaning:literal] $name:ident = $default:literal,)*) => {
        /// The price of each step, in nanoseconds.
        #[derive(Clone, Copy, Debug, Serialize)]
        #[non_exhaustive]
        pub struct Costs {
            $(#[doc = $meaning] pub $name: Nanos,)*
        }

        impl Default for Costs {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Costs {
            /// Each cost's name, value and meaning.
            pub(super) fn entries(&mut self) -> Vec<(&'static str, &mut Nanos, &'static str)> {
                vec![$((stringify!($name), &mut self.$name, $meaning.trim()),)*]
            }
        }
    };
}

costs! {
    /// A load or store on a line that the core has
    hit = 1,
    /// A locked instruction or a fence
    atomic = 6,
    /// Moving a line that is written, or was last written elsewhere; one core at a time
    line_move = 100,
    /// Copying a line that others have already read; any number of cores at once
    line_copy = 30,
    /// Moving a G's line, when the core's last G was its neighbour and so it was prefetched
    prefetched_move = 40,
    /// Fetching a G that is no longer in the core's first-level cache
    g_fetch = 14,
    /// Reading the clock
    clock = 25,
    /// How long a thread spins on a held lock before it sleeps
    lock_spin = 2_000,
    /// Waking a thread, for the caller
    unpark = 3_500,
    /// From that call, or a deadline, until the thread runs
    wake = 12_000,
    /// Going to sleep, asking whether a thread sleeps, or setting its alarm
    syscall = 2_000,
    /// Creating a thread, for the creator
    new_thread = 40_000,
    /// Making a G and freeing it, apart from its locked instructions
    spawn = 6,
    /// Entering and leaving a G, apart from its locked instructions
    poll = 2,
    /// A send or a receive, apart from its lock and cache line
    message = 3,
}

/// Far beyond any machine, and small enough that the virtual clock cannot overflow.
const LARGEST: Nanos = 10_000_000;

impl Costs {
    /// Applies a setting of the form `name=nanoseconds`.
    pub fn set(&mut self, setting: &str) -> Result<()> {
        let (name, value) =
            setting.split_once('=').with_context(|| format!("`{setting}` is not NAME=NANOS"))?;
        let mut entries = self.entries();
        let Some(at) = entries.iter().position(|entry| entry.0 == name) else {
            return Err(unknown("cost", name, entries.iter().map(|entry| entry.0)));
        };
        *entries[at].1 = (value.parse().ok().filter(|&nanos| nanos <= LARGEST))
            .with_context(|| format!("cost `{name}` must be 0 to {LARGEST} ns, not `{value}`"))?;
        Ok(())
    }
}
