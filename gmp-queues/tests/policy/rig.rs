//! A scheduler on the test host, and the M loop that carries out its answers.

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use gmp_core::{
    Arrival, AtomicWord, Config, Local, Machine, MachineId, NEVER, Nanos, Next, ProcId, Rest,
    Scheduler, Seeker, Status,
};

use crate::host::{Backend, G, Host, Job, Proc, Thread, task};

#[cfg(gmp_loom)]
type Exclusive<T> = loom::cell::UnsafeCell<T>;
#[cfg(not(gmp_loom))]
type Exclusive<T> = Mutex<T>;

/// The G that a timer wakes.
pub const SLEEPER: u32 = 9999;

pub struct Rig<Q: Backend> {
    scheduler: Scheduler<Host<Q>>,
    locals: Vec<Exclusive<Local<Host<Q>>>>,
    ran: Mutex<Vec<u32>>,
}

/// An M.
pub struct Worker {
    pub id: MachineId,
    pub seeker: Seeker,
    pub proc: Option<ProcId>,
    /// The deadline of its last park.
    pub until: Nanos,
}

impl<Q: Backend> Deref for Rig<Q> {
    type Target = Scheduler<Host<Q>>;

    fn deref(&self) -> &Self::Target {
        &self.scheduler
    }
}

impl<Q: Backend> Rig<Q> {
    #[cfg(not(gmp_loom))]
    pub fn new(procs: usize) -> Self {
        Self::configured(procs, |_| {})
    }

    pub fn configured(procs: usize, adjust: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::default();
        if cfg!(gmp_loom) {
            config.spin_passes = 1;
        }
        adjust(&mut config);
        let procs = (0..procs).map(|_| Proc::default()).collect();
        let (scheduler, locals) = Scheduler::new(Host::default(), procs, config);
        let locals = locals.into_iter().map(Exclusive::new).collect();
        Self { scheduler, locals, ran: Mutex::default() }
    }

    /// Fails if another thread could be using the P.
    pub fn local<R>(&self, proc: ProcId, f: impl FnOnce(&mut Local<Host<Q>>) -> R) -> R {
        #[cfg(gmp_loom)]
        // SAFETY: loom panics before it calls the closure if the access is not exclusive.
        return self.locals[proc].with_mut(|local| f(unsafe { &mut *local }));
        #[cfg(not(gmp_loom))]
        f(&mut self.locals[proc].try_lock().unwrap())
    }

    pub fn now(&self) -> Nanos {
        self.machines().now()
    }

    pub fn advance(&self, by: Nanos) {
        self.machines().clock.fetch_add(by, Relaxed);
    }

    pub fn thread(&self, worker: &Worker) -> &Thread {
        &self.machines().threads[worker.id]
    }

    /// The tasks that [`work`](Self::work) has run since the last call.
    pub fn ran(&self) -> Vec<u32> {
        std::mem::take(&mut self.ran.lock().unwrap())
    }

    /// A new M without a P.
    pub fn worker(&self) -> Worker {
        let id = self.add_machine();
        Worker { id, seeker: Seeker::new(id), proc: None, until: NEVER }
    }

    /// A new M with an idle P.
    pub fn holder(&self) -> Worker {
        let worker = self.worker();
        Worker { proc: Some(self.try_acquire(worker.id).unwrap()), ..worker }
    }

    /// A new M that has parked.
    pub fn parked(&self) -> Worker {
        let mut worker = self.worker();
        assert!(matches!(self.work(&mut worker), Rest::Park { .. }));
        worker
    }

    pub fn spawn(&self, worker: &Worker, number: u32) {
        self.local(worker.proc.unwrap(), |local| self.ready(local, task(number)));
    }

    pub fn queue(&self, worker: &Worker, number: u32) {
        self.local(worker.proc.unwrap(), |local| self.ready_last(local, task(number)));
    }

    pub fn set_timer(&self, proc: ProcId, deadline: Nanos) {
        self.processor(proc).timer.store(deadline, Relaxed);
        self.alert_poller(deadline);
    }

    /// Starts a new run of user code.
    pub fn run_user_code(&self, worker: &Worker, from: Status) {
        self.thread(worker).tenure.leave(from.with_proc(worker.proc).next_run());
    }

    pub fn step(&self, worker: &mut Worker) -> Next<G> {
        self.local(worker.proc.unwrap(), |local| self.find_runnable(&mut worker.seeker, local))
    }

    /// Runs the M loop until it parks with no unpark pending, or exits.
    pub fn work(&self, worker: &mut Worker) -> Rest {
        for _ in 0..10_000 {
            let held = worker.proc;
            let arrival = match held {
                Some(proc) if !self.obey(worker, proc) => continue,
                _ => worker.proc.take().map_or(Arrival::Empty, Arrival::GivingUp),
            };
            match self.rest(&mut worker.seeker, arrival) {
                Rest::Resume(proc) => worker.proc = Some(proc),
                Rest::Park { .. } if self.thread(worker).unparked.take() => {}
                rest => {
                    worker.until = if let Rest::Park { until, .. } = rest { until } else { NEVER };
                    return rest;
                }
            }
        }
        panic!("M {} never parks", worker.id);
    }

    /// Takes one step, and returns whether the M is to rest.
    fn obey(&self, worker: &mut Worker, own: ProcId) -> bool {
        match self.step(worker) {
            Next::Run(g) => match *g {
                Job::Task(number) => self.ran.lock().unwrap().push(number),
                Job::Pinned(_) => panic!("a pinned G ran on another M"),
            },
            Next::HandOver(machine) => worker.proc = (!self.hand_over(own, machine)).then_some(own),
            Next::RunTimers(proc) => self.fire(own, proc),
            Next::PollNetwork => {}
            Next::Pause(time) => self.advance(time),
            Next::GiveUp => return true,
        }
        false
    }

    fn fire(&self, own: ProcId, proc: ProcId) {
        let timer = &self.processor(proc).timer;
        let deadline = timer.load(Relaxed);
        if deadline <= self.now() && timer.compare_and_set(deadline, NEVER, Relaxed) {
            self.local(own, |local| {
                self.ready_event(local, task(SLEEPER), true);
                self.end_events(local);
            });
        }
    }

    /// Resumes those Ms that were unparked or whose deadline comes, until all are parked for good.
    pub fn settle(&self, workers: &mut [&mut Worker]) {
        for _ in 0..100 {
            if let Some(woken) = workers.iter_mut().find(|m| self.thread(m).unparked.take()) {
                let _ = self.work(woken);
                continue;
            }
            let first = workers.iter_mut().min_by_key(|worker| worker.until).unwrap();
            if first.until == NEVER {
                return;
            }
            self.advance(first.until.saturating_sub(self.now()));
            let _ = self.work(first);
        }
        panic!("the Ms never come to rest");
    }
}

/// Makes a test of each generic function for each backend, in a module named after the backend.
/// With `queued`, it leaves out the backend that has no local queue.
macro_rules! on_backends {
    (all: $all:tt queued: $queued:tt) => {
        $crate::rig::on_backends!(@module fifo_ring FifoRing $all $queued);
        $crate::rig::on_backends!(@module lifo Lifo $all $queued);
        $crate::rig::on_backends!(@module chase_lev ChaseLev $all $queued);
        $crate::rig::on_backends!(@module global_only GlobalOnly $all);
    };
    (@module $module:ident $backend:ident $([$($test:ident),* $(,)?])*) => {
        mod $module {
            $($(#[test]
            fn $test() {
                super::$test::<gmp_queues::$backend>();
            })*)*
        }
    };
}
pub(crate) use on_backends;
