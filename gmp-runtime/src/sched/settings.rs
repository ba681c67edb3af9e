//! What the builder chose.

use super::erased::AnyScheduler;
use super::threads::Threads;
use super::{Seed, new_scheduler};
use crate::driver::{Clock, Driver, Drivers};
use crate::events::Events;
use crate::g::{JoinError, Site};
use crate::queues::DefaultQueue;
use crate::sys;
use crate::util::DebugOptions;
use crate::util::env;
use gmp_core::tuning::{MAX_THREADS, STACK_SIZE};
use std::sync::Arc;

pub(crate) type Hook = Arc<dyn Fn() + Send + Sync>;

/// It must call its argument exactly once.
pub(crate) type Around = Arc<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

/// It is given the error of a G that panicked, and its spawn site.
pub(crate) type PanicHook = Arc<dyn Fn(&JoinError, Site) + Send + Sync>;

/// [`new_scheduler`] for some backend.
type NewScheduler = fn(&Settings, &Arc<Threads>, &Arc<Drivers>, &Events) -> Box<dyn AnyScheduler>;

#[derive(Clone)]
pub(crate) struct Settings {
    pub new_scheduler: NewScheduler,
    /// Without one, the runtime makes the usual one.
    pub driver: Option<Arc<dyn Driver>>,
    pub clock: Clock,
    pub config: gmp_core::Config,
    /// What the number of Ps is to follow, if nobody has chosen it.
    pub cpu_limits: Option<sys::CpuLimits>,
    pub max_threads: usize,
    /// Whether an M for each P starts with the runtime, and not on first need.
    pub starts_all_machines: bool,
    pub signal: i32,
    pub short_slices: bool,
    pub thread_name: String,
    /// Takes the place of `thread_name`.
    pub name_thread: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    pub thread_stack_size: usize,
    pub stack_size: usize,
    pub on_thread_start: Option<Hook>,
    pub on_thread_stop: Option<Hook>,
    /// Called before and after an idle M sleeps.
    pub around_park: [Option<Hook>; 2],
    /// Encloses all that an M or a guest does for the runtime, its hooks included.
    pub around_work: Option<Around>,
    pub deadlock_report: bool,
    /// Makes the runtime deterministic.
    pub seed: Option<Seed>,
    pub on_unjoined_panic: Option<PanicHook>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            new_scheduler: new_scheduler::<DefaultQueue>,
            driver: None,
            clock: Clock::default(),
            config: gmp_core::Config::default(),
            cpu_limits: None,
            max_threads: MAX_THREADS,
            starts_all_machines: false,
            signal: sys::DEFAULT_SIGNAL,
            short_slices: true,
            thread_name: "gmp-worker".to_owned(),
            name_thread: None,
            thread_stack_size: env::setting("RUST_MIN_STACK")
                .and_then(|text| text.to_str()?.parse().ok())
                .unwrap_or(gmp_core::tuning::THREAD_STACK),
            stack_size: STACK_SIZE,
            on_thread_start: None,
            on_thread_stop: None,
            around_park: [None, None],
            around_work: None,
            deadlock_report: DebugOptions::of_process().deadlock,
            seed: None,
            on_unjoined_panic: None,
        }
    }
}
