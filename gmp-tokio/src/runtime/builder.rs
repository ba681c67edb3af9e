//! A runtime's settings. The real builder checks each, and keeps those of the drivers and the blocking
//! pool.

use super::owner::Kind;
use super::threaded::Threaded;
use super::{Handle, LocalOptions, LocalRuntime, Runtime};
use gmp::drop_in::{self, Hook, ThreadNamer};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io};

const WORKERS_VARIABLE: &str = "TOKIO_WORKER_THREADS";

/// A runtime's settings.
pub struct Builder {
    /// It is for a single thread, whatever is to be built.
    real: real::runtime::Builder,
    is_threaded: bool,
    has_drivers: bool,
    starts_paused: bool,
    workers: Option<usize>,
    stack_size: Option<usize>,
    keep_alive: Option<Duration>,
    name_thread: ThreadNamer,
    on_start: Option<Hook>,
    on_stop: Option<Hook>,
    around_park: [Option<Hook>; 2],
}

impl Builder {
    fn new(is_threaded: bool) -> Self {
        Self {
            real: real::runtime::Builder::new_current_thread(),
            is_threaded,
            has_drivers: false,
            starts_paused: false,
            workers: None,
            stack_size: None,
            keep_alive: None,
            name_thread: Arc::new(|| "tokio-rt-worker".to_owned()),
            on_start: None,
            on_stop: None,
            around_park: [None, None],
        }
    }

    /// For the real tokio's single-threaded runtime, whose tasks are not preempted.
    pub fn new_current_thread() -> Self {
        Self::new(false)
    }

    /// For a runtime whose tasks are Gs.
    pub fn new_multi_thread() -> Self {
        Self::new(true)
    }

    /// Turns on every driver.
    pub fn enable_all(&mut self) -> &mut Self {
        self.real.enable_all();
        self.has_drivers = true;
        self
    }

    /// Turns on I/O. On a multi-threaded runtime, timers come with it.
    pub fn enable_io(&mut self) -> &mut Self {
        self.real.enable_io();
        self.has_drivers = true;
        self
    }

    /// Turns on timers. On a multi-threaded runtime, I/O comes with them.
    pub fn enable_time(&mut self) -> &mut Self {
        self.real.enable_time();
        self.has_drivers = true;
        self
    }

    /// Starts a single-threaded runtime with its clock stopped.
    #[cfg(feature = "test-util")]
    pub fn start_paused(&mut self, start_paused: bool) -> &mut Self {
        self.real.start_paused(start_paused);
        self.starts_paused = start_paused;
        self
    }

    /// The number of Ps. The default is `TOKIO_WORKER_THREADS`, `GMP_MAXPROCS` or the number of CPUs.
    #[track_caller]
    pub fn worker_threads(&mut self, val: usize) -> &mut Self {
        self.real.worker_threads(val);
        self.workers = Some(val);
        self
    }

    /// The most threads in the blocking pool.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, val: usize) -> &mut Self {
        self.real.max_blocking_threads(val);
        self
    }

    /// The runtime's name.
    #[track_caller]
    pub fn name(&mut self, val: impl Into<String>) -> &mut Self {
        self.real.name(val);
        self
    }

    /// The name of its threads.
    pub fn thread_name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        self.thread_name_fn(move || name.clone())
    }

    /// What names each of its threads.
    pub fn thread_name_fn<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() -> String + Send + Sync + 'static,
    {
        let name_thread = Arc::new(f);
        self.name_thread = name_thread.clone();
        self.real.thread_name_fn(move || name_thread());
        self
    }

    /// The size of its threads' stacks.
    pub fn thread_stack_size(&mut self, val: usize) -> &mut Self {
        self.real.thread_stack_size(val);
        self.stack_size = Some(val);
        self
    }

    /// How long a spare thread stays.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.real.thread_keep_alive(duration);
        self.keep_alive = Some(duration);
        self
    }

    /// What each thread calls first.
    pub fn on_thread_start<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        let hook = Arc::new(f);
        self.on_start = Some(hook.clone());
        self.real.on_thread_start(move || hook());
        self
    }

    /// What each thread calls last.
    pub fn on_thread_stop<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        let hook = Arc::new(f);
        self.on_stop = Some(hook.clone());
        self.real.on_thread_stop(move || hook());
        self
    }

    /// What a worker calls before it sleeps for want of work.
    pub fn on_thread_park<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        match self.is_threaded {
            true => self.around_park[0] = Some(Arc::new(f)),
            false => _ = self.real.on_thread_park(f),
        }
        self
    }

    /// What it calls afterwards.
    pub fn on_thread_unpark<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        match self.is_threaded {
            true => self.around_park[1] = Some(Arc::new(f)),
            false => _ = self.real.on_thread_unpark(f),
        }
        self
    }

    /// On a multi-threaded runtime this has no effect: the global queue has a turn every millisecond.
    #[track_caller]
    pub fn global_queue_interval(&mut self, val: u32) -> &mut Self {
        self.real.global_queue_interval(val);
        self
    }

    /// On a multi-threaded runtime this has no effect: events are looked for every millisecond.
    #[track_caller]
    pub fn event_interval(&mut self, val: u32) -> &mut Self {
        self.real.event_interval(val);
        self
    }

    /// The most I/O events from one look.
    #[track_caller]
    pub fn max_io_events_per_tick(&mut self, capacity: usize) -> &mut Self {
        self.real.max_io_events_per_tick(capacity);
        self
    }

    /// The same, for a look that does not wait.
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, capacity: usize) -> &mut Self {
        self.real.max_io_events_per_busy_tick(capacity);
        self
    }

    /// Starts the runtime.
    pub fn build(&mut self) -> io::Result<Runtime> {
        if !self.is_threaded {
            let real = self.real.build()?;
            let handle = Handle { real: real.handle().clone(), gmp: None };
            return Ok(Runtime { kind: Some(Kind::Single(real)), handle });
        }
        assert!(!self.starts_paused, "`start_paused` requires the `current_thread` Tokio runtime");
        let gmp = self.gmp_builder();
        let (threaded, handle) = Threaded::start(&mut self.real, self.has_drivers, gmp)?;
        Ok(Runtime { kind: Some(Kind::Threaded(threaded)), handle })
    }

    /// Starts a single-threaded runtime for tasks that are not `Send`.
    pub fn build_local(&mut self, options: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(!self.is_threaded, "multi_thread is not supported for LocalRuntime");
        self.real.build_local(options).map(LocalRuntime::around)
    }

    fn gmp_builder(&self) -> gmp::Builder {
        // It cannot see what would wake tokio's tasks.
        let builder = gmp::Runtime::builder().deadlock_report(false);
        let mut builder =
            drop_in::with_workers(builder, self.name_thread.clone(), self.around_park.clone());
        if let Some(workers) = self.workers.or_else(workers_from_environment) {
            builder = builder.procs(workers.min(drop_in::MAX_PROCS));
        }
        if let Some(bytes) = self.stack_size {
            builder = builder.thread_stack_size(bytes);
        }
        if let Some(keep_alive) = self.keep_alive {
            builder = builder.thread_keep_alive(keep_alive);
        }
        if let Some(hook) = self.on_start.clone() {
            builder = builder.on_thread_start(move || hook());
        }
        if let Some(hook) = self.on_stop.clone() {
            builder = builder.on_thread_stop(move || hook());
        }
        builder
    }
}

fn workers_from_environment() -> Option<usize> {
    let text = env::var_os(WORKERS_VARIABLE)?;
    let count = text.to_string_lossy().trim().parse().ok().filter(|&count| count > 0);
    assert!(count.is_some(), "{WORKERS_VARIABLE}={text:?} is not a whole number above 0");
    count
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.fmt(f)
    }
}
