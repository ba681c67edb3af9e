//! Declaring that a call blocks.

use super::Worker;
use crate::g::{Away, StayPut};
use gmp_core::ProcId;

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
    let _stay = StayPut::new();
    Worker::with_current(|worker| {
        let _away = worker.map(|worker| worker.machine.doing.away(Away::Blocking));
        let Some(worker) = worker.filter(|worker| worker.wants_proc()) else { return f() };
        let mut call = BlockingCall { worker, old: None };
        worker.without_proc(|| {
            call.old = worker.release_proc();
            f()
        })
    })
}

/// Gets a P back on drop, so that a panic unwinds no further without one.
struct BlockingCall<'a> {
    worker: &'a Worker<'a>,
    old: Option<ProcId>,
}

impl Drop for BlockingCall<'_> {
    fn drop(&mut self) {
        self.worker.regain_proc(self.old);
    }
}
