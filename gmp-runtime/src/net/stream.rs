//! Moving bytes on a stream socket.

use super::source::Source;
use crate::driver::Direction;
use crate::sys::socket::{self, MAX_BUFFERS};
use std::io::{self, IoSlice, IoSliceMut};
use std::net::TcpStream;
use std::ops::{Deref, Range};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

/// The kernel moves at most about 2 GiB in one call, however much more it could.
const LONGEST_SHORT_TRANSFER: usize = 1 << 30;

pub(crate) trait ByteStream: AsFd {
    /// Whether moving fewer bytes than asked shows that the next call would block.
    const SHORT_MEANS_DRAINED: bool;
}

impl ByteStream for TcpStream {
    const SHORT_MEANS_DRAINED: bool = true;
}

/// A read also stops at each message that carries descriptors or credentials.
impl ByteStream for UnixStream {
    const SHORT_MEANS_DRAINED: bool = false;
}

impl<T: ByteStream> Source<T> {
    pub async fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.move_bytes(Direction::Read, buf.len(), true, |fd| socket::recv(fd, buf)).await
    }

    pub async fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let (range, len) = one_call(bufs);
        let bufs = &mut bufs[range];
        self.move_bytes(Direction::Read, len, true, |fd| socket::recv_vectored(fd, bufs)).await
    }

    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.move_bytes(Direction::Read, buf.len(), false, |fd| socket::peek(fd, buf)).await
    }

    pub async fn write(&self, buf: &[u8]) -> io::Result<usize> {
        self.move_bytes(Direction::Write, buf.len(), true, |fd| socket::send(fd, buf)).await
    }

    pub async fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let (range, len) = one_call(bufs);
        let bufs = &bufs[range];
        self.move_bytes(Direction::Write, len, true, |fd| socket::send_vectored(fd, bufs)).await
    }

    async fn move_bytes(
        &self,
        direction: Direction,
        len: usize,
        consumes: bool,
        mut call: impl FnMut(BorrowedFd<'_>) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if len == 0 {
            return self.attempt(|_| Ok(0)).await;
        }
        let was_short = Self::was_short(if consumes { len } else { 0 });
        self.unless_closed(self.transfer(direction, move |io| call(io.as_fd()), was_short).await?)
    }

    /// Tells from the count that a call for `len` bytes moved whether the next would block.
    #[inline]
    pub(super) fn was_short(len: usize) -> impl Fn(&usize) -> bool {
        let short = 1..len.min(LONGEST_SHORT_TRANSFER);
        move |count| T::SHORT_MEANS_DRAINED && short.contains(count)
    }

    /// A `close` that had to shut the socket down must not pass for the end of the stream.
    #[inline]
    pub(super) fn unless_closed(&self, count: usize) -> io::Result<usize> {
        if count == 0 { self.open().map(|_| 0) } else { Ok(count) }
    }
}

/// The buffers that fit in one call, from the first that is not empty, and their total length.
pub(super) fn one_call(bufs: &[impl Deref<Target = [u8]>]) -> (Range<usize>, usize) {
    let start = bufs.iter().take_while(|buf| buf.is_empty()).count();
    let range = start..bufs.len().min(start + MAX_BUFFERS);
    (range.clone(), bufs[range].iter().fold(0, |len, buf| buf.len().saturating_add(len)))
}
