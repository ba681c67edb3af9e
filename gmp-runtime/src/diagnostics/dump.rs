//! The list of a runtime's live Gs. Go: the goroutine dump.

use super::text::Quoted;
use crate::g::{BlockReason, GAddress, GKind, GSnapshot, Id, RunState, Site, WaitReason, Waits};
use crate::sched::{MachineRecord, Shared};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// How many ids, and how many different names, a group lists.
const LISTED: usize = 8;

/// A runtime's live Gs, in groups. They are read one by one as it runs.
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

pub(crate) fn dump(runtime: &Shared) -> Dump {
    let (mut on_threads, mut callers) = (BTreeMap::new(), Vec::new());
    for machine in runtime.threads.machines.iter() {
        let snapshot = machine.activity.snapshot();
        if let Some(g) = snapshot.g {
            on_threads.insert(g, state_on(machine));
        } else if snapshot.is(BlockReason::Waiting) && machine.is_guest() {
            callers.push(Caller { waits_on: snapshot.waits.reasons() });
        }
    }
    let gs = &runtime.gs;
    let mut groups = BTreeMap::new();
    gs.scan(|batch| {
        // Neighbours are mostly alike, and comparing sites is slow.
        let alike = |a: &GSnapshot, b: &GSnapshot| {
            (a.label, a.run_state) == (b.label, b.run_state) && a.run_state != RunState::Running
        };
        for run in batch.chunk_by(alike) {
            let key = key(&run[0], &on_threads);
            let group = groups.entry(key).or_insert_with(|| Group::new(key));
            group.count += run.len();
            run.iter().for_each(|g| group.add_id(g.id));
            let named = run.iter().filter(|g| g.label.is_named());
            named.filter_map(|g| gs.name_of(g.address)).for_each(|name| group.add_name(name));
        }
    });
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| (group.state, Reverse(group.count)));
    Dump { groups, callers }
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

fn key(g: &GSnapshot, on_threads: &BTreeMap<GAddress, GState>) -> Key {
    let is_closure = g.label.kind() == GKind::Closure || g.label.is_blocking_job();
    let state = match g.run_state {
        RunState::Runnable => GState::Runnable,
        RunState::Waiting => GState::Waiting,
        // It may yet find that it has to wait for a thread.
        RunState::Running if is_closure && !g.label.has_started() => GState::Runnable,
        RunState::Running => on_threads.get(&g.address).copied().unwrap_or(GState::Running),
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

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "live Gs: {}", self.total())?;
        self.groups.iter().try_for_each(|group| write!(f, "\n{group}"))?;
        let mut callers = BTreeMap::<_, usize>::new();
        self.callers.iter().for_each(|caller| *callers.entry(&caller.waits_on).or_default() += 1);
        callers.into_iter().try_for_each(|(waits, count)| {
            write!(f, "\n{count:>8} waiting [{}]: in block_on", Reasons(waits))
        })
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8} {}", self.count, self.state)?;
        if self.state.is_waiting() {
            write!(f, " [{}]", Reasons(&self.waits_on))?;
        }
        write!(f, ": {}, spawned at {}", self.kind, self.site)?;
        let ids: Vec<_> = self.ids.iter().map(Id::to_string).collect();
        let more = if self.count > ids.len() { ", ..." } else { "" };
        write!(f, " ({} {}{more})", if self.count == 1 { "id" } else { "ids" }, ids.join(", "))?;
        let mut separator = "\n         named ";
        for (name, count) in &self.names {
            write!(f, "{separator}{}", Quoted(name))?;
            if *count > 1 {
                write!(f, " ({count})")?;
            }
            separator = ", ";
        }
        match self.named.saturating_sub(self.names.iter().map(|(_, count)| count).sum()) {
            0 => Ok(()),
            others => write!(f, " and {others} more"),
        }
    }
}

struct Reasons<'a>(&'a [WaitReason]);

impl fmt::Display for Reasons<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else {
            return f.write_str("another future");
        };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|reason| write!(f, ", {reason}"))
    }
}

impl fmt::Display for GState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Suspended => "suspended",
            Self::Blocking => "in blocking()",
            Self::Runnable => "runnable",
            Self::WaitingOnThread => "waiting on its thread",
            Self::Waiting => "waiting",
        })
    }
}
