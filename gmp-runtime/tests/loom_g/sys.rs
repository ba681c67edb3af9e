//! What the G pool imports. Under loom every cell comes from the allocator, so none of it is reached.

#[path = "../../src/sys/posix/memory.rs"]
mod memory;
#[path = "../loom_stand_ins/sys.rs"]
mod time;

pub(crate) use memory::{Mapping, page_size};
pub(crate) use time::now;

impl Mapping {
    pub fn prefault(&self) {}

    pub fn forbid_huge_pages(&self) {}
}
