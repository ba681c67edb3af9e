//! How a thread in the middle of a G gives up its P and gets one back.

use super::Worker;
use crate::g::Away;
use crate::lock::Shield;
use crate::sys;
use gmp_core::{Claim, Nanos, ProcId};
use std::sync::atomic::Ordering::Relaxed;

/// A suspended thread goes on by itself if sysmon makes no round for this long.
const HEARTBEAT_LIMIT: Nanos = 1_000_000_000;

impl Worker<'_> {
    /// Gives up the P, and returns which it was. Go: `entersyscallblock`.
    pub(super) fn release_proc(&self) -> Option<ProcId> {
        let tenure = &self.machine.tenure;
        // A backend that blocks does so with its P: the scheduler above us is still using it.
        if tenure.observe().in_scheduler() {
            return None;
        }
        let status = tenure.enter();
        tenure.leave(status.next_run().with_proc(None));
        self.machine.settle();
        if let Some(proc) = status.proc() {
            self.engine.handoff(proc);
        }
        // Even with no P: sysmon's last round may have taken it, with Gs that no M will come for.
        self.engine.drain_if_stopped();
        status.proc()
    }

    /// Waits for a P, `old` if possible, after `release_proc`. Go: `exitsyscall`.
    pub(super) fn regain_proc(&self, old: Option<ProcId>) {
        let tenure = &self.machine.tenure;
        let seen = tenure.observe();
        if seen.in_scheduler() || seen.is_guest() || seen.proc().is_some() || !self.wants_proc() {
            return;
        }
        let status = tenure.enter();
        let proc = self.await_proc(self.engine.reacquire(self.id, old), false);
        tenure.leave(status.next_run().with_proc(proc));
    }

    fn await_proc(&self, mut claim: Claim, suspended: bool) -> Option<ProcId> {
        loop {
            match claim {
                Claim::Granted(proc) => {
                    self.trace_resume(proc);
                    return Some(proc);
                }
                Claim::Released => return None,
                Claim::Wait if !suspended => {
                    self.machine.parker.park(gmp_core::NEVER);
                    claim = self.engine.claim(self.id, false);
                }
                Claim::Wait => {
                    let beat = self.shared.heartbeat.load(Relaxed);
                    let deadline = sys::now() + HEARTBEAT_LIMIT;
                    self.machine.parker.park(deadline);
                    let stale =
                        sys::now() >= deadline && self.shared.heartbeat.load(Relaxed) == beat;
                    claim = self.engine.claim(self.id, stale);
                }
            }
        }
    }

    /// Parks the thread where it stands, if sysmon asked for that, until its G is picked again.
    fn suspend(&self) {
        let tenure = &self.machine.tenure;
        // The alarm repeats, so a thread that is out of reach now is tried again.
        if tenure.observe().in_scheduler() || Shield::is_up() {
            return;
        }
        let status = tenure.enter();
        self.machine.cancel_alarm();
        if !status.suspend_wanted() || self.shared.is_closing() {
            return tenure.leave(status);
        }
        let _away = self.machine.doing.away(Away::Suspended);
        let proc = self.await_proc(self.engine.suspend(self.id, status.proc()), true);
        // With no P it goes on in the same run, until the alarm that sysmon has set again.
        let resumed = if proc.is_some() { status.next_run() } else { status };
        tenure.leave(resumed.with_proc(proc));
    }
}

/// Runs in the signal handler. It takes only the runtime's own locks, which the interrupted code
/// is known not to hold, and it does not allocate.
pub(super) fn on_alarm() {
    Worker::with_current(|worker| worker.map(Worker::suspend));
}
