//! How a simulated M runs a G's program.

use std::cell::Cell;

use gmp_core::{Cause, Goroutine, MachineId, Priority, RunQueue};

use super::{SimHost, SimMachine};
use crate::sim::engine;
use crate::sim::memory::{Access, touch, touch_g};
use crate::sim::program::{ChannelId, Op, Program};
use crate::sim::task::{Channel, G, Job, State, Task, TaskId};

impl<Q: RunQueue<G>> Goroutine<SimHost<Q>> for G {
    fn run(self, machine: &SimMachine<'_, Q>) -> Option<Self> {
        let Job::Task(task, _) = *self else { panic!("a pinned G was run on another M") };
        machine.poll(task)
    }

    fn pinned(machine: MachineId) -> Self {
        Box::new(Job::Pinned(machine))
    }

    fn pinned_to(&self) -> Option<MachineId> {
        if let Job::Pinned(machine) = **self { Some(machine) } else { None }
    }

    fn priority(&self) -> Priority {
        if let Job::Task(_, priority) = **self { priority } else { Priority::Normal }
    }
}

/// Why a run ends.
enum Stop {
    Yield,
    Wait,
}

impl<Q: RunQueue<G>> SimMachine<'_, Q> {
    /// Runs a G until it waits or ends. If it yields, it is returned.
    fn poll(&self, id: TaskId) -> Option<G> {
        let SimHost { tasks, recorder, .. } = self.host();
        let task = tasks.get(id);
        touch_g(&*task, id);
        match task.state.replace(State::Running) {
            State::Runnable(since) => recorder.waited(since),
            state => recorder.fail(format!("G{id} was run while it was {state:?}")),
        }
        if id == 0 && task.next_op.get() == 0 {
            tasks.started.set(tasks.started.get().or(Some(engine::now())));
        }
        engine::spend(engine::costs().poll);
        loop {
            let at = task.next_op.get();
            match task.program.get(at) {
                Some(op) => {
                    task.next_op.set(at + 1);
                    match self.perform(id, &task, op) {
                        None => {}
                        Some(Stop::Yield) => return Some(tasks.wake(id)),
                        Some(Stop::Wait) => return None,
                    }
                }
                None if task.in_background && tasks.ended.get().is_none() => task.next_op.set(0),
                None => break,
            }
        }
        touch_g(&*task, id);
        task.state.set(State::Done);
        if let Some(joiner) = task.joiner.take() {
            self.ready(joiner, Cause::Join);
        } else if id == 0 {
            tasks.ended.set(Some(engine::now()));
        }
        None
    }

    /// Another M may run the G as soon as it can be woken, so that is the last thing to happen.
    fn perform(&self, id: TaskId, task: &Task, op: &Op) -> Option<Stop> {
        match op {
            Op::Compute(time) => self.compute(*time),
            Op::Yield => return Some(Stop::Yield),
            Op::Sleep(time) => {
                let deadline = engine::now() + time;
                task.state.set(State::Sleeping(deadline));
                self.add_timer(deadline, id);
                return Some(Stop::Wait);
            }
            Op::Block { time, declared: true } => self.blocking(*time),
            Op::Block { time, declared: false } => engine::sleep(engine::now() + time),
            Op::Spawn(program) | Op::SpawnWith(_, program) => {
                let priority = if let Op::SpawnWith(own, _) = op { *own } else { task.priority };
                let child = self.spawn(program, false, priority);
                task.children.borrow_mut().push_back(child);
            }
            Op::Background(program) => _ = self.spawn(program, true, task.priority),
            Op::Join => return self.join(id, task),
            Op::Send(channel) => {
                let channel = self.lock_channel(*channel);
                channel.messages.set(channel.messages.get() + 1);
                self.ready(channel.receiver.take()?, Cause::Wake);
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

    fn spawn(&self, program: &Program, in_background: bool, priority: Priority) -> TaskId {
        engine::spend(engine::costs().spawn);
        let child = self.host().tasks.add(program, in_background, priority);
        self.ready(child, Cause::Spawn);
        child
    }

    fn join(&self, id: TaskId, task: &Task) -> Option<Stop> {
        loop {
            let first = *task.children.borrow().front()?;
            let child = self.host().tasks.get(first);
            touch_g(&*child, first);
            if child.state.get() != State::Done {
                return Some(task.wait_in(&child.joiner, id));
            }
            task.children.borrow_mut().pop_front();
        }
    }

    fn lock_channel(&self, channel: ChannelId) -> &Channel {
        let channel = &self.host().tasks.channels[channel];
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
