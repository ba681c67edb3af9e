//! Making sockets where no flag makes them non-blocking. `socket2` sees to close-on-exec.

use crate::sys::socket::set_nonblocking;
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

pub(crate) fn stream_socket(domain: Domain) -> io::Result<Socket> {
    let socket = Socket::new(domain, Type::STREAM, None)?;
    set_nonblocking(socket.as_fd(), true).map(|()| socket)
}

pub(crate) fn accept(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    let (socket, peer) = SockRef::from(&listener).accept()?;
    // macOS hands over a connection that has already been reset, with no address.
    if peer.len() == 0 {
        return Err(io::Error::from_raw_os_error(libc::ECONNABORTED));
    }
    set_nonblocking(socket.as_fd(), true).map(|()| (socket, peer))
}

/// A descriptor on which every socket call fails.
pub(crate) fn stand_in() -> io::Result<OwnedFd> {
    File::open("/dev/null").map(OwnedFd::from)
}
