//! Waiting for a child process that [`std::process`] has started. No thread is held meanwhile.
//!
//! ```
//! use gmp_runtime::{prelude::*, process};
//! use std::process::Command;
//! use std::time::Duration;
//!
//! let mut child = Command::new("sleep").arg("3600").spawn()?;
//! gmp_runtime::run(async {
//!     if process::wait(&mut child).timeout(Duration::from_millis(10)).await.is_err() {
//!         child.kill()?;
//!     }
//!     assert!(!process::wait(&mut child).await?.success());
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

use crate::net::Async;
use crate::{signal, sys};
use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::process::{Child, ExitStatus, Output};
use std::task::Poll;

/// [`Child::wait`] as a future. It closes the child's input first, as that does.
///
/// Dropping the future leaves the child running, to be killed or waited for again.
///
/// # Errors
/// The OS's, or an error that says that the runtime has shut down.
pub async fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    drop(child.stdin.take());
    if let Some(status) = child.try_wait()? {
        return Ok(status);
    }
    if let Some(exit) = sys::exit_descriptor(child) {
        let status = |_: &_| child.try_wait()?.ok_or_else(|| io::ErrorKind::WouldBlock.into());
        return Async::new(exit)?.read_with(status).await;
    }
    let changes = signal::listen([signal::SIGCHLD])?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        changes.recv().await?;
    }
}

/// [`Child::wait_with_output`] as a future. It reads the outputs that are piped, side by side.
///
/// Dropping the future closes those, and leaves the child to be killed or waited for.
///
/// ```
/// use std::process::{Command, Stdio};
///
/// let mut child = Command::new("echo").arg("hello").stdout(Stdio::piped()).spawn()?;
/// let output = gmp_runtime::run(gmp_runtime::process::wait_with_output(&mut child))?;
/// assert_eq!(output.stdout, b"hello\n");
/// # std::io::Result::Ok(())
/// ```
///
/// # Errors
/// As for [`wait`].
pub async fn wait_with_output(child: &mut Child) -> io::Result<Output> {
    drop(child.stdin.take());
    let mut readers = [
        pin!(read_all(child.stdout.take().map(OwnedFd::from))),
        pin!(read_all(child.stderr.take().map(OwnedFd::from))),
    ];
    let mut outputs = [None, None];
    poll_fn(|cx| {
        for (reader, output) in readers.iter_mut().zip(&mut outputs).filter(|it| it.1.is_none()) {
            if let Poll::Ready(bytes) = reader.as_mut().poll(cx)? {
                *output = Some(bytes);
            }
        }
        if outputs.contains(&None) { Poll::Pending } else { Poll::Ready(io::Result::Ok(())) }
    })
    .await?;
    let [stdout, stderr] = outputs.map(Option::unwrap_or_default);
    Ok(Output { status: wait(child).await?, stdout, stderr })
}

async fn read_all(pipe: Option<OwnedFd>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        Async::new(File::from(pipe))?.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
