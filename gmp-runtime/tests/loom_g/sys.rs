//! What the G pool imports. Under loom every cell comes from the allocator, so none of it is reached.

#[path = "../../src/sys/posix/memory.rs"]
mod memory;

pub(crate) use memory::{Mapping, page_size};

impl Mapping {
    pub fn prefault(&self) {}

    pub fn forbid_huge_pages(&self) {}
}
