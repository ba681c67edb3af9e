//! Between tokio's I/O traits and hyper's.

use hyper::rt::{self, ReadBufCursor};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Gives hyper's `Read` and `Write` to a stream that has tokio's traits, as our sockets and TLS
/// streams do. It also works the other way, for an upgraded connection.
///
/// ```
/// use gmp_runtime::{http::Io, net::UnixStream};
///
/// fn for_hyper(_: impl hyper::rt::Read + hyper::rt::Write) {}
///
/// let (stream, _peer) = UnixStream::pair()?;
/// for_hyper(Io::new(stream));
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Io<T> {
    inner: T,
}

impl<T> Io<T> {
    /// Wraps `inner`.
    pub const fn new(inner: T) -> Self {
        Self { inner }
    }

    /// The wrapped stream.
    pub const fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The wrapped stream, to change.
    pub const fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Unwraps the stream.
    pub fn into_inner(self) -> T {
        self.inner
    }
}

impl<T: AsyncRead + Unpin> rt::Read for Io<T> {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut cursor: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // SAFETY: a `ReadBuf` lets safe code make no byte uninitialised.
        let mut buf = ReadBuf::uninit(unsafe { cursor.as_mut() });
        let start = buf.filled().as_ptr();
        ready!(Pin::new(&mut Pin::into_inner(self).inner).poll_read(cx, &mut buf))?;
        let count = filled_from(start, buf.filled());
        // SAFETY: that many of the cursor's bytes are filled, and so initialised.
        unsafe { cursor.advance(count) };
        Poll::Ready(Ok(()))
    }
}

impl<T: rt::Read + Unpin> AsyncRead for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // SAFETY: hyper's `ReadBuf` lets safe code make no byte uninitialised.
        let mut room = rt::ReadBuf::uninit(unsafe { buf.unfilled_mut() });
        let start = room.filled().as_ptr();
        ready!(Pin::new(&mut Pin::into_inner(self).inner).poll_read(cx, room.unfilled()))?;
        let count = filled_from(start, room.filled());
        // SAFETY: that many of the unfilled bytes have been written.
        unsafe { buf.assume_init(count) };
        buf.advance(count);
        Poll::Ready(Ok(()))
    }
}

/// Safe code can swap the buffer that it was lent, and then the count is of other bytes.
#[inline]
fn filled_from(start: *const u8, filled: &[u8]) -> usize {
    assert!(start == filled.as_ptr(), "a reader replaced the buffer that it was given");
    filled.len()
}

macro_rules! forward {
    ($($method:ident($($arg:ident: $type:ty)?) -> $output:ty;)*) => {$(
        #[inline]
        fn $method(
            mut self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            $($arg: $type)?
        ) -> Poll<io::Result<$output>> {
            Pin::new(&mut self.inner).$method(cx, $($arg)?)
        }
    )*};
}

macro_rules! forward_writes {
    ($from:path => $to:path) => {
        impl<T: $from + Unpin> $to for Io<T> {
            forward! {
                poll_write(buf: &[u8]) -> usize;
                poll_write_vectored(bufs: &[IoSlice<'_>]) -> usize;
                poll_flush() -> ();
                poll_shutdown() -> ();
            }

            #[inline]
            fn is_write_vectored(&self) -> bool {
                self.inner.is_write_vectored()
            }
        }
    };
}

forward_writes!(AsyncWrite => rt::Write);
forward_writes!(rt::Write => AsyncWrite);
