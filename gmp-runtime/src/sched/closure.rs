//! Gs that are plain closures, and the limit on how many may have started.
//!
//! A closure that waits keeps its thread. So that some threads are always left to wake them, only
//! `max_threads - procs` closures may have started at once, and the others wait aside.

use super::start::{Current, Start};
use super::{Handle, Worker};
use crate::g::{self, GKind, JoinHandle, Kind, Site, WaitReason, boxed_if_large, unwind};
use crate::lock::Lock;
use crate::sys;
use std::collections::BTreeMap;
use std::mem;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Starts a G that runs `f`, on the current or default runtime.
///
/// It runs on whichever thread picks it, and may [`wait`](crate::prelude::Wait::wait), block or
/// compute. It costs a thread only while it does one of those. Once it has started, neither
/// [`abort`](JoinHandle::abort) nor shutdown interrupts it.
///
/// What it is given must own its data:
///
/// ```compile_fail,E0373
/// let local = 1;
/// gmp_runtime::go(|| local + 1);
/// ```
///
/// And it must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// gmp_runtime::go(move || *shared + 1);
/// ```
///
/// So must its output:
///
/// ```compile_fail,E0277
/// gmp_runtime::go(|| std::rc::Rc::new(1));
/// ```
///
/// # Panics
/// As [`Handle::current`] does.
#[track_caller]
pub fn go<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start_closure(Current, f, Location::caller())
}

impl Handle {
    /// [`go`] on this runtime.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        start_closure(self, f, Location::caller())
    }
}

pub(super) fn start_closure<F, T>(on: impl Start, f: F, site: Site) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    boxed_if_large!(f: F, Box::new, on.start::<_, KeepsThread>(Closure { f: Some(f), aside: None }, site))
}

#[derive(Default)]
pub(super) struct Gate(Lock<Admissions>);

#[derive(Default)]
struct Admissions {
    started: usize,
    /// The closures that wait aside, by ticket.
    aside: BTreeMap<u64, Waker>,
    tickets: u64,
    warned: bool,
}

impl Gate {
    /// Gives a started closure's place to the first that waits aside, or else frees it.
    fn leave(&self) {
        let mut admissions = self.0.lock();
        let next = admissions.aside.pop_first();
        admissions.started -= usize::from(next.is_none());
        drop(admissions);
        if let Some((_, waker)) = next {
            unwind::contain(|| waker.wake());
        }
    }
}

struct Closure<F> {
    f: Option<F>,
    aside: Option<Box<Ticket>>,
}

struct KeepsThread;

impl<F> Kind<Closure<F>> for KeepsThread {
    const KIND: GKind = GKind::Closure;
}

/// A place in line. Once it is out of the line, it has been given a place to start.
struct Ticket(Handle, u64);

impl Drop for Ticket {
    fn drop(&mut self) {
        let gate = &self.0.engine().shared().gate;
        let waker = gate.0.lock().aside.remove(&self.1);
        if waker.is_none() {
            gate.leave();
        }
    }
}

struct Place<'a>(&'a Gate);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.leave();
    }
}

impl<F> Unpin for Closure<F> {}

impl<F: FnOnce() -> T, T> Future for Closure<F> {
    type Output = T;

    /// Only its own G polls this, so the waker never changes.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let poll = Worker::with_current(|worker| {
            let worker = worker.expect("only an M polls a G");
            let _place = match &self.aside {
                Some(ticket) => {
                    let Ticket(handle, number) = &**ticket;
                    if handle.engine().shared().gate.0.lock().aside.contains_key(number) {
                        return Poll::Pending;
                    }
                    None
                }
                None => match worker.admit(cx.waker()) {
                    Ok(place) => Some(place),
                    Err(ticket) => {
                        self.aside = Some(ticket);
                        return Poll::Pending;
                    }
                },
            };
            Poll::Ready(self.f.take().expect("polled after its end")())
        });
        g::noted(poll, cx.waker(), WaitReason::Thread)
    }
}

impl Worker<'_> {
    fn admit(&self, waker: &Waker) -> Result<Place<'_>, Box<Ticket>> {
        let (gate, max) = (&self.shared.gate, self.shared.settings.max_threads);
        let limit = gmp_core::most_keeping_machines(max, self.handle.procs());
        let mut admissions = gate.0.lock();
        if admissions.started < limit {
            admissions.started += 1;
            return Ok(Place(gate));
        }
        admissions.tickets += 1;
        let number = admissions.tickets;
        admissions.aside.insert(number, waker.clone());
        let warned = mem::replace(&mut admissions.warned, true);
        drop(admissions);
        if !warned {
            sys::warn(format_args!(
                "{limit} closures have started, which is all that max_threads ({max}) allows; \
                 more start as those end"
            ));
        }
        Err(Box::new(Ticket(self.handle.clone(), number)))
    }
}
