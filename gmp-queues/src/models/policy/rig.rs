//! A scheduler on the test host, and short ways to set up its Ms and Gs.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;

use gmp_core::{
    Arrival, AtomicWord, Cause, Config, Host, LoopState, MachineId, NEVER, Nanos, Next, ProcId,
    ProcWait, Scheduler, Status, WithoutProc,
};

use super::host::{Backend, G, TestHost, TestMachine, TestProc, Thread, task};

pub(crate) struct Rig<Q: Backend>(Scheduler<TestHost<Q>>);

/// An M, between the calls that make it act.
pub(crate) struct Worker {
    pub id: MachineId,
    pub state: LoopState,
    pub proc: Option<ProcId>,
    /// The deadline of its last park.
    pub until: Nanos,
}

impl<Q: Backend> Deref for Rig<Q> {
    type Target = Scheduler<TestHost<Q>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<Q: Backend> Rig<Q> {
    #[cfg(not(gmp_loom))]
    pub fn new(procs: usize) -> Self {
        Self::configured(procs, |_| {})
    }

    pub fn configured(procs: usize, adjust: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::default();
        config.most_procs = 4;
        adjust(&mut config);
        let procs = (0..procs).map(|_| TestProc::default()).collect();
        Self(Scheduler::new(TestHost::default(), procs, config))
    }

    pub fn resize(&self, count: usize) {
        #[cfg(gmp_loom)]
        let pause = loom::thread::yield_now;
        #[cfg(not(gmp_loom))]
        let pause = || panic!("the holder of P 0 is in the scheduler");
        self.set_procs(count, |_| TestProc::default(), pause);
    }

    pub fn now(&self) -> Nanos {
        self.host().now()
    }

    pub fn advance(&self, by: Nanos) {
        self.host().clock.fetch_add(by, Relaxed);
    }

    pub fn thread(&self, worker: &Worker) -> &Thread {
        &self.host().threads[worker.id]
    }

    /// The tasks that [`work`](Self::work) has run since the last call.
    pub fn ran(&self) -> Vec<u32> {
        std::mem::take(&mut self.host().ran.lock().unwrap())
    }

    /// A new M without a P.
    pub fn worker(&self) -> Worker {
        let id = self.add_machine();
        Worker { id, state: LoopState::new(id), proc: None, until: NEVER }
    }

    /// A new M with an idle P.
    pub fn holder(&self) -> Worker {
        let worker = self.worker();
        Worker { proc: Some(self.try_acquire(worker.id).unwrap()), ..worker }
    }

    /// A new M that has parked.
    pub fn parked(&self) -> Worker {
        let mut worker = self.worker();
        assert!(matches!(self.work(&mut worker), WithoutProc::Park { .. }));
        worker
    }

    pub fn spawn(&self, worker: &Worker, number: u32) {
        self.ready_on(worker.proc.unwrap(), task(number), Cause::Spawn);
    }

    pub fn queue(&self, worker: &Worker, number: u32) {
        self.ready_on(worker.proc.unwrap(), task(number), Cause::Yield);
    }

    pub fn set_timer(&self, proc: ProcId, deadline: Nanos) {
        self.processor(proc).timer.store(deadline, Relaxed);
        self.alert_poller(deadline);
    }

    /// Starts a new run of user code.
    pub fn run_user_code(&self, worker: &Worker, from: Status) {
        self.thread(worker).status.leave(from.with_proc(worker.proc).next_run());
    }

    /// Takes the P from a hog, which is suspended, and puts a new M with that P in its place.
    pub fn replace_hog(&self, hog: &mut Worker) {
        assert_eq!(self.suspend(hog.id, hog.proc), ProcWait::Waiting);
        *hog = Worker { proc: hog.proc, ..self.worker() };
        assert_eq!(self.idle(hog, Arrival::Empty), WithoutProc::Resume(hog.proc.unwrap()));
    }

    pub fn step(&self, worker: &mut Worker) -> Next<G> {
        self.find_runnable(&mut worker.state, worker.proc.unwrap())
    }

    pub fn idle(&self, worker: &mut Worker, arrival: Arrival) -> WithoutProc {
        self.idle_step(&mut worker.state, arrival, true)
    }

    /// Runs the M loop until it parks with no unpark pending, or exits.
    pub fn work(&self, worker: &mut Worker) -> WithoutProc {
        let machine = TestMachine::new(self, worker.id);
        // The loop starts from user code, wherever the test has left the M.
        self.thread(worker).status.leave(Status::default());
        self.run(&machine, &mut worker.state, worker.proc.take());
        let ending = machine.ending.get();
        worker.until = if let WithoutProc::Park { until, .. } = ending { until } else { NEVER };
        ending
    }

    /// Resumes those Ms that were unparked or whose deadline comes, until all are parked for good.
    pub fn run_until_idle(&self, workers: &mut [&mut Worker]) {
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
        panic!("the Ms never stay parked");
    }
}
