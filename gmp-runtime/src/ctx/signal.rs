//! The context that a shutdown signal cancels.

use super::{CancelCause, Ctx};
use crate::{sched, sys};
use std::sync::{Mutex, PoisonError};
use std::{io, thread};

impl Ctx {
    /// A context that ends when the process receives SIGINT or SIGTERM. A second signal, of either
    /// kind, kills the process, unless it comes within 250 ms of the first.
    ///
    /// Each call gives a context of its own, which has already ended if an earlier call caught a
    /// signal. The first call starts one sleeping thread and installs the handlers, which stay for
    /// the life of the process. A handler that the program had installed is still called, first.
    ///
    /// ```no_run
    /// use gmp_runtime::{Ctx, prelude::*};
    /// # async fn serve() {}
    ///
    /// let stop = Ctx::on_shutdown_signal()?;
    /// if gmp_runtime::run(serve().until(&stop)).is_err() {
    ///     println!("shutting down");
    /// }
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the thread cannot start or a handler cannot be installed. A later call tries again.
    pub fn on_shutdown_signal() -> io::Result<Self> {
        // Not the runtime's kind of lock, since it is held while a thread starts.
        static PARENT: Mutex<Option<Ctx>> = Mutex::new(None);

        let mut parent = PARENT.lock().unwrap_or_else(PoisonError::into_inner);
        sys::catch_shutdown_signals(|| {
            let root = parent.insert(Self::root()).clone();
            let listen = move || {
                let tree = root.clone();
                let _listening = sched::declare_listener(move || tree.0.has_waiters());
                sys::await_shutdown_signal();
                root.0.cancel(CancelCause::ShutdownSignal);
            };
            thread::Builder::new().name("gmp-signal".into()).spawn(listen).map(drop)
        })?;
        Ok(parent.as_ref().expect("a listener was started").child())
    }
}
