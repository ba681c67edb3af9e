//! One run: the threads that run no Gs, and the loop that drives them all.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use gmp_core::{Config, NEVER, Nanos, NewMachine, RunQueue, Scheduler, Sysmon, ThreadCounts};

use super::audit::Audit;
use super::engine::{self, Simulation};
use super::host::{MAX_MACHINES, SimHost, SimMachine, SimProc, SimScheduler};
use super::queues::{GLOBAL_WAITS, PRICES};
use super::recorder::Recorder;
use super::task::{G, Tasks};
use super::{Backend, Figures, MAX_PROCS, Outcome, Prices, Script, Setup, Trace, memory};
use crate::queues::gmp::Gmp;

/// Long enough for new Ms to park, and too short for sysmon to go to sleep.
const SETTLING: Nanos = 1_000_000;

struct World<Q: RunQueue<G>> {
    scheduler: SimScheduler<Q>,
    machines: Cell<usize>,
}

impl ValueEnum for Backend {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Backend>> = LazyLock::new(|| {
            let all = crate::each_backend!(Q => {
                Backend { name: "", run: run::<Q>, measure: Prices::measure::<Gmp<Q>> }
            });
            all.into_iter().map(|(name, backend)| Backend { name, ..backend }).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

impl Setup {
    /// Simulates `script`.
    ///
    /// # Panics
    /// If `procs` is out of range.
    pub fn run(&self, script: &Script) -> Outcome {
        assert!((1..=MAX_PROCS).contains(&self.procs), "procs must be 1 to {MAX_PROCS}");
        (self.backend.run)(self, script)
    }
}

fn run<Q: RunQueue<G>>(setup: &Setup, script: &Script) -> Outcome {
    let simulation = Simulation::begin(setup.costs, setup.seed, setup.erratic);
    memory::reset();
    let world = Rc::new(World::<Q>::new(setup, script));
    let SimHost { tasks, recorder, starting, .. } = world.scheduler.host();
    world.start_threads(if setup.cold { 1 } else { setup.procs });
    // The threads settle before the root G arrives, and what that costs is left out.
    while starting.get() > 0 && simulation.step() {}
    let settled = engine::now() + SETTLING;
    while engine::now() < settled && simulation.step() {}
    let before = OtherCounts::read();

    let (outside, root) = (Rc::clone(&world), tasks.add(&script.root, false, Default::default()));
    engine::spawn(move || {
        outside.scheduler.ready_global(outside.scheduler.host().tasks.wake(root))
    });
    let mut audit = setup.erratic.then(|| Audit::new(setup.preemption));
    let mut figures = None;
    while recorder.violation.borrow().is_none() && simulation.step() {
        if figures.is_none() && tasks.ended.get().is_some() {
            figures = Some(world.figures(&before));
        }
        match &mut audit {
            Some(audit) => audit.inspect(&world.scheduler),
            None if figures.is_some() => break,
            None => {}
        }
    }
    if audit.is_some() || figures.is_none() {
        Audit::conclude(&world.scheduler);
    }
    let entries = recorder.log.as_ref().map(RefCell::take);
    Outcome {
        result: recorder.violation.take().map_or_else(|| Ok(figures.expect("the root ended")), Err),
        trace: entries.map(|entries| Trace { procs: setup.procs, entries }),
    }
}

/// The counts that are kept outside the recorder.
struct OtherCounts {
    wakeups: u64,
    idle_lock: memory::Waits,
}

impl OtherCounts {
    fn read() -> Self {
        Self { wakeups: engine::wakeups(), idle_lock: memory::idle_lock_waits() }
    }
}

impl<Q: RunQueue<G>> World<Q> {
    fn new(setup: &Setup, script: &Script) -> Self {
        GLOBAL_WAITS.take();
        PRICES.set(setup.prices);
        let recorder = Rc::new(Recorder::new(setup.procs, setup.traced));
        let mut config = Config::default();
        (config.seed, config.preemption) = (setup.seed, setup.preemption);
        let procs = (0..setup.procs).map(|id| SimProc::new(id, Rc::clone(&recorder))).collect();
        let host = SimHost::new(Tasks::new(script), Rc::clone(&recorder));
        Self { scheduler: Scheduler::new(host, procs, config), machines: Cell::new(0) }
    }

    fn start_threads(self: &Rc<Self>, machines: usize) {
        let (host, world) = (self.scheduler.host(), Rc::clone(self));
        host.sysmon.set(engine::spawn(move || {
            let mut sysmon = Sysmon::new(world.scheduler.procs());
            loop {
                engine::park(sysmon.round(&world.scheduler));
            }
        }));
        let world = Rc::clone(self);
        host.spawner.set(engine::spawn(move || {
            loop {
                let counts = || ThreadCounts {
                    alive: world.machines.get(),
                    starting: world.scheduler.host().starting.get(),
                    waiting: 0,
                    limit: MAX_MACHINES,
                };
                while world.scheduler.needs_new_machine(counts()) == NewMachine::Needed {
                    engine::spend(engine::costs().new_thread);
                    world.start_machine();
                }
                engine::park(NEVER);
            }
        }));
        (0..machines).for_each(|_| self.start_machine());
    }

    fn start_machine(self: &Rc<Self>) {
        self.machines.set(self.machines.get() + 1);
        let starting = &self.scheduler.host().starting;
        starting.set(starting.get() + 1);
        let world = Rc::clone(self);
        engine::spawn(move || SimMachine::live(&world.scheduler));
    }

    fn figures(&self, before: &OtherCounts) -> Figures {
        let SimHost { tasks, recorder, .. } = self.scheduler.host();
        let (totals, after) = (recorder.totals.borrow(), OtherCounts::read());
        let elapsed =
            tasks.ended.get().zip(tasks.started.get()).map_or(0, |(end, start)| end - start);
        let capacity = elapsed.max(1) as f64 * self.scheduler.procs() as f64;
        Figures {
            elapsed_ns: elapsed,
            idle_share: (1.0 - totals.busy as f64 / capacity).max(0.0),
            search_share: totals.searching as f64 / capacity,
            steals: totals.steals,
            overflows: totals.overflows,
            handoffs: totals.handoffs,
            preemptions: totals.preemptions,
            thread_wakeups: after.wakeups - before.wakeups,
            threads: self.machines.get(),
            global_lock_waits: GLOBAL_WAITS.get().count,
            global_lock_wait_ns: GLOBAL_WAITS.get().time,
            idle_lock_waits: after.idle_lock.count - before.idle_lock.count,
            idle_lock_wait_ns: after.idle_lock.time - before.idle_lock.time,
            longest_wait_ns: totals.longest_wait,
        }
    }
}
