//! Receiving for a caller that can stop polling without saying so, as a stream's does.
//!
//! A value handed to such a waiter could lie there for ever. So its waker first gives the value
//! back, exactly as a dropped `recv` does, and the caller takes it from the channel if it returns.

use super::channel::Channel;
use super::ends::Receiver;
use super::waiters::{Key, Side};
use crate::g::unwind::contain;
use crate::g::{WaitReason, budget, noted};
use crate::lock::Lock;
use std::cell::RefCell;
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
        self.watcher.step_aside();
    }
}

trait StepAside {
    /// Leaves the channel's queue, passes on any value, and returns the task that was waiting.
    fn step_aside(&self) -> Option<Waker>;
}

impl<T> StepAside for Watcher<T> {
    fn step_aside(&self) -> Option<Waker> {
        let Wait { key, task } = mem::take(&mut *self.wait.lock());
        if let Some(key) = key {
            self.channel.abandon(key);
        }
        task
    }
}

impl<T: Send + 'static> Wake for Watcher<T> {
    /// Passing the value on can wake the next watcher, and so on down a queue of any length. The
    /// first call does them all in a loop, and wakes the tasks once the value has come to rest.
    fn wake(self: Arc<Self>) {
        type Chain = Option<Vec<Arc<dyn StepAside>>>;
        // It has no destructor, so it works in those of other thread-locals.
        thread_local! {
            static CHAIN: RefCell<ManuallyDrop<Chain>> =
                const { RefCell::new(ManuallyDrop::new(None)) };
        }
        let first = CHAIN.with_borrow_mut(|chain| match &mut **chain {
            Some(chain) => {
                chain.push(self);
                None
            }
            idle => {
                *idle = Some(Vec::new());
                Some(self)
            }
        });
        let Some(first) = first else { return };
        let (mut task, mut others) = (None, Vec::new());
        contain(|| task = first.step_aside());
        while let Some(next) = CHAIN.with_borrow_mut(|chain| chain.as_mut()?.pop()) {
            contain(|| others.extend(next.step_aside()));
        }
        CHAIN.with_borrow_mut(|chain| **chain = None);
        task.into_iter().chain(others).for_each(|task| contain(|| task.wake()));
    }
}
