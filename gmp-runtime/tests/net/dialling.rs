//! What `connect` and `accept` guard against.

use crate::common::on_every_runtime;
use crate::support::*;
use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::prelude::*;
use libc::{c_int, sockaddr, socklen_t};
use socket2::{Domain, SockRef, Socket, Type};
use std::cell::RefCell;
use std::net::{self, SocketAddr};
use std::time::Duration;

/// Not an error: the socket is first bound to the address that it calls, as the kernel may do.
const SELF_CONNECT: c_int = -1;

thread_local! {
    /// How this thread's next calls of `connect` and `accept4` go wrong, the last first.
    static MISHAPS: RefCell<Vec<c_int>> = const { RefCell::new(Vec::new()) };
}

fn fail_with(errno: c_int) -> c_int {
    // SAFETY: `errno` is this thread's.
    unsafe { *libc::__errno_location() = errno };
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn connect(fd: c_int, address: *const sockaddr, len: socklen_t) -> c_int {
    // SAFETY: the calls get the caller's own arguments.
    let real = |call| unsafe { libc::syscall(call, fd, address, len) as c_int };
    match MISHAPS.with_borrow_mut(Vec::pop) {
        None => real(libc::SYS_connect),
        Some(SELF_CONNECT) => real(libc::SYS_bind).min(real(libc::SYS_connect)),
        Some(libc::EINTR) => (real(libc::SYS_connect), fail_with(libc::EINTR)).1,
        Some(errno) => fail_with(errno),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn accept4(
    fd: c_int,
    peer: *mut sockaddr,
    len: *mut socklen_t,
    flags: c_int,
) -> c_int {
    // SAFETY: the call gets the caller's own arguments.
    let real = || unsafe { libc::syscall(libc::SYS_accept4, fd, peer, len, flags) as c_int };
    MISHAPS.with_borrow_mut(Vec::pop).map_or_else(real, fail_with)
}

/// A listener whose backlog is full, so that the kernel ignores whoever calls next.
fn silent_port() -> (impl Sized, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    socket.listen(0).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    ((net::TcpStream::connect(address).unwrap(), socket), address)
}

#[test]
fn addresses_that_never_answer_do_not_keep_connect_from_one_that_does() {
    on_every_runtime(&[1], |rt| {
        let ((_listener, address), (_taken, refusing)) = (listener(), refusing_port());
        let (_full, silent) = silent_port();
        let stream = rt.block_on(TcpStream::connect(&[silent, refusing, silent, address][..]));
        assert_eq!(stream.unwrap().peer_addr().unwrap(), address);
        let refused = rt.block_on(TcpStream::connect(&[refusing; 3][..])).unwrap_err();
        assert_eq!(refused.raw_os_error(), Some(libc::ECONNREFUSED));
    });
}

#[test]
fn connect_still_waits_for_an_earlier_address_once_the_later_have_failed() {
    on_every_runtime(&[1], |rt| {
        let ((_full, silent), (_taken, refusing)) = (silent_port(), refusing_port());
        let addresses = [silent, refusing];
        let connecting = TcpStream::connect(&addresses[..]);
        assert!(rt.block_on(connecting.timeout(Duration::from_millis(300))).is_err());
    });
}

#[test]
fn a_socket_that_connects_to_itself_is_not_a_connection() {
    let (_taken, address) = refusing_port();
    let other = SocketAddr::from(([127, 0, 0, 2], address.port()));
    for times in [1, 3] {
        MISHAPS.set(vec![SELF_CONNECT; times]);
        let error = TcpStream::connect(other).wait().unwrap_err();
        assert_eq!((error.raw_os_error(), MISHAPS.take()), (Some(libc::ECONNREFUSED), vec![]));
    }
}

#[test]
fn connect_and_accept_get_past_errors_that_pass() {
    let (listener, address) = listener();
    MISHAPS.set(vec![libc::EINTR, libc::EADDRNOTAVAIL, libc::EADDRNOTAVAIL]);
    let client = TcpStream::connect(address).wait().unwrap();
    MISHAPS.set(vec![libc::ECONNABORTED, libc::EPROTO, libc::EINTR]);
    assert_eq!(listener.accept().wait().unwrap().1, client.local_addr().unwrap());

    MISHAPS.set(vec![libc::EADDRNOTAVAIL; 3]);
    let lasting = TcpStream::connect(address).wait().unwrap_err();
    assert_eq!(lasting.raw_os_error(), Some(libc::EADDRNOTAVAIL));
}

#[test]
fn both_ends_probe_a_silent_peer() {
    let adopted = TcpListener::from_std(net::TcpListener::bind("127.0.0.1:0").unwrap()).unwrap();
    for listener in [listener().0, adopted] {
        let client = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
        for stream in [client, listener.accept().wait().unwrap().0] {
            let socket = SockRef::from(&stream);
            assert!(socket.keepalive().unwrap());
            assert_eq!(socket.tcp_keepalive_time().unwrap(), Duration::from_secs(15));
        }
    }
}
