//! Where timers keep their wakers: slots with fixed numbers, in pages that are freed when empty.

use gmp_core::tuning::{TIMER_PAGE, TIMERS_KEPT};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU64;
use std::task::Waker;
use std::{array, mem};

/// Names one timer. After that has fired or been cancelled, it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimerKey {
    pub(super) slot: u32,
    serial: NonZeroU64,
}

struct Page {
    /// A timer's place in the heap or, for a free slot, the offset of the next free one. Each move
    /// in the heap writes here, so they are packed together.
    links: [u32; TIMER_PAGE],
    occupants: [Option<(NonZeroU64, Waker)>; TIMER_PAGE],
    /// `TIMER_PAGE` if there is none.
    first_free: usize,
    used: usize,
    /// Whether it is in `with_room`.
    listed: bool,
}

#[derive(Default)]
pub(super) struct TimerSlots {
    pages: Vec<Option<Box<Page>>>,
    /// Every page that is freed or has room, and perhaps some that have filled up since. The lowest
    /// is filled first, so that the others drain.
    with_room: BinaryHeap<Reverse<usize>>,
    /// The last page freed, for a count of timers that hovers at a page's edge.
    spare: Option<Box<Page>>,
    issued: u64,
}

impl Page {
    fn empty() -> Box<Self> {
        let links = array::from_fn(|offset| offset as u32 + 1);
        let occupants = [const { None }; TIMER_PAGE];
        Box::new(Self { links, occupants, first_free: 0, used: 0, listed: true })
    }
}

/// A slot's page, and its offset there.
#[inline]
fn locate(slot: u32) -> (usize, usize) {
    (slot as usize / TIMER_PAGE, slot as usize % TIMER_PAGE)
}

impl TimerSlots {
    #[inline]
    pub fn insert(&mut self, waker: Waker, place: usize) -> TimerKey {
        let serial = NonZeroU64::MIN.saturating_add(self.issued);
        self.issued += 1;
        loop {
            if let Some(&Reverse(number)) = self.with_room.peek()
                && let Some(Some(page)) = self.pages.get_mut(number)
                && let offset @ ..TIMER_PAGE = page.first_free
            {
                page.occupants[offset] = Some((serial, waker));
                page.first_free = mem::replace(&mut page.links[offset], place as u32) as usize;
                page.used += 1;
                return TimerKey { slot: (number * TIMER_PAGE + offset) as u32, serial };
            }
            self.make_room();
        }
    }

    /// The timer's place in the heap and its waker, if it is still here.
    #[inline]
    pub fn find(&mut self, key: TimerKey) -> Option<(usize, &mut Waker)> {
        let (number, offset) = locate(key.slot);
        let page = self.pages.get_mut(number)?.as_deref_mut()?;
        let (serial, waker) = page.occupants[offset].as_mut()?;
        (*serial == key.serial).then_some((page.links[offset] as usize, waker))
    }

    #[inline]
    pub fn set_place(&mut self, slot: u32, place: usize) {
        let (number, offset) = locate(slot);
        self.page(number).links[offset] = place as u32;
    }

    #[inline]
    pub fn remove(&mut self, slot: u32) -> Option<Waker> {
        let (number, offset) = locate(slot);
        let page = self.page(number);
        page.links[offset] = mem::replace(&mut page.first_free, offset) as u32;
        page.used -= 1;
        let (occupant, is_empty) = (page.occupants[offset].take(), page.used == 0);
        if !mem::replace(&mut page.listed, true) {
            self.list(number);
        }
        if is_empty && number >= TIMERS_KEPT / TIMER_PAGE {
            self.free_page(number);
        }
        occupant.map(|(_, waker)| waker)
    }

    #[inline]
    fn page(&mut self, number: usize) -> &mut Page {
        self.pages[number].as_mut().expect("a page in use is allocated")
    }

    #[cold]
    fn list(&mut self, number: usize) {
        self.with_room.push(Reverse(number));
    }

    /// Takes one step towards a first listed page that has a free slot.
    #[cold]
    fn make_room(&mut self) {
        match self.with_room.peek().and_then(|lowest| self.pages.get_mut(lowest.0)) {
            Some(Some(full)) => {
                full.listed = false;
                self.with_room.pop();
            }
            Some(freed) => *freed = Some(self.spare.take().unwrap_or_else(Page::empty)),
            None => {
                let end = self.pages.len();
                assert!(
                    end < u32::MAX as usize / TIMER_PAGE,
                    "too many timers: a P holds under 2^32"
                );
                // Whatever is listed lies past the end.
                self.with_room.clear();
                self.list(end);
                self.pages.push(None);
            }
        }
    }

    #[cold]
    fn free_page(&mut self, number: usize) {
        self.spare = self.pages[number].take();
        while self.pages.pop_if(|last| last.is_none()).is_some() {}
        let end = self.pages.len();
        if end < self.pages.capacity() / 4 {
            self.pages.shrink_to(2 * end);
            self.with_room.retain(|number| number.0 < end);
            self.with_room.shrink_to(2 * end);
        }
    }
}
