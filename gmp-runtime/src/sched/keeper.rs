//! Starting a runtime's threads, and the two that run no Gs.
//!
//! *Sysmon* makes the policy's rounds, and nothing else. The *keeper* does what may block or
//! allocate: it creates Ms, gives memory back, looks for deadlock, and drops the Gs that are still
//! queued at the end. Since every later M is the keeper's child, none inherits a signal mask or an
//! affinity that some G has set.

use super::core::Core;
use super::engine::Engine;
use super::run_loop::RunLoop;
use super::settings::Hook;
use super::{Handle, Jobs, Settings, Worker, lull};
use crate::diagnostics::{self, DeadlockWatch};
use crate::g::{Runnable, ThreadState, unwind};
use crate::sys;
use gmp_core::{Headcount, Hiring, NEVER, Nanos, Preemption, RunQueue, Sysmon};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{io, thread};

/// How long to wait after the OS refuses a thread.
const RETRY: Nanos = 10_000_000;

/// Memory goes back once it has been unused for between one and two of these.
const TRIM_INTERVAL: Nanos = 1_000_000_000;

/// Starts a runtime whose backend is `Q`.
pub(crate) fn start<Q: RunQueue<Runnable>>(procs: usize, settings: Settings) -> io::Result<Handle> {
    // The clock's first reading takes a lock, which a signal handler must not find held.
    sys::now();
    // So does the first flush. Left to an M, it could be held at a fork, and so for ever in the child.
    gmp_queues::flush_deferred();
    sys::assess_seccomp(diagnostics::trusts_seccomp());
    let core = Core::<Q>::new(procs, settings);
    let service = |name: &str, body: fn(&Arc<Core<Q>>)| {
        let (shared, core) = (core.shared(), Arc::clone(&core));
        let body = move || unwind::abort_on_panic(|| body(&core));
        shared.threads.spawn(thread::Builder::new().name(name.to_owned()), body)
    };
    let started = spawn_machine(&core)
        .and_then(|()| service("gmp-sysmon", monitor))
        .and_then(|()| service("gmp-keeper", keep));
    let handle = Handle(core);
    lull::list_runtime(&handle);
    match started.and_then(|()| diagnostics::start(&handle)) {
        Ok(()) => {
            diagnostics::trace::start_from_environment(&handle);
            Ok(handle)
        }
        Err(error) => {
            handle.shut_down(Duration::ZERO, Jobs::Bound, || {});
            Err(io::Error::new(error.kind(), format!("cannot start a thread: {error}")))
        }
    }
}

fn spawn_machine<Q: RunQueue<Runnable>>(core: &Arc<Core<Q>>) -> io::Result<()> {
    let (shared, core) = (core.shared(), Arc::clone(core));
    shared.threads.spawn_machine(&shared.settings, move || {
        let shared = core.shared();
        let call = |hook: &Option<Hook>| unwind::contain(|| hook.iter().for_each(|hook| hook()));
        sys::make_signal_stack();
        if matches!(shared.settings.policy.preemption, Preemption::Adaptive | Preemption::Suspend) {
            sys::unblock_signal(shared.settings.signal);
        }
        Worker::enlist(&Handle(core.clone()), false, |worker| {
            worker.without_proc(|| call(&shared.settings.on_thread_start));
            ThreadState::with(|thread| {
                unwind::abort_on_panic(|| RunLoop::new(&core, worker, thread).run());
            });
            worker.without_proc(|| {
                core.drain_if_stopped();
                call(&shared.settings.on_thread_stop);
            });
        });
        shared.threads.departed(!shared.is_stopped());
    })
}

fn monitor<Q: RunQueue<Runnable>>(core: &Arc<Core<Q>>) {
    let shared = core.shared();
    let _harmless = shared.threads.declare_harmless();
    // Shorter than an M's, or a hog on the same core would hold sysmon up until the next tick.
    let _short = shared.settings.short_slices.then(|| sys::shorten_slice(sys::Slice::Shortest));
    let mut sysmon = Sysmon::new(core.scheduler.procs());
    while !shared.is_stopped() {
        if shared.is_closing() {
            sysmon.close();
        }
        shared.heartbeat.fetch_add(1, Relaxed);
        let next_round = core.scheduler.monitor(&mut sysmon);
        shared.set_idle(next_round == NEVER);
        shared.threads.sysmon.park(next_round);
    }
}

fn keep<Q: RunQueue<Runnable>>(core: &Arc<Core<Q>>) {
    let shared = core.shared();
    let (warned, mut next_trim) =
        (Warned { of_limit: Once::new(), of_refusal: Once::new() }, NEVER);
    let (runtime, mut deadlock) = (Handle(core.clone()), DeadlockWatch::new());
    let _harmless = shared.threads.declare_harmless();
    let (mut chunks, mut slabs) = (0..0, 0..0);
    while !shared.is_stopped() {
        let retry = serve_procs(core, &warned);
        // One piece at a time, so that a P that needs a thread never waits long.
        if let Some(slab) = slabs.next() {
            shared.stacks.trim(slab);
        } else if let Some(chunk) = chunks.next() {
            shared.home.trim(chunk);
        } else if sys::now() >= next_trim {
            (chunks, slabs, next_trim) = (shared.home.chunks(), shared.stacks.slabs(), NEVER);
        } else {
            if next_trim == NEVER && (shared.home.wants_trim() || shared.stacks.wants_trim()) {
                next_trim = sys::now() + TRIM_INTERVAL;
            }
            let until = retry.min(next_trim).min(deadlock.tend(&runtime));
            let _short = shared.shorten_slice_beside_hogs();
            shared.threads.keeper.park(until);
        }
    }
    // The Gs that found no M. Their destructors may block, which shutdown's caller must not.
    Worker::enlist(&Handle(core.clone()), true, |_| core.drain_if_stopped());
}

struct Warned {
    of_limit: Once,
    of_refusal: Once,
}

/// Creates an M for each P that waits for one. Returns when to try again.
fn serve_procs<Q: RunQueue<Runnable>>(core: &Arc<Core<Q>>, warned: &Warned) -> Nanos {
    let shared = core.shared();
    let limit = shared.settings.max_threads;
    let headcount = || Headcount {
        starting: shared.threads.starting(),
        alive: shared.threads.alive(),
        // Shutdown ends their waits or leaves them behind, and needs no thread for either.
        waiting: if shared.is_closing() { 0 } else { shared.threads.asleep.load(Relaxed) },
        limit,
    };
    while !shared.is_stopped() {
        match core.scheduler.hiring(headcount()) {
            Hiring::Enough => break,
            Hiring::AtLimit => {
                warned.of_limit.call_once(|| {
                    sys::warn(format_args!(
                        "all max_threads ({limit}) threads are busy; work waits"
                    ));
                });
                break;
            }
            Hiring::Needed => {
                if let Err(error) = spawn_machine(core) {
                    warned.of_refusal.call_once(|| {
                        sys::warn(format_args!(
                            "the OS refused a new thread ({error}); work waits"
                        ));
                    });
                    return sys::now() + RETRY;
                }
            }
        }
    }
    if shared.threads.wants_spares.swap(false, Relaxed) {
        for _ in 0..core.scheduler.spares_wanted(headcount()) {
            // Nothing waits for a spare, so a refusal needs no warning.
            if shared.is_closing() || spawn_machine(core).is_err() {
                break;
            }
        }
    }
    NEVER
}
