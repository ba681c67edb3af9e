//! Proving that some Gs can never be woken, while the rest of the program runs.
//!
//! A G that waits runs again only if one of its wakers is called, and its cell counts them. So does a
//! sleeping thread's parker. A *party*, which is either, is stuck if every one of its wakers is
//!
//! - in the queue of a lock that a stuck party holds, or
//! - in the cell of a stuck G, to be called when that ends.
//!
//! That holds at once for a party with no waker. A timeout, a select or another crate's future keeps a
//! waker somewhere else, and so rules a report out. The proof starts from all the suspects, and strikes out
//! those that fail until none does.
//!
//! Nothing is stopped meanwhile. Instead, each party must be in the same wait before and afterwards.

use super::guards::guards_elsewhere;
use super::holder::{Hold, LockWait, Party};
use super::suspects::is_old;
use super::{Awaited, Stuck, Suspects, Waiter};
use crate::g::{GAddress, GSnapshot};
use crate::sched::{self, Shared, Sleeper};
use crate::sys::{Memory, OsThread};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::Ordering::Relaxed;

/// A party that may be stuck.
struct Suspect {
    /// `None` for a thread that runs no G.
    g: Option<GSnapshot>,
    /// `None` for a G that holds no thread.
    sleeper: Option<Sleeper>,
    /// Where its wakers have been found.
    waits: Vec<Wait>,
}

#[derive(Clone, Copy)]
struct Wait {
    on: Party,
    /// `None` for a join.
    hold: Option<Hold>,
    /// The writer that keeps a reader from sharing the lock. It must be stuck too.
    behind: Option<Party>,
}

struct Graph(FxHashMap<Party, Suspect>);

/// Those of the `suspects`, and of the process's sleeping threads, that are stuck. The last steps of the
/// proof are dear. If what would be left after them is not `is_wanted`, the result is empty.
pub(in crate::diagnostics) fn find_stuck(
    runtime: &Shared,
    suspects: &Suspects,
    is_wanted: impl Fn(&[Stuck]) -> bool,
) -> Vec<Stuck> {
    let mut graph = Graph::new(runtime, suspects);
    let has_wakers = graph.0.values().any(|it| it.wakers() > 0);
    let memory = has_wakers.then(Memory::open).flatten();
    memory.iter().for_each(|memory| graph.find_waits(&suspects.lock_waits, memory));
    graph.strike_out(|suspect| suspect.waits.len() != suspect.wakers());
    if graph.0.is_empty() || !is_wanted(&graph.describe(runtime)) {
        return Vec::new();
    }
    memory.iter().for_each(|memory| graph.strike_out_moved_guards(runtime, memory));
    graph.strike_out_woken(runtime);
    graph.describe(runtime)
}

impl Suspect {
    fn wakers(&self) -> usize {
        self.sleeper.map(|it| it.wakers).or(self.g.map(|g| g.wait.wakers())).unwrap_or(0)
    }

    fn waker_data(&self) -> Option<usize> {
        self.sleeper.map(|it| it.waker_data).or(self.g.map(|g| g.address.0))
    }

    fn waiter(&self) -> Waiter {
        self.g.map_or(Waiter::Thread, |g| Waiter::G(g.id))
    }
}

impl Graph {
    fn new(runtime: &Shared, suspects: &Suspects) -> Self {
        let new = |g, sleeper| Suspect { g, sleeper, waits: Vec::new() };
        let waiting = suspects.waiting.iter().map(|g| (Party::g(g.id), new(Some(*g), None)));
        let mut graph = Self(waiting.collect());

        let running: FxHashMap<_, _> = suspects.running.iter().map(|g| (g.address, *g)).collect();
        let machines: FxHashMap<OsThread, _> =
            runtime.threads.machines.iter().filter_map(|it| Some((it.thread()?, it))).collect();
        for &sleeper in &suspects.sleepers {
            let machine = machines.get(&sleeper.thread);
            if machine.is_some_and(|it| !is_old(suspects.time, it.waits_since.load(Relaxed))) {
                continue;
            }
            let (party, g) = match machine.and_then(|it| it.activity.snapshot().g) {
                None => (Party::thread(sleeper.context), None),
                Some(address) => match running.get(&address) {
                    Some(g) => (Party::g(g.id), Some(*g)),
                    None => continue,
                },
            };
            graph.0.insert(party, new(g, Some(sleeper)));
        }
        graph
    }

    fn find_waits(&mut self, locks: &[LockWait], memory: &Memory) {
        let parties: FxHashMap<_, _> =
            self.0.iter().filter_map(|(&party, it)| Some((it.waker_data()?, party))).collect();
        // With a second waker, it may have stopped polling its request, which then loses its place.
        let writer = |data| parties.get(&data).copied().filter(|it| self.0[it].wakers() == 1);
        let for_lock = |it: &LockWait| {
            let behind = it.behind.map_or(Some(None), |data| writer(data).map(Some))?;
            let wait = Wait { on: it.holder, hold: Some(it.hold), behind };
            self.0.contains_key(&it.holder).then_some((it.waker_data, wait))
        };
        let mut found: Vec<_> = locks.iter().filter_map(for_lock).collect();
        for (&on, suspect) in &self.0 {
            // A waker is two pointers, in an order that is not fixed. Only one can be a party's.
            let joiner = suspect.g.filter(|g| g.wait.is_joined()).map(|g| g.address.joiner());
            let words = joiner.into_iter().flat_map(|place| memory.words(place));
            found.extend(words.map(|word| (word, Wait { on, hold: None, behind: None })));
        }
        for (waker_data, wait) in found {
            let suspect = parties.get(&waker_data).and_then(|party| self.0.get_mut(party));
            suspect.into_iter().for_each(|suspect| suspect.waits.push(wait));
        }
    }

    /// Removes those that `may_run`, and all that wait for them.
    fn strike_out(&mut self, may_run: impl Fn(&Suspect) -> bool) {
        let mut waiters = FxHashMap::<_, Vec<_>>::default();
        for (&party, suspect) in &self.0 {
            let awaited = suspect.waits.iter().flat_map(|it| it.behind.into_iter().chain([it.on]));
            awaited.for_each(|it| waiters.entry(it).or_default().push(party));
        }
        let mut free: Vec<_> =
            self.0.iter().filter(|(_, it)| may_run(it)).map(|(&it, _)| it).collect();
        while let Some(party) = free.pop() {
            self.0.remove(&party);
            free.extend(waiters.remove(&party).unwrap_or_default());
        }
    }

    /// Whoever took a lock may have given the guard away. Each party that is struck out is one more that
    /// may have been given one.
    fn strike_out_moved_guards(&mut self, runtime: &Shared, memory: &Memory) {
        loop {
            let holds: Vec<_> =
                self.0.values().flat_map(|it| &it.waits).filter_map(|it| it.hold).collect();
            let cells: FxHashSet<GAddress> =
                self.0.values().filter_map(|it| Some(it.g?.address)).collect();
            let threads = self.0.values().filter_map(|it| Some(it.sleeper?.thread)).collect();
            let moved = guards_elsewhere(runtime, memory, holds, &cells, &threads);
            if moved.is_empty() {
                return;
            }
            self.strike_out(|it| {
                it.waits.iter().any(|it| it.hold.is_some_and(|it| moved.contains(&it)))
            });
        }
    }

    fn strike_out_woken(&mut self, runtime: &Shared) {
        let mut unchanged = FxHashSet::default();
        runtime.gs.scan(|batch| {
            let before = |g: &GSnapshot| self.0.get(&Party::g(g.id))?.g.map(|it| it.wait);
            unchanged.extend(batch.iter().filter(|g| before(g) == Some(g.wait)).map(|g| g.id));
        });
        let sleepers: FxHashMap<_, _> =
            sched::sleepers().into_iter().map(|it| (it.thread, it)).collect();
        self.strike_out(|suspect| {
            suspect.g.is_some_and(|g| !unchanged.contains(&g.id))
                || suspect.sleeper.is_some_and(|it| sleepers.get(&it.thread) != Some(&it))
        });
    }

    /// Gs come first, by their ids.
    fn describe(&self, runtime: &Shared) -> Vec<Stuck> {
        let awaited: FxHashSet<_> =
            self.0.values().flat_map(|it| &it.waits).map(|it| it.on).collect();
        let describe = |(party, suspect): (&Party, &Suspect)| {
            let (is_awaited, g) = (awaited.contains(party), suspect.g);
            let for_one = |wait: &Wait| match (wait.hold, self.0[&wait.on].waiter()) {
                (None, Waiter::G(id)) => Awaited::End(id),
                (_, holder) => Awaited::Lock(holder),
            };
            // A thread that waits for nothing is how a program's `main` leaves the work to its Gs.
            (g.is_some() || is_awaited || !suspect.waits.is_empty()).then(|| Stuck {
                waiter: suspect.waiter(),
                name: g.filter(|g| g.label.is_named()).and_then(|g| runtime.gs.name_of(g.address)),
                site: g.map(|g| g.label.site()),
                waits_for: suspect.waits.iter().map(for_one).collect(),
                is_awaited,
                has_handle: g.is_some_and(|g| g.wait.has_handle()),
            })
        };
        let mut stuck: Vec<_> = self.0.iter().filter_map(describe).collect();
        stuck.sort_by_key(|it| it.waiter);
        stuck
    }
}
