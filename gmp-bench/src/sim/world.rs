//! One run: the scheduler, the threads that run no Gs, and the loop that drives them all.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gmp_core::{Config, Headcount, Hiring, Local, NEVER, Nanos, RunQueue, Scheduler, Sysmon};

use super::audit::Audit;
use super::books::Books;
use super::engine::{self, Simulation};
use super::host::{G, Host, MAX_MACHINES, Proc};
use super::machine::Worker;
use super::program::Script;
use super::queues::GLOBAL_WAITS;
use super::task::{Channel, Task};
use super::{Figures, Outcome, Setup, Trace, memory};

/// Long enough for new Ms to park, and too short for sysmon to go to sleep.
const SETTLING: Nanos = 1_000_000;

pub(super) struct World<Q: RunQueue<G>> {
    pub scheduler: Scheduler<Host<Q>>,
    pub locals: Box<[RefCell<Local<Host<Q>>>]>,
    pub books: Rc<Books>,
    pub tasks: RefCell<Vec<Rc<Task>>>,
    pub channels: Box<[Channel]>,
    /// When the root G first ran, and when it ended.
    pub started: Cell<Option<Nanos>>,
    pub ended: Cell<Option<Nanos>>,
    /// The spinning Ms that are between two passes, which is where they spend most of their time.
    pub spinners: Cell<usize>,
    machines: Cell<usize>,
    /// The Ms that have not yet looked for a P.
    starting: Cell<usize>,
    violation: RefCell<Option<String>>,
}

pub(super) fn run<Q: RunQueue<G>>(setup: &Setup, script: &Script) -> Outcome {
    let simulation = Simulation::begin(setup.costs, setup.seed, setup.erratic);
    memory::reset();
    let world = Rc::new(World::<Q>::new(setup, script));
    world.start_threads(if setup.cold { 1 } else { setup.procs });
    // The threads settle before the root G arrives, and what that costs is left out.
    while world.starting.get() > 0 && simulation.step() {}
    let settled = engine::now() + SETTLING;
    while engine::now() < settled && simulation.step() {}
    let before = Counts::read();

    let (outside, root) = (Rc::clone(&world), world.add_task(&script.root, false));
    engine::spawn(move || outside.scheduler.ready_global(outside.wake(root)));
    let mut audit = setup.erratic.then(|| Audit::new(setup.preemption));
    let mut figures = None;
    while world.violation.borrow().is_none() && simulation.step() {
        if figures.is_none() && world.ended.get().is_some() {
            figures = Some(world.figures(&before));
        }
        match &mut audit {
            Some(audit) => audit.inspect(&world),
            None if figures.is_some() => break,
            None => {}
        }
    }
    if audit.is_some() || figures.is_none() {
        Audit::conclude(&world);
    }
    let entries = world.books.log.as_ref().map(RefCell::take);
    Outcome {
        result: world.violation.take().map_or_else(|| Ok(figures.expect("the root ended")), Err),
        trace: entries.map(|entries| Trace { procs: setup.procs, entries }),
    }
}

/// The counts that are kept outside the books.
struct Counts {
    wakeups: u64,
    roster: memory::Waits,
}

impl Counts {
    fn read() -> Self {
        Self { wakeups: engine::wakeups(), roster: memory::roster_waits() }
    }
}

impl<Q: RunQueue<G>> World<Q> {
    fn new(setup: &Setup, script: &Script) -> Self {
        GLOBAL_WAITS.take();
        let books = Rc::new(Books::new(setup.procs, setup.traced));
        let mut config = Config::default();
        (config.seed, config.preemption) = (setup.seed, setup.preemption);
        let procs = (0..setup.procs).map(|id| Proc::new(id, Rc::clone(&books))).collect();
        let (scheduler, locals) = Scheduler::new(Host::default(), procs, config);
        Self {
            scheduler,
            locals: locals.into_iter().map(RefCell::new).collect(),
            books,
            tasks: RefCell::default(),
            channels: (0..script.channels).map(|_| Channel::default()).collect(),
            started: Cell::new(None),
            ended: Cell::new(None),
            spinners: Cell::new(0),
            machines: Cell::new(0),
            starting: Cell::new(0),
            violation: RefCell::default(),
        }
    }

    fn start_threads(self: &Rc<Self>, machines: usize) {
        let (host, world) = (self.scheduler.machines(), Rc::clone(self));
        host.sysmon.set(engine::spawn(move || {
            let mut sysmon = Sysmon::new(world.scheduler.procs());
            loop {
                engine::park(world.scheduler.monitor(&mut sysmon));
            }
        }));
        let world = Rc::clone(self);
        host.keeper.set(engine::spawn(move || {
            loop {
                let headcount = || Headcount {
                    alive: world.machines.get(),
                    starting: world.starting.get(),
                    waiting: 0,
                    limit: MAX_MACHINES,
                };
                while world.scheduler.hiring(headcount()) == Hiring::Needed {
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
        self.starting.set(self.starting.get() + 1);
        let world = Rc::clone(self);
        engine::spawn(move || Worker::live(world));
    }

    pub fn machine_arrived(&self) {
        self.starting.set(self.starting.get() - 1);
        engine::unpark(self.scheduler.machines().keeper.get());
    }

    /// Ends the run, because the policy has broken a promise.
    pub fn fail(&self, why: String) {
        let at = engine::now() as f64 / 1e6;
        self.violation.borrow_mut().get_or_insert(format!("{why}, at {at:.3} ms"));
    }

    fn figures(&self, before: &Counts) -> Figures {
        let (totals, after) = (self.books.totals.borrow(), Counts::read());
        let elapsed =
            self.ended.get().zip(self.started.get()).map_or(0, |(end, start)| end - start);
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
            roster_lock_waits: after.roster.count - before.roster.count,
            roster_lock_wait_ns: after.roster.time - before.roster.time,
            longest_wait_ns: totals.longest_wait,
        }
    }
}
