//! A value for each P, of which more can be made while other threads read. Go: `allp`.

use crate::units::ProcId;
use std::ops::Index;
use std::sync::OnceLock;

/// A list that only grows, and whose values never move. Reading it neither locks nor allocates.
#[derive(Debug)]
pub struct ProcTable<T>(Box<[OnceLock<T>]>);

impl<T> ProcTable<T> {
    /// An empty table that can hold `capacity` values.
    pub fn with_capacity(capacity: usize) -> Self {
        Self((0..capacity).map(|_| OnceLock::new()).collect())
    }

    /// Adds what `make` gives for each missing number below `count`.
    ///
    /// # Panics
    /// If `count` is past the capacity.
    pub fn grow_to(&self, count: usize, mut make: impl FnMut(ProcId) -> T) {
        for (proc, place) in self.0[..count].iter().enumerate() {
            place.get_or_init(|| make(proc));
        }
    }

    /// How many values it has.
    pub fn count(&self) -> usize {
        self.0.partition_point(|place| place.get().is_some())
    }

    /// The value for `proc`, if that has been made.
    #[inline]
    pub fn get(&self, proc: ProcId) -> Option<&T> {
        self.0.get(proc)?.get()
    }

    /// The values, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map_while(OnceLock::get)
    }
}

impl<T> Index<ProcId> for ProcTable<T> {
    type Output = T;

    #[inline]
    fn index(&self, proc: ProcId) -> &T {
        self.get(proc).expect("no P has that number")
    }
}
