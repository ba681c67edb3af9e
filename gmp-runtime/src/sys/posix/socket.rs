//! The socket calls that `std` lacks, or makes with other flags than a poller needs.

use super::checked;
use crate::sys::platform::socket::{stand_in, stream_socket};
use gmp_core::tuning::{KEEP_ALIVE_PERIOD, KEEP_ALIVE_PROBES};
use socket2::{Domain, SockAddr, SockRef, Socket, TcpKeepalive};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::net::{Shutdown, SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net as unix;

pub(crate) use crate::sys::platform::socket::accept;

/// The most buffers that one vectored call takes: `IOV_MAX`, on every supported system.
pub(crate) const MAX_BUFFERS: usize = 1024;

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = stream_socket(Domain::for_address(address))?;
    socket.set_reuse_address(true)?;
    keep_alive(&socket);
    socket.bind(&address.into())?;
    // The kernel cuts this down to its `somaxconn`.
    socket.listen(i32::MAX)?;
    Ok(socket.into())
}

/// Turns on Go's keep-alive, unless the program has chosen its own. A listener's connections inherit
/// it. A socket is still of use without, so a failure is ignored.
pub(crate) fn keep_alive(socket: &impl AsFd) {
    let (socket, period) = (SockRef::from(socket), KEEP_ALIVE_PERIOD);
    if socket.keepalive().is_ok_and(|is_on| !is_on) {
        let probes = TcpKeepalive::new()
            .with_time(period)
            .with_interval(period)
            .with_retries(KEEP_ALIVE_PROBES);
        let _ = socket.set_tcp_keepalive(&probes);
    }
}

/// Sends the acknowledgement that a TCP socket has put off, if there is one. Only Linux can.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn acknowledge_now(socket: std::os::fd::RawFd) {
    #[cfg(target_os = "linux")]
    {
        let on: libc::c_int = 1;
        let (value, size) = ((&raw const on).cast(), size_of_val(&on) as libc::socklen_t);
        // SAFETY: `on` outlives the call, which fails or is harmless for any other descriptor.
        unsafe { libc::setsockopt(socket, libc::IPPROTO_TCP, libc::TCP_QUICKACK, value, size) };
    }
}

/// Turns an error from `accept` that concerns one connection into `Interrupted`, so that it is retried.
/// Linux reports there what the network did to a connection that was waiting.
pub(crate) fn skip_failed_connection(error: io::Error) -> io::Error {
    use libc::{ECONNABORTED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, EPROTO};
    match error.raw_os_error() {
        Some(
            ECONNABORTED | ECONNRESET | EPROTO | ENETDOWN | ENETUNREACH | EHOSTDOWN | EHOSTUNREACH,
        ) => io::ErrorKind::Interrupted.into(),
        _ => error,
    }
}

/// How much of what has been written the peer's kernel has yet to accept.
#[cfg(feature = "hyper")]
pub(crate) fn undelivered(socket: BorrowedFd<'_>) -> io::Result<usize> {
    let (fd, mut count) = (socket.as_raw_fd(), 0 as libc::c_int);
    // SAFETY: the call writes one `c_int`, and `count` outlives it.
    checked(unsafe {
        #[cfg(target_os = "linux")]
        let result = libc::ioctl(fd, libc::TIOCOUTQ, &raw mut count);
        #[cfg(target_os = "macos")]
        let result = libc::getsockopt(
            fd,
            libc::SOL_SOCKET,
            libc::SO_NWRITE,
            (&raw mut count).cast(),
            &mut 4,
        );
        result
    })?;
    Ok(count as usize)
}

/// A stream socket that is connected, or else turns writable when the attempt ends.
pub(crate) fn start_connecting(address: &SockAddr) -> io::Result<Socket> {
    let socket = stream_socket(address.domain())?;
    match socket.connect(address) {
        // A signal does not stop the attempt.
        Err(error) if !matches!(error.raw_os_error(), Some(libc::EINPROGRESS | libc::EINTR)) => {
            Err(error)
        }
        _ => Ok(socket),
    }
}

pub(crate) fn unix_address(address: &unix::SocketAddr) -> io::Result<SockAddr> {
    #[cfg(target_os = "linux")]
    if let Some(name) = std::os::linux::net::SocketAddrExt::as_abstract_name(address) {
        use std::os::unix::ffi::OsStrExt;
        return SockAddr::unix(std::ffi::OsStr::from_bytes(&[&[0], name].concat()));
    }
    let unnamed = || io::Error::new(io::ErrorKind::InvalidInput, "the Unix address has no name");
    SockAddr::unix(address.as_pathname().ok_or_else(unnamed)?)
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
    // macOS refuses a longer buffer.
    let len = buf.len().min(i32::MAX as usize);
    Ok(rustix::net::recv(socket, &mut buf[..len], rustix::net::RecvFlags::PEEK)?.0)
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
    Ok(rustix::io::ioctl_fionbio(fd, nonblocking)?)
}

/// Readies a socket that `std` made.
pub(crate) fn adopt(socket: BorrowedFd<'_>) -> io::Result<()> {
    // There `std` may send without `MSG_NOSIGNAL`. This fails only if the socket is already dead.
    #[cfg(target_os = "macos")]
    let _ = SockRef::from(&socket).set_nosigpipe(true);
    set_nonblocking(socket, true)
}

/// Closes a socket but keeps its number taken, by something on which every socket call fails. So a
/// call in flight, or a borrower of the descriptor, can never reach somebody else's file.
pub(crate) fn close_in_place(socket: BorrowedFd<'_>) {
    // With no descriptor to spare, the peer is told at least.
    if stand_in().and_then(|stand_in| duplicate_onto(stand_in, socket)).is_err() {
        let _ = SockRef::from(&socket).shutdown(Shutdown::Both);
    }
}

fn duplicate_onto(source: OwnedFd, target: BorrowedFd<'_>) -> io::Result<libc::c_int> {
    let (source, target) = (source.as_raw_fd(), target.as_raw_fd());
    // SAFETY: the calls take no pointer, and both numbers are open before them and after them.
    unsafe {
        #[cfg(target_os = "linux")]
        return checked(libc::dup3(source, target, libc::O_CLOEXEC));
        #[cfg(target_os = "macos")]
        return checked(libc::dup2(source, target))
            .and_then(|_| checked(libc::fcntl(target, libc::F_SETFD, libc::FD_CLOEXEC)));
    }
}
