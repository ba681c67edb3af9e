//! Starting a runtime's threads, and the bodies of an M's and of sysmon's. Go: `newm` and `mstart`.

use super::spawner;
use crate::sched::settings::Hook;
use crate::sched::{Jobs, Settings, Shared, Worker, after_stop, idle_hint, shut_down};
use crate::sys;
use crate::util::unwind;
use gmp_core::tuning::{IN_PLACE_STACK, QUOTA_LOOK_INTERVAL, SYSMON_KERNEL_SLICE};
use gmp_core::{MAX_PROCS, NEVER, Nanos, Preemption, Status, Sysmon};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::time::Duration;
use std::{io, thread};

/// Starts a runtime's own threads, and then calls `start_more`. If a thread is refused, it ends those
/// that it has started.
///
/// The spawner calls `when_idle` each time that it has nothing to do, and again by the time returned.
pub(crate) fn start(
    procs: usize,
    mut settings: Settings,
    when_idle: impl FnMut(&Arc<Shared>) -> Nanos + Send + 'static,
    start_more: impl FnOnce(&Arc<Shared>) -> io::Result<()>,
) -> io::Result<Arc<Shared>> {
    sys::find_locking_code();
    settings.config.cpus = sys::allowed_cpus();
    let shared = Shared::new(procs, settings);
    let machines = if shared.settings.starts_all_machines { procs } else { 1 };
    let started = (0..machines).try_for_each(|_| start_machine(&shared)).and_then(|()| {
        if shared.deterministic().is_some() {
            // It starts an M whenever it needs one, so closures need not wait for those.
            shared.closures.set_threads(shared.settings.max_threads, shared.settings.max_threads);
            return start_service(&shared, "gmp-watcher", run_watcher);
        }
        start_service(&shared, "gmp-sysmon", run_sysmon)?;
        start_service(&shared, "gmp-spawner", |it| spawner::run(it, when_idle))
    });
    idle_hint::list_runtime(&shared);
    if let Err(error) = started.and_then(|()| start_more(&shared)) {
        shut_down(&shared, Duration::ZERO, Jobs::Bound, || {});
        return Err(io::Error::new(error.kind(), format!("cannot start a thread: {error}")));
    }
    Ok(shared)
}

fn start_service(
    shared: &Arc<Shared>,
    name: &str,
    body: impl FnOnce(&Arc<Shared>) + Send + 'static,
) -> io::Result<()> {
    let theirs = Arc::clone(shared);
    shared.threads.spawn(thread::Builder::new().name(name.to_owned()), move || {
        let _passive = theirs.threads.declare_passive();
        unwind::abort_on_panic(|| body(&theirs));
    })
}

pub(in crate::sched) fn start_machine(shared: &Arc<Shared>) -> io::Result<()> {
    let (threads, theirs) = (&shared.threads, Arc::clone(shared));
    let mut name = shared.settings.thread_name.clone();
    if let Some(name_thread) = &shared.settings.name_thread {
        unwind::contain(|| name = name_thread().replace('\0', ""));
    }
    let builder = thread::Builder::new()
        .name(name)
        .stack_size(shared.settings.thread_stack_size.saturating_add(IN_PLACE_STACK));
    threads.alive.fetch_add(1, AcqRel);
    threads.starting.fetch_add(1, AcqRel);
    let result = threads.spawn(builder, move || run_machine(&theirs));
    threads.was_refused.store(result.is_err(), Relaxed);
    result.inspect_err(|_| {
        threads.starting.fetch_sub(1, AcqRel);
        threads.alive.fetch_sub(1, AcqRel);
    })
}

fn run_machine(shared: &Arc<Shared>) {
    let settings = &shared.settings;
    let call = |hook: &Option<Hook>| unwind::contain(|| hook.iter().for_each(|hook| hook()));
    let _signal_stack = sys::SignalStack::install();
    if matches!(settings.config.preemption, Preemption::Adaptive | Preemption::Suspend) {
        sys::unblock_signal(settings.signal);
    }
    Worker::work_for(shared, Status::default(), |worker| {
        worker.local().without_proc(|| call(&settings.on_thread_start));
        shared.scheduler.run(worker, worker.local().id());
        worker.local().without_proc(|| {
            after_stop::drain(shared);
            call(&settings.on_thread_stop);
        });
    });
    shared.threads.machine_ended(!shared.flags.is_stopped());
}

fn run_watcher(shared: &Arc<Shared>) {
    // There is no spawner, and shutdown wakes whoever sleeps on its parker.
    let sleep = |until| _ = shared.threads.spawner.park_until(until);
    shared.deterministic().inspect(|scheduler| scheduler.watch(shared, sleep));
}

fn run_sysmon(shared: &Arc<Shared>) {
    let _short = shared.settings.short_slices.then(|| sys::shorten_slice(SYSMON_KERNEL_SLICE));
    shared.drivers.io.prepare_to_interrupt();
    let (mut sysmon, mut next_look) = (Sysmon::new(MAX_PROCS), sys::now() + QUOTA_LOOK_INTERVAL);
    while !shared.flags.is_stopped() {
        if shared.flags.is_closing() {
            sysmon.close();
        }
        shared.threads.sysmon_rounds.fetch_add(1, Relaxed);
        let next_round = shared.scheduler.round(&mut sysmon);
        shared.advance_wait_clock();
        shared.remind_of_cpu_limits(&mut next_look);
        idle_hint::set_idle(shared, next_round == NEVER);
        shared.threads.sysmon.park(shared.drivers.clock.time_until(next_round));
    }
}
