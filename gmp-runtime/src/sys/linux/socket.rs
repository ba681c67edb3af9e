//! The socket calls that `std` lacks, or makes with other flags than a poller needs.

use super::checked;
use super::epoll::eventfd;
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::ffi::OsStr;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::net::{Shutdown, SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net as unix;

/// The most buffers that one vectored call takes.
pub(crate) const MAX_BUFFERS: usize = libc::UIO_MAXIOV as usize;

/// Non-blocking and close-on-exec from the start.
fn stream_socket(domain: Domain) -> io::Result<Socket> {
    Socket::new(domain, Type::STREAM.nonblocking(), None)
}

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = stream_socket(Domain::for_address(address))?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    // The kernel cuts this down to `net.core.somaxconn`.
    socket.listen(i32::MAX)?;
    Ok(socket.into())
}

pub(crate) fn accept(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    SockRef::from(&listener).accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
}

/// A stream socket that is connected, or else turns writable when the attempt ends.
pub(crate) fn start_connecting(address: &SockAddr) -> io::Result<Socket> {
    let socket = stream_socket(address.domain())?;
    match socket.connect(address) {
        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
        _ => Ok(socket),
    }
}

pub(crate) fn unix_address(address: &unix::SocketAddr) -> io::Result<SockAddr> {
    match (address.as_pathname(), address.as_abstract_name()) {
        (Some(path), _) => SockAddr::unix(path),
        (_, Some(name)) => SockAddr::unix(OsStr::from_bytes(&[&[0], name].concat())),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "the Unix address has no name")),
    }
}

#[inline]
pub(crate) fn recv(socket: BorrowedFd<'_>, buf: &mut [u8]) -> io::Result<usize> {
    (&*SockRef::from(&socket)).read(buf)
}

pub(crate) fn recv_vectored(
    socket: BorrowedFd<'_>,
    bufs: &mut [IoSliceMut<'_>],
) -> io::Result<usize> {
    (&*SockRef::from(&socket)).read_vectored(bufs)
}

pub(crate) fn peek(socket: BorrowedFd<'_>, buf: &mut [u8]) -> io::Result<usize> {
    let (fd, start) = (socket.as_raw_fd(), buf.as_mut_ptr().cast());
    // SAFETY: the pointer and length are those of `buf`.
    let count = unsafe { libc::recv(fd, start, buf.len(), libc::MSG_PEEK) };
    count.try_into().map_err(|_| io::Error::last_os_error())
}

#[inline]
pub(crate) fn send(socket: BorrowedFd<'_>, buf: &[u8]) -> io::Result<usize> {
    SockRef::from(&socket).send_with_flags(buf, libc::MSG_NOSIGNAL)
}

pub(crate) fn send_vectored(socket: BorrowedFd<'_>, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
    SockRef::from(&socket).send_vectored_with_flags(bufs, libc::MSG_NOSIGNAL)
}

/// It works on any descriptor.
pub(crate) fn set_nonblocking(fd: BorrowedFd<'_>, nonblocking: bool) -> io::Result<()> {
    let mut value = libc::c_int::from(nonblocking);
    // SAFETY: `value` outlives the call.
    checked(unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONBIO, &mut value) }).map(drop)
}

/// Closes a socket but keeps its number taken, by something on which every socket call fails. So a
/// call in flight, or a borrower of the descriptor, can never reach a stranger's file.
pub(crate) fn close_in_place(socket: BorrowedFd<'_>) {
    let replace = |stand_in: OwnedFd| {
        // SAFETY: the call takes no pointer, and both numbers are open before it and after it.
        checked(unsafe { libc::dup3(stand_in.as_raw_fd(), socket.as_raw_fd(), libc::O_CLOEXEC) })
    };
    // With no descriptor to spare, the peer is told at least.
    if eventfd().and_then(replace).is_err() {
        let _ = SockRef::from(&socket).shutdown(Shutdown::Both);
    }
}
