//! Simulated Gs: their state, and how an M runs their programs.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use gmp_core::{Nanos, RunQueue};

use super::engine;
use super::host::{G, Job};
use super::machine::Worker;
use super::memory::{Access, touch};
use super::program::{ChannelId, Op, Program};
use super::world::World;

/// A G's number. The root is zero.
pub(super) type TaskId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// It is queued, and has been runnable since this time.
    Runnable(Nanos),
    Running,
    /// It is in the middle of a run, and has wanted a P since this time.
    Pinned(Nanos),
    /// The same, because it was preempted.
    Suspended(Nanos),
    /// It waits for a timer with this deadline.
    Sleeping(Nanos),
    Waiting,
    Done,
}

#[repr(align(64))]
pub(super) struct Task {
    pub state: Cell<State>,
    pub in_background: bool,
    program: Program,
    next_op: Cell<usize>,
    children: RefCell<VecDeque<TaskId>>,
    joiner: Cell<Option<TaskId>>,
}

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Channel {
    messages: Cell<u64>,
    receiver: Cell<Option<TaskId>>,
}

/// Why a run ends.
enum Stop {
    Yield,
    Wait,
}

impl<Q: RunQueue<G>> World<Q> {
    pub fn task(&self, id: TaskId) -> Rc<Task> {
        Rc::clone(&self.tasks.borrow()[id])
    }

    /// Makes a G, which is yet to be woken.
    pub fn add_task(&self, program: &Program, in_background: bool) -> TaskId {
        let mut tasks = self.tasks.borrow_mut();
        tasks.push(Rc::new(Task {
            state: Cell::new(State::Waiting),
            in_background,
            program: program.clone(),
            next_op: Cell::new(0),
            children: RefCell::default(),
            joiner: Cell::new(None),
        }));
        tasks.len() - 1
    }

    /// Makes a G runnable, and returns the right to run it.
    pub fn wake(&self, id: TaskId) -> G {
        let task = self.task(id);
        touch(&*task, Access::Update);
        task.state.set(State::Runnable(match task.state.get() {
            State::Sleeping(deadline) => deadline,
            _ => engine::now(),
        }));
        Box::new(Job::Task(id))
    }
}

impl<Q: RunQueue<G>> Worker<Q> {
    /// Runs a G until it waits or ends. If it yields, it is returned.
    pub fn poll(&self, id: TaskId) -> Option<G> {
        let (world, task) = (&self.world, self.world.task(id));
        touch(&*task, Access::Update);
        match task.state.replace(State::Running) {
            State::Runnable(since) => world.books.waited(since),
            state => world.fail(format!("G{id} was run while it was {state:?}")),
        }
        if id == 0 && task.next_op.get() == 0 {
            world.started.set(world.started.get().or(Some(engine::now())));
        }
        engine::spend(engine::costs().poll);
        loop {
            let at = task.next_op.get();
            match task.program.get(at) {
                Some(op) => {
                    task.next_op.set(at + 1);
                    match self.perform(id, &task, op) {
                        None => {}
                        Some(Stop::Yield) => return Some(world.wake(id)),
                        Some(Stop::Wait) => return None,
                    }
                }
                None if task.in_background && world.ended.get().is_none() => task.next_op.set(0),
                None => break,
            }
        }
        touch(&*task, Access::Update);
        task.state.set(State::Done);
        if let Some(joiner) = task.joiner.take() {
            self.ready_joiner(world.wake(joiner));
        } else if id == 0 {
            world.ended.set(Some(engine::now()));
        }
        None
    }

    /// Another M may run the G as soon as it can be woken, so that is the last thing to happen.
    fn perform(&self, id: TaskId, task: &Task, op: &Op) -> Option<Stop> {
        match op {
            Op::Compute(time) => self.compute(id, *time),
            Op::Yield => return Some(Stop::Yield),
            Op::Sleep(time) => {
                let deadline = engine::now() + time;
                task.state.set(State::Sleeping(deadline));
                self.add_timer(deadline, id);
                return Some(Stop::Wait);
            }
            Op::Block { time, declared: true } => self.blocking(id, *time),
            Op::Block { time, declared: false } => engine::sleep(engine::now() + time),
            Op::Spawn(program) => {
                let child = self.spawn(program, false);
                task.children.borrow_mut().push_back(child);
            }
            Op::Background(program) => _ = self.spawn(program, true),
            Op::Join => return self.join(id, task),
            Op::Send(channel) => {
                let channel = self.lock_channel(*channel);
                channel.messages.set(channel.messages.get() + 1);
                self.ready(self.world.wake(channel.receiver.take()?));
            }
            Op::Receive(channel) => {
                let channel = self.lock_channel(*channel);
                match channel.messages.get().checked_sub(1) {
                    Some(left) => channel.messages.set(left),
                    None => return Some(task.wait_in(&channel.receiver, id)),
                }
            }
        }
        None
    }

    fn spawn(&self, program: &Program, in_background: bool) -> TaskId {
        engine::spend(engine::costs().spawn);
        let child = self.world.add_task(program, in_background);
        self.ready(self.world.wake(child));
        child
    }

    fn join(&self, id: TaskId, task: &Task) -> Option<Stop> {
        loop {
            let child = self.world.task(*task.children.borrow().front()?);
            touch(&*child, Access::Update);
            if child.state.get() != State::Done {
                return Some(task.wait_in(&child.joiner, id));
            }
            task.children.borrow_mut().pop_front();
        }
    }

    fn lock_channel(&self, channel: ChannelId) -> &Channel {
        let channel = &self.world.channels[channel];
        engine::spend(engine::costs().message);
        touch(channel, Access::Update);
        channel
    }
}

impl Task {
    /// Waits for whoever takes `id` out of `slot`, and then tries the same step again.
    fn wait_in(&self, slot: &Cell<Option<TaskId>>, id: TaskId) -> Stop {
        self.next_op.set(self.next_op.get() - 1);
        self.state.set(State::Waiting);
        slot.set(Some(id));
        Stop::Wait
    }
}
