//! The stacks of stackful Gs.
//!
//! A stack is address space in a region, with a guard at its low end. It grows as it is touched. Once
//! it has lain free for a while its pages go back to the kernel, and so does a region with none in use.

use crate::sys::{self, Mapping};
use crate::util::lock::Lock;
use corosensei::stack::StackPointer;
use gmp_core::tuning::{STACK_GUARD, STACK_REGION, STACK_RESERVE};
use slab::Slab;
use std::io;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) struct Stack {
    memory: Arc<Mapping>,
    region: usize,
    bytes: Range<usize>,
}

impl Stack {
    /// Its addresses, from the guard up.
    #[inline]
    pub fn addresses(&self) -> Range<usize> {
        let start = self.memory.start().as_ptr().expose_provenance();
        start + self.bytes.start..start + self.bytes.end
    }
}

// SAFETY: the range is this value's alone, is page-aligned, and starts with a guard. The pool makes
// it at least a page larger than that.
unsafe impl corosensei::stack::Stack for Stack {
    #[inline]
    fn base(&self) -> StackPointer {
        StackPointer::new(self.addresses().end).expect("a mapping is not at zero")
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        StackPointer::new(self.addresses().start).expect("a mapping is not at zero")
    }
}

pub(crate) struct StackPool {
    /// The size of a stack, with its guard.
    stride: usize,
    guard: usize,
    regions: Lock<Regions>,
}

#[derive(Default)]
struct Regions {
    all: Slab<Region>,
    /// A stack of the regions that may have one to lend.
    open: Vec<usize>,
    warm: usize,
}

/// Stacks are named by their offsets.
struct Region {
    memory: Arc<Mapping>,
    /// Free stacks that may have pages, the last used on top.
    warm: Vec<usize>,
    /// How many at the bottom of `warm` have not been used since the last trim.
    unused: usize,
    /// Free stacks that have only their guards.
    cold: Vec<usize>,
    /// Free stacks that have no guard yet.
    fresh: Vec<usize>,
    lent: usize,
    open: bool,
}

impl StackPool {
    /// A pool of stacks of `size` bytes each, with the guard and without the reserve.
    pub fn new(size: usize) -> Self {
        let page = sys::page_size();
        let guard = STACK_GUARD.next_multiple_of(page);
        let stride = size.next_multiple_of(page).max(2 * guard) + STACK_RESERVE;
        Self { stride, guard, regions: Lock::default() }
    }

    pub fn take(&self) -> io::Result<Stack> {
        let (stack, guarded) = self.regions.lock().take(self.stride)?;
        if guarded {
            return Ok(stack);
        }
        // SAFETY: the stack is in the mapping, and has never been used.
        let installed = unsafe {
            let start: NonNull<u8> = stack.memory.start().add(stack.bytes.start);
            sys::install_guard(start, self.guard)
        };
        if let Err(error) = installed {
            self.regions.lock().put(stack, |region| &mut region.fresh);
            return Err(error);
        }
        Ok(stack)
    }

    /// Takes stacks back. Returns whether the pool now needs trimming and did not before.
    pub fn put_all(&self, stacks: impl Iterator<Item = Stack>) -> bool {
        let mut regions = self.regions.lock();
        let before = regions.warm;
        for stack in stacks {
            regions.put(stack, |region| &mut region.warm);
            regions.warm += 1;
        }
        before == 0 && regions.warm > 0
    }

    pub fn wants_trim(&self) -> bool {
        self.regions.lock().warm > 0
    }

    /// The numbers to pass to `trim`.
    pub fn regions(&self) -> Range<usize> {
        0..self.regions.lock().all.capacity()
    }

    /// Releases the stacks of one region that have been free since it was last trimmed.
    pub fn trim(&self, number: usize) {
        let mut guard = self.regions.lock();
        let regions = &mut *guard;
        let Some(region) = regions.all.get_mut(number) else { return };
        regions.warm -= region.unused;
        if region.lent == 0 && region.unused == region.warm.len() {
            let _unmapped_after_unlocking = regions.all.remove(number);
            regions.open.retain(|&open| open != number);
            return drop(guard);
        }
        for offset in region.warm.drain(..region.unused) {
            // SAFETY: the stack is free, and the lock keeps it so.
            unsafe { region.memory.discard(offset + self.guard..offset + self.stride) };
            region.cold.push(offset);
        }
        region.unused = region.warm.len();
    }
}

impl Regions {
    /// Also says whether the stack has its guard.
    fn take(&mut self, stride: usize) -> io::Result<(Stack, bool)> {
        loop {
            let number = self.open.last().copied().map_or_else(|| self.grow(stride), Ok)?;
            let region = &mut self.all[number];
            let warm = region.warm.pop();
            self.warm -= usize::from(warm.is_some());
            region.unused = region.unused.min(region.warm.len());
            let guarded = warm.or_else(|| region.cold.pop());
            if let Some(offset) = guarded.or_else(|| region.fresh.pop()) {
                region.lent += 1;
                let (memory, bytes) = (Arc::clone(&region.memory), offset..offset + stride);
                return Ok((Stack { memory, region: number, bytes }, guarded.is_some()));
            }
            region.open = false;
            self.open.pop();
        }
    }

    fn grow(&mut self, stride: usize) -> io::Result<usize> {
        let count = (STACK_REGION / stride).max(1);
        let memory = Mapping::new(count * stride)?;
        memory.forbid_huge_pages();
        let region = Region {
            memory: Arc::new(memory),
            warm: Vec::new(),
            unused: 0,
            cold: Vec::new(),
            fresh: (0..count).map(|index| index * stride).collect(),
            lent: 0,
            open: true,
        };
        let number = self.all.insert(region);
        self.open.push(number);
        Ok(number)
    }

    fn put(&mut self, stack: Stack, list: fn(&mut Region) -> &mut Vec<usize>) {
        let region = &mut self.all[stack.region];
        assert!(
            Arc::ptr_eq(&region.memory, &stack.memory),
            "a run queue moved a G to another runtime"
        );
        list(region).push(stack.bytes.start);
        region.lent -= 1;
        if !std::mem::replace(&mut region.open, true) {
            self.open.push(stack.region);
        }
    }
}
