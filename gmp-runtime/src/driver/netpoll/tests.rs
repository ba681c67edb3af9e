use super::*;
use crate::driver::Direction;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// A poller with one socket, whose first event has been taken.
struct Rig {
    netpoll: Netpoll,
    socket: UnixStream,
    peer: UnixStream,
    token: Token,
}

impl Rig {
    fn new() -> Self {
        let (netpoll, (socket, peer)) = (Netpoll::default(), UnixStream::pair().unwrap());
        let (token, _) = netpoll.register(socket.as_fd(), &Arc::new(Readiness::new())).unwrap();
        netpoll.poll(&mut Vec::new());
        Self { netpoll, socket, peer, token }
    }
}

#[test]
fn an_interrupt_ends_the_wait_however_others_poll() {
    let rig = Arc::new(Rig::new());
    for round in 0..200 {
        let (poller, (done, ended)) = (Arc::clone(&rig), mpsc::channel());
        thread::spawn(move || {
            poller.netpoll.wait(
                (round >= 100).then_some(Duration::from_secs(u32::MAX.into())),
                &mut Vec::new(),
            );
            done.send(()).unwrap();
        });
        while round % 2 == 0 && rig.netpoll.poller.load(Relaxed) != BLOCKED {
            thread::yield_now();
        }
        rig.netpoll.interrupt();
        rig.netpoll.poll(&mut Vec::new());
        ended.recv_timeout(Duration::from_secs(60)).expect("the interrupt was lost");
        assert!(!rig.netpoll.has_events(), "the interrupt was not cleared");
    }
}

#[test]
fn a_wait_lasts_until_its_deadline() {
    let (rig, began, timeout) = (Rig::new(), Instant::now(), Duration::from_micros(300));
    rig.netpoll.wait(Some(timeout), &mut Vec::new());
    assert!(began.elapsed() >= timeout);
}

#[test]
fn looking_for_an_event_does_not_take_it() {
    let rig = Rig::new();
    assert!(!rig.netpoll.has_events());
    (&rig.peer).write_all(b"x").unwrap();
    assert!(rig.netpoll.has_events() && rig.netpoll.has_events());
    rig.netpoll.poll(&mut Vec::new());
    assert!(!rig.netpoll.has_events());
}

#[test]
fn the_count_of_sockets_returns_to_zero() {
    let Rig { netpoll, socket, peer, token } = Rig::new();
    let register = || netpoll.register(peer.as_fd(), &Arc::new(Readiness::new()));
    let (second, alone) = register().unwrap();
    assert!(!alone);
    assert_eq!(register().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    netpoll.deregister(socket.as_fd(), token);
    netpoll.deregister(socket.as_fd(), token);
    assert!(netpoll.is_active());
    netpoll.deregister(peer.as_fd(), second);
    assert!(!netpoll.is_active());
    assert!(register().unwrap().1);
}

#[test]
fn an_event_that_outlives_its_socket_reaches_no_other() {
    let Rig { netpoll, socket, peer, token } = Rig::new();
    drop(peer);
    let mut hang_up = PollEvents::new();
    netpoll.selector().unwrap().wait(&mut hang_up, None);
    assert_eq!(hang_up.iter().count(), 1);
    netpoll.deregister(socket.as_fd(), token);

    let next = Arc::new(Readiness::new());
    let (reused, _) = netpoll.register(socket.as_fd(), &next).unwrap();
    assert_eq!(reused.0 as u32, token.0 as u32, "it must have the same slot");
    let before = next.check(Direction::Read);
    netpoll.dispatch(&hang_up, &mut Vec::new());
    assert_eq!(next.check(Direction::Read), before);
}

#[test]
fn a_forked_child_deregisters_though_the_table_was_locked() {
    let Rig { netpoll, socket, token, .. } = Rig::new();
    // `any` calls this with the socket's shard locked.
    let child_succeeds = |_: &Readiness| {
        let mut status = -1;
        // SAFETY: the child makes no other call than ours, and its alarm ends a hang.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                netpoll.deregister(socket.as_fd(), token);
                libc::_exit(0);
            }
            libc::waitpid(child, &mut status, 0);
        }
        status == 0
    };
    assert!(netpoll.table.any(child_succeeds));
}
