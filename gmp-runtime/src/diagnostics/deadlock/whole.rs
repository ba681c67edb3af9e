//! Proving that nothing in the process can ever run again. Go: `checkdead`.
//!
//! A waker is called by a thread, or by an M on behalf of a timer or socket. The spawner lists every
//! thread twice, and between the lists it checks the queues, timers and sockets. If each thread was
//! in the same unwoken sleep both times, none ran in between, so the checks describe one instant;
//! and from that instant nothing is left to wake anything.

use crate::diagnostics::{Dump, dump};
use crate::sched::{self, Shared};
use crate::sys::{self, OsThread};
use crate::util::ParkId;
use gmp_core::tuning::DEADLOCK_PAUSES;
use gmp_core::{NEVER, Nanos};
use std::collections::BTreeMap;
use std::process;

/// What is remembered between looks.
pub(super) struct WholeWatch {
    next_look: Nanos,
    looks: usize,
    reported: bool,
}

enum DeadlockCheck {
    Deadlock(Dump),
    /// The runtime has work, or may get some. It will ask for another look when that is over.
    Alive,
    /// Some thread is awake, sleeps on something unknown, or may yet be made.
    Unproved,
}

impl WholeWatch {
    pub fn new() -> Self {
        Self { next_look: NEVER, looks: 0, reported: false }
    }

    pub fn has_reported(&self) -> bool {
        self.reported
    }

    /// Looks if that is due, and returns when to call again.
    pub fn look_if_due(&mut self, runtime: &Shared) -> Nanos {
        let hint = &runtime.idle_hint;
        if self.reported {
            return NEVER;
        }
        if self.next_look != NEVER && sys::now() >= self.next_look {
            self.looks = if hint.begin_look() { 1 } else { self.looks + 1 };
            self.next_look = NEVER;
            match look(runtime) {
                DeadlockCheck::Deadlock(dump) => {
                    self.reported = true;
                    sys::print_to_stderr(&format!(
                        "gmp: deadlock: every G and thread is asleep, and no timer or socket can \
                         wake one\n{dump}\n"
                    ));
                    abort_if_out_of_threads(runtime);
                    return NEVER;
                }
                DeadlockCheck::Alive => {}
                DeadlockCheck::Unproved => {
                    self.next_look =
                        DEADLOCK_PAUSES.get(self.looks).map_or(NEVER, |wait| sys::now() + wait);
                }
            }
        }
        if hint.is_look_wanted() {
            self.next_look = self.next_look.min(sys::now() + DEADLOCK_PAUSES[0]);
        }
        self.next_look
    }
}

/// Closures that wait for a thread might have ended the deadlock, so it may be the runtime's doing
/// and not the program's. Go ends the process too when it runs out of threads.
fn abort_if_out_of_threads(runtime: &Shared) {
    let (queued, limit) = (runtime.closures.queued(), runtime.settings.max_threads);
    if queued == 0 {
        return;
    }
    let cause = match runtime.threads.alive() {
        alive if alive < limit => format!("the OS allows only {alive} threads"),
        _ => format!("max_threads is {limit}"),
    };
    sys::warn(format_args!(
        "out of threads: {cause}, and the closures that hold them wait for ever while {queued} more \
         cannot start. Raise that limit, or use `spawn` and `.await`, which holds no thread"
    ));
    process::abort();
}

fn look(runtime: &Shared) -> DeadlockCheck {
    if !is_out_of_work(runtime) {
        return DeadlockCheck::Alive;
    }
    let Some(before) = all_asleep(runtime) else { return DeadlockCheck::Unproved };
    let dump = dump(runtime);
    let all_wait = dump.groups.iter().all(|group| group.state.is_waiting());
    let expects_thread = runtime.closures.queued() > 0 && !runtime.threads.is_exhausted();
    if all_wait && !expects_thread && is_out_of_work(runtime) && all_asleep(runtime) == Some(before)
    {
        DeadlockCheck::Deadlock(dump)
    } else {
        DeadlockCheck::Unproved
    }
}

fn is_out_of_work(runtime: &Shared) -> bool {
    let counts = runtime.counts();
    counts.idle_procs >= runtime.procs()
        && counts.spinning + counts.suspended + counts.global_queue == 0
        && !runtime.flags.is_closing()
        && !runtime.drivers.may_wake()
}

/// Each thread's sleep and CPU time, if all that could wake a G are idle Ms or sleep in a wait. The
/// kernel must agree, since the poller is still parked while it collects wakers.
fn all_asleep(runtime: &Shared) -> Option<BTreeMap<OsThread, (ParkId, Nanos)>> {
    let passive = [runtime.threads.passive(), sched::idle_listeners()].concat();
    let idle =
        runtime.threads.machines.iter().filter_map(|it| Some((it.thread()?, it.idle_park()?)));
    let parks: BTreeMap<_, _> =
        idle.chain(sched::sleepers().iter().map(|it| (it.thread, it.park))).collect();
    let mut threads = OsThread::all()?;
    threads.retain(|thread| !passive.contains(thread));
    if !threads.iter().all(|thread| parks.contains_key(thread)) {
        return None;
    }
    let observe = |thread: OsThread| {
        thread.is_asleep().then_some((thread, (parks[&thread], thread.cpu_time()?)))
    };
    threads.into_iter().map(observe).collect()
}
