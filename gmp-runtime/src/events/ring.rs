//! A buffer of the latest pairs of words, which one thread writes while any other reads.
//!
//! The writer never waits, and overwrites the oldest pair. A reader copies first, and afterwards looks how
//! far the writer has come, to see which of its copies are whole. That is a sequence lock's protocol.

use gmp_queues::sync::{AtomicU64, fence};
use std::collections::TryReserveError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How many pairs a reader copies before each look. A writer that laps it spoils only the rest.
const CHUNK: usize = 1024;

#[derive(Debug)]
pub(crate) struct Ring {
    /// How many pairs have been written. The next may be half written.
    written: AtomicU64,
    /// Their number is a power of two.
    pairs: Box<[[AtomicU64; 2]]>,
}

impl Ring {
    pub fn new(capacity: usize) -> Result<Self, TryReserveError> {
        assert!(capacity.is_power_of_two());
        let mut pairs = Vec::new();
        pairs.try_reserve_exact(capacity)?;
        pairs.resize_with(capacity, || [AtomicU64::new(0), AtomicU64::new(0)]);
        Ok(Self { written: AtomicU64::new(0), pairs: pairs.into() })
    }

    #[inline]
    fn place(&self, number: u64) -> &[AtomicU64; 2] {
        &self.pairs[number as usize & (self.pairs.len() - 1)]
    }

    pub fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    /// Each call must come after the last, as those of a P's holders do.
    #[inline]
    pub fn push(&self, [first, second]: [u64; 2]) {
        let number = self.written();
        let place = self.place(number);
        // Release: a reader that sees either word sees the count that says that the old pair is spoilt.
        fence(Release);
        place[0].store(first, Relaxed);
        place[1].store(second, Relaxed);
        // Release: pairs with the first load in `latest`.
        self.written.store(number + 1, Release);
    }

    /// The whole pairs from number `from` on, newest first, and how many older ones have been overwritten.
    pub fn latest(&self, from: u64) -> (Vec<[u64; 2]>, u64) {
        let (end, capacity) = (self.written.load(Acquire), self.pairs.len() as u64);
        let mut numbers = (from.max(end.saturating_sub(capacity))..end).rev().peekable();
        let mut copies = Vec::new();
        while numbers.peek().is_some() {
            let checked = copies.len() as u64;
            let copy = |number| self.place(number).each_ref().map(|word| word.load(Relaxed));
            copies.extend(numbers.by_ref().take(CHUNK).map(copy));
            // Acquire: pairs with the fence in `push`.
            fence(Acquire);
            let whole = end.saturating_sub((self.written() + 1).saturating_sub(capacity));
            if whole < copies.len() as u64 {
                copies.truncate(whole.max(checked) as usize);
                break;
            }
        }
        let overwritten = end.saturating_sub(from) - copies.len() as u64;
        (copies, overwritten)
    }
}
