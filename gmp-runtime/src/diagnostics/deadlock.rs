//! Proving that nothing in the process can ever run again. Go: `checkdead`.
//!
//! A waker is called by a thread, or by an M on behalf of a timer or socket. The keeper lists every
//! thread twice, and between the lists it checks the queues, timers and sockets. If each thread was
//! in the same unwoken sleep both times, none ran in between, so the checks describe one instant;
//! and from that instant nothing is left to wake anything.

use super::Dump;
use crate::Handle;
use crate::sched::{self, Nap};
use crate::sys::{self, OsThread};
use gmp_core::{NEVER, Nanos};
use std::collections::BTreeMap;

/// The pause before each look. The later ones are for threads that end, which nothing announces.
const PAUSES: [Nanos; 4] = [50_000_000, 200_000_000, 800_000_000, 3_200_000_000];

/// The keeper's memory between looks.
pub(crate) struct DeadlockWatch {
    next_look: Nanos,
    looks: usize,
    reported: bool,
}

enum Verdict {
    Deadlock(Dump),
    /// The runtime has work, or may get some. It will ask for another look when that is over.
    Alive,
    /// Some thread is awake, or sleeps on something unknown.
    Unproved,
}

impl DeadlockWatch {
    pub fn new() -> Self {
        Self { next_look: NEVER, looks: 0, reported: false }
    }

    /// Looks if that is due, and returns when to call again.
    pub fn tend(&mut self, runtime: &Handle) -> Nanos {
        let lull = &runtime.engine().shared().lull;
        if self.reported {
            return NEVER;
        }
        if self.next_look != NEVER && sys::now() >= self.next_look {
            self.looks = if lull.begin_look() { 1 } else { self.looks + 1 };
            self.next_look = NEVER;
            match look(runtime) {
                Verdict::Deadlock(dump) => {
                    self.reported = true;
                    sys::print_to_stderr(&format!(
                        "gmp: deadlock: every G and thread is asleep, and no timer or socket can \
                         wake one\n{dump}\n"
                    ));
                    return NEVER;
                }
                Verdict::Alive => {}
                Verdict::Unproved => {
                    self.next_look = PAUSES.get(self.looks).map_or(NEVER, |wait| sys::now() + wait);
                }
            }
        }
        if lull.is_look_wanted() {
            self.next_look = self.next_look.min(sys::now() + PAUSES[0]);
        }
        self.next_look
    }
}

fn look(runtime: &Handle) -> Verdict {
    if !is_out_of_work(runtime) {
        return Verdict::Alive;
    }
    let Some(before) = all_asleep(runtime) else { return Verdict::Unproved };
    let dump = runtime.dump();
    let all_wait = dump.groups.iter().all(|group| group.state.is_waiting());
    if all_wait && is_out_of_work(runtime) && all_asleep(runtime) == Some(before) {
        Verdict::Deadlock(dump)
    } else {
        Verdict::Unproved
    }
}

fn is_out_of_work(runtime: &Handle) -> bool {
    let (shared, census) = (runtime.engine().shared(), runtime.engine().census());
    census.idle_procs == runtime.procs()
        && census.spinning + census.suspended + census.global_queue == 0
        && !shared.is_closing()
        && !shared.awaits_events()
}

/// Each thread's sleep and CPU time, if all that could wake a G are idle Ms or sleep in a wait. The
/// kernel must agree, since the poller is still parked while it collects wakers.
fn all_asleep(runtime: &Handle) -> Option<BTreeMap<OsThread, (Nap, Nanos)>> {
    let harmless = runtime.engine().shared().threads.harmless();
    let idle = runtime.machines().filter_map(|it| Some((it.thread()?, it.idle_nap()?)));
    let naps: BTreeMap<_, _> = idle.chain(sched::sleepers()).collect();
    let mut threads = OsThread::all()?;
    threads.retain(|thread| !harmless.contains(thread));
    if !threads.iter().all(|thread| naps.contains_key(thread)) {
        return None;
    }
    let observe = |thread: OsThread| {
        thread.is_asleep().then_some((thread, (naps[&thread], thread.cpu_time()?)))
    };
    threads.into_iter().map(observe).collect()
}
