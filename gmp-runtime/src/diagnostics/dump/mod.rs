//! The list of a runtime's live Gs. Go: the goroutine dump.

mod display;

use super::deadlock::{Suspects, find_stuck, is_leaked};
use super::stacks::take_stacks;
use super::{Stack, Stuck};
use crate::g::{
    ActivitySnapshot, BlockReason, GAddress, GKind, GSnapshot, Id, RunState, Site, WaitReason,
    Waits,
};
use crate::sched::{MachineRecord, Shared};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How many ids, and how many different names, a group lists.
const LISTED: usize = 8;

/// A runtime's live Gs, in groups. They are read one by one as it runs.
///
/// `{dump:#}` also prints the stack of each G that holds a thread.
///
/// ```
/// let rt = gmp_runtime::Runtime::new()?;
/// for _ in 0..3 {
///     rt.spawn(std::future::pending::<()>());
/// }
/// let dump = rt.dump();
/// assert_eq!(dump.total(), 3);
/// for group in &dump.groups {
///     println!("{} from line {} are {}", group.count, group.site.line(), group.state);
/// }
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dump {
    /// In the order of [`GState`], and then largest first.
    pub groups: Vec<Group>,
    /// The threads that sleep in this runtime's `block_on`.
    pub callers: Vec<Caller>,
    /// The Gs that wait for each other, or for one that is [leaked](Group::leaked), and those leaked Gs.
    /// Each has waited for over a second.
    pub stuck: Vec<Stuck>,
    /// The Gs that hold threads, by their ids.
    pub on_threads: Vec<OnThread>,
}

/// A G that holds a thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OnThread {
    /// Its id.
    pub id: Id,
    /// Its name.
    pub name: Option<Arc<str>>,
    /// Where it was spawned.
    pub site: &'static Location<'static>,
    /// What it is doing.
    pub state: GState,
    /// Where it is doing that.
    pub stack: Stack,
}

/// A thread that sleeps in `block_on`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Caller {
    /// What its future waits on.
    pub waits_on: Vec<WaitReason>,
}

/// Gs of one kind and spawn site that are doing the same thing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// How many there are.
    pub count: usize,
    /// What they are doing.
    pub state: GState,
    /// If they wait: which of this crate's futures were pending in their last poll. It is empty if
    /// they wait only on other futures.
    pub waits_on: Vec<WaitReason>,
    /// If they wait: the longest time since one of them ran, to within half a second.
    pub waited: Duration,
    /// How many have waited for over a second, and have no waker. Only an abort can end them.
    pub leaked: usize,
    /// How they were started.
    pub kind: GKind,
    /// Where they were started.
    pub site: &'static Location<'static>,
    /// The lowest eight of their ids, in order.
    pub ids: Vec<Id>,
    /// The first eight of their names in sorted order, and how many Gs have each.
    pub names: Vec<(Arc<str>, usize)>,
    /// How many of them have a name, listed or not.
    pub named: usize,
}

/// What a live G is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum GState {
    /// It computes, with or without a P.
    Running,
    /// Its thread sleeps in the kernel, in a call that it did not declare.
    Blocked,
    /// It was preempted, and its thread is parked until its turn comes.
    Suspended,
    /// It is inside [`blocking`](crate::blocking).
    Blocking,
    /// It is ready, and needs a P.
    Runnable,
    /// It sleeps in a `.wait()`, and keeps its thread.
    WaitingOnThread,
    /// It is pending, and holds no thread.
    Waiting,
}

/// A dump with its stacks and its stuck Gs.
pub(crate) fn full_dump(runtime: &Shared) -> Dump {
    let machines = runtime.threads.machines.iter().map(|it| (it, it.activity.snapshot()));
    let machines: Vec<_> = machines.filter(|(_, snapshot)| snapshot.g.is_some()).collect();
    let mut suspects = Suspects::new(runtime);
    let mut dump = list(runtime, |batch| suspects.add(batch));
    let running: BTreeMap<_, _> = suspects.running.iter().map(|g| (g.address, g)).collect();
    // Taking the stacks takes a while, in which a G may move on and change its name.
    let describe = |(machine, snapshot): &(&MachineRecord, ActivitySnapshot)| {
        let g = running.get(&snapshot.g?)?;
        let (name, state) = (runtime.gs.name_of(g.address), state_on(machine));
        Some(move |stack| OnThread { id: g.id, name, site: g.label.site(), state, stack })
    };
    let described: Vec<_> = machines.iter().map(describe).collect();
    let stacks = described.into_iter().zip(take_stacks(runtime, &machines));
    dump.on_threads = stacks.filter_map(|(with_stack, stack)| Some(with_stack?(stack?))).collect();
    dump.on_threads.sort_by_key(|g| g.id);
    dump.stuck = find_stuck(runtime, &suspects, |all| !all.iter().all(Stuck::is_alone));
    dump.stuck.retain(|it| !it.is_alone());
    dump
}

/// A dump that only reads the runtime's own records.
pub(crate) fn dump(runtime: &Shared) -> Dump {
    list(runtime, |_| {})
}

/// It also shows the live Gs to `visit`.
fn list(runtime: &Shared, mut visit: impl FnMut(&[GSnapshot])) -> Dump {
    let (mut on_threads, mut callers) = (BTreeMap::new(), Vec::new());
    for machine in runtime.threads.machines.iter() {
        let snapshot = machine.activity.snapshot();
        if let Some(g) = snapshot.g {
            on_threads.insert(g, (state_on(machine), machine.waits_since.load(Relaxed)));
        } else if snapshot.is(BlockReason::Waiting) && machine.is_guest() {
            callers.push(Caller { waits_on: snapshot.waits.reasons() });
        }
    }
    let (gs, mut groups) = (&runtime.gs, BTreeMap::new());
    gs.scan(|batch| {
        visit(batch);
        let time = runtime.wait_time();
        // Neighbours are mostly alike, and comparing sites is slow.
        let alike = |a: &GSnapshot, b: &GSnapshot| {
            (a.label, a.run_state) == (b.label, b.run_state) && a.run_state != RunState::Running
        };
        let waited = |g: &GSnapshot| match on_threads.get(&g.address) {
            _ if g.wait.is_waiting() => time.since(g.wait.stamp()),
            Some(&(GState::WaitingOnThread, since)) => time.since(since),
            _ => Duration::ZERO,
        };
        for run in batch.chunk_by(alike) {
            let key = key(&run[0], &on_threads);
            let group = groups.entry(key).or_insert_with(|| Group::new(key));
            group.count += run.len();
            group.waited = run.iter().map(waited).fold(group.waited, Duration::max);
            group.leaked += run.iter().filter(|g| is_leaked(g, time)).count();
            run.iter().for_each(|g| group.add_id(g.id));
            let named = run.iter().filter(|g| g.label.is_named());
            named.filter_map(|g| gs.name_of(g.address)).for_each(|name| group.add_name(name));
        }
    });
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| (group.state, Reverse(group.count)));
    Dump { groups, callers, stuck: Vec::new(), on_threads: Vec::new() }
}

pub(super) fn state_on(machine: &MachineRecord) -> GState {
    let snapshot = machine.activity.snapshot();
    if snapshot.is(BlockReason::Suspended) {
        GState::Suspended
    } else if snapshot.is_declared() && machine.status.get().in_scheduler() {
        GState::Runnable
    } else if snapshot.is(BlockReason::Waiting) {
        GState::WaitingOnThread
    } else if snapshot.is(BlockReason::Blocking) {
        GState::Blocking
    } else if machine.is_asleep() {
        GState::Blocked
    } else {
        GState::Running
    }
}

type Key = (GState, Waits, GKind, Site);

fn key(g: &GSnapshot, on_threads: &BTreeMap<GAddress, (GState, u32)>) -> Key {
    let is_closure = g.label.kind() == GKind::Closure || g.label.is_blocking_job();
    let state = match g.run_state {
        RunState::Runnable => GState::Runnable,
        RunState::Waiting => GState::Waiting,
        // It may yet find that it has to wait for a thread.
        RunState::Running if is_closure && !g.label.has_started() => GState::Runnable,
        RunState::Running => on_threads.get(&g.address).map_or(GState::Running, |it| it.0),
    };
    let waits = if state.is_waiting() { g.label.waits() } else { Waits::default() };
    (state, waits, g.label.kind(), g.label.site())
}

impl GState {
    pub(crate) fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting | Self::WaitingOnThread)
    }
}

impl Group {
    fn new((state, waits, kind, site): Key) -> Self {
        Self {
            count: 0,
            state,
            waits_on: waits.reasons(),
            waited: Duration::ZERO,
            leaked: 0,
            kind,
            site,
            ids: Vec::new(),
            names: Vec::new(),
            named: 0,
        }
    }

    fn add_id(&mut self, id: Id) {
        self.ids.insert(self.ids.partition_point(|&listed| listed < id), id);
        self.ids.truncate(LISTED);
    }

    /// A name that drops off the list can never come back, so the counts that stay are exact.
    fn add_name(&mut self, name: Arc<str>) {
        self.named += 1;
        match self.names.binary_search_by(|(listed, _)| listed.cmp(&name)) {
            Ok(at) => self.names[at].1 += 1,
            Err(at) => self.names.insert(at, (name, 1)),
        }
        self.names.truncate(LISTED);
    }
}

impl Dump {
    /// How many Gs are live.
    pub fn total(&self) -> usize {
        self.groups.iter().map(|group| group.count).sum()
    }
}
