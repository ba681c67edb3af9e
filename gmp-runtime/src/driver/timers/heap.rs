//! Timers in the order that they fire: a 4-ary min-heap, as in Go.
//!
//! Each timer's slot records its place in the heap, so cancelling removes it at once. Go only marks
//! it, and later stops to purge the whole heap.
//!
//! Most timers are timeouts that are cancelled young. So new ones wait unordered at the end of the
//! array, where arming and cancelling take constant time, until the order is needed.

use super::slots::{TimerKey, TimerSlots};
use gmp_core::tuning::{TIMER_HEAP_ARITY, TIMERS_KEPT, TIMERS_UNORDERED};
use gmp_core::{NEVER, Nanos};
use std::task::Waker;
use std::{hint, iter};

/// The deadline, then the sequence number that breaks ties, then the slot: one comparison orders two timers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u128);

impl Entry {
    fn new(deadline: Nanos, sequence: u32, slot: u32) -> Self {
        Self(u128::from(deadline) << 64 | u128::from(sequence) << 32 | u128::from(slot))
    }

    fn deadline(self) -> Nanos {
        (self.0 >> 64) as Nanos
    }

    fn slot(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Default)]
pub(super) struct Heap {
    entries: Vec<Entry>,
    /// How many of the entries, from the first, form a heap.
    ordered: usize,
    slots: TimerSlots,
    /// That of the timer armed last.
    pub(super) sequence: u32,
}

impl Heap {
    pub fn earliest(&mut self) -> Nanos {
        self.order_all();
        self.entries.first().map_or(NEVER, |first| first.deadline())
    }

    #[inline]
    pub fn insert(&mut self, deadline: Nanos, waker: Waker) -> TimerKey {
        let sequence = self.next_sequence();
        if self.entries.len() - self.ordered == TIMERS_UNORDERED {
            self.order_all();
        }
        let key = self.slots.insert(waker, self.entries.len());
        self.entries.push(Entry::new(deadline, sequence, key.slot));
        key
    }

    #[inline]
    pub fn remove(&mut self, key: TimerKey) -> Option<Waker> {
        let (place, _) = self.slots.find(key)?;
        self.remove_at(place, key.slot)
    }

    /// Returns whether the timer is still here. Among equal deadlines it now comes last.
    pub fn reschedule(&mut self, key: TimerKey, deadline: Nanos) -> bool {
        let entry = Entry::new(deadline, self.next_sequence(), key.slot);
        let place = self.slots.find(key).map(|(place, _)| place);
        place.map(|place| self.replace(place, entry)).is_some()
    }

    pub fn waker_mut(&mut self, key: TimerKey) -> Option<&mut Waker> {
        self.slots.find(key).map(|(_, waker)| waker)
    }

    pub fn pop_due(&mut self, now: Nanos) -> Option<Waker> {
        self.order_all();
        let first = *self.entries.first().filter(|first| first.deadline() <= now)?;
        self.remove_at(0, first.slot())
    }

    /// Removes every timer, in no particular order.
    pub fn drain(&mut self) -> impl Iterator<Item = Waker> {
        iter::from_fn(|| {
            let last = *self.entries.last()?;
            self.remove_at(self.entries.len() - 1, last.slot())
        })
    }

    #[inline(never)]
    fn order_all(&mut self) {
        while let Some(&entry) = self.entries.get(self.ordered) {
            self.sift_up(self.ordered, entry);
            self.ordered += 1;
        }
    }

    #[inline]
    fn remove_at(&mut self, mut place: usize, slot: u32) -> Option<Waker> {
        if place < self.ordered {
            // The heap's last entry fills the hole, which moves to the unordered part.
            self.ordered -= 1;
            self.replace(place, self.entries[self.ordered]);
            place = self.ordered;
        }
        if let Some(last) = self.entries.pop()
            && place < self.entries.len()
        {
            self.put(place, last);
        }
        let capacity = self.entries.capacity();
        if capacity > TIMERS_KEPT && self.entries.len() < capacity / 4 {
            self.entries.shrink_to(capacity / 2);
        }
        self.slots.remove(slot)
    }

    #[inline(never)]
    fn replace(&mut self, place: usize, entry: Entry) {
        if place >= self.ordered {
            self.put(place, entry);
        } else if entry < self.entries[place] {
            self.sift_up(place, entry);
        } else {
            self.sift_down(place, entry);
        }
    }

    #[inline]
    fn sift_up(&mut self, mut hole: usize, entry: Entry) {
        while hole > 0 {
            let parent = (hole - 1) / TIMER_HEAP_ARITY;
            if self.entries[parent] < entry {
                break;
            }
            self.put(hole, self.entries[parent]);
            hole = parent;
        }
        self.put(hole, entry);
    }

    fn sift_down(&mut self, mut hole: usize, entry: Entry) {
        while let Some(child) = self.least_child(hole).filter(|&child| self.entries[child] < entry)
        {
            self.put(hole, self.entries[child]);
            hole = child;
        }
        self.put(hole, entry);
    }

    #[inline]
    fn least_child(&self, parent: usize) -> Option<usize> {
        let first = TIMER_HEAP_ARITY * parent + 1;
        let heap = &self.entries[..self.ordered];
        let rest = heap.get(first..)?;
        // Starts the next level's cache misses before it is known which of them is needed.
        if let Some(below) =
            heap.get(TIMER_HEAP_ARITY * first + 1..).and_then(<[_]>::first_chunk::<16>)
        {
            hint::black_box([0, 4, 8, 12, 15].iter().fold(0, |all, &at| all | below[at].slot()));
        }
        let offset = match rest.first_chunk::<TIMER_HEAP_ARITY>() {
            // Arithmetic, since branches on these would be mispredicted half of the time.
            Some(four) => {
                let left = usize::from(four[1] < four[0]);
                let right = 2 + usize::from(four[3] < four[2]);
                [left, right][usize::from(four[right] < four[left])]
            }
            None => (0..rest.len()).min_by_key(|&offset| rest[offset])?,
        };
        Some(first + offset)
    }

    #[inline]
    fn put(&mut self, place: usize, entry: Entry) {
        self.entries[place] = entry;
        self.slots.set_place(entry.slot(), place);
    }

    #[inline]
    fn next_sequence(&mut self) -> u32 {
        if self.sequence == u32::MAX {
            self.renumber();
        }
        self.sequence += 1;
        self.sequence
    }

    /// Starts the turns again from zero, in the same order. A sorted array is a heap.
    #[cold]
    fn renumber(&mut self) {
        self.entries.sort_unstable();
        for place in 0..self.entries.len() {
            let old = self.entries[place];
            self.put(place, Entry::new(old.deadline(), place as u32, old.slot()));
        }
        self.ordered = self.entries.len();
        self.sequence = self.ordered as u32;
    }
}
