//! What a G says about itself to whoever looks: its spawn site, its kind and what it waits on.
//!
//! It is one word of the cell. Only the holder of the G's `Runnable`, or the thread that runs it,
//! has reason to write that, so a change is a load and a store.
//! Memory safety does not depend on the changes.

use super::Site;
use gmp_core::Priority;
use gmp_queues::sync::Canary;
use std::fmt;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The site's address, which is aligned. The rest of the word is notes.
const SITE: u64 = (1 << 48) - 8;
const _: () = assert!(align_of::<Location<'static>>() == 8);
/// Zero if it has been given none.
const PRIORITY: u64 = 3;
const WAITS_SHIFT: u32 = 48;
const WAITS: u64 = 0x3ff << WAITS_SHIFT;
/// A closure or blocking job has been called, and is no longer just waiting for a thread.
const STARTED: u64 = 1 << 58;
const BLOCKING_JOB: u64 = 1 << 59;
const KIND_SHIFT: u32 = 60;
const NAMED: u64 = 1 << 62;
/// The time from its wake to its next run is being measured.
const TIMED: u64 = 1 << 63;

/// How a G was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum GKind {
    /// By [`spawn`](crate::spawn) or [`spawn_blocking`](crate::spawn_blocking).
    Async,
    /// By [`go`](crate::go), or in a [`scope`](crate::scope).
    Closure,
    /// By [`go_stackful`](crate::go_stackful).
    Stackful,
}

/// One of this crate's futures that a G can wait on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum WaitReason {
    /// A [`select!`](crate::select). Its arms that are not channel operations are listed as well.
    Select,
    /// A value from a channel.
    Receive,
    /// Room in a channel, or a receiver.
    Send,
    /// A socket or other descriptor.
    Socket,
    /// A mutex, a read-write lock or a semaphore.
    Lock,
    /// The end of a wait group.
    WaitGroup,
    /// The end of another G, or of a scope's children.
    Join,
    /// A thread to start on, for a closure or a blocking job.
    Thread,
    /// A sleep, ticker, timeout or deadline.
    Timer,
    /// The cancellation of a [`Ctx`](crate::Ctx).
    Ctx,
}

const REASONS: [(WaitReason, &str); 10] = [
    (WaitReason::Select, "select"),
    (WaitReason::Receive, "channel receive"),
    (WaitReason::Send, "channel send"),
    (WaitReason::Socket, "socket"),
    (WaitReason::Lock, "lock"),
    (WaitReason::WaitGroup, "wait group"),
    (WaitReason::Join, "join"),
    (WaitReason::Thread, "free thread"),
    (WaitReason::Timer, "timer"),
    (WaitReason::Ctx, "ctx"),
];

/// A set of [`WaitReason`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Waits(pub(super) u16);

impl Waits {
    #[inline]
    pub(super) fn of(reason: WaitReason) -> Self {
        Self(1 << reason as u16)
    }

    /// A select of those counts too.
    pub fn is_only_locks_and_joins(self) -> bool {
        let allowed = [WaitReason::Lock, WaitReason::Join, WaitReason::Select].map(Self::of);
        self.0 != 0 && allowed.iter().fold(self.0, |rest, it| rest & !it.0) == 0
    }

    pub fn reasons(self) -> Vec<WaitReason> {
        let all = REASONS.into_iter().map(|(reason, _)| reason);
        all.filter(|&reason| self.0 & Self::of(reason).0 != 0).collect()
    }
}

/// A copy of the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(u64);

impl Label {
    #[inline]
    pub(super) fn new(site: Site, kind: GKind, is_blocking_job: bool) -> Self {
        // Linux puts nothing that high unless it is asked to. Such a site would be left out.
        let address = ptr::from_ref(site).expose_provenance() as u64;
        let notes = (kind as u64) << KIND_SHIFT | if is_blocking_job { BLOCKING_JOB } else { 0 };
        Self(if address <= SITE { address } else { 0 } | notes)
    }

    pub fn site(self) -> Site {
        let site = ptr::with_exposed_provenance::<Location<'static>>((self.0 & SITE) as usize);
        // SAFETY: those bits are zero, or are the whole exposed address of a `Site`.
        unsafe { site.as_ref() }.unwrap_or(Location::caller())
    }

    /// The site alone, as a number of 45 bits.
    #[inline]
    pub fn site_bits(self) -> u64 {
        (self.0 & SITE) >> 3
    }

    /// A label that has only a site.
    ///
    /// # Safety
    /// `bits` came from [`site_bits`](Self::site_bits).
    pub unsafe fn from_site_bits(bits: u64) -> Self {
        Self(bits << 3)
    }

    /// `None` if it has been given none, and so is Normal.
    #[inline]
    pub fn priority(self) -> Option<Priority> {
        match self.0 & PRIORITY {
            0 => None,
            1 => Some(Priority::High),
            2 => Some(Priority::Low),
            _ => Some(Priority::Normal),
        }
    }

    pub fn kind(self) -> GKind {
        match self.0 >> KIND_SHIFT & 3 {
            0 => GKind::Async,
            1 => GKind::Closure,
            _ => GKind::Stackful,
        }
    }

    /// What was pending in its last poll.
    pub fn waits(self) -> Waits {
        Waits(((self.0 & WAITS) >> WAITS_SHIFT) as u16)
    }

    pub fn is_blocking_job(self) -> bool {
        self.0 & BLOCKING_JOB != 0
    }

    pub fn has_started(self) -> bool {
        self.0 & STARTED != 0
    }

    #[inline]
    pub fn is_named(self) -> bool {
        self.0 & NAMED != 0
    }

    #[inline]
    pub fn is_timed(self) -> bool {
        self.0 & TIMED != 0
    }
}

/// The word itself. Under loom, the canary checks that one writer is ordered after another.
#[derive(Default)]
pub(super) struct LabelWord(AtomicU64, Canary);

impl LabelWord {
    #[inline]
    pub fn get(&self) -> Label {
        Label(self.0.load(Relaxed))
    }

    #[inline]
    pub fn set(&self, label: Label) {
        self.1.write();
        self.0.store(label.0, Relaxed);
    }

    /// Drops the notes that last only until the next poll.
    #[inline]
    pub fn begin_poll(&self) {
        self.set(Label(self.get().0 & !(WAITS | TIMED)));
    }

    #[inline]
    pub fn note_wait(&self, reason: WaitReason) {
        self.add(u64::from(Waits::of(reason).0) << WAITS_SHIFT);
    }

    #[inline]
    pub fn note_started(&self) {
        self.add(STARTED);
    }

    pub fn note_name(&self) {
        self.add(NAMED);
    }

    /// It must have none yet.
    pub fn note_priority(&self, priority: Priority) {
        self.add(match priority {
            Priority::High => 1,
            Priority::Low => 2,
            _ => 3,
        });
    }

    pub fn note_timing(&self) {
        self.add(TIMED);
    }

    #[inline]
    fn add(&self, notes: u64) {
        self.set(Label(self.get().0 | notes));
    }
}

impl fmt::Display for GKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Async => "async",
            Self::Closure => "closure",
            Self::Stackful => "stackful",
        })
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(REASONS[*self as usize].1)
    }
}
