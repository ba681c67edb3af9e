//! How the other Gs get through a burst of hogs.
//!
//! A hog is known only once it has run, and stopping it takes a tick of the kernel's clock. So in
//! queue order, a G behind 500 hogs would wait for two seconds, however short the slice.
//!
//! A P that has lost a hog therefore notes the [`Origin`] of each G that it runs. When it loses
//! another, it expects the Gs of that origin to be hogs too, and moves them to the *backlog* as it
//! comes to them. All other Gs keep their order, and no longer have hogs ahead of them.
//!
//! The backlog runs when a P has nothing else to do, and otherwise for half of its time. Its turns
//! alternate between its two ends. The front sees that none starves. The back is for the short, new
//! G that shares the hogs' origin, as a server's next connection does.
//!
//! Each hog that starts keeps a thread. So while hogs are suspended and threads are short, the backlog
//! waits for them to end, and the last threads are left to the other Gs.

use super::Scheduler;
use crate::state::{End, Local};
use crate::traits::{GlobalQueue, Goroutine, Host, Origin, Priority};
use crate::tuning::{BACKLOG_TURN, HOG_MEMORY, LONGEST_BACKLOG_WAIT, THREADS_LEFT_PER_PROC};
use crate::units::{MachineId, Nanos, ProcId};
use std::mem;

/// What one P knows of the hogs that it has met.
pub(super) struct Burst {
    /// Whether each pick has to come here.
    is_on: bool,
    /// The M of the first hog that the P has been taken from since its last pick.
    lost_hog: Option<MachineId>,
    lost_at: Nanos,
    /// The G that was picked last, and the M that ran it. The P may have passed to a pinned M since.
    last_run: Option<(Origin, MachineId)>,
    /// The origins whose Gs are set aside.
    expected: Vec<LastHog>,
    /// Whether the G that is being picked comes from the backlog.
    is_from_backlog: bool,
    end: End,
    turn_began: Option<Nanos>,
    next_turn: Nanos,
}

/// The latest hog of one origin.
#[derive(Clone, Copy)]
struct LastHog {
    origin: Origin,
    /// `None` once that M has come back to this P for another G.
    machine: Option<MachineId>,
    found_at: Nanos,
}

impl Burst {
    pub fn new() -> Self {
        Self {
            is_on: false,
            lost_hog: None,
            lost_at: 0,
            last_run: None,
            expected: Vec::new(),
            is_from_backlog: false,
            end: End::Back,
            turn_began: None,
            next_turn: 0,
        }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// A signal handler may call this.
    pub fn note_lost_hog(&mut self, machine: Option<MachineId>) {
        (self.is_on, self.lost_hog) = (true, self.lost_hog.or(machine));
    }

    /// A busy P serves the backlog only if it has met hogs. But the P that met them may have been removed.
    pub fn adopt_backlog<H: Host>(&mut self, scheduler: &Scheduler<H>) {
        self.is_on |= scheduler.wanted_procs() < scheduler.made_procs() && scheduler.has_backlog();
    }

    /// Learns from the run that has just ended. Returns whether it is the backlog's turn.
    pub fn update<H: Host>(&mut self, scheduler: &Scheduler<H>, local: &mut Local<H>) -> bool {
        let last_run = self.last_run.take();
        let is_calm =
            self.lost_hog.is_none() && self.expected.is_empty() && !scheduler.has_backlog();
        if is_calm && !local.proc().has_tick() {
            // A lone hog must not cost every pick a look at the clock.
            return false;
        }
        let now = scheduler.host.now();
        if let Some(began) = self.turn_began.take_if(|began| now - *began >= BACKLOG_TURN) {
            self.end = if self.end == End::Back { End::Front } else { End::Back };
            // If nothing else waited, the turn may have lasted for hours.
            self.next_turn = now + (now - began).min(LONGEST_BACKLOG_WAIT);
        }
        if let Some(machine) = self.lost_hog.take() {
            self.lost_at = now;
            if let Some((origin, _)) = last_run.filter(|&(_, runner)| runner == machine) {
                self.expect(
                    scheduler,
                    local,
                    LastHog { origin, machine: Some(machine), found_at: now },
                );
            }
        }
        if local.take_overflowed() {
            // The rest of a burst follows its older part, so that it comes to the backlog in order.
            let shard = scheduler.global.of(local.id());
            local.sift(&scheduler.global, |g| self.is_expected::<H>(g), |g| shard.push(g));
            scheduler.announce_work();
        }
        self.forget_origins(scheduler, local.id(), now);
        if !scheduler.has_backlog() {
            self.turn_began = None;
            self.is_on = now - self.lost_at < HOG_MEMORY || scheduler.has_suspended();
            return false;
        }
        self.turn_began.is_some() || now >= self.next_turn
    }

    fn forget_origins<H: Host>(&mut self, scheduler: &Scheduler<H>, proc: ProcId, now: Nanos) {
        let picker = scheduler.proc(proc).holder();
        self.expected.iter_mut().for_each(|hog| _ = hog.machine.take_if(|it| Some(*it) == picker));
        if !scheduler.is_short_of_threads() {
            return self.expected.retain(|hog| now - hog.found_at < HOG_MEMORY);
        }
        // Whatever is set aside now may wait for ever. So an origin counts for as long as its hog keeps a
        // thread, and one whose G only ran a little long does not.
        scheduler.with_idle(|lists| {
            self.expected.retain(|hog| hog.machine.is_some_and(|it| !lists.is_free(it)));
        });
    }

    fn expect<H: Host>(&mut self, scheduler: &Scheduler<H>, local: &mut Local<H>, hog: LastHog) {
        if let Some(known) = self.expected.iter_mut().find(|known| known.origin == hog.origin) {
            return *known = hog;
        }
        self.expected.push(hog);
        self.forget_origins(scheduler, local.id(), hog.found_at);
        // The newest G of a burst is last in this queue if a G spawned it, and otherwise last in the
        // global queue. So this queue goes in backwards, with its newest at the front. The global
        // queue's newest will come to be at the back.
        let id = local.id();
        local.sift(
            &scheduler.global,
            |g| self.is_expected::<H>(g),
            |g| scheduler.backlog.push(id, End::Front, g),
        );
        (self.end, self.turn_began, self.next_turn) = (End::Front, None, hog.found_at);
        scheduler.announce_work();
    }

    /// Takes a G from the backlog, unless that has to wait.
    pub fn take<H: Host>(&mut self, scheduler: &Scheduler<H>, proc: ProcId) -> Option<H::G> {
        let g = scheduler.has_open_backlog().then(|| scheduler.backlog.take(proc, self.end))??;
        self.turn_began.get_or_insert_with(|| scheduler.host.now());
        (self.is_on, self.is_from_backlog) = (true, true);
        Some(g)
    }

    /// Gives back a G that has been picked, unless it belongs in the backlog.
    pub fn admit<H: Host>(
        &mut self,
        scheduler: &Scheduler<H>,
        proc: ProcId,
        g: H::G,
    ) -> Option<H::G> {
        // The backlog has a share of its own, so High and Low Gs go there only to wait for threads.
        let may_wait =
            |g: &H::G| g.priority() == Priority::Normal || scheduler.is_short_of_threads();
        if !mem::take(&mut self.is_from_backlog) && self.is_expected::<H>(&g) && may_wait(&g) {
            scheduler.backlog.push(proc, End::Back, g);
            scheduler.announce_work();
            return None;
        }
        self.last_run = g.origin().zip(scheduler.proc(proc).holder());
        Some(g)
    }

    fn is_expected<H: Host>(&self, g: &H::G) -> bool {
        self.expected.iter().any(|hog| Some(hog.origin) == g.origin())
    }
}

impl<H: Host> Scheduler<H> {
    pub(crate) fn backlog_needs_sysmon(&self) -> bool {
        self.has_backlog() || self.backlog.is_paused() || self.backlog.follows_suspension()
    }

    pub(crate) fn backlog_is_paused(&self) -> bool {
        self.has_backlog() && self.backlog.is_paused()
    }

    fn has_backlog(&self) -> bool {
        self.backlog.len() != 0
    }

    /// Whether a G in the backlog may start.
    pub(crate) fn has_open_backlog(&self) -> bool {
        self.has_backlog() && !self.backlog.is_paused() && !self.is_short_of_threads()
    }

    /// Whether the backlog waits for a thread.
    pub(super) fn backlog_waits_for_thread(&self) -> bool {
        self.has_backlog() && self.is_short_of_threads()
    }

    /// No thread is told when the backlog opens, so sysmon calls this in each round, and says whether
    /// it is to `pause`, and whether a hog `was_suspended` of late.
    pub(crate) fn attend_backlog(&self, pause: bool, was_suspended: bool) {
        self.backlog.set_conditions(pause, was_suspended);
        if self.backlog_waits_for_thread() {
            self.host.request_machines();
        } else if self.has_open_backlog() {
            self.wake_proc(None);
        }
    }

    /// Whether suspended hogs have left too few threads for each P to lose one more.
    fn is_short_of_threads(&self) -> bool {
        let lacking =
            (THREADS_LEFT_PER_PROC * self.procs()).saturating_sub(self.host.machines_left());
        lacking > 0
            && (self.has_suspended() || self.backlog.follows_suspension())
            && self.with_idle(|it| it.machines_for_procs()) < lacking
    }
}
