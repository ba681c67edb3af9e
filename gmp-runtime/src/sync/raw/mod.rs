//! The protocols under the public types, with no data, no futures and no `unsafe`.

pub(super) mod counter;
pub(super) mod mutex;
pub(super) mod permits;
mod shared_list;

use gmp_queues::sync::AtomicUsize;
use shared_list::SharedList;

// The constructors are here because loom's types cannot be made in a `const fn`.

impl mutex::RawMutex {
    pub const fn new() -> Self {
        Self { state: AtomicUsize::new(0), waiters: SharedList::new() }
    }
}

impl permits::Permits {
    pub const fn new(count: usize) -> Self {
        Self { state: AtomicUsize::new(count), waiters: SharedList::new() }
    }
}

impl counter::Counter {
    pub const fn new() -> Self {
        Self { state: AtomicUsize::new(0), waiters: SharedList::new() }
    }
}
