//! The read, write and stream traits of `futures` and `tokio`.

use super::source::Source;
use super::stream::{self, one_call};
use super::{Async, OwnedReadHalf, OwnedWriteHalf, ReadHalf, WriteHalf};
use super::{TcpListener, TcpStream, UnixListener, UnixStream};
use crate::context::budget;
use crate::driver::{Direction, SocketWaiter};
use crate::sys::socket;
use futures_core::Stream;
use socket2::SockRef;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

type Moved = Poll<io::Result<usize>>;

impl<T: stream::ByteStream> Source<T> {
    /// Waits until `call`, which asks to move `len` bytes, does not block.
    #[inline]
    fn poll_bytes(
        &self,
        cx: &mut Context<'_>,
        waiter: &mut SocketWaiter,
        len: usize,
        mut call: impl FnMut(BorrowedFd<'_>) -> io::Result<usize>,
    ) -> Moved {
        let count = if len == 0 {
            ready!(budget::spend(cx));
            0
        } else {
            ready!(self.poll_transfer(cx, waiter, |io| call(io.as_fd()), Self::was_short(len)))?
        };
        Poll::Ready(self.unless_closed(count))
    }

    fn end_writing(&self) -> io::Result<()> {
        match SockRef::from(self.open()?).shutdown(Shutdown::Write) {
            // The peer has gone, so writing has ended as asked.
            Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }
}

macro_rules! readers {
    ($($reader:ty),*) => {$(
        #[cfg(feature = "futures-io")]
        impl futures_io::AsyncRead for $reader {
            #[inline]
            fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut [u8]) -> Moved {
                self.get_mut().with_waiter(Direction::Read, |source, waiter| {
                    source.poll_bytes(cx, waiter, buf.len(), |fd| socket::recv(fd, buf))
                })
            }

            fn poll_read_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &mut [io::IoSliceMut<'_>],
            ) -> Moved {
                let (range, len) = one_call(bufs);
                let bufs = &mut bufs[range];
                self.get_mut().with_waiter(Direction::Read, |source, waiter| {
                    source.poll_bytes(cx, waiter, len, |fd| socket::recv_vectored(fd, bufs))
                })
            }
        }

        #[cfg(feature = "tokio-io")]
        impl tokio::io::AsyncRead for $reader {
            #[inline]
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut tokio::io::ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                // SAFETY: only `recv` gets these bytes, and it makes none of them uninitialised.
                let room = unsafe { buf.unfilled_mut() };
                let count = ready!(self.get_mut().with_waiter(Direction::Read, |source, waiter| {
                    source.poll_bytes(cx, waiter, room.len(), |fd| SockRef::from(&fd).recv(room))
                }))?;
                // SAFETY: the kernel has written that many.
                unsafe { buf.assume_init(count) };
                buf.advance(count);
                Poll::Ready(Ok(()))
            }
        }
    )*};
}

/// Both crates' `AsyncWrite`, for a type with `write_some`, `write_several` and `end_writing`.
macro_rules! async_write {
    ([$($generics:tt)*] $writer:ty $(, where $($bounds:tt)*)?) => {
        #[cfg(feature = "futures-io")]
        impl<$($generics)*> futures_io::AsyncWrite for $writer $(where $($bounds)*)? {
            async_write!(methods poll_close);
        }

        #[cfg(feature = "tokio-io")]
        impl<$($generics)*> tokio::io::AsyncWrite for $writer $(where $($bounds)*)? {
            async_write!(methods poll_shutdown);

            fn is_write_vectored(&self) -> bool {
                true
            }
        }
    };
    (methods $end:ident) => {
        #[inline]
        fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Moved {
            self.get_mut().write_some(cx, buf)
        }

        #[inline]
        fn poll_write_vectored(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bufs: &[IoSlice<'_>],
        ) -> Moved {
            self.get_mut().write_several(cx, bufs)
        }

        #[inline]
        fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn $end(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(self.get_mut().end_writing())
        }
    };
}

macro_rules! writers {
    ($($writer:ty),*) => {$(
        impl $writer {
            #[inline]
            fn write_some(&mut self, cx: &mut Context<'_>, buf: &[u8]) -> Moved {
                self.with_waiter(Direction::Write, |source, waiter| {
                    source.poll_bytes(cx, waiter, buf.len(), |fd| socket::send(fd, buf))
                })
            }

            #[inline]
            fn write_several(&mut self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Moved {
                let (range, len) = one_call(bufs);
                let bufs = &bufs[range];
                self.with_waiter(Direction::Write, |source, waiter| {
                    source.poll_bytes(cx, waiter, len, |fd| socket::send_vectored(fd, bufs))
                })
            }

            fn end_writing(&mut self) -> io::Result<()> {
                self.with_waiter(Direction::Write, |source, _| source.end_writing())
            }
        }

        async_write!([] $writer);
    )*};
}

macro_rules! connections {
    ($($listener:ident accepts $stream:ident),*) => {$(
        readers!($stream, ReadHalf<'_, $stream>, OwnedReadHalf<$stream>);
        writers!($stream, WriteHalf<'_, $stream>, OwnedWriteHalf<$stream>);

        /// Gives connections, and the errors of `accept`, until the listener is closed or its
        /// runtime shuts down. A dropped `next()` loses no connection.
        impl Stream for $listener {
            type Item = io::Result<$stream>;

            fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
                let source = &mut self.get_mut().0;
                Poll::Ready(match ready!(source.poll_own(cx, Direction::Read, Self::accept_now)) {
                    Err(_) if source.has_ended() => None,
                    accepted => Some(accepted.map(|(stream, _peer)| stream)),
                })
            }
        }
    )*};
}

connections!(TcpListener accepts TcpStream, UnixListener accepts UnixStream);

impl<T: AsFd> Source<T> {
    /// The poll-style form of `run`, for the owner.
    fn poll_own<R>(
        &mut self,
        cx: &mut Context<'_>,
        direction: Direction,
        call: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.with_own_waiter(direction, |this, waiter| {
            this.poll_transfer(cx, waiter, call, |_| false)
        })
    }
}

#[cfg(feature = "futures-io")]
impl<T: AsFd + Unpin> futures_io::AsyncRead for Async<T>
where
    for<'a> &'a T: Read,
{
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut [u8]) -> Moved {
        self.get_mut().0.poll_own(cx, Direction::Read, |mut io| io.read(buf))
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [io::IoSliceMut<'_>],
    ) -> Moved {
        self.get_mut().0.poll_own(cx, Direction::Read, |mut io| io.read_vectored(bufs))
    }
}

#[cfg(feature = "tokio-io")]
impl<T: AsFd + Unpin> tokio::io::AsyncRead for Async<T>
where
    for<'a> &'a T: Read,
{
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = |mut io: &T| io.read(buf.initialize_unfilled());
        self.get_mut().0.poll_own(cx, Direction::Read, read).map_ok(|count| buf.advance(count))
    }
}

impl<T: AsFd> Async<T>
where
    for<'a> &'a T: Write,
{
    fn write_some(&mut self, cx: &mut Context<'_>, buf: &[u8]) -> Moved {
        self.0.poll_own(cx, Direction::Write, |mut io| io.write(buf))
    }

    fn write_several(&mut self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Moved {
        self.0.poll_own(cx, Direction::Write, |mut io| io.write_vectored(bufs))
    }

    /// Only dropping `T` can end a descriptor of unknown kind.
    fn end_writing(&self) -> io::Result<()> {
        self.0.open().map(drop)
    }
}

async_write!([T: AsFd + Unpin] Async<T>, where for<'a> &'a T: Write);
