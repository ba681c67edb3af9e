//! A G's cell in loom's types, which follows the state word as the real one does.
//!
//! Whoever is told to schedule the G runs it on the spot, so no queue lends it any ordering.

use crate::state::{Finish, State, Then};
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicBool;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// A part of the cell. Loom reports a race on it, and it reports being filled or emptied twice.
struct Part<T>(UnsafeCell<Option<T>>);

impl<T> Part<T> {
    fn new(value: Option<T>) -> Self {
        Self(UnsafeCell::new(value))
    }

    fn replace(&self, value: Option<T>) -> Option<T> {
        // SAFETY: loom runs one thread at a time, and panics first if this races.
        self.0.with_mut(|place| unsafe { place.replace(value) })
    }

    fn is_there(&self) -> bool {
        // SAFETY: as above.
        self.0.with(|place| unsafe { (*place).is_some() })
    }

    fn put(&self, value: T) {
        assert!(self.replace(Some(value)).is_none(), "filled twice");
    }

    fn take(&self) -> T {
        self.replace(None).expect("emptied twice")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Returned,
    Cancelled,
}

pub struct G {
    state: State,
    memory: Part<()>,
    /// Each poll rewrites it, before it touches the state word.
    label: Part<()>,
    future: Part<()>,
    output: Part<Output>,
    joiner: Part<u8>,
    /// The future returns once it sees both. They order nothing, so the wakes must.
    events: [AtomicBool; 2],
    /// The joiner's waker that was called.
    pub woken: Cell<Option<u8>>,
}

impl G {
    /// A queued G with a handle, which waits for that many `events` and has that many `wakers`.
    pub fn spawn(events: usize, wakers: usize) -> Self {
        let state = State::vacant();
        state.spawn();
        (0..wakers).for_each(|_| state.add_waker());
        Self {
            state,
            memory: Part::new(Some(())),
            label: Part::new(None),
            future: Part::new(Some(())),
            output: Part::new(None),
            joiner: Part::new(None),
            events: [0, 1].map(|event| AtomicBool::new(event >= events)),
            woken: Cell::new(None),
        }
    }

    /// The state word, for a caller that must have a hold.
    fn held(&self) -> &State {
        assert!(self.memory.is_there(), "used after it was freed");
        &self.state
    }

    fn follow(&self, then: Then) {
        match then {
            Then::Nothing => {}
            Then::Schedule => self.run(),
            Then::Free => {
                assert!(!(self.future.is_there() || self.output.is_there()), "freed while in use");
                assert!(!self.joiner.is_there(), "the joiner's waker leaked");
                self.memory.take();
            }
        }
    }

    pub fn run(&self) {
        self.label.replace(Some(()));
        let aborted = self.held().start();
        self.future.take();
        if !aborted && !self.events.iter().all(|event| event.load(Relaxed)) {
            self.future.put(());
            return self.follow(self.held().pause());
        }
        self.output.put(if aborted { Output::Cancelled } else { Output::Returned });
        match self.held().finish() {
            Finish::Handed => {}
            Finish::Detached => {
                self.output.take();
                self.follow(self.held().release_detached());
            }
            Finish::WakeJoiner => {
                let joiner = self.joiner.take();
                self.follow(self.held().release_runner());
                assert_eq!(self.woken.replace(Some(joiner)), None);
            }
        }
    }

    /// Announces `event`, and uses up a waker.
    pub fn wake(&self, event: usize) {
        self.events[event].store(true, Relaxed);
        self.follow(self.held().wake_and_release());
    }

    /// The same, in the two steps that a thread outside the runtime takes.
    pub fn wake_from_outside(&self, event: usize) {
        self.events[event].store(true, Relaxed);
        self.follow(self.held().wake());
        self.drop_waker();
    }

    pub fn clone_waker(&self) {
        self.held().add_waker();
    }

    pub fn drop_waker(&self) {
        self.follow(self.held().release_waker());
    }

    pub fn abort(&self) {
        self.follow(self.held().abort());
    }

    /// Shutdown's scan, which has no hold.
    pub fn scan(&self) {
        if self.state.activity().is_some() && !self.state.is_aborted() {
            self.follow(self.state.abort());
        }
    }

    /// Polls the handle with the waker numbered `waker`. An output uses up the handle.
    pub fn join(&self, waker: u8) -> Option<Output> {
        if self.held().activity().is_some() && (!self.held().is_joining() || self.take_joiner()) {
            self.joiner.put(waker);
            if self.held().try_begin_joining() {
                return None;
            }
            self.joiner.take();
        }
        Some(self.take_output())
    }

    pub fn drop_handle(&self) {
        if self.held().is_joining() {
            self.take_joiner();
        }
        if !self.held().try_detach() {
            self.take_output();
        }
    }

    fn take_joiner(&self) -> bool {
        self.held().try_end_joining().then(|| self.joiner.take()).is_some()
    }

    fn take_output(&self) -> Output {
        let output = self.output.take();
        self.follow(self.held().release_handle());
        output
    }

    pub fn assert_freed(&self) {
        assert!(!self.memory.is_there(), "the G never ended, or its cell leaked");
        assert_eq!(self.state.activity(), None, "a free cell looks live");
    }
}
