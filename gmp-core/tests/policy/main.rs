//! The scheduler on the real queues, one step at a time.

#![cfg(not(gmp_loom))]

mod backoff;
mod burst;
mod cpu_cap;
mod fairness;
mod handoff;
#[path = "../../../gmp-queues/src/models/policy/host.rs"]
mod host;
mod new_machine;
mod order;
mod parking;
mod priority;
mod resize;
#[path = "../../../gmp-queues/src/models/policy/rig.rs"]
mod rig;
mod signals;
mod sysmon;

use gmp_core::{Event, Nanos, Next, ProcId, Sysmon};

use host::{Backend, Job};
use rig::{Rig, Worker};

const MS: Nanos = 1_000_000;

impl<Q: Backend> Rig<Q> {
    /// The next task that the M runs, after any pauses.
    fn pick(&self, worker: &mut Worker) -> u32 {
        loop {
            match self.step(worker) {
                Next::Run(g) => match *g {
                    Job::Task(number) => return number,
                    Job::Pinned(_) => panic!("a pinned G ran on another M"),
                },
                Next::Pause(time) => self.advance(time),
                other => panic!("expected a task, not {other:?}"),
            }
        }
    }

    /// The events of `proc` since the last call.
    fn events(&self, proc: ProcId) -> Vec<Event> {
        std::mem::take(&mut self.processor(proc).events.lock().unwrap())
    }

    /// Runs `count` rounds of sysmon, a millisecond apart.
    fn rounds(&self, sysmon: &mut Sysmon, count: u32) {
        for _ in 0..count {
            self.advance(MS);
            sysmon.round(self);
        }
    }
}
