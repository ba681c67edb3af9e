//! The stacks of stackful Gs.
//!
//! A stack is address space in a slab, with a guard at its low end. It grows as it is touched. Once
//! it has lain free for a while its pages go back to the kernel, and so does a slab with none in use.

use crate::lock::Lock;
use crate::sys::{self, Mapping};
use corosensei::stack::StackPointer;
use std::io;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

/// Rust probes each page of a large frame, so one page would do. More helps with C's.
const GUARD: usize = 16 << 10;

/// What a stack has beyond its stated size, for code that the G did not ask to run: a signal handler,
/// or the printing of a panic's backtrace.
pub(super) const RESERVE: usize = 64 << 10;

/// A slab's address space, unless one stack needs more.
const SLAB: usize = 64 << 20;

pub(crate) struct Stack {
    memory: Arc<Mapping>,
    slab: usize,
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
    slabs: Lock<Slabs>,
}

#[derive(Default)]
struct Slabs {
    all: Vec<Option<Slab>>,
    /// A stack of the slabs that may have one to lend.
    open: Vec<usize>,
    warm: usize,
}

/// Stacks are named by their offsets.
struct Slab {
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
        let guard = GUARD.next_multiple_of(page);
        let stride = size.next_multiple_of(page).max(2 * guard) + RESERVE;
        Self { stride, guard, slabs: Lock::default() }
    }

    pub fn take(&self) -> io::Result<Stack> {
        let (stack, guarded) = self.slabs.lock().take(self.stride)?;
        if guarded {
            return Ok(stack);
        }
        // SAFETY: the stack is in the mapping, and has never been used.
        let installed = unsafe {
            let start: NonNull<u8> = stack.memory.start().add(stack.bytes.start);
            sys::install_guard(start, self.guard)
        };
        if let Err(error) = installed {
            self.slabs.lock().put(stack, |slab| &mut slab.fresh);
            return Err(error);
        }
        Ok(stack)
    }

    /// Takes stacks back. Returns whether the pool now needs trimming and did not before.
    pub fn put_all(&self, stacks: impl Iterator<Item = Stack>) -> bool {
        let mut slabs = self.slabs.lock();
        let before = slabs.warm;
        for stack in stacks {
            slabs.warm += usize::from(slabs.put(stack, |slab| &mut slab.warm));
        }
        before == 0 && slabs.warm > 0
    }

    pub fn wants_trim(&self) -> bool {
        self.slabs.lock().warm > 0
    }

    /// The numbers to pass to `trim`.
    pub fn slabs(&self) -> Range<usize> {
        0..self.slabs.lock().all.len()
    }

    /// Releases the stacks of one slab that have been free since it was last trimmed.
    pub fn trim(&self, number: usize) {
        let mut guard = self.slabs.lock();
        let slabs = &mut *guard;
        let Some(slab) = &mut slabs.all[number] else { return };
        slabs.warm -= slab.unused;
        if slab.lent == 0 && slab.unused == slab.warm.len() {
            let _unmapped_after_unlocking = slabs.all[number].take();
            slabs.open.retain(|&open| open != number);
            return drop(guard);
        }
        for offset in slab.warm.drain(..slab.unused) {
            // SAFETY: the stack is free, and the lock keeps it so.
            unsafe { slab.memory.discard(offset + self.guard..offset + self.stride) };
            slab.cold.push(offset);
        }
        slab.unused = slab.warm.len();
    }
}

impl Slabs {
    /// Also says whether the stack has its guard.
    fn take(&mut self, stride: usize) -> io::Result<(Stack, bool)> {
        loop {
            let number = self.open.last().copied().map_or_else(|| self.grow(stride), Ok)?;
            let slab = self.all[number].as_mut().expect("an open slab exists");
            let warm = slab.warm.pop();
            self.warm -= usize::from(warm.is_some());
            slab.unused = slab.unused.min(slab.warm.len());
            let guarded = warm.or_else(|| slab.cold.pop());
            if let Some(offset) = guarded.or_else(|| slab.fresh.pop()) {
                slab.lent += 1;
                let (memory, bytes) = (Arc::clone(&slab.memory), offset..offset + stride);
                return Ok((Stack { memory, slab: number, bytes }, guarded.is_some()));
            }
            slab.open = false;
            self.open.pop();
        }
    }

    fn grow(&mut self, stride: usize) -> io::Result<usize> {
        let count = (SLAB / stride).max(1);
        let memory = Mapping::new(count * stride)?;
        memory.forbid_huge_pages();
        let slab = Slab {
            memory: Arc::new(memory),
            warm: Vec::new(),
            unused: 0,
            cold: Vec::new(),
            fresh: (0..count).map(|index| index * stride).collect(),
            lent: 0,
            open: true,
        };
        let number = self.all.iter().position(Option::is_none).unwrap_or(self.all.len());
        self.all.resize_with(self.all.len().max(number + 1), || None);
        self.all[number] = Some(slab);
        self.open.push(number);
        Ok(number)
    }

    /// Returns `false` for another pool's stack, which a backend that trades Gs could bring here.
    fn put(&mut self, stack: Stack, list: fn(&mut Slab) -> &mut Vec<usize>) -> bool {
        let slab = self.all.get_mut(stack.slab).and_then(Option::as_mut);
        let Some(slab) = slab.filter(|slab| Arc::ptr_eq(&slab.memory, &stack.memory)) else {
            return false;
        };
        list(slab).push(stack.bytes.start);
        slab.lent -= 1;
        if !std::mem::replace(&mut slab.open, true) {
            self.open.push(stack.slab);
        }
        true
    }
}
