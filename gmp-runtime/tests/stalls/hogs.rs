//! Gs that compute without yielding, for the tests to run beside.

use crate::common::probes::Count;
use crate::common::spawn_many;
use gmp_runtime::{Builder, Handle, JoinHandle, Preemption, Runtime};
use std::time::Duration;

pub const PREEMPTING: [Preemption; 3] =
    [Preemption::Adaptive, Preemption::Detach, Preemption::Suspend];

/// A runtime whose slices are short, so that a test sees many of them.
pub fn with_short_slices(builder: &Builder, procs: usize, mode: Preemption) -> Runtime {
    let builder = builder.clone().procs(procs).preemption(mode);
    builder.time_slice(Duration::from_millis(1)).build().unwrap()
}

/// The hogs stop when this is dropped.
pub struct Hogs {
    laps: Vec<Count>,
    stop: Count,
    handles: Vec<JoinHandle<()>>,
}

impl Hogs {
    /// Spawns hogs that call `work` with their number, again and again.
    pub fn spawn(rt: &Handle, count: usize, work: impl Fn(usize) + Clone + Send + 'static) -> Self {
        Self::spawn_after(rt, count, || {}, work)
    }

    /// The same, but each first calls `prelude`.
    pub fn spawn_after(
        rt: &Handle,
        count: usize,
        prelude: impl FnOnce() + Clone + Send + 'static,
        work: impl Fn(usize) + Clone + Send + 'static,
    ) -> Self {
        let (laps, stop): (Vec<Count>, _) =
            ((0..count).map(|_| Count::default()).collect(), Count::default());
        let handles = spawn_many(rt, count, |n| {
            let (laps, stop, work) = (laps[n].clone(), stop.clone(), work.clone());
            let prelude = prelude.clone();
            async move {
                prelude();
                while stop.get() == 0 {
                    laps.add();
                    work(n);
                }
            }
        });
        Self { laps, stop, handles }
    }

    pub fn wait_until_all_started(&self) {
        self.laps.iter().for_each(|laps| laps.wait_for(1));
    }

    /// Waits until every hog has run since this call.
    pub fn wait_for_progress(&self) {
        let before: Vec<_> = self.laps.iter().map(Count::get).collect();
        self.laps.iter().zip(before).for_each(|(laps, before)| laps.wait_for(before + 1));
    }

    pub fn take_handles(&mut self) -> Vec<JoinHandle<()>> {
        std::mem::take(&mut self.handles)
    }

    /// Stops the hogs, and checks that each returned.
    pub fn finish(mut self, rt: &Handle) {
        self.stop.add();
        crate::common::join_all(rt, self.take_handles());
    }
}

impl Drop for Hogs {
    fn drop(&mut self) {
        self.stop.add();
    }
}
