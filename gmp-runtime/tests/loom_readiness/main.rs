//! Loom models of a socket's readiness against parking, clearing and closing.
//!
//! A reader's turn ends where it would park. After the race it is resumed only if it was woken, so a
//! lost edge is a byte that is never read.

#![cfg(gmp_loom)]

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/context/mod.rs"]
mod context;
#[path = "../../../gmp-queues/src/models/harness.rs"]
mod harness;
#[expect(dead_code, reason = "the models use a part of it")]
#[path = "../../src/driver/readiness.rs"]
mod readiness;
#[path = "../loom_stand_ins/sys.rs"]
mod sys;
#[path = "../loom_stand_ins/util.rs"]
mod util;
#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/waiters/mod.rs"]
mod waiters;

use loom::sync::atomic::AtomicU64;
use readiness::{Direction, Ended, Readiness, SocketWaiter};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Wake, Waker};

/// A socket and its part of the kernel, which orders nothing by itself.
struct Socket {
    readiness: Readiness,
    arrived: AtomicU64,
    taken: Cell<u64>,
}

impl Socket {
    fn new() -> Rc<Self> {
        Rc::new(Self {
            readiness: Readiness::new(),
            arrived: AtomicU64::new(0),
            taken: Cell::new(0),
        })
    }

    fn waking(&self, change: impl FnOnce(&Readiness, &mut Vec<Waker>)) {
        let mut wakers = Vec::new();
        change(&self.readiness, &mut wakers);
        wakers.into_iter().for_each(Waker::wake);
    }

    fn deliver_byte(&self) {
        self.arrived.fetch_add(1, Relaxed);
        self.waking(|readiness, wakers| readiness.set([true, false], false, wakers));
    }

    /// Takes up to `most` bytes. Zero stands for `EAGAIN`.
    fn recv(&self, most: u64) -> u64 {
        let count = self.arrived.load(Relaxed).saturating_sub(self.taken.get()).min(most);
        self.taken.set(self.taken.get() + count);
        count
    }
}

/// Loom does not see it, so it adds no ordering.
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Reader {
    socket: Rc<Socket>,
    woken: Arc<Woken>,
    waiter: RefCell<SocketWaiter>,
    /// How many bytes it still wants.
    wants: Cell<u64>,
    ended: Cell<Option<Ended>>,
}

impl Reader {
    fn new(socket: &Rc<Socket>, wants: u64) -> Rc<Self> {
        Rc::new(Self {
            socket: Rc::clone(socket),
            woken: Arc::new(Woken(AtomicBool::new(true))),
            waiter: RefCell::new(SocketWaiter::new(Direction::Read)),
            wants: Cell::new(wants),
            ended: Cell::new(None),
        })
    }

    /// Reads as a stream does, if it has been woken, until it has enough or must wait.
    fn turn(&self) {
        if !self.woken.0.swap(false, Relaxed) {
            return;
        }
        let (readiness, waiter) = (&self.socket.readiness, &mut *self.waiter.borrow_mut());
        let waker = Waker::from(Arc::clone(&self.woken));
        while self.wants.get() > 0 && self.ended.get().is_none() {
            match readiness.poll(waiter, &waker) {
                Poll::Pending => return,
                Poll::Ready(Err(ended)) => self.ended.set(Some(ended)),
                Poll::Ready(Ok(edges)) => {
                    let count = self.socket.recv(self.wants.get());
                    self.wants.set(self.wants.get() - count);
                    if count == 0 || (self.wants.get() > 0 && edges.is_regular()) {
                        readiness.clear(waiter, edges);
                    }
                }
            }
        }
        readiness.leave(waiter);
    }

    fn give_up(&self) {
        self.socket.readiness.leave(&mut self.waiter.borrow_mut());
    }

    fn left_no_waker(&self) -> bool {
        Arc::strong_count(&self.woken) == 1
    }
}

/// Gives each reader a turn on a thread of its own beside `main`, and another afterwards.
fn read_beside(readers: &[Rc<Reader>], main: impl FnOnce()) {
    harness::race(readers.iter().cloned().map(|reader| move || reader.turn()), main);
    readers.iter().for_each(|reader| reader.turn());
}

/// A reader gets every byte, however edges fall among its clearing and parking.
#[test]
fn no_edge_is_lost_to_clearing_or_parking() {
    harness::exhaustive(|| {
        let socket = Socket::new();
        let readers = [Reader::new(&socket, 3)];
        read_beside(&readers, || (0..3).for_each(|_| socket.deliver_byte()));
        assert_eq!(readers[0].wants.get(), 0);
        assert!(readers[0].left_no_waker());
    });
}

/// One reader's clearing of readiness never leaves another waiting beside a byte.
#[test]
fn one_readers_clearing_does_not_strand_another() {
    harness::bounded(3, || {
        let socket = Socket::new();
        let readers = [Reader::new(&socket, 1), Reader::new(&socket, 1)];
        read_beside(&readers, || (0..2).for_each(|_| socket.deliver_byte()));
        assert_eq!(readers.map(|reader| reader.wants.get()), [0, 0]);
    });
}

/// Closing and shutdown end every reader, and leave no waker behind.
#[test]
fn closing_and_shutdown_reach_every_reader() {
    for why in [Ended::Closed, Ended::ShutDown] {
        harness::bounded(3, move || {
            let socket = Socket::new();
            let readers = [Reader::new(&socket, 1), Reader::new(&socket, 1)];
            read_beside(&readers, || socket.waking(|readiness, wakers| readiness.end(why, wakers)));
            assert!(readers.iter().all(|reader| reader.left_no_waker()));
            assert_eq!(readers.map(|reader| reader.ended.get()), [Some(why); 2]);
        });
    }
}

/// A socket stays closed though an edge races the close.
#[test]
fn an_edge_does_not_undo_closing() {
    harness::bounded(3, || {
        let socket = Socket::new();
        let (reader, closer) = (Reader::new(&socket, 2), Rc::clone(&socket));
        let rival = Rc::clone(&reader);
        let rivals: [Box<dyn FnOnce()>; 2] = [
            Box::new(move || rival.turn()),
            Box::new(move || {
                closer.waking(|readiness, wakers| readiness.end(Ended::Closed, wakers))
            }),
        ];
        harness::race(rivals, || socket.deliver_byte());
        reader.turn();
        assert_eq!(reader.ended.get(), Some(Ended::Closed));
        assert_eq!(socket.readiness.check(Direction::Write), Err(Ended::Closed));
    });
}

/// A waiter that leaves removes its own waker and no other.
#[test]
fn a_waiter_that_leaves_takes_only_its_own_waker() {
    // An edge for writers removes no reader, so only leaving can.
    for edge in [[true, false], [false, true]] {
        harness::bounded(3, move || {
            let socket = Socket::new();
            let (quitter, stayer) = (Reader::new(&socket, 1), Reader::new(&socket, 1));
            quitter.turn();
            let (leaving, staying) = (Rc::clone(&quitter), Rc::clone(&stayer));
            let rivals: [Box<dyn FnOnce()>; 2] =
                [Box::new(move || leaving.give_up()), Box::new(move || staying.turn())];
            harness::race(rivals, || socket.waking(|it, wakers| it.set(edge, false, wakers)));
            assert!(quitter.left_no_waker());
            socket.deliver_byte();
            stayer.turn();
            assert_eq!(stayer.wants.get(), 0);
        });
    }
}
