//! Looking for a lock's guard outside the Gs that seem to be stuck.
//!
//! A guard can be sent, and no code runs when it is. So before a G is blamed for a lock that it took, the
//! places where another G or thread would keep the guard are searched for its [`Hold`]. A stale copy there
//! can only hold a report off.

use super::Hold;
use crate::g::GAddress;
use crate::sched::Shared;
use crate::sys::{self, Memory, OsThread};
use gmp_core::tuning::STACK_COPY_BYTES;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Those of `holds` that are in a live G's cell or on a sleeping thread's stack, other than those given.
pub(super) fn guards_elsewhere(
    runtime: &Shared,
    memory: &Memory,
    holds: Vec<Hold>,
    stuck_cells: &FxHashSet<GAddress>,
    stuck_threads: &FxHashSet<OsThread>,
) -> BTreeSet<Hold> {
    let (holds, mut found) = (BTreeSet::from_iter(holds), BTreeSet::new());
    if holds.is_empty() {
        return found;
    }
    let search = |range| {
        let words =
            memory.words(range).into_iter().map(Hold).zip((0..).step_by(size_of::<usize>()));
        words.filter(|(word, _)| holds.contains(word))
    };
    let regions = runtime.gs.regions();
    for (region, cell_size) in &regions {
        for (hold, offset) in search(region.clone()) {
            let cell = GAddress(region.start + offset - offset % cell_size);
            if !stuck_cells.contains(&cell) && runtime.gs.find(cell).is_some() {
                found.insert(hold);
            }
        }
    }
    // These run none of the program's code, and an idle M's stack is full of what it has run.
    let idle = runtime.threads.machines.iter().filter(|it| it.idle_park().is_some());
    let mut skipped: FxHashSet<_> = idle.filter_map(|it| it.thread()).collect();
    skipped.extend(runtime.threads.passive().iter().chain(stuck_threads));
    skipped.insert(OsThread::current());
    for thread in OsThread::all().into_iter().flatten().filter(|it| !skipped.contains(it)) {
        let Some(registers) = sys::sleeping_registers(thread) else { continue };
        // Where the stack ends is not known, and cells may come right after it.
        let starts = regions.iter().map(|(it, _)| it.start).filter(|&it| it > registers.stack);
        let end = starts.fold(registers.stack + STACK_COPY_BYTES, usize::min);
        found.extend(search(registers.stack..end).map(|(hold, _)| hold));
    }
    found
}
