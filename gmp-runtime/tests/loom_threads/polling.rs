//! The poller's sleep in its selector, and the interrupt that ends it.

use crate::driver::{Driver, Netpoll, Readiness};
use crate::harness::{Witness, bounded};
use crate::parker::Parker;
use crate::race;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Default)]
struct Poller {
    netpoll: Box<Netpoll>,
    parker: Parker,
    news: [Witness; 2],
}

impl Poller {
    /// Never inlined: the copies that it makes on the way would fill one of loom's small stacks.
    #[inline(never)]
    fn new() -> Rc<Self> {
        Rc::default()
    }

    fn open_socket(&self) {
        self.netpoll.register(std::io::stdin().as_fd(), &Arc::new(Readiness::new())).unwrap();
    }

    fn with_socket() -> Rc<Self> {
        let poller = Self::new();
        poller.open_socket();
        poller
    }

    fn wait(&self) {
        self.netpoll.wait(None, &mut Vec::new());
    }
}

/// Neither of two unparks is lost while the poller goes in and out of its selector.
#[test]
fn no_unpark_of_the_poller_is_lost() {
    bounded(3, || {
        let announce = |poller: &Poller| {
            for news in &poller.news {
                news.set();
                poller.parker.unpark_with(|| poller.netpoll.interrupt());
            }
        };
        race(&Poller::with_socket(), &[announce], |poller| {
            while !poller.news.iter().all(Witness::is_seen) {
                poller.parker.park_in(|| poller.wait());
            }
        });
    });
}

/// An interrupt ends the wait of a poller that has only just made its selector, and the poller sees
/// what came before it.
#[test]
fn an_interrupt_finds_a_new_selector() {
    bounded(3, || {
        let interrupt = |poller: &Poller| {
            poller.news[0].set();
            poller.netpoll.interrupt();
        };
        race(&Poller::new(), &[interrupt], |poller| {
            poller.open_socket();
            poller.wait();
            assert!(poller.news[0].is_seen());
        });
    });
}

/// A thread that sees the first socket sees all that its opener did before, such as the selector.
#[test]
fn the_first_socket_is_published() {
    bounded(3, || {
        let look = |it: &Poller| assert!(!it.netpoll.is_active() || it.news[0].is_seen());
        race(&Poller::new(), &[look], |poller| {
            poller.news[0].set();
            poller.open_socket();
        });
    });
}
