//! Making sockets that are non-blocking and close-on-exec from the start.

use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::io;
use std::os::fd::BorrowedFd;

pub(crate) use super::epoll::eventfd as stand_in;

pub(crate) fn stream_socket(domain: Domain) -> io::Result<Socket> {
    Socket::new(domain, Type::STREAM.nonblocking(), None)
}

pub(crate) fn accept(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    SockRef::from(&listener).accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
}
