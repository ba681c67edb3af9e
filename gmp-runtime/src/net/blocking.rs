//! A stream as `std`'s `Read` and `Write`.

use super::{TcpStream, UnixStream};
use crate::sched::Wait;
use crate::time::Timeout;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::time::Duration;

/// A view of a stream in which each call [waits](Wait::wait), so it suits blocking-style Gs and any
/// code that takes a [`Read`] or [`Write`]. It is `Copy`: one can read while another writes.
///
/// ```
/// use gmp_runtime::net::UnixStream;
/// use std::io::{BufRead, BufReader, Write};
///
/// let (near, far) = UnixStream::pair()?;
/// writeln!(near.blocking(), "hello")?;
/// let mut lines = BufReader::new(far.blocking()).lines();
/// assert_eq!(lines.next().unwrap()?, "hello");
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Blocking<'a, S> {
    stream: &'a S,
    read_timeout: Option<Duration>,
    write_timeout: Option<Duration>,
}

impl<S> Clone for Blocking<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Blocking<'_, S> {}

impl<S> Blocking<'_, S> {
    /// Makes each read that has waited this long fail with [`TimedOut`](io::ErrorKind::TimedOut),
    /// having taken nothing.
    ///
    /// ```
    /// use std::io::{ErrorKind, Read};
    ///
    /// let (stream, _silent) = gmp_runtime::net::UnixStream::pair()?;
    /// let mut view = stream.blocking().read_timeout(std::time::Duration::from_millis(1));
    /// assert_eq!(view.read(&mut [0]).unwrap_err().kind(), ErrorKind::TimedOut);
    /// # std::io::Result::Ok(())
    /// ```
    pub fn read_timeout(self, timeout: Duration) -> Self {
        Self { read_timeout: Some(timeout), ..self }
    }

    /// The same for each write, which has then written nothing.
    pub fn write_timeout(self, timeout: Duration) -> Self {
        Self { write_timeout: Some(timeout), ..self }
    }
}

fn within(
    timeout: Option<Duration>,
    transfer: impl Future<Output = io::Result<usize>>,
) -> io::Result<usize> {
    match timeout {
        Some(timeout) => transfer.timeout(timeout).wait()?,
        None => transfer.wait(),
    }
}

macro_rules! blocking_view {
    ($($stream:ty),*) => {$(
        impl $stream {
            /// A view that is [`Read`] and [`Write`], with no timeouts.
            pub fn blocking(&self) -> Blocking<'_, Self> {
                Blocking { stream: self, read_timeout: None, write_timeout: None }
            }
        }

        impl Read for Blocking<'_, $stream> {
            fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                within(self.read_timeout, self.stream.read(buf))
            }

            fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                within(self.read_timeout, self.stream.read_vectored(bufs))
            }
        }

        impl Write for Blocking<'_, $stream> {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                within(self.write_timeout, self.stream.write(buf))
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                within(self.write_timeout, self.stream.write_vectored(bufs))
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
    )*};
}

blocking_view!(TcpStream, UnixStream);
