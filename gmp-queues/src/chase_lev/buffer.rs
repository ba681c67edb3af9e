//! The circular array of a Chase-Lev deque.

use std::ptr;

use crate::sync::{AtomicPtr, Canary, Relaxed};

/// Slots addressed by position, modulo the capacity. It does not own the items in them.
// Everyone reads this header on every access, so it must not share a line with slots.
#[repr(align(128))]
#[derive(Debug)]
pub struct Buffer {
    slots: Box<[AtomicPtr<()>]>,
    canary: Canary,
}

impl Buffer {
    pub(super) fn new(capacity: usize) -> Box<Self> {
        assert!(capacity.is_power_of_two());
        let slots = (0..capacity).map(|_| AtomicPtr::new(ptr::null_mut())).collect();
        Box::new(Self { slots, canary: Canary::default() })
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    fn slot(&self, position: u64) -> &AtomicPtr<()> {
        self.canary.read();
        // SAFETY: the length is a power of two, so the masked index is below it.
        unsafe { self.slots.get_unchecked(position as usize & (self.slots.len() - 1)) }
    }

    #[inline]
    pub(super) fn read(&self, position: u64) -> *mut () {
        // Ordering: Relaxed, since the deque's own words order all accesses to slots.
        self.slot(position).load(Relaxed)
    }

    #[inline]
    pub(super) fn write(&self, position: u64, word: *mut ()) {
        // Ordering: as in `read`.
        self.slot(position).store(word, Relaxed);
    }
}
