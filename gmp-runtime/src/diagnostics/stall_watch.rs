//! Finding stalls, by sampling what each M publishes. The Ms do nothing extra, and a G is seen
//! whether or not it still has a P.

use super::stacks::take_stacks;
use super::{Stack, Stall, StallHook, StallKind};
use crate::g::{ActivitySnapshot, BlockReason, GAddress};
use crate::sched::{MachineRecord, MonitorThread, Shared};
use crate::sys::{self, OsThread};
use crate::util::unwind;
use gmp_core::Nanos;
use gmp_core::tuning::{STALL_REPORTS_PER_SECOND, STALL_SAMPLES_PER_REPORT};
use std::mem;
use std::time::Duration;

const SECOND: Nanos = 1_000_000_000;

/// Runs until shutdown, or until it no longer `is_wanted`.
pub(super) fn run(monitor: &MonitorThread, hook: &StallHook, is_wanted: impl Fn() -> bool) {
    let (runtime, threshold) = (&monitor.runtime, sys::to_nanos(hook.threshold));
    let threads = &runtime.threads;
    let (mut stretches, mut limit) = (Vec::<Option<LongStretch>>::new(), RateLimit::default());
    let mut passive = threads.declare_passive();
    while monitor.sleep_until(sys::now() + (threshold / STALL_SAMPLES_PER_REPORT).min(SECOND))
        && is_wanted()
    {
        let mut due = Vec::new();
        for (index, machine) in runtime.threads.machines.iter().enumerate() {
            stretches.resize_with(stretches.len().max(index + 1), || None);
            due.extend(follow(&mut stretches[index], machine, threshold));
        }
        if due.is_empty() {
            continue;
        }
        // The callback may wake a G.
        drop(passive);
        // Those that are new come first, and the reminders after.
        due.sort_by_key(|finding| finding.duration);
        let room = limit.room(sys::now()).min(due.len());
        let machines: Vec<_> = due[..room].iter().map(|it| (it.machine, it.seen)).collect();
        // Described first, so that a G that moves on while it is asked for its stack is still reported.
        let stalls: Vec<_> = due[..room].iter().map(|finding| finding.describe(runtime)).collect();
        let stalls = stalls.into_iter().zip(take_stacks(runtime, &machines)).filter_map(|pair| {
            let (stall, stack) = (pair.0?, pair.1);
            Some(Stall { stack: stack.unwrap_or(stall.stack), ..stall })
        });
        for stall in limit.admit(stalls.collect(), due.len() - room) {
            if !runtime.flags.is_closing() {
                unwind::contain(|| (hook.call)(&stall));
            }
        }
        passive = threads.declare_passive();
    }
}

/// One stretch of a G's own code.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch(GAddress, u64);

impl Stretch {
    fn of(snapshot: ActivitySnapshot) -> Option<Self> {
        snapshot.g.filter(|_| !snapshot.is_declared()).map(|g| Self(g, snapshot.stretch))
    }
}

/// A stretch that was under way at the last look. The two `_at` times count from `since`.
struct LongStretch {
    stretch: Stretch,
    since: Nanos,
    sample_at: Nanos,
    report_at: Nanos,
    /// How many more samples since the last report found it asleep than awake.
    asleep_lead: i64,
    /// The thread's CPU time at the first sample.
    cpu_before: Option<Nanos>,
}

struct Finding<'a> {
    machine: &'a MachineRecord,
    seen: ActivitySnapshot,
    kind: StallKind,
    duration: Nanos,
}

/// Brings `place` up to date with `machine`, and says if a report is due.
fn follow<'a>(
    place: &mut Option<LongStretch>,
    machine: &'a MachineRecord,
    threshold: Nanos,
) -> Option<Finding<'a>> {
    // The clock is read before a look that extends a stretch, and after one that begins it.
    let now = place.as_ref().map(|_| sys::now());
    let snapshot = machine.activity.snapshot();
    let stretch = Stretch::of(snapshot);
    let Some(long) = place.as_mut().filter(|long| Some(long.stretch) == stretch) else {
        *place = stretch.map(|stretch| LongStretch::new(stretch, threshold));
        return None;
    };
    let duration = now? - long.since;
    if duration < long.sample_at {
        return None;
    }
    let kind = long.sample(machine.thread()?, snapshot, duration, threshold)?;
    Some(Finding { machine, seen: snapshot, kind, duration })
}

impl LongStretch {
    fn new(stretch: Stretch, report_at: Nanos) -> Self {
        Self {
            stretch,
            since: sys::now(),
            sample_at: 0,
            report_at,
            asleep_lead: 0,
            cpu_before: None,
        }
    }

    fn sample(
        &mut self,
        thread: OsThread,
        snapshot: ActivitySnapshot,
        duration: Nanos,
        threshold: Nanos,
    ) -> Option<StallKind> {
        let suspended = snapshot.is(BlockReason::Suspended);
        let asleep = !suspended && thread.is_asleep();
        self.asleep_lead += if asleep { 1 } else { -1 };
        let cpu = thread.cpu_time()?;
        let cpu_used = cpu.saturating_sub(*self.cpu_before.get_or_insert(cpu));
        let step = self.report_at / (2 * STALL_SAMPLES_PER_REPORT);
        self.sample_at = self.report_at.min(duration.saturating_add(step));
        let kind = match self.asleep_lead {
            _ if duration < self.report_at => return None,
            1.. => StallKind::Blocked,
            // A thread that only waits for a core is not its G's fault.
            _ if suspended || cpu_used >= threshold / 10 => StallKind::Hogged,
            _ => return None,
        };
        (self.report_at, self.asleep_lead) = (duration.saturating_mul(2), 0);
        Some(kind)
    }
}

impl Finding<'_> {
    /// `None` if the G has moved on, since its cell may then be another's.
    fn describe(&self, runtime: &Shared) -> Option<Stall> {
        let (gs, g) = (&runtime.gs, self.seen.g?);
        let found = gs.find(g)?;
        let stall = Stall {
            id: found.id,
            site: found.label.site(),
            name: gs.name_of(g),
            kind: self.kind,
            duration: Duration::from_nanos(self.duration),
            left_out: 0,
            stack: Stack::missing("it moved on before that could be taken"),
        };
        (Stretch::of(self.machine.activity.snapshot()) == Stretch::of(self.seen)).then_some(stall)
    }
}

#[derive(Default)]
struct RateLimit {
    window_ends: Nanos,
    left: usize,
    left_out: u64,
}

impl RateLimit {
    /// How many stalls may be reported now.
    fn room(&mut self, now: Nanos) -> usize {
        if now >= self.window_ends {
            (self.window_ends, self.left) = (now + SECOND, STALL_REPORTS_PER_SECOND);
        }
        self.left
    }

    /// Counts those for which there was room. The last tells of those that were `left_out`.
    fn admit(&mut self, mut admitted: Vec<Stall>, left_out: usize) -> Vec<Stall> {
        self.left -= admitted.len();
        self.left_out += left_out as u64;
        if let Some(last) = admitted.last_mut() {
            last.left_out = mem::take(&mut self.left_out);
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::panic::Location;

    #[test]
    fn ten_reports_pass_in_a_second_and_the_rest_are_counted() {
        let (site, kind, duration) = (Location::caller(), StallKind::Blocked, Duration::ZERO);
        let stall = Stall {
            id: crate::Id(1),
            name: None,
            site,
            kind,
            duration,
            left_out: 0,
            stack: Stack::missing(""),
        };
        let mut limit = RateLimit::default();
        let mut admit = |now, due: usize| -> Vec<u64> {
            let room = limit.room(now).min(due);
            let admitted = limit.admit(vec![stall.clone(); room], due - room);
            admitted.iter().map(|stall| stall.left_out).collect()
        };
        assert_eq!(admit(0, 7), [0; 7]);
        assert_eq!(admit(1, 8), [0, 0, 5]);
        assert_eq!(admit(SECOND - 1, 4), [0; 0]);
        assert_eq!(admit(SECOND, 1), [4]);
    }
}
