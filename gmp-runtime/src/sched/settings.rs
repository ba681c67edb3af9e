//! What the builder chose.

use crate::diagnostics::{self, StallHook};
use crate::sys;
use std::sync::Arc;

pub(crate) type Hook = Arc<dyn Fn() + Send + Sync>;

/// It must call its argument exactly once.
pub(crate) type Around = Arc<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Settings {
    pub policy: gmp_core::Config,
    pub max_threads: usize,
    pub signal: i32,
    pub short_slices: bool,
    pub thread_name: String,
    pub thread_stack_size: Option<usize>,
    pub stack_size: usize,
    pub on_thread_start: Option<Hook>,
    pub on_thread_stop: Option<Hook>,
    /// Encloses all that an M or a guest does for the runtime, its hooks included.
    pub around_work: Option<Around>,
    pub on_stall: Option<StallHook>,
    pub deadlock_report: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            policy: gmp_core::Config::default(),
            max_threads: 10_000, // Go's
            signal: sys::DEFAULT_SIGNAL,
            short_slices: true,
            thread_name: "gmp-worker".to_owned(),
            thread_stack_size: None,
            stack_size: 256 << 10,
            on_thread_start: None,
            on_thread_stop: None,
            around_work: None,
            on_stall: None,
            deadlock_report: diagnostics::deadlock_report_by_default(),
        }
    }
}
