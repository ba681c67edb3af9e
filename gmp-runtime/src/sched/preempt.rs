//! Suspending a hog: the side of the thread that is suspended.
//!
//! A future cannot be moved off its thread in mid-poll, so the thread itself has to stop. Sysmon
//! sets an alarm on the thread's CPU clock, and the signal's handler gives up the P and parks. The G
//! goes on where it was when the handler returns. `gmp-core`'s `sysmon` decides who and when.
//!
//! A thread that parked inside the allocator would hold up every G that allocates, until all the other
//! hogs had had their turns. So the handler looks at where the thread is. If that is no safe point, it
//! gives up only the P, and the alarm comes again at the kernel's next tick. A timer on the wall clock
//! could come sooner, but could also find the thread in a system call, and fail that with `EINTR`.
//!
//! The handler can interrupt any code. So it takes only the runtime's own locks, which that code is
//! known not to hold, and it does not allocate.

use super::Worker;
use crate::context::{NoPreemptGuard, ThreadContext};
use crate::g::BlockReason;
use crate::sys;
use gmp_core::tuning::SYSMON_SILENCE_LIMIT;
use std::ops::ControlFlow;

/// Runs in the signal handler.
pub(super) fn on_alarm(at_safe_point: bool) {
    // The alarm repeats, so a thread that is out of reach now is tried again.
    if ThreadContext::with(NoPreemptGuard::is_held) {
        return;
    }
    Worker::with_current(|worker| {
        let Some(worker) = worker else { return };
        let (shared, record) = (worker.shared(), worker.record());
        let status = record.status.get();
        if status.in_scheduler() {
            return;
        }
        if shared.flags.is_closing() {
            return record.cancel_alarm();
        }
        if status.suspend_wanted() && !at_safe_point && worker.may_put_off_suspension() {
            return shared.scheduler.leave_proc_if_asked(worker);
        }
        worker.forget_put_off_suspensions();
        let _blocked =
            status.suspend_wanted().then(|| record.activity.block(BlockReason::Suspended));
        shared.scheduler.suspend_if_asked(worker);
    });
}

/// Parks a suspended thread. It gives up if sysmon, which has to resume it, has stopped working.
pub(super) fn park_suspended(worker: &Worker<'_>) -> ControlFlow<()> {
    let threads = &worker.shared().threads;
    let (rounds, deadline) = (threads.sysmon_rounds(), sys::now() + SYSMON_SILENCE_LIMIT);
    worker.record().parker.park_until(deadline);
    match sys::now() >= deadline && threads.sysmon_rounds() == rounds {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    }
}
