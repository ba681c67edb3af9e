//! Waiting for Unix signals. No thread is held meanwhile.
//!
//! ```
//! use gmp_runtime::{prelude::*, signal};
//! use std::process::{self, Command};
//! use std::time::Duration;
//!
//! let reloads = signal::listen([signal::SIGHUP])?;
//! Command::new("sh").args(["-c", &format!("kill -HUP {}", process::id())]).status()?;
//! let received = gmp_runtime::run(reloads.recv().timeout(Duration::from_secs(60)))??;
//! assert_eq!(received, signal::SIGHUP);
//! # std::io::Result::Ok(())
//! ```
//!
//! To shut down on `SIGINT` or `SIGTERM`, [`Ctx::on_shutdown_signal`](crate::Ctx::on_shutdown_signal)
//! is shorter.

use crate::net::Async;
use crate::sys::listeners::Listener;
use std::{fmt, io};

#[doc(no_inline)]
pub use libc::{
    SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGURG, SIGUSR1,
    SIGUSR2, SIGWINCH,
};

/// Catches `signals` from now until the result is dropped. Go: `signal.Notify`.
///
/// Every listener for a signal gets it, and a handler that the program had installed is still called.
/// With no listener left, the signal acts as it did before.
///
/// # Errors
/// [`InvalidInput`](io::ErrorKind::InvalidInput) if there are no signals, or one does not exist, cannot
/// be caught or reports a fault such as `SIGSEGV`. The OS's error if no pipe can be opened.
pub fn listen(signals: impl IntoIterator<Item = i32>) -> io::Result<Signals> {
    let signals = Vec::from_iter(signals);
    if signals.is_empty() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "no signal to listen for was given",
        ));
    }
    Async::new(Listener::new(&signals)?).map(Signals)
}

/// The signals that have come since [`listen`] was called.
#[must_use = "the signals are caught only until this is dropped"]
pub struct Signals(Async<Listener>);

impl Signals {
    /// Waits for a signal, and returns its number. One that comes again before it has been received counts
    /// once. Dropping the future loses none.
    ///
    /// # Errors
    /// If the runtime on which this first waited has shut down.
    pub async fn recv(&self) -> io::Result<i32> {
        self.0.read_with(Listener::read).await
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signals").finish_non_exhaustive()
    }
}
