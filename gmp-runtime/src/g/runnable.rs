//! The right to run a G once.

use super::cell::{Header, Progress, RawG};
use super::state::{Finish, NextAction};
use super::{GAddress, Id, Label, ThreadActivity, running_here, waker};
use crate::context::{NoSwitchGuard, ThreadContext, budget};
use gmp_core::{MachineId, Origin, Priority};
use gmp_queues::ThinPtr;
use std::fmt;
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::task::Context;

/// A G as a run queue sees it: an opaque item, one pointer wide. Dropping it cancels the G.
// The pointer is a cell's, or else an odd number that names the M to which a G is pinned.
pub struct Runnable(NonNull<()>);

// SAFETY: only `Send` futures with `Send` outputs are spawned, and `&Runnable` gives no access.
unsafe impl Send for Runnable {}
// SAFETY: as above.
unsafe impl Sync for Runnable {}

impl Runnable {
    /// # Safety
    /// The caller made `g` queued, and so is the one to make this (rule 2).
    #[inline]
    pub(super) unsafe fn new(g: RawG) -> Self {
        Self(g.0.cast())
    }

    /// Stands in a queue for the G that is pinned to `machine`.
    pub(crate) fn pinned(machine: MachineId) -> Self {
        Self(NonNull::<()>::dangling().with_addr(NonZero::<usize>::MIN | (machine << 1)))
    }

    #[inline]
    pub(crate) fn pinned_to(&self) -> Option<MachineId> {
        let word = self.0.addr().get();
        (word & 1 == 1).then_some(word >> 1)
    }

    /// `None` for the stand-in of a G that is pinned to an M.
    #[inline]
    fn header(&self) -> Option<&Header> {
        // SAFETY: a G with a `Runnable` is live.
        self.pinned_to().is_none().then(|| unsafe { RawG(self.0.cast()).header() })
    }

    #[inline]
    pub(crate) fn address(&self) -> GAddress {
        GAddress::of(self.0)
    }

    /// A pinned G's stand-in has zero, which is no G's.
    #[inline]
    pub(crate) fn id(&self) -> Id {
        self.header().map_or(Id(0), |header| header.prefix.id())
    }

    /// Its spawn site, kind and notes. A pinned G's stand-in has none.
    #[inline]
    pub(crate) fn label(&self) -> Option<Label> {
        self.header().map(|header| header.prefix.label.get())
    }

    /// Its spawn site, its future's type, and whether it has yet to run. Either of the first two alone
    /// would be the same for all that one helper spawns. An aborted G is about to end, so it has none.
    pub(crate) fn origin(&self) -> Option<Origin> {
        let header = self.header().filter(|header| !header.prefix.state.is_aborted())?;
        let (site, code) =
            (ptr::from_ref(header.prefix.label.get().site()), ptr::from_ref(header.vtable));
        Some(Origin([site.addr(), code.addr(), header.prefix.state.is_new().into()]))
    }

    pub(crate) fn set_name(&mut self, name: Arc<str>) {
        if let Some(header) = self.header() {
            // SAFETY: a cell keeps its pool allocated (rule 7).
            unsafe { header.pool.as_ref() }.names.insert(self.address(), name);
            header.prefix.label.note_name();
        }
    }

    /// It must be new, and have none yet.
    pub(crate) fn set_priority(&mut self, priority: Priority) {
        self.header().inspect(|header| header.prefix.label.note_priority(priority));
    }

    /// Gives a new G that has no priority that of the G which this thread runs.
    pub(crate) fn inherit_priority(&mut self) {
        let inherits =
            |it: &Header| it.prefix.state.is_new() && it.prefix.label.get().priority().is_none();
        if self.header().is_some_and(inherits)
            && let Some(priority) = running_here().and_then(|(_, parent)| parent.priority())
        {
            self.set_priority(priority);
        }
    }

    /// Makes its label say, until it next runs, that its wait is being timed.
    pub(crate) fn note_timing(&mut self) {
        self.header().inspect(|header| header.prefix.label.note_timing());
    }

    /// Has the G dropped rather than polled.
    pub(crate) fn abort(&mut self) {
        self.header().inspect(|header| _ = header.prefix.state.abort());
    }

    /// Polls the G, or drops it if it was aborted. It comes back if it was woken as it ran. No
    /// panic escapes. It has to yield after `budget` operations.
    ///
    /// An aborted G that cannot be dropped runs on, unless its scheduler `is_stopped`. `stamp` gives
    /// the time at which it begins to wait.
    #[inline(always)]
    pub(crate) fn run(
        self,
        context: &ThreadContext,
        activity: &ThreadActivity,
        budget: u32,
        is_stopped: impl Fn() -> bool,
        stamp: impl Fn() -> u32,
    ) -> Option<Self> {
        ManuallyDrop::new(self).run_borrowed(context, activity, budget, is_stopped, stamp)
    }

    /// The caller must not use or drop `self` afterwards.
    // As a call of its own, this adds 20 instructions to every switch.
    #[inline(always)]
    fn run_borrowed(
        &mut self,
        context: &ThreadContext,
        activity: &ThreadActivity,
        budget: u32,
        is_stopped: impl Fn() -> bool,
        stamp: impl Fn() -> u32,
    ) -> Option<Self> {
        if self.pinned_to().is_some() {
            return None;
        }
        let g = RawG(self.0.cast());
        // SAFETY: a G with a `Runnable` is live, and `start` gives us its future (rules 2, 3 and 8).
        // Each branch stops using the cell at the step that may release our hold.
        unsafe {
            let (state, vtable) = (g.state(), g.header().vtable);
            g.header().prefix.label.begin_poll();
            activity.begin(g);
            let aborted = state.start();
            let progress = if aborted && state.is_taken() {
                Progress::PlainOutput
            } else if aborted && (vtable.can_drop)(g) {
                (vtable.advance)(g, None)
            } else if aborted && is_stopped() {
                // It stays live for good, which keeps its stack.
                activity.end();
                let _never_queued = state.pause(stamp());
                return None;
            } else {
                let waker = waker::borrow(g);
                budget::begin_run(context, &waker, budget);
                (vtable.advance)(g, Some(&mut Context::from_waker(&waker)))
            };
            activity.end();
            if progress == Progress::Future {
                return (state.pause(stamp()) == NextAction::Schedule).then(|| Self::new(g));
            }
            if g.header().prefix.label.get().is_named() {
                g.header().pool.as_ref().names.remove(GAddress::of(g.0));
            }
            match state.finish() {
                Finish::Handed => {}
                Finish::Detached => {
                    if progress == Progress::Output {
                        (vtable.drop_output)(g);
                    }
                    if state.release_detached() == NextAction::Free {
                        g.free(context);
                    }
                }
                Finish::WakeJoiner => {
                    let joiner = g.replace_joiner(None);
                    g.follow(state.release_runner());
                    joiner.into_iter().for_each(waker::wake_joiner);
                }
            }
        }
        None
    }
}

impl Drop for Runnable {
    #[cold]
    fn drop(&mut self) {
        // A stackful G can get here, and the destructors that this runs may wait.
        let _no_switch = NoSwitchGuard::new();
        self.abort();
        ThreadContext::with(|context| {
            self.run_borrowed(context, &ThreadActivity::default(), 0, || true, || 0)
        });
    }
}

// SAFETY: the pointer is the whole value, and `into_raw` gives up its ownership.
unsafe impl ThinPtr for Runnable {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).0
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(raw)
    }
}

impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runnable").field(&self.0).finish()
    }
}
