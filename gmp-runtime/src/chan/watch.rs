//! Receiving for a caller that can stop polling without saying so, as a stream's does.
//!
//! A value handed to such a waiter could lie there for ever. So its waker first gives the value
//! back, exactly as a dropped `recv` does, and the caller takes it from the channel if it returns.

use super::channel::Channel;
use super::ends::Receiver;
use super::waiters::{Key, Side};
use crate::g::unwind::contain;
use crate::g::{StayPut, WaitReason, budget, noted};
use crate::lock::Lock;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

pub(super) struct Watch<T> {
    watcher: Arc<Watcher<T>>,
    ended: bool,
}

struct Watcher<T> {
    channel: Arc<Channel<T>>,
    wait: Lock<Wait>,
}

/// Whoever takes the key must end its wait. A wake takes the task, which is how a poll that held
/// the key meanwhile knows of it.
#[derive(Default)]
struct Wait {
    key: Option<Key>,
    task: Option<Waker>,
}

impl<T: Send + 'static> Receiver<T> {
    pub(crate) fn poll_unreserved(&mut self, cx: &Context<'_>) -> Poll<Option<T>> {
        ready!(budget::spend(cx));
        let watch = self.watch.get_or_insert_with(|| {
            let watcher = Watcher { channel: Arc::clone(&self.channel), wait: Lock::default() };
            Watch { watcher: Arc::new(watcher), ended: false }
        });
        let value = ready!(noted(watch.poll(cx.waker()), cx.waker(), WaitReason::Receive));
        watch.ended = value.is_none();
        Poll::Ready(value)
    }

    pub(crate) fn has_given_its_end(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.ended)
    }
}

impl<T: Send + 'static> Watch<T> {
    fn poll(&self, task: &Waker) -> Poll<Option<T>> {
        let Watcher { channel, wait } = &*self.watcher;
        let (waker, mut key, mut slot) = (Waker::from(Arc::clone(&self.watcher)), None, None);
        loop {
            let fresh = Wait { key: None, task: Some(task.clone()) };
            let old = mem::replace(&mut *wait.lock(), fresh);
            key = key.or(old.key);
            if channel.offer(Side::Recv, &mut key, &mut slot, &waker, None).is_ready() {
                return Poll::Ready(slot);
            }
            let mut wait = wait.lock();
            if wait.task.is_some() {
                wait.key = key;
                return Poll::Pending;
            }
        }
    }
}

impl<T> Drop for Watch<T> {
    fn drop(&mut self) {
        let (_task, heir) = self.watcher.step_aside();
        contain(|| heir.into_iter().for_each(Waker::wake));
    }
}

trait StepAside {
    /// Leaves the channel's queue. Returns the task that was waiting, and the receiver to which a
    /// value has passed.
    fn step_aside(&self) -> (Option<Waker>, Option<Waker>);
}

impl<T> StepAside for Watcher<T> {
    fn step_aside(&self) -> (Option<Waker>, Option<Waker>) {
        let Wait { key, task } = mem::take(&mut *self.wait.lock());
        (task, key.and_then(|key| self.channel.bequeath(key)))
    }
}

/// How the watcher that a value passes to hands itself back, instead of going on by recursion.
enum Relay {
    Idle,
    /// The data of the waker that is being called. Any other wake is unrelated, and goes ahead.
    Expecting(usize),
    Caught(Arc<dyn StepAside>),
}

fn swap_relay(new: Relay) -> Relay {
    // It has no destructor, so it works in those of other thread-locals.
    thread_local! {
        static RELAY: Cell<ManuallyDrop<Relay>> = const { Cell::new(ManuallyDrop::new(Relay::Idle)) };
    }
    ManuallyDrop::into_inner(RELAY.replace(ManuallyDrop::new(new)))
}

/// Wakes `heir`, unless it is a watcher, which is returned.
fn pass_to(heir: Waker) -> Option<Arc<dyn StepAside>> {
    let _stay = StayPut::new();
    swap_relay(Relay::Expecting(heir.data().addr()));
    contain(|| heir.wake());
    if let Relay::Caught(watcher) = swap_relay(Relay::Idle) { Some(watcher) } else { None }
}

impl<T: Send + 'static> Wake for Watcher<T> {
    /// Passing the value on can wake the next watcher, and so on down a queue of any length. The
    /// first call does them all in a loop, and wakes the tasks once the value has come to rest.
    fn wake(self: Arc<Self>) {
        if matches!(swap_relay(Relay::Idle), Relay::Expecting(data) if data == Arc::as_ptr(&self).addr())
        {
            swap_relay(Relay::Caught(self));
            return;
        }
        let ((first, mut heir), mut others) = (self.step_aside(), Vec::new());
        while let Some(watcher) = heir.and_then(pass_to) {
            let task;
            (task, heir) = watcher.step_aside();
            others.extend(task);
        }
        first.into_iter().chain(others).for_each(|task| contain(|| task.wake()));
    }
}
