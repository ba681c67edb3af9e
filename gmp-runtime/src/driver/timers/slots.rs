//! Where timers keep their wakers: slots with fixed numbers, in pages that are freed when empty.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU64;
use std::task::Waker;
use std::{array, mem};

/// Slots in a page, which is then 4 KiB.
const PAGE: usize = 128;
/// Room for this many timers is kept once it has been needed, so ordinary loads never allocate.
pub(super) const KEPT: usize = 2048;

/// Names one timer. After that has fired or been cancelled, it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub(super) slot: u32,
    serial: NonZeroU64,
}

pub(super) struct Slot {
    pub waker: Option<Waker>,
    /// Zero while the slot is free.
    serial: u64,
    /// The timer's place in the heap. In a free slot, the offset of the page's next free one.
    pub link: u32,
}

#[derive(Default)]
struct Page {
    slots: Option<Box<[Slot; PAGE]>>,
    first_free: u32,
    used: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    pages: Vec<Page>,
    /// The pages that are not full. The lowest is filled first, so that the others drain.
    with_room: BinaryHeap<Reverse<u32>>,
    /// The last page freed, for a count of timers that hovers at a page's edge.
    spare: Option<Page>,
    issued: u64,
}

impl Page {
    fn allocate() -> Self {
        let free = |offset| Slot { waker: None, serial: 0, link: offset as u32 + 1 };
        Self { slots: Some(Box::new(array::from_fn(free))), first_free: 0, used: 0 }
    }

    #[inline]
    fn slot(&mut self, offset: usize) -> &mut Slot {
        &mut self.slots.as_mut().expect("a page in use is allocated")[offset % PAGE]
    }
}

impl Slots {
    #[inline]
    pub fn insert(&mut self, waker: Waker) -> Key {
        let number = match self.with_room.peek() {
            Some(&Reverse(number)) if self.is_allocated(number) => number as usize,
            _ => self.open_page(),
        };
        let serial = NonZeroU64::MIN.saturating_add(self.issued);
        self.issued += 1;
        let page = &mut self.pages[number];
        let offset = page.first_free as usize;
        let slot = page.slot(offset);
        (slot.waker, slot.serial) = (Some(waker), serial.get());
        page.first_free = slot.link;
        page.used += 1;
        if page.used as usize == PAGE {
            self.with_room.pop();
        }
        Key { slot: (number * PAGE + offset) as u32, serial }
    }

    #[inline]
    pub fn find(&mut self, key: Key) -> Option<&mut Slot> {
        let index = key.slot as usize;
        let slot = &mut self.pages.get_mut(index / PAGE)?.slots.as_mut()?[index % PAGE];
        (slot.serial == key.serial.get()).then_some(slot)
    }

    /// A slot that is in use.
    #[inline]
    pub fn get(&mut self, index: u32) -> &mut Slot {
        self.pages[index as usize / PAGE].slot(index as usize)
    }

    /// Frees a slot that is in use.
    #[inline]
    pub fn remove(&mut self, index: u32) -> Waker {
        let (number, offset) = (index as usize / PAGE, index as usize % PAGE);
        let page = &mut self.pages[number];
        let next_free = page.first_free;
        let slot = page.slot(offset);
        let waker = slot.waker.take().expect("a slot in use has a waker");
        (slot.serial, slot.link) = (0, next_free);
        page.first_free = offset as u32;
        if page.used as usize == PAGE {
            self.with_room.push(Reverse(number as u32));
        }
        page.used -= 1;
        if page.used == 0 && number >= KEPT / PAGE {
            self.free_page(number);
        }
        waker
    }

    #[inline]
    fn is_allocated(&self, number: u32) -> bool {
        self.pages.get(number as usize).is_some_and(|page| page.slots.is_some())
    }

    /// Allocates the lowest page with room, or a new last one.
    #[cold]
    fn open_page(&mut self) -> usize {
        let end = self.pages.len();
        let number = self.with_room.peek().map_or(end, |lowest| end.min(lowest.0 as usize));
        if number == end {
            assert!(end < u32::MAX as usize / PAGE, "too many timers on one P: the limit is 2^32");
            // Whatever is listed lies past the end.
            self.with_room.clear();
            self.with_room.push(Reverse(end as u32));
            self.pages.push(Page::default());
        }
        self.pages[number] = self.spare.take().unwrap_or_else(Page::allocate);
        number
    }

    #[cold]
    fn free_page(&mut self, number: usize) {
        self.spare = Some(mem::take(&mut self.pages[number]));
        while self.pages.pop_if(|last| last.slots.is_none()).is_some() {}
        let end = self.pages.len();
        if end < self.pages.capacity() / 4 {
            self.pages.shrink_to(2 * end);
            self.with_room.retain(|number| (number.0 as usize) < end);
            self.with_room.shrink_to(2 * end);
        }
    }
}
