//! Simulated Gs and their channels.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use gmp_core::{MachineId, Nanos, Priority};

use super::engine;
use super::memory::touch_g;
use super::program::{Program, Script};

/// What a queue holds.
pub(super) type G = Box<Job>;

pub(super) enum Job {
    Task(TaskId, Priority),
    Pinned(MachineId),
}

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
    pub priority: Priority,
    pub program: Program,
    pub next_op: Cell<usize>,
    pub children: RefCell<VecDeque<TaskId>>,
    pub joiner: Cell<Option<TaskId>>,
}

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Channel {
    pub messages: Cell<u64>,
    pub receiver: Cell<Option<TaskId>>,
}

/// All the Gs of one run.
pub(super) struct Tasks {
    pub all: RefCell<Vec<Rc<Task>>>,
    pub channels: Box<[Channel]>,
    /// When the root G first ran, and when it ended.
    pub started: Cell<Option<Nanos>>,
    pub ended: Cell<Option<Nanos>>,
}

impl Tasks {
    pub fn new(script: &Script) -> Self {
        let channels = (0..script.channels).map(|_| Channel::default()).collect();
        Self { all: RefCell::default(), channels, started: Cell::new(None), ended: Cell::new(None) }
    }

    pub fn get(&self, id: TaskId) -> Rc<Task> {
        Rc::clone(&self.all.borrow()[id])
    }

    /// Makes a G, which is yet to be woken.
    pub fn add(&self, program: &Program, in_background: bool, priority: Priority) -> TaskId {
        let mut tasks = self.all.borrow_mut();
        tasks.push(Rc::new(Task {
            state: Cell::new(State::Waiting),
            in_background,
            priority,
            program: program.clone(),
            next_op: Cell::new(0),
            children: RefCell::default(),
            joiner: Cell::new(None),
        }));
        tasks.len() - 1
    }

    /// Makes a G runnable, and returns the right to run it.
    pub fn wake(&self, id: TaskId) -> G {
        let task = self.get(id);
        touch_g(&*task, id);
        task.state.set(State::Runnable(match task.state.get() {
            State::Sleeping(deadline) => deadline,
            _ => engine::now(),
        }));
        Box::new(Job::Task(id, task.priority))
    }
}
