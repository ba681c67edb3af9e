//! tokio's `time`.

pub use real::time::*;

use crate::runtime::{Handle, RuntimeFlavor};

/// Stops the clock of a single-threaded runtime.
#[track_caller]
pub fn pause() {
    // The real one would take the runtime under a multi-threaded one for single-threaded.
    let is_threaded =
        Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    assert!(!is_threaded, "`time::pause()` requires the `current_thread` Tokio runtime");
    real::time::pause();
}
