//! tokio's stable metrics. A worker is a P.

use super::Handle;
use gmp::{ProcStats, drop_in};
use std::time::Duration;

/// A runtime's figures, read anew by each call.
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(super) Handle);

impl RuntimeMetrics {
    fn read<T>(
        &self,
        of_gmp: impl FnOnce(&gmp::Handle) -> T,
        of_real: impl FnOnce(real::runtime::RuntimeMetrics) -> T,
    ) -> T {
        self.0.gmp.as_deref().map_or_else(|| of_real(self.0.real.metrics()), of_gmp)
    }

    /// How many tasks can run at once.
    pub fn num_workers(&self) -> usize {
        self.read(gmp::Handle::procs, |real| real.num_workers())
    }

    /// How many tasks have not ended. On a multi-threaded runtime, it looks at each.
    pub fn num_alive_tasks(&self) -> usize {
        self.read(drop_in::live_gs, |real| real.num_alive_tasks())
    }

    /// How many tasks wait in the global queue.
    pub fn global_queue_depth(&self) -> usize {
        self.read(drop_in::queued_globally, |real| real.global_queue_depth())
    }

    /// The time for which the worker has been busy.
    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        self.read(
            |gmp| drop_in::proc_stats(gmp, worker).busy,
            |real| real.worker_total_busy_duration(worker),
        )
    }

    /// How often the worker has run out of work.
    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.read(
            |gmp| parks(&drop_in::proc_stats(gmp, worker)),
            |real| real.worker_park_count(worker),
        )
    }

    /// How often it has done that or gone back to work. The number is odd while it waits for some.
    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        let changes = |gmp: &gmp::Handle| {
            let stats = drop_in::proc_stats(gmp, worker);
            2 * parks(&stats) - u64::from(!stats.is_busy && !drop_in::is_stopped(gmp))
        };
        self.read(changes, |real| real.worker_park_unpark_count(worker))
    }
}

/// A P starts idle, and is also idle for at least a moment when it leaves a thread.
fn parks(stats: &ProcStats) -> u64 {
    1 + stats.parks + stats.handoffs + stats.preemptions
}
