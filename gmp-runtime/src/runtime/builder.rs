//! A runtime's settings.

use super::Runtime;
use crate::diagnostics::{self, Stall, StallHook};
use crate::queues::{RunQueue, Runnable};
use crate::sched::{self, Seed, Settings};
use crate::{startup, sys};
use gmp_core::Preemption;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

/// Makes a [`Runtime`].
///
/// ```
/// use gmp_runtime::{Preemption, Runtime};
/// use std::time::Duration;
///
/// let rt = Runtime::builder()
///     .procs(2)
///     .preemption(Preemption::Suspend)
///     .time_slice(Duration::from_millis(5))
///     .max_threads(512)
///     .thread_keep_alive(Duration::from_secs(60))
///     .thread_stack_size(4 << 20)
///     .stack_size(64 << 10)
///     .build()?;
/// assert_eq!(rt.procs(), 2);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    procs: Option<usize>,
    pub(crate) settings: Settings,
    on_stall: Option<StallHook>,
    #[cfg(feature = "tokio")]
    pub(super) tokio: Option<super::tokio_context::TokioChoice>,
}

impl Builder {
    /// How many Gs may run at once: from 1 to 1,024, whatever the number of cores.
    ///
    /// The default is the `GMP_MAXPROCS` environment variable, or else the CPUs that the process
    /// may use, given its affinity and the quotas of its cgroup and that group's ancestors. The runtime
    /// then follows those as they change, until [`set_procs`](crate::Handle::set_procs) is called.
    pub fn procs(mut self, procs: usize) -> Self {
        self.procs = Some(procs);
        self
    }

    /// The run queue backend. [`queues`](crate::queues) lists them and explains the default.
    ///
    /// A backend runs inside the scheduler, so a panic in one aborts the process.
    ///
    /// ```
    /// use gmp_runtime::queues::ChaseLev;
    ///
    /// let rt = gmp_runtime::Runtime::builder().queue::<ChaseLev>().build()?;
    /// assert_eq!(rt.queue_name(), "chase-lev");
    /// # std::io::Result::Ok(())
    /// ```
    pub fn queue<Q: RunQueue<Runnable>>(mut self) -> Self {
        self.settings.new_scheduler = sched::new_scheduler::<Q>;
        self
    }

    /// The most threads that may run Gs, counting those that are blocked or preempted. The default
    /// is 10,000. At the limit, work waits for a thread and one warning is printed. With a limit
    /// of one, no other thread could take over, so a G that blocks or hogs just keeps its P.
    ///
    /// One more is started if the last goes to sleep in a wait that cannot panic: at the end of a
    /// [`scope`](crate::scope), or while unwinding.
    pub fn max_threads(mut self, max_threads: usize) -> Self {
        self.settings.max_threads = max_threads;
        self
    }

    /// How long a spare thread stays parked before it ends. The default is 10 seconds.
    pub fn thread_keep_alive(mut self, keep_alive: Duration) -> Self {
        self.settings.config.keep_alive = sys::to_nanos(keep_alive);
        self
    }

    /// How long a G may compute without yielding while other work waits. The default is 10 ms.
    /// A due timer or a ready socket cuts it shorter.
    pub fn time_slice(mut self, slice: Duration) -> Self {
        self.settings.config.time_slice = sys::to_nanos(slice);
        self
    }

    /// What happens to a G that outruns its time slice.
    pub fn preemption(mut self, preemption: Preemption) -> Self {
        self.settings.config.preemption = preemption;
        self
    }

    /// The signal that suspends a thread: `SIGURG`, which is the default, `SIGUSR1`, `SIGUSR2` or a
    /// real-time signal. The handler is installed on first need, and passes on every signal that
    /// the runtime did not send to the handler that was there before.
    pub fn preemption_signal(mut self, signal: i32) -> Self {
        self.settings.signal = signal;
        self
    }

    /// Whether to ask the kernel for short slices for the runtime's sleeping threads, so that they get
    /// a core ahead of hogs when they wake. It is on by default, and changes neither priority nor CPU
    /// share. A thread has its own slice back before it runs a G.
    pub fn short_kernel_slices(mut self, enabled: bool) -> Self {
        self.settings.short_slices = enabled;
        self
    }

    /// The name of the threads that run Gs. The default is `gmp-worker`.
    ///
    /// ```
    /// let rt = gmp_runtime::Runtime::builder().thread_name("api").build()?;
    /// let name = rt.go(|| std::thread::current().name().map(str::to_owned));
    /// assert_eq!(rt.block_on(name).unwrap().unwrap(), "api");
    /// # std::io::Result::Ok(())
    /// ```
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.settings.thread_name = name.into();
        self
    }

    /// The stack that a G has on the threads that run them, in bytes. The default is that of
    /// [`std::thread`]. Each thread has 256 KiB more, for [fork-join](crate::JoinHandle::wait).
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.settings.thread_stack_size = bytes;
        self
    }

    /// The size of each [stackful](crate::go_stackful) G's stack, in bytes: from 32 KiB to 1 GiB, of
    /// which 16 KiB is the guard. The default is 256 KiB. Each has 64 KiB more, for a panic or a signal
    /// handler that comes when it is full.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = bytes;
        self
    }

    /// Calls `hook` on each thread that will run Gs, before it runs any. It must not wait for a G.
    ///
    /// ```
    /// use std::cell::Cell;
    ///
    /// thread_local!(static IS_READY: Cell<bool> = const { Cell::new(false) });
    /// let rt = gmp_runtime::Runtime::builder().on_thread_start(|| IS_READY.set(true)).build()?;
    /// assert!(rt.block_on(rt.go(|| IS_READY.get())).unwrap());
    /// # std::io::Result::Ok(())
    /// ```
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.on_thread_start = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on each such thread as it ends.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.on_thread_stop = Some(Arc::new(hook));
        self
    }

    /// Calls `report` when a G has blocked or computed for `threshold`, which is at least a
    /// millisecond, without yielding. Time in [`blocking`](crate::blocking) or `.wait()` does not
    /// count.
    ///
    /// The report comes while the G is still stuck, and again each time that the stall has doubled,
    /// up to ten reports a second in all. `report` runs on a thread of its own, so if it panics or
    /// blocks, only later reports can suffer.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let rt = gmp_runtime::Runtime::builder()
    ///     .on_stall(Duration::from_millis(100), |stall| eprintln!("{stall:#}"))
    ///     .build()?;
    /// # std::io::Result::Ok(())
    /// ```
    pub fn on_stall(
        mut self,
        threshold: Duration,
        report: impl Fn(&Stall) + Send + Sync + 'static,
    ) -> Self {
        self.on_stall = Some(StallHook { threshold, call: Arc::new(report) });
        self
    }

    /// Whether to tell standard error of Gs that nothing can ever wake, and to print the
    /// [dump](crate::Handle::dump) there if nothing in the process can ever run again. It is on by
    /// default, unless `GMP_DEBUG` has `deadlock=0`.
    pub fn deadlock_report(mut self, enabled: bool) -> Self {
        self.settings.deadlock_report = enabled;
        self
    }

    /// Makes a runtime for tests, in which `seed` makes every choice and time is virtual.
    ///
    /// One G runs at a time, on one P, while a thread is in [`block_on`](crate::Handle::block_on) or
    /// [joins](crate::JoinHandle::wait) a G. The seed decides which is next, where it is interrupted and
    /// which ready arm a select takes. So the same seed gives the same run on any machine. When every G
    /// waits, the [clock](crate::time::now) jumps to the next timer. If there is none, `block_on` panics
    /// with the seed and the dump.
    ///
    /// Priorities, and the settings for procs, queues and preemption, have no effect.
    /// `docs/internals/deterministic.md` says what the runtime cannot control.
    ///
    /// ```
    /// use gmp_runtime::{JoinSet, Runtime};
    ///
    /// let order = |seed| {
    ///     let rt = Runtime::builder().deterministic(seed).build().unwrap();
    ///     rt.block_on(JoinSet::from_iter((0..9).map(|n| rt.spawn(async move { n }))).join_all())
    /// };
    /// assert_eq!(order(1), order(1));
    /// assert_ne!(order(1), order(2));
    /// ```
    pub fn deterministic(mut self, seed: u64) -> Self {
        let dump = |runtime: &_| diagnostics::dump(runtime).to_string();
        self.settings.seed = Some(Seed { number: seed, dump });
        self
    }

    /// Starts the runtime.
    ///
    /// ```
    /// let error = gmp_runtime::Runtime::builder().max_threads(0).build().unwrap_err();
    /// assert!(error.to_string().contains("max_threads"));
    /// ```
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), naming the setting, if one is out of range;
    /// or the OS's error if it refuses the first threads.
    pub fn build(mut self) -> io::Result<Runtime> {
        let is_deterministic = self.settings.seed.is_some();
        let chosen = self.procs.or(is_deterministic.then_some(1));
        let procs = startup::resolve_procs(chosen, &mut self.settings)?;
        let Settings { max_threads, signal, thread_name, stack_size, .. } = &self.settings;
        let problem = if *max_threads == 0 {
            "max_threads(0) leaves no thread to run anything".to_owned()
        } else if !sys::is_usable_signal(*signal) {
            format!("preemption_signal({signal}) is not SIGURG, SIGUSR1, SIGUSR2 or real-time")
        } else if !(32 << 10..=1 << 30).contains(stack_size) {
            format!("stack_size({stack_size}) is not from 32 KiB to 1 GiB")
        } else if let Some(StallHook { threshold, .. }) = self.on_stall
            && threshold < Duration::from_millis(1)
        {
            format!("on_stall({threshold:?}, ..) has a threshold under a millisecond")
        } else if thread_name.contains('\0') {
            format!("thread_name({thread_name:?}) contains a NUL byte")
        } else {
            return self.launch(if is_deterministic { 1 } else { procs });
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }

    fn launch(self, procs: usize) -> io::Result<Runtime> {
        let start = |settings| startup::start(procs, settings, self.on_stall).map(Runtime::own);
        #[cfg(feature = "tokio")]
        if let Some(choice) = self.tokio {
            let mut tokio = choice.start(procs)?;
            let mut runtime = start(tokio.on_every_thread(self.settings))?;
            tokio.belong_to(&runtime.handle.0);
            runtime.tokio = Some(tokio);
            return Ok(runtime);
        }
        start(self.settings)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("procs", &self.procs)
            .field("max_threads", &self.settings.max_threads)
            .field("preemption", &self.settings.config.preemption)
            .finish_non_exhaustive()
    }
}
