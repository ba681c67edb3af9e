//! Preemption: how a G that never yields is kept from stalling the others.
//!
//! # The problem
//!
//! Go stops a goroutine with a signal, saves its registers, and runs another on the same thread. Rust
//! code may hold the address of a thread-local, or a lock that belongs to its thread, at any
//! instruction. So a G that is stopped in mid-poll has to keep its thread, and only its P can move on.
//!
//! # What does not work
//!
//! - *Yielding at `.await` only*, as other runtimes do, leaves the promise to each loop's author.
//! - *Only taking the P*, and leaving hogs to the kernel, is `Preemption::Detach`. With hundreds of hogs
//!   every other thread waits behind them for a core, and nothing caps CPU use.
//! - *Lowering a hog's priority* cannot be undone without privileges.
//! - *A signal from another thread, or from a wall-clock timer*, can find the hog in a system call, and
//!   fail that with `EINTR`. A timer on the thread's own CPU clock cannot. Its price is that the kernel
//!   looks at it only once a tick, every 1 to 10 ms.
//! - *Parking wherever the signal finds the thread* often parks it in `malloc`. Every G that allocates
//!   then waits until all the other hogs have had their turns.
//!
//! # The protocol
//!
//! 1. Sysmon finds an M in one run for a slice while work waits. It takes the P, unless too many hogs
//!    have yet to stop. If too many run without a P, it also marks the M's status, and sets the alarm.
//! 2. The handler, [`on_alarm`], does nothing if the thread is in the scheduler or holds one of the
//!    runtime's locks. The alarm repeats.
//! 3. It passes on the P, if it has one. At a safe point, it then parks the thread. Anywhere else the thread runs on
//!    to the next alarm.
//! 4. Sysmon resumes the suspended in turn, without a P and with the alarm set for a slice. The G goes
//!    on where it was when the handler returns.
//!
//! The handler can interrupt any code. So it takes only the runtime's own locks, which that code is
//! known not to hold, and it does not allocate. Nor does sysmon, which has to resume it.
//!
//! The decisions are in `gmp-core`: whom to stop in `sysmon/retake.rs`, whom to resume in
//! `sysmon/detached.rs`, which hogs to start in `sched/burst.rs`, and what to do when a suspended
//! thread holds up the scheduler itself in `sysmon/recovery.rs`.

use super::Worker;
use crate::context::{NoPreemptGuard, ThreadContext};
use crate::g::BlockReason;
use crate::sys::{self, Interruption};
use gmp_core::tuning::SYSMON_SILENCE_LIMIT;
use std::ops::ControlFlow;

/// Runs in the signal handler.
pub(super) fn on_alarm(Interruption { registers, at_safe_point }: Interruption) {
    // The alarm repeats, so a thread that is out of reach now is tried again.
    if ThreadContext::with(NoPreemptGuard::is_held) {
        return;
    }
    Worker::with_current(|worker| {
        let Some(worker) = worker else { return };
        let (shared, record) = (worker.shared(), worker.record());
        let status = record.status.get();
        // An alarm that was set for the stack must not end the thread's turn.
        if status.in_scheduler() || record.stack.answer(registers) {
            return;
        }
        if shared.flags.is_closing() {
            return record.cancel_alarm();
        }
        if status.suspend_wanted() && !at_safe_point && worker.may_put_off_suspension() {
            return shared.scheduler.leave_proc_if_asked(worker);
        }
        worker.forget_put_off_suspensions();
        let _interrupted = record.stack.note_interruption(registers);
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
