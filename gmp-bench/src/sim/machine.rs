//! The life of a simulated M. It asks the policy the same questions, in the same order, as the
//! runtime's does.

use std::rc::Rc;

use gmp_core::{
    Arrival, Claim, Local, MachineId, NEVER, Nanos, Next, ProcId, Rest, RunQueue, Seeker, Status,
};

use super::engine;
use super::host::{G, Host, Job, Seat};
use super::memory::{Access, touch};
use super::task::{State, TaskId};
use super::world::World;

/// The kernel looks at a thread's CPU alarm this often.
const TICK: Nanos = 1_000_000;

pub(super) struct Worker<Q: RunQueue<G>> {
    pub world: Rc<World<Q>>,
    id: MachineId,
}

impl<Q: RunQueue<G>> Worker<Q> {
    /// The body of an M's thread.
    pub fn live(world: Rc<World<Q>>) {
        let this = Self { id: world.scheduler.add_machine(), world };
        let (world, scheduler) = (&this.world, &this.world.scheduler);
        this.seat().thread.set(engine::current().expect("an M is a thread"));
        let mut seeker = Seeker::new(this.id);
        seeker.never_retire();
        this.seat().tenure.leave(Status::default());
        let mut rest = scheduler.rest(&mut seeker, Arrival::Empty);
        world.machine_arrived();
        loop {
            let arrival = match rest {
                Rest::Resume(proc) => this.serve(&mut seeker, proc),
                Rest::Park { until, .. } => {
                    engine::park(until);
                    Arrival::Empty
                }
                Rest::Exit => return,
            };
            rest = scheduler.rest(&mut seeker, arrival);
        }
    }

    fn seat(&self) -> &Seat {
        &self.world.scheduler.machines().seats[self.id]
    }

    /// Lends the private part of `proc`, which panics if two Ms hold that P.
    fn with_local<R>(&self, proc: ProcId, f: impl FnOnce(&mut Local<Host<Q>>) -> R) -> R {
        let local = &self.world.locals[proc];
        touch(local, Access::Store);
        f(&mut local.try_borrow_mut().expect("a P has one holder"))
    }

    /// Runs Gs for as long as the M has a P and the P has work.
    fn serve(&self, seeker: &mut Seeker, proc: ProcId) -> Arrival {
        let scheduler = &self.world.scheduler;
        let mut status = self.seat().tenure.enter().with_proc(Some(proc));
        let arrival = loop {
            let Some(proc) = status.proc() else { break Arrival::Empty };
            let start = engine::now();
            let next = self.with_local(proc, |local| scheduler.find_runnable(seeker, local));
            if let Next::Pause(time) = next {
                let (spinners, own) = (&self.world.spinners, usize::from(seeker.is_spinning()));
                spinners.set(spinners.get() + own);
                engine::spend(time);
                spinners.set(spinners.get() - own);
            }
            self.world.books.totals.borrow_mut().searching += engine::now() - start;
            match next {
                Next::Run(g) => status = self.execute(status, proc, &g),
                Next::RunTimers(owner) => status = self.fire_timers(seeker, status, owner),
                Next::PollNetwork => unreachable!("there are no sockets"),
                Next::HandOver(target) if scheduler.hand_over(proc, target) => {
                    break Arrival::Empty;
                }
                Next::HandOver(_) | Next::Pause(_) => {}
                Next::GiveUp => break Arrival::GivingUp(proc),
            }
        };
        self.seat().tenure.leave(status.next_run().with_proc(None));
        arrival
    }

    fn execute(&self, status: Status, proc: ProcId, g: &Job) -> Status {
        let (world, tenure) = (&self.world, &self.seat().tenure);
        let Job::Task(task) = *g else { panic!("a pinned G was run on another M") };
        world.books.begin_run(proc, task);
        tenure.leave(status.next_run());
        let again = self.poll(task);
        let status = tenure.enter();
        self.seat().alarm.set(None);
        status.proc().inspect(|&proc| world.books.end_run(proc));
        match (again, status.proc()) {
            (None, _) => {}
            (Some(g), Some(proc)) => self.with_local(proc, |at| world.scheduler.ready_last(at, g)),
            (Some(g), None) => world.scheduler.ready_global(g),
        }
        status
    }

    /// Queues `g` from user code: by `put` if the M still has a P, or else globally.
    fn enqueue(&self, g: G, put: impl FnOnce(&mut Local<Host<Q>>, G)) {
        let status = self.seat().tenure.enter();
        match status.proc() {
            Some(proc) => self.with_local(proc, |local| put(local, g)),
            None => self.world.scheduler.ready_global(g),
        }
        self.seat().tenure.leave(status);
    }

    /// Queues a G that the running G has spawned or woken.
    pub fn ready(&self, g: G) {
        self.enqueue(g, |local, g| self.world.scheduler.ready(local, g));
    }

    /// Queues a G that waited for the end of the running one.
    pub fn ready_joiner(&self, g: G) {
        self.enqueue(g, |local, g| self.world.scheduler.ready_joiner(local, g));
    }

    pub fn add_timer(&self, deadline: Nanos, task: TaskId) {
        let scheduler = &self.world.scheduler;
        let proc = self.seat().tenure.observe().proc().unwrap_or(0);
        let is_first = scheduler.processor(proc).with_timers(|timers| {
            timers.insert((deadline, task));
            timers.first() == Some(&(deadline, task))
        });
        if is_first {
            scheduler.alert_poller(deadline);
        }
    }

    fn fire_timers(&self, seeker: &mut Seeker, status: Status, owner: ProcId) -> Status {
        let (scheduler, tenure) = (&self.world.scheduler, &self.seat().tenure);
        tenure.leave(status.next_run());
        let due = scheduler.processor(owner).with_timers(|timers| {
            let later = timers.split_off(&(engine::now() + 1, 0));
            std::mem::replace(timers, later)
        });
        for (index, &(_, task)) in due.iter().enumerate() {
            scheduler.end_search(seeker);
            let g = self.world.wake(task);
            self.enqueue(g, |local, g| scheduler.ready_event(local, g, index == 0));
        }
        let status = tenure.enter();
        if let Some(proc) = status.proc().filter(|_| !due.is_empty()) {
            self.with_local(proc, |local| scheduler.end_events(local));
        }
        status
    }

    /// Uses `time` of CPU, and answers sysmon's alarm if it goes off meanwhile.
    pub fn compute(&self, task: TaskId, mut time: Nanos) {
        let alarm = &self.seat().alarm;
        while time > 0 {
            let stretch = time.min(TICK);
            engine::spend(stretch);
            time -= stretch;
            alarm.set(alarm.get().map(|left| left.saturating_sub(stretch)));
            if alarm.get() == Some(0) {
                self.on_alarm(task);
            }
        }
    }

    fn on_alarm(&self, task: TaskId) {
        let status = self.seat().tenure.enter();
        self.seat().alarm.set(None);
        if status.suspend_wanted() {
            let claim = self.world.scheduler.suspend(self.id, status.proc());
            self.await_proc(task, State::Suspended, status, claim);
        } else {
            self.seat().tenure.leave(status);
        }
    }

    /// Sleeps for `time` without a P, and then waits for one.
    pub fn blocking(&self, task: TaskId, time: Nanos) {
        let (scheduler, tenure) = (&self.world.scheduler, &self.seat().tenure);
        let status = tenure.enter();
        tenure.leave(status.next_run().with_proc(None));
        self.seat().alarm.set(None);
        if let Some(proc) = status.proc() {
            scheduler.handoff(proc);
        }
        engine::sleep(engine::now() + time);
        let woken = tenure.enter();
        self.await_proc(task, State::Pinned, woken, scheduler.reacquire(self.id, status.proc()));
    }

    /// Waits in the scheduler until `claim` is settled, and returns to the G.
    fn await_proc(&self, id: TaskId, state: fn(Nanos) -> State, status: Status, mut claim: Claim) {
        let (world, since) = (&self.world, engine::now());
        world.task(id).state.set(state(since));
        while claim == Claim::Wait {
            engine::park(NEVER);
            claim = world.scheduler.claim(self.id);
        }
        world.task(id).state.set(State::Running);
        world.books.waited(since);
        let proc = if let Claim::Granted(proc) = claim { Some(proc) } else { None };
        proc.inspect(|&proc| world.books.begin_run(proc, id));
        self.seat().tenure.leave(status.next_run().with_proc(proc));
    }
}
