//! Numbered items that count their drops. They own no memory, so a queue that hands one out twice
//! fails an assertion and does not corrupt the heap.

use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::ThinPtr;

#[derive(Debug)]
struct Entry {
    id: usize,
    drops: AtomicUsize,
}

/// What the suite puts in a queue. Its pointer is tagged, as [`ThinPtr`] allows.
#[derive(Debug)]
pub struct Item(&'static Entry);

impl Item {
    pub(super) fn id(&self) -> usize {
        self.0.id
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.0.drops.fetch_add(1, Relaxed);
    }
}

// SAFETY: entries are never freed, and `from_raw` takes off the tag that `into_raw` adds.
unsafe impl ThinPtr for Item {
    fn into_raw(self) -> NonNull<()> {
        let entry = NonNull::from(std::mem::ManuallyDrop::new(self).0);
        entry.cast().map_addr(|address| address | 1)
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        // SAFETY: without its tag, `raw` is the reference that `into_raw` began with.
        Self(unsafe { &*raw.as_ptr().map_addr(|address| address & !1).cast() })
    }
}

/// Entries must outlive any item that a faulty queue keeps, so they are reused and never freed.
fn spare_entries() -> MutexGuard<'static, Vec<&'static [Entry]>> {
    static SPARE: Mutex<Vec<&'static [Entry]>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Issues items numbered from zero. When it is dropped, it checks that each was dropped exactly
/// once, so declare it before the queues.
pub(super) struct Ledger {
    entries: &'static [Entry],
    issued: usize,
}

impl Ledger {
    pub(super) fn new(most_items: usize) -> Self {
        let mut spare = spare_entries();
        let entries = match spare.iter().position(|entries| entries.len() >= most_items) {
            Some(found) => spare.swap_remove(found),
            None => {
                let ids = 0..most_items.next_power_of_two();
                ids.map(|id| Entry { id, drops: AtomicUsize::new(0) }).collect::<Vec<_>>().leak()
            }
        };
        Self { entries, issued: 0 }
    }

    pub(super) fn issue(&mut self) -> Item {
        self.issued += 1;
        Item(&self.entries[self.issued - 1])
    }

    pub(super) fn issued(&self) -> usize {
        self.issued
    }

    pub(super) fn drops(&self) -> usize {
        self.entries[..self.issued].iter().map(|entry| entry.drops.load(Relaxed)).sum()
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for Entry { id, drops } in &self.entries[..self.issued] {
            let drops = drops.swap(0, Relaxed);
            assert!(drops == 1, "item {id} was dropped {drops} times");
        }
        spare_entries().push(self.entries);
    }
}
