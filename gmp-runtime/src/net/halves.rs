//! A stream split in two, so that one task can poll each direction.

use super::source::{Source, WaiterGuard};
use super::{TcpStream, UnixStream};
use crate::driver::{Direction, Readiness, SocketWaiter};
use socket2::SockRef;
use std::fmt;
use std::net::{self, Shutdown};
use std::os::fd::AsFd;
use std::os::unix::net as unix;
use std::sync::Arc;

/// The `AsyncRead` half of a borrowed stream, from [`TcpStream::split`] or [`UnixStream::split`].
///
/// ```
/// let (stream, _peer) = gmp_runtime::net::UnixStream::pair()?;
/// let (reader, _writer) = stream.split();
/// assert!(reader.as_ref().peer_addr()?.is_unnamed());
/// # std::io::Result::Ok(())
/// ```
pub struct ReadHalf<'a, S> {
    stream: &'a S,
    waiter: WaiterGuard<Arc<Readiness>>,
}

/// The `AsyncWrite` half of a borrowed stream. Dropping it leaves the stream as it is.
pub struct WriteHalf<'a, S> {
    stream: &'a S,
    waiter: WaiterGuard<Arc<Readiness>>,
}

/// The `AsyncRead` half from [`TcpStream::into_split`] or [`UnixStream::into_split`].
pub struct OwnedReadHalf<S> {
    stream: Arc<S>,
    waiter: WaiterGuard<Arc<Readiness>>,
}

/// The owned `AsyncWrite` half. Dropping it ends writing, so the peer reads the end of the stream.
///
/// ```
/// use gmp_runtime::{net::UnixStream, prelude::*};
///
/// let (stream, peer) = UnixStream::pair()?;
/// let (_reader, writer) = stream.into_split();
/// drop(writer);
/// assert_eq!(peer.read(&mut [0]).wait()?, 0);
/// # std::io::Result::Ok(())
/// ```
pub struct OwnedWriteHalf<S: AsFd> {
    stream: Arc<S>,
    waiter: WaiterGuard<Arc<Readiness>>,
    reunited: bool,
}

impl<S: AsFd> OwnedReadHalf<S> {
    /// Puts the stream together again.
    ///
    /// ```
    /// let (stream, _peer) = gmp_runtime::net::UnixStream::pair()?;
    /// let (reader, writer) = stream.into_split();
    /// let stream = reader.reunite(writer)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Gives both halves back if they are of different streams.
    pub fn reunite(self, mut writer: OwnedWriteHalf<S>) -> Result<S, ReuniteError<S>> {
        if !Arc::ptr_eq(&self.stream, &writer.stream) {
            return Err(ReuniteError(self, writer));
        }
        writer.reunited = true;
        drop(writer);
        Ok(Arc::into_inner(self.stream).expect("a stream has only two halves"))
    }
}

/// The halves given to [`reunite`](OwnedReadHalf::reunite), which are of different streams.
pub struct ReuniteError<S: AsFd>(pub OwnedReadHalf<S>, pub OwnedWriteHalf<S>);

impl<S: AsFd> fmt::Debug for ReuniteError<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReuniteError").finish_non_exhaustive()
    }
}

impl<S: AsFd> fmt::Display for ReuniteError<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the halves are of different streams")
    }
}

impl<S: AsFd> std::error::Error for ReuniteError<S> {}

impl<S: AsFd> Drop for OwnedWriteHalf<S> {
    fn drop(&mut self) {
        if !self.reunited {
            // It fails only if the connection has ended already.
            let _ = SockRef::from(&*self.stream).shutdown(Shutdown::Write);
        }
    }
}

macro_rules! every_half {
    ($($half:ident $(<$life:lifetime>)?),*) => {$(
        impl<S: AsFd> AsRef<S> for $half<$($life,)? S> {
            fn as_ref(&self) -> &S {
                &self.stream
            }
        }

        impl<S: AsFd + fmt::Debug> fmt::Debug for $half<$($life,)? S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($half)).field(self.as_ref()).finish()
            }
        }
    )*};
}

every_half!(ReadHalf<'_>, WriteHalf<'_>, OwnedReadHalf, OwnedWriteHalf);

macro_rules! splits {
    ($name:ident($std:ty)) => {
        impl $name {
            /// Borrows the stream as an `AsyncRead` and an `AsyncWrite`, which can wait at the same
            /// time. Each gives the stream back by `as_ref`. It needs `futures-io` or `tokio-io`.
            #[must_use]
            pub fn split(&self) -> (ReadHalf<'_, Self>, WriteHalf<'_, Self>) {
                (
                    ReadHalf { stream: self, waiter: self.0.waiter(Direction::Read) },
                    WriteHalf { stream: self, waiter: self.0.waiter(Direction::Write) },
                )
            }

            /// [`split`](Self::split) into halves that can move to different Gs. The socket closes
            /// when both are dropped.
            #[must_use = "dropping the halves closes the socket"]
            pub fn into_split(self) -> (OwnedReadHalf<Self>, OwnedWriteHalf<Self>) {
                let [reads, writes] = [Direction::Read, Direction::Write].map(|d| self.0.waiter(d));
                let stream = Arc::new(self);
                (
                    OwnedReadHalf { stream: Arc::clone(&stream), waiter: reads },
                    OwnedWriteHalf { stream, waiter: writes, reunited: false },
                )
            }

            #[inline]
            pub(super) fn with_waiter<R>(
                &mut self,
                direction: Direction,
                f: impl FnOnce(&Source<$std>, &mut SocketWaiter) -> R,
            ) -> R {
                self.0.with_own_waiter(direction, f)
            }
        }

        splits!($std: ReadHalf<'_, $name>, WriteHalf<'_, $name>);
        splits!($std: OwnedReadHalf<$name>, OwnedWriteHalf<$name>);
    };
    ($std:ty: $($half:ty),*) => {$(
        impl $half {
            #[inline]
            pub(super) fn with_waiter<R>(
                &mut self,
                _: Direction,
                f: impl FnOnce(&Source<$std>, &mut SocketWaiter) -> R,
            ) -> R {
                f(&self.stream.0, &mut self.waiter.1)
            }
        }
    )*};
}

splits!(TcpStream(net::TcpStream));
splits!(UnixStream(unix::UnixStream));
