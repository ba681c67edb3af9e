//! A simulated M. Its loop is the runtime's: `gmp_core::Scheduler::run`.

use std::cell::Cell;
use std::ops::ControlFlow;

use gmp_core::{
    Cause, LoopState, Machine, MachineLocal, NEVER, Nanos, ProcId, RunQueue, Status, StatusWord,
};

use super::{MachineRecord, SimHost, SimScheduler};
use crate::sim::engine;
use crate::sim::memory::Word;
use crate::sim::task::{G, Job, State, TaskId};

/// The kernel looks at a thread's CPU alarm this often.
const KERNEL_TICK: Nanos = 1_000_000;

pub(in crate::sim) struct SimMachine<'a, Q: RunQueue<G>> {
    pub(super) scheduler: &'a SimScheduler<Q>,
    local: MachineLocal,
    /// The G that it runs, or ran last.
    task: Cell<TaskId>,
}

impl<'a, Q: RunQueue<G>> SimMachine<'a, Q> {
    /// The body of an M's thread.
    pub fn live(scheduler: &'a SimScheduler<Q>) {
        let id = scheduler.add_machine();
        let this = Self { scheduler, local: MachineLocal::new(id), task: Cell::new(0) };
        this.record().thread.set(engine::current().expect("an M is a thread"));
        this.status().leave(Status::default());
        scheduler.run(&this, &mut LoopState::new(id), None);
    }

    pub(super) fn host(&self) -> &'a SimHost<Q> {
        self.scheduler.host()
    }

    fn record(&self) -> &MachineRecord {
        &self.host().machines[self.local.id()]
    }

    /// Makes a G ready.
    pub(super) fn ready(&self, task: TaskId, cause: Cause) {
        self.scheduler.ready(self, self.host().tasks.wake(task), cause);
    }

    pub(super) fn add_timer(&self, deadline: Nanos, task: TaskId) {
        let proc = self.status().get().proc().unwrap_or(0);
        let is_first = self.scheduler.processor(proc).with_timers(|timers| {
            timers.insert((deadline, task));
            timers.first() == Some(&(deadline, task))
        });
        if is_first {
            self.scheduler.alert_poller(deadline);
        }
    }

    /// Uses `time` of CPU, and answers sysmon's alarm if it goes off meanwhile.
    pub(super) fn compute(&self, mut time: Nanos) {
        let alarm = &self.record().alarm;
        while time > 0 {
            let stretch = time.min(KERNEL_TICK);
            engine::spend(stretch);
            time -= stretch;
            alarm.set(alarm.get().map(|left| left.saturating_sub(stretch)));
            if alarm.get() == Some(0) {
                self.scheduler.suspend_if_asked(self);
            }
        }
    }

    /// Sleeps for `time` without a P, and then waits for one.
    pub(super) fn blocking(&self, time: Nanos) {
        let old = self.scheduler.release_proc(self);
        engine::sleep(engine::now() + time);
        self.scheduler.regain_proc(self, old);
    }
}

impl<Q: RunQueue<G>> Machine<SimHost<Q>> for SimMachine<'_, Q> {
    fn local(&self) -> &MachineLocal {
        &self.local
    }

    fn status(&self) -> &StatusWord<Word> {
        &self.record().status
    }

    fn park(&self, until: Nanos, _network: Option<&mut Vec<TaskId>>) -> ControlFlow<()> {
        engine::park(until);
        ControlFlow::Continue(())
    }

    fn park_pinned(&self, suspended: bool) -> ControlFlow<()> {
        let state = &self.host().tasks.get(self.task.get()).state;
        if state.get() == State::Running {
            state.set(if suspended { State::Suspended } else { State::Pinned }(engine::now()));
        }
        engine::park(NEVER);
        ControlFlow::Continue(())
    }

    fn pause(&self, time: Nanos, spinning: bool) {
        let spinners = &self.host().spinners;
        spinners.set(spinners.get() + usize::from(spinning));
        engine::spend(time);
        spinners.set(spinners.get() - usize::from(spinning));
    }

    fn poll_network(&self, _: &mut Vec<TaskId>) {
        unreachable!("there are no sockets");
    }

    fn wake(&self, task: TaskId) {
        self.ready(task, Cause::Wake);
    }

    fn queue_without_proc(&self, g: G) {
        self.scheduler.ready_global(g);
    }

    fn cancel_interrupt(&self) {
        self.record().alarm.set(None);
    }

    fn may_retire(&self) -> bool {
        false
    }

    fn is_instrumented(&self) -> bool {
        true
    }

    fn on_run(&self, proc: ProcId, g: &mut G) {
        if let Job::Task(task, _) = **g {
            self.task.set(task);
            self.host().recorder.begin_run(proc, task);
        }
    }

    fn on_resume(&self, proc: Option<ProcId>) {
        let (host, task) = (self.host(), self.task.get());
        if let State::Pinned(since) | State::Suspended(since) =
            host.tasks.get(task).state.replace(State::Running)
        {
            host.recorder.waited(since);
        }
        proc.inspect(|&proc| host.recorder.begin_run(proc, task));
    }

    fn on_started(&self) {
        self.host().starting.set(self.host().starting.get() - 1);
        engine::unpark(self.host().spawner.get());
    }
}
