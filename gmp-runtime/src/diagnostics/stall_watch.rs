//! Finding stalls, by sampling what each M publishes. The Ms do nothing extra, and a G is seen
//! whether or not it still has a P.

use super::{Stall, StallHook, StallKind};
use crate::Handle;
use crate::g::{Away, GId, Glimpse, unwind};
use crate::sched::{MachineView, Onlooker};
use crate::sys::{self, OsThread};
use gmp_core::Nanos;
use std::mem;
use std::time::Duration;

const SECOND: Nanos = 1_000_000_000;
const REPORTS_PER_SECOND: usize = 10;
/// Enough samples to tell what a G has mostly been doing.
const SAMPLES_PER_REPORT: Nanos = 4;

pub(super) fn run(onlooker: &Onlooker, hook: &StallHook) {
    let (runtime, threshold) = (&onlooker.runtime, sys::to_nanos(hook.threshold));
    let threads = &runtime.engine().shared().threads;
    let (mut suspects, mut limit) = (Vec::<Option<Suspect>>::new(), RateLimit::default());
    let mut harmless = threads.declare_harmless();
    while onlooker.sleep_until(sys::now() + (threshold / SAMPLES_PER_REPORT).min(SECOND)) {
        let mut due = Vec::new();
        for (index, machine) in runtime.machines().enumerate() {
            suspects.resize_with(suspects.len().max(index + 1), || None);
            due.extend(follow(&mut suspects[index], machine, threshold));
        }
        if due.is_empty() {
            continue;
        }
        // The callback may wake a G.
        drop(harmless);
        // Those that are new come first, and the reminders after.
        due.sort_by_key(|finding| finding.duration);
        let stalls = due.iter().filter_map(|finding| finding.describe(runtime));
        for stall in limit.admit(sys::now(), stalls, due.len()) {
            if !runtime.engine().shared().is_closing() {
                unwind::contain(|| (hook.call)(&stall));
            }
        }
        harmless = threads.declare_harmless();
    }
}

/// One stretch of a G's own code.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch(GId, u64);

impl Stretch {
    fn of(glimpse: Glimpse) -> Option<Self> {
        glimpse.g.filter(|_| !glimpse.is_declared()).map(|g| Self(g, glimpse.stretch))
    }
}

/// A stretch that was under way at the last look. The two `_at` times count from `since`.
struct Suspect {
    stretch: Stretch,
    since: Nanos,
    sample_at: Nanos,
    report_at: Nanos,
    /// How many more samples since the last report found it asleep than awake.
    sleepiness: i64,
    /// The thread's CPU time at the first sample.
    cpu_before: Option<Nanos>,
}

struct Finding<'a> {
    machine: MachineView<'a>,
    stretch: Stretch,
    kind: StallKind,
    duration: Nanos,
}

/// Brings `place` up to date with `machine`, and says if a report is due.
fn follow<'a>(
    place: &mut Option<Suspect>,
    machine: MachineView<'a>,
    threshold: Nanos,
) -> Option<Finding<'a>> {
    // The clock is read before a look that extends a stretch, and after one that begins it.
    let now = place.as_ref().map(|_| sys::now());
    let glimpse = machine.glimpse();
    let stretch = Stretch::of(glimpse);
    let Some(suspect) = place.as_mut().filter(|suspect| Some(suspect.stretch) == stretch) else {
        *place = stretch.map(|stretch| Suspect::new(stretch, threshold));
        return None;
    };
    let duration = now? - suspect.since;
    if duration < suspect.sample_at {
        return None;
    }
    let kind = suspect.sample(machine.thread()?, glimpse, duration, threshold)?;
    Some(Finding { machine, stretch: suspect.stretch, kind, duration })
}

impl Suspect {
    fn new(stretch: Stretch, report_at: Nanos) -> Self {
        Self {
            stretch,
            since: sys::now(),
            sample_at: 0,
            report_at,
            sleepiness: 0,
            cpu_before: None,
        }
    }

    fn sample(
        &mut self,
        thread: OsThread,
        glimpse: Glimpse,
        duration: Nanos,
        threshold: Nanos,
    ) -> Option<StallKind> {
        let suspended = glimpse.is(Away::Suspended);
        let asleep = !suspended && thread.is_asleep();
        self.sleepiness += if asleep { 1 } else { -1 };
        let cpu = thread.cpu_time()?;
        let cpu_used = cpu.saturating_sub(*self.cpu_before.get_or_insert(cpu));
        let step = self.report_at / (2 * SAMPLES_PER_REPORT);
        self.sample_at = self.report_at.min(duration.saturating_add(step));
        let kind = match self.sleepiness {
            _ if duration < self.report_at => return None,
            1.. => StallKind::Blocked,
            // A thread that only waits for a core is not its G's fault.
            _ if suspended || cpu_used >= threshold / 10 => StallKind::Hogged,
            _ => return None,
        };
        (self.report_at, self.sleepiness) = (duration.saturating_mul(2), 0);
        Some(kind)
    }
}

impl Finding<'_> {
    /// `None` if the G has moved on, since its cell may then be another's.
    fn describe(&self, runtime: &Handle) -> Option<Stall> {
        let (home, g) = (runtime.engine().home(), self.stretch.0);
        let stall = Stall {
            site: home.sight(g)?.label.site(),
            name: home.name_of(g),
            kind: self.kind,
            duration: Duration::from_nanos(self.duration),
            left_out: 0,
        };
        (Stretch::of(self.machine.glimpse()) == Some(self.stretch)).then_some(stall)
    }
}

#[derive(Default)]
struct RateLimit {
    window_ends: Nanos,
    allowance: usize,
    left_out: u64,
}

impl RateLimit {
    /// Takes as many of the `due` stalls as may be reported now. The last tells of those left out.
    fn admit(&mut self, now: Nanos, stalls: impl Iterator<Item = Stall>, due: usize) -> Vec<Stall> {
        if now >= self.window_ends {
            (self.window_ends, self.allowance) = (now + SECOND, REPORTS_PER_SECOND);
        }
        let mut admitted: Vec<_> = stalls.take(self.allowance).collect();
        self.allowance -= admitted.len();
        if self.allowance == 0 {
            self.left_out += (due - admitted.len()) as u64;
        }
        if let Some(last) = admitted.last_mut() {
            last.left_out = mem::take(&mut self.left_out);
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::iter;
    use std::panic::Location;

    #[test]
    fn ten_reports_pass_in_a_second_and_the_rest_are_counted() {
        let (site, kind, duration) = (Location::caller(), StallKind::Blocked, Duration::ZERO);
        let stall = Stall { name: None, site, kind, duration, left_out: 0 };
        let mut limit = RateLimit::default();
        let mut admit = |now, due| -> Vec<u64> {
            let admitted = limit.admit(now, iter::repeat_n(stall.clone(), due), due);
            admitted.iter().map(|stall| stall.left_out).collect()
        };
        assert_eq!(admit(0, 7), [0; 7]);
        assert_eq!(admit(1, 8), [0, 0, 5]);
        assert_eq!(admit(SECOND - 1, 4), [0; 0]);
        assert_eq!(admit(SECOND, 1), [4]);
    }
}
