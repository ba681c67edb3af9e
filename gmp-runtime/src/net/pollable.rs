//! Any descriptor that the poller accepts.

use super::shared::{read_loops, write_loop};
use super::source::Source;
use crate::driver::Direction;
use crate::sys;
use std::fmt;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

/// Lets Gs wait on any pollable descriptor, such as a pipe, a terminal or an eventfd.
///
/// A regular file is not pollable, and its first operation fails with the OS's error. `T` should
/// lend the same descriptor for as long as it is wrapped, or its waiters may never be woken. The
/// calls are `T`'s own, so a write to a broken pipe raises `SIGPIPE` unless that is ignored, as it
/// is by default in a Rust program.
///
/// ```
/// use gmp_runtime::net::Async;
///
/// let (reader, writer) = std::io::pipe()?;
/// let (reader, writer) = (Async::new(reader)?, Async::new(writer)?);
/// gmp_runtime::spawn(async move { writer.write_all(b"through a pipe").await });
/// let mut text = Vec::new();
/// gmp_runtime::run(reader.read_to_end(&mut text))?;
/// assert_eq!(text, b"through a pipe");
/// # std::io::Result::Ok(())
/// ```
pub struct Async<T: AsFd>(pub(super) Source<T>);

impl<T: AsFd> Async<T> {
    /// Puts the descriptor in non-blocking mode, which its duplicates share.
    ///
    /// # Errors
    /// The OS's, if it cannot change the mode.
    pub fn new(io: T) -> io::Result<Self> {
        sys::socket::set_nonblocking(io.as_fd(), true)?;
        Ok(Self(Source::new(io)))
    }

    /// The wrapped value.
    pub fn get_ref(&self) -> &T {
        self.0.get()
    }

    /// Takes the value out of its runtime. It stays in non-blocking mode.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Makes every operation, waiting or to come, fail with
    /// [`NotConnected`](io::ErrorKind::NotConnected). The descriptor is `T`'s, and stays open.
    pub fn close(&self) {
        self.0.close(|_| {});
    }

    /// Calls `read` until it returns anything but [`WouldBlock`](io::ErrorKind::WouldBlock) or
    /// `Interrupted`. After `WouldBlock`, which must come from the descriptor, it waits until there
    /// is something new to read.
    ///
    /// ```
    /// use gmp_runtime::{net::Async, prelude::*};
    ///
    /// let (near, far) = std::os::unix::net::UnixDatagram::pair()?;
    /// let (near, far) = (Async::new(near)?, Async::new(far)?);
    /// near.write_with(|socket| socket.send(b"ping")).wait()?;
    /// assert_eq!(far.read_with(|socket| socket.recv(&mut [0; 16])).wait()?, 4);
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    /// What `read` returns, or those of [any operation](crate::net#errors).
    pub async fn read_with<R>(&self, read: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0.run(Direction::Read, read).await
    }

    /// [`read_with`](Self::read_with), for a call that needs room to write.
    ///
    /// # Errors
    /// What `write` returns, or those of [any operation](crate::net#errors).
    pub async fn write_with<R>(&self, write: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0.run(Direction::Write, write).await
    }
}

impl<T: AsFd> Async<T>
where
    for<'a> &'a T: Read,
{
    /// Waits for bytes and reads some.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.read_with(|mut io| io.read(buf)).await
    }

    read_loops!();
}

impl<T: AsFd> Async<T>
where
    for<'a> &'a T: Write,
{
    /// Waits for room and writes some of `buf`.
    ///
    /// # Errors
    /// Those of [any operation](crate::net#errors).
    pub async fn write(&self, buf: &[u8]) -> io::Result<usize> {
        self.write_with(|mut io| io.write(buf)).await
    }

    write_loop!();
}

impl<T: AsFd> AsFd for Async<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd + fmt::Debug> fmt::Debug for Async<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Async").field(self.get_ref()).finish()
    }
}
