//! The memory of a runtime's Gs: chunks from the kernel, each cut into cells of one size.
//!
//! It knows every cell that it has lent, so it is also the registry of live Gs.

use super::cell::Prefix;
use crate::sys::{self, Mapping};
use gmp_core::tuning::{
    CELL_BATCH_BYTES, CELL_BATCH_LIMITS, CELL_SIZES, CHUNK_BYTES, LARGEST_PREFAULTED_CELL,
    POOL_KEPT_BYTES,
};
use slab::Slab;
use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::mem;
use std::num::NonZero;
use std::ops::Range;
use std::ptr::NonNull;

pub(super) type CellPtr = NonNull<Prefix>;

pub(super) const CLASSES: usize = CELL_SIZES.len();
pub(super) const LARGEST_CELL: usize = CELL_SIZES[CLASSES - 1];

const MAP_WORDS: usize = CHUNK_BYTES / CELL_SIZES[0] / 64;

/// The most cells in one step of a scan: a chunk of the smallest.
pub(super) const VISIT: usize = CHUNK_BYTES / CELL_SIZES[0];

/// A place in a scan that lets go of the pool between its steps.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cursor {
    Chunk(usize),
    Large(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Class(u8);

/// Where a cell comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Pooled(Class),
    /// The global allocator, for a future that fits no class.
    Large(Layout),
}

impl Shape {
    pub const fn of(layout: Layout) -> Self {
        // AddressSanitizer sees only the allocator's cells, and loom's atomics cannot be all zeroes.
        let mut class = if cfg!(any(gmp_asan, gmp_loom)) { CLASSES } else { 0 };
        while class < CLASSES {
            if CELL_SIZES[class] >= layout.size()
                && CELL_SIZES[class].is_multiple_of(layout.align())
            {
                return Self::Pooled(Class(class as u8));
            }
            class += 1;
        }
        Self::Large(layout)
    }
}

impl Class {
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    fn size(self) -> usize {
        CELL_SIZES[self.index()]
    }

    /// How many cells move between a thread and the pool at a time.
    pub fn batch(self) -> usize {
        (CELL_BATCH_BYTES / self.size()).clamp(CELL_BATCH_LIMITS[0], CELL_BATCH_LIMITS[1])
    }
}

/// It is aligned to its size. The place of its first cell holds its number instead.
struct Chunk {
    mapping: Mapping,
    class: Class,
    /// 2³² / the cell size, rounded up, to divide by.
    reciprocal: u64,
    /// A bit for each cell that is in the pool.
    free: [u64; MAP_WORDS],
    /// No word of `free` before this one has a bit set.
    first_free: usize,
    lent: usize,
    /// The most cells that it has had in memory at once, since it last gave pages back.
    resident: usize,
    /// Whether it is in its class's list of chunks to take from.
    open: bool,
    used_since_trim: bool,
}

impl Chunk {
    fn new(class: Class, number: usize) -> Self {
        let layout = Layout::from_size_align(CHUNK_BYTES, CHUNK_BYTES).expect("a power of two");
        let mapping =
            Mapping::aligned(CHUNK_BYTES).unwrap_or_else(|_| alloc::handle_alloc_error(layout));
        // SAFETY: the mapping is new, aligned and writable.
        unsafe { mapping.start().cast().write(number) };
        let mut free = [0; MAP_WORDS];
        (1..CHUNK_BYTES / class.size()).for_each(|cell| free[cell / 64] |= 1 << (cell % 64));
        let reciprocal = (1u64 << 32).div_ceil(class.size() as u64);
        let (first_free, lent, resident, open, used_since_trim) = (0, 0, 0, true, true);
        Self { mapping, class, reciprocal, free, first_free, lent, resident, open, used_since_trim }
    }

    fn cell(&self, index: usize) -> CellPtr {
        debug_assert!((1..CHUNK_BYTES / self.class.size()).contains(&index));
        // SAFETY: callers pass the index of a whole cell of this chunk.
        unsafe { self.mapping.start().add(index * self.class.size()).cast() }
    }

    /// Lends at most `wanted` cells, and returns how many.
    fn take(&mut self, wanted: usize, mut receive: impl FnMut(CellPtr)) -> usize {
        let mut count = 0;
        while count < wanted && self.first_free < MAP_WORDS {
            let (at, mut word) = (self.first_free, self.free[self.first_free]);
            while word != 0 && count < wanted {
                receive(self.cell(at * 64 + word.trailing_zeros() as usize));
                word &= word - 1;
                count += 1;
            }
            self.free[at] = word;
            self.first_free += usize::from(word == 0);
        }
        self.lent += count;
        self.resident = self.resident.max(self.lent);
        count
    }

    fn put(&mut self, cells: &[CellPtr]) {
        let mut first_free = self.first_free;
        for cell in cells {
            let index =
                (((cell.addr().get() % CHUNK_BYTES) as u64 * self.reciprocal) >> 32) as usize;
            debug_assert_eq!(self.free[index / 64] & 1 << (index % 64), 0, "freed twice");
            self.free[index / 64] |= 1 << (index % 64);
            first_free = first_free.min(index / 64);
        }
        self.first_free = first_free;
        self.lent -= cells.len();
    }

    fn is_free(&self, cell: usize) -> bool {
        self.free[cell / 64] & 1 << (cell % 64) != 0
    }

    fn lent_cells(&self) -> impl Iterator<Item = CellPtr> {
        let cells = 1..if self.lent == 0 { 0 } else { CHUNK_BYTES / self.class.size() };
        cells.filter(|&cell| !self.is_free(cell)).map(|at| self.cell(at))
    }

    /// About how much memory a trim would give back.
    fn surplus(&self) -> usize {
        if self.lent == 0 { CHUNK_BYTES } else { (self.resident - self.lent) * self.class.size() }
    }

    /// Gives back the pages that hold only free cells. They come back as zeroes, which is a free cell.
    fn discard_free_pages(&mut self) {
        let (page, size) = (sys::page_size(), self.class.size());
        // Or the kernel would fill the holes again.
        self.mapping.forbid_huge_pages();
        let mut free_from = size;
        for used_from in
            self.lent_cells().map(|cell| cell.addr().get() % CHUNK_BYTES).chain([CHUNK_BYTES])
        {
            let pages = free_from.next_multiple_of(page)..used_from / page * page;
            if !pages.is_empty() {
                // SAFETY: the pages lie between lent cells, and the pool is borrowed exclusively.
                unsafe { self.mapping.discard(pages) };
            }
            free_from = used_from + size;
        }
        self.resident = self.lent;
    }
}

pub(super) struct CellMemory {
    chunks: Slab<Box<Chunk>>,
    /// For each class, a stack of the chunks that may have free cells.
    open: [Vec<usize>; CLASSES],
    large: BTreeMap<CellPtr, Layout>,
    /// The sum of each chunk's `surplus`.
    surplus: usize,
    lent: usize,
}

// SAFETY: the pool touches only the prefixes of lent cells, which are atomic.
unsafe impl Send for CellMemory {}

impl Default for CellMemory {
    fn default() -> Self {
        let open = [const { Vec::new() }; CLASSES];
        Self { chunks: Slab::new(), open, large: BTreeMap::new(), surplus: 0, lent: 0 }
    }
}

impl CellMemory {
    /// How many cells are out of the pool, in use or in a thread's cache.
    pub fn lent(&self) -> usize {
        self.lent
    }

    /// Whether a trim could come to release anything.
    pub fn has_surplus(&self) -> bool {
        self.surplus > POOL_KEPT_BYTES
    }

    pub fn take(&mut self, class: Class, mut count: usize, mut receive: impl FnMut(CellPtr)) {
        self.lent += count;
        while count > 0 {
            let top = self.open[class.index()].last().copied();
            let number = top.unwrap_or_else(|| self.grow(class));
            let chunk = &mut self.chunks[number];
            self.surplus -= chunk.surplus();
            chunk.used_since_trim = true;
            count -= chunk.take(count, &mut receive);
            self.surplus += chunk.surplus();
            if count > 0 {
                chunk.open = false;
                self.open[class.index()].pop();
            }
        }
    }

    fn grow(&mut self, class: Class) -> usize {
        let number = self.chunks.vacant_key();
        let mut chunk = Box::new(Chunk::new(class, number));
        if self.lent > CHUNK_BYTES / class.size() && class.size() <= LARGEST_PREFAULTED_CELL {
            chunk.mapping.prefault();
            chunk.resident = CHUNK_BYTES / class.size();
        }
        self.chunks.insert(chunk);
        self.open[class.index()].push(number);
        self.surplus += CHUNK_BYTES;
        number
    }

    /// # Safety
    /// `cells` came from this pool's `take`, are not live, and are not used again.
    pub unsafe fn put(&mut self, cells: &[CellPtr]) {
        self.lent -= cells.len();
        for neighbours in cells.chunk_by(|a, b| a.addr().get() ^ b.addr().get() < CHUNK_BYTES) {
            let offset = neighbours[0].addr().get() % CHUNK_BYTES;
            // SAFETY: the cell is in a chunk, which is aligned and starts with its number.
            let number = unsafe { neighbours[0].byte_sub(offset).cast::<usize>().read() };
            let chunk = &mut self.chunks[number];
            self.surplus -= chunk.surplus();
            chunk.put(neighbours);
            self.surplus += chunk.surplus();
            if !mem::replace(&mut chunk.open, true) {
                self.open[chunk.class.index()].push(number);
            }
        }
    }

    pub fn take_large(&mut self, layout: Layout) -> CellPtr {
        // SAFETY: a cell's layout has room for a prefix, so it is not empty.
        let cell = NonNull::new(unsafe { alloc::alloc(layout) }.cast::<Prefix>());
        let cell = cell.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        // SAFETY: as above.
        unsafe { cell.write(Prefix::vacant()) };
        self.large.insert(cell, layout);
        self.lent += 1;
        cell
    }

    /// # Safety
    /// `cell` came from this pool's `take_large`, and is not used again.
    pub unsafe fn put_large(&mut self, cell: CellPtr) {
        let layout = self.large.remove(&cell).expect("a large cell is listed");
        self.lent -= 1;
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(cell.as_ptr().cast(), layout) };
    }

    /// Calls `visit` with a few thousand lent cells at most, and returns where to go on from.
    /// Each prefix can be read for as long as the pool is borrowed.
    pub fn visit_some(&self, from: Cursor, visit: impl FnMut(CellPtr)) -> Option<Cursor> {
        match from {
            Cursor::Chunk(number) => {
                if !self.chunks().contains(&number) {
                    return Some(Cursor::Large(0));
                }
                self.chunks
                    .get(number)
                    .into_iter()
                    .flat_map(|chunk| chunk.lent_cells())
                    .for_each(visit);
                Some(Cursor::Chunk(number + 1))
            }
            Cursor::Large(address) => {
                let mut cells = self.large_from(address);
                cells.by_ref().take(VISIT).for_each(visit);
                cells.next().map(|cell| Cursor::Large(cell.addr().get()))
            }
        }
    }

    fn large_from(&self, address: usize) -> impl Iterator<Item = CellPtr> {
        let first =
            NonNull::dangling().with_addr(NonZero::new(address).unwrap_or(NonZero::<usize>::MIN));
        self.large.range(first..).map(|(&cell, _)| cell)
    }

    /// The cell at `address`, if one is lent there. Its prefix can be read like those of the others.
    pub fn find(&self, address: usize) -> Option<CellPtr> {
        let start = address - address % CHUNK_BYTES;
        let chunk = self
            .chunks
            .iter()
            .map(|(_, chunk)| chunk)
            .find(|chunk| chunk.mapping.start().addr().get() == start);
        let pooled = chunk.into_iter().flat_map(|chunk| chunk.lent_cells());
        pooled.chain(self.large_from(address).take(1)).find(|cell| cell.addr().get() == address)
    }

    /// All the memory in which cells may be, with the size of the cells in each piece.
    pub fn regions(&self) -> Vec<(Range<usize>, usize)> {
        let region = |start: usize, bytes, cell| (start..start + bytes, cell);
        let chunks = (self.chunks.iter())
            .map(|(_, it)| region(it.mapping.start().addr().get(), CHUNK_BYTES, it.class.size()));
        let large = self.large.iter().map(|(at, it)| region(at.addr().get(), it.size(), it.size()));
        chunks.chain(large).collect()
    }

    /// The numbers to pass to `trim`.
    pub fn chunks(&self) -> Range<usize> {
        0..self.chunks.capacity()
    }

    /// Gives back a chunk's free memory, if it has lent nothing since it was last trimmed and the pool
    /// has a surplus. Returns the chunk if all of it is free, for the caller to drop.
    pub fn trim(&mut self, number: usize) -> Option<Mapping> {
        let (has_surplus, chunk) = (self.has_surplus(), self.chunks.get_mut(number)?);
        if mem::take(&mut chunk.used_since_trim) || !has_surplus || chunk.surplus() == 0 {
            return None;
        }
        self.surplus -= chunk.surplus();
        if chunk.lent > 0 {
            chunk.discard_free_pages();
            return None;
        }
        self.open[chunk.class.index()].retain(|&open| open != number);
        Some(self.chunks.remove(number).mapping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn take(pool: &mut CellMemory, class: Class, count: usize) -> BTreeSet<CellPtr> {
        let mut cells = BTreeSet::new();
        pool.take(class, count, |cell| assert!(cells.insert(cell), "lent twice"));
        cells
    }

    fn lent(pool: &CellMemory) -> BTreeSet<CellPtr> {
        let (mut cells, mut cursor) = (BTreeSet::new(), Some(Cursor::Chunk(0)));
        while let Some(from) = cursor {
            cursor = pool.visit_some(from, |cell| assert!(cells.insert(cell), "listed twice"));
        }
        cells
    }

    fn put(pool: &mut CellMemory, cells: &BTreeSet<CellPtr>) {
        // SAFETY: the tests pass cells that they took, once.
        unsafe { pool.put(&Vec::from_iter(cells.iter().copied())) };
    }

    /// Returns how many chunks went.
    fn trim(pool: &mut CellMemory) -> usize {
        pool.chunks().filter_map(|number| pool.trim(number)).count()
    }

    #[test]
    fn discarding_free_pages_leaves_every_byte_of_a_lent_cell() {
        for class in (0..CLASSES as u8).map(Class) {
            let mut pool = CellMemory::default();
            let mut burst = take(&mut pool, class, 12 * CHUNK_BYTES / class.size());
            let survivors =
                Vec::from_iter(burst.iter().copied().step_by(7 + 40_000 / class.size()));
            // SAFETY: the cells are lent to this test, and have that size.
            let bytes = |cell: &CellPtr| unsafe {
                std::slice::from_raw_parts_mut(cell.as_ptr().cast::<u8>(), class.size())
            };
            survivors.iter().for_each(|cell| bytes(cell).fill(7));
            burst.retain(|cell| !survivors.contains(cell));
            put(&mut pool, &burst);
            assert!(pool.has_surplus());
            (0..2).for_each(|_| _ = trim(&mut pool));
            assert!(!pool.has_surplus());
            assert!(survivors.iter().all(|cell| bytes(cell).iter().all(|&byte| byte == 7)));
            put(&mut pool, &survivors.into_iter().collect());
        }
    }

    #[test]
    fn every_class_lends_lists_and_reuses_distinct_cells() {
        for class in (0..CLASSES as u8).map(Class) {
            let mut pool = CellMemory::default();
            let count = 2 * (CHUNK_BYTES / class.size() - 1);
            let cells = take(&mut pool, class, count);
            assert_eq!(lent(&pool), cells);
            put(&mut pool, &cells);
            assert_eq!((pool.lent(), lent(&pool).len()), (0, 0));
            assert_eq!(take(&mut pool, class, count), cells);
        }
    }

    #[test]
    fn a_burst_goes_back_to_the_kernel_after_two_trims() {
        let (mut pool, class) = (CellMemory::default(), Class(CLASSES as u8 - 1));
        let per_chunk = CHUNK_BYTES / class.size() - 1;
        let burst = take(&mut pool, class, 30 * per_chunk);
        let survivor = take(&mut pool, class, 1);
        put(&mut pool, &burst);
        assert!(pool.has_surplus() && trim(&mut pool) == 0);
        assert_eq!(trim(&mut pool), 30 - POOL_KEPT_BYTES / CHUNK_BYTES);
        assert!(!pool.has_surplus());
        assert!(take(&mut pool, class, 30 * per_chunk).is_disjoint(&survivor));
    }
}
