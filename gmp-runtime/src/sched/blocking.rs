//! Declaring that a call blocks.

use super::Worker;
use crate::context::NoSwitchGuard;
use crate::g::BlockReason;

/// Runs `f` in place, after passing this thread's P on so that other Gs run meanwhile.
///
/// The runtime also notices a call that blocks without saying so, after a millisecond or two. This
/// saves that delay. Afterwards the G waits for a P again. Outside a runtime it only calls `f`.
///
/// ```
/// let name = String::from("no such file");
/// let read = gmp_runtime::run(async { gmp_runtime::blocking(|| std::fs::read(&name)) });
/// assert!(read.is_err());
/// ```
pub fn blocking<R>(f: impl FnOnce() -> R) -> R {
    let _no_switch = NoSwitchGuard::new();
    Worker::with_current(|worker| {
        let Some(worker) = worker else { return f() };
        let _blocked = worker.record().activity.block(BlockReason::Blocking);
        // Even a panic unwinds no further without a P.
        let mut old = scopeguard::guard(None, |old| worker.regain_proc(old));
        worker.local().without_proc(|| {
            *old = worker.release_proc();
            f()
        })
    })
}
